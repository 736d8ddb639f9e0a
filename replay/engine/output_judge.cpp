#include "replay/engine/output_judge.h"

#include <algorithm>

#include "common/vulkan_tables.h"

namespace vkr {
namespace {

bool are_equal(ByteView a, ByteView b, Range range) {
  return std::memcmp(&a[range.begin], &b[range.begin], range.size()) == 0;
}

std::vector<std::string> keys_of(const spirv::Resource& resource) {
  if (resource.set == kAddressedSet) return {"addressed", ""};
  std::vector<std::string> keys{strf("{}.{}", resource.set, resource.binding)};
  if (resource.set == 0) keys.push_back(strf("{}", resource.binding));
  if (!resource.name.empty()) keys.push_back(resource.name);
  keys.emplace_back();
  return keys;
}

// Where outputs overlap, as when each is bound to the rest of a buffer, the nearest start wins.
std::map<const View*, RangeSet> share_out(std::vector<const View*> views) {
  std::ranges::reverse(views);
  std::ranges::stable_sort(
      views, {}, [](const View* view) { return std::pair(*view->region, view->range.begin); });
  std::map<const View*, RangeSet> shares;
  std::vector<const View*> open;
  for (size_t i = 0; i < views.size(); ++i) {
    open.push_back(views[i]);
    const bool last = i + 1 == views.size() || views[i + 1]->region != views[i]->region;
    const uint64_t until = last ? UINT64_MAX : views[i + 1]->range.begin;
    for (uint64_t at = views[i]->range.begin; !open.empty() && at < until;) {
      const uint64_t end = std::min(open.back()->range.end, until);
      if (end > at) shares[open.back()].add({std::exchange(at, end), end});
      if (open.back()->range.end <= until) open.pop_back();
    }
  }
  return shares;
}

void expect_known_bindings(const Shader& original, const CheckOptions& options) {
  std::set<std::string> keys{""};
  std::vector<std::string> outputs;
  for (const spirv::Resource& resource : original.interface.resources) {
    if (!resource.access.written) continue;
    outputs.push_back(keys_of(resource)[0]);
    for (const std::string& key : keys_of(resource)) keys.insert(key);
  }
  for (const auto& [key, type] : options.types)
    if (!keys.contains(key))
      throw Error::bad_input("--type names {}, and the shader's outputs (set.binding) are {}", key,
                             join(outputs, ", "));
}

}  // namespace

OutputJudge::OutputJudge(Replayer& replayer, const Shader& original, const Coverage& output,
                         const CheckOptions& options)
    : replayer_(replayer), original_(original), output_(output), tolerance_(options.tolerance) {
  expect_known_bindings(original, options);
  std::vector<const View*> views;
  for (const View& view : replayer.capture().views)
    if (const auto* resource = original.interface.find(view.set, view.binding);
        view.region && is_writable_descriptor(view.type) && resource != nullptr &&
        resource->access.written)
      views.push_back(&view);
  for (const auto& [view, owned] : share_out(views)) {
    const spirv::Resource& resource = *original.interface.find(view->set, view->binding);
    const Format* format = find_format(view->format);
    Part part{view, resource.name, format != nullptr ? format->component : resource.element, false};
    for (const std::string& key : keys_of(resource))
      if (!part.typed_by_user && options.types.contains(key))
        part = {view, resource.name, options.types.at(key), true};
    for (const Range& range : owned& output[*view->region])
      part.bytes.add({range.begin - view->range.begin, range.end - view->range.begin});
    writes_floats_ = writes_floats_ || is_float(part.type);
    parts_.push_back(std::move(part));
  }
  std::ranges::sort(parts_, {}, &Part::view);
}

std::string OutputJudge::fingerprint(const Coverage& downloaded) const {
  std::string text;
  for (size_t i = 0; i < downloaded.size(); ++i) {
    if (downloaded[i].empty()) continue;
    const RegionMemory& region = replayer_.regions()[i];
    if (!are_equal(region.downloaded(), region.after(), {0, region.size_bytes()}))
      text += strf("{}:{} ", i, long_hash(region.downloaded()));
    if (!region.downloaded_guards_are_intact()) text += strf("{}:guards ", i);
  }
  return text;
}

Check OutputJudge::judge(const Coverage& downloaded) const {
  Check check{Verdict::kBitExact};
  for (const Part& part : parts_) judge_part(part, check);
  for (size_t i = 0; i < downloaded.size(); ++i) {
    const std::string stray = downloaded[i].empty() ? "" : find_stray_bytes(i);
    if (stray.empty()) continue;
    check.verdict = Verdict::kDiffers;
    check.reason = stray;
  }
  return check;
}

void OutputJudge::judge_part(const Part& part, Check& check) const {
  const RegionMemory& region = replayer_.regions()[*part.view->region];
  const ByteView expected = region.after().subspan(part.view->range.begin, part.view->range.size());
  const ByteView actual =
      region.downloaded().subspan(part.view->range.begin, part.view->range.size());
  if (std::ranges::all_of(part.bytes,
                          [&](Range range) { return are_equal(expected, actual, range); }))
    return;
  // Beside float results, integers are indices and counts, for which a float's tolerance is wrong.
  const bool exact = !is_float(part.type) && writes_floats_ && !part.typed_by_user;
  const measure::Difference difference = measure::compare_elements(
      part.type, expected, actual, part.bytes, exact ? measure::Tolerance() : tolerance_);
  check.mismatches.push_back({part.view, part.name, part.type, difference});
  check.verdict =
      std::max(check.verdict, difference.tolerated ? Verdict::kWithinTolerance : Verdict::kDiffers);
  if (tolerance_.any() && (exact || part.type == Scalar::kUnknown))
    check.reason = strf("no tolerance applies to {} ({}) unless --type gives its element type",
                        binding_text(part.view->set, part.view->binding), scalar_name(part.type));
}

std::string OutputJudge::find_stray_bytes(size_t index) const {
  const RegionMemory& region = replayer_.regions()[index];
  if (!region.downloaded_guards_are_intact())
    return strf("it writes outside its bound ranges, near {}",
                describe_place(replayer_.capture(), original_, index, region.size_bytes() - 1));
  uint64_t count = 0;
  uint64_t first = 0;
  for (const Range& range : RangeSet({0, region.size_bytes()}) - output_[index]) {
    const RangeSet stray =
        measure::differing_bytes(region.after().subspan(range.begin, range.size()),
                                 region.downloaded().subspan(range.begin, range.size()));
    if (count == 0 && !stray.empty()) first = range.begin + stray.begin()->begin;
    count += stray.size_bytes();
  }
  if (count == 0) return "";
  return strf("it differs in {} outside the output that the captured shader writes here, from {}",
              count_text(count, "byte"),
              describe_place(replayer_.capture(), original_, index, first));
}

}  // namespace vkr
