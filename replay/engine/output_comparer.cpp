#include "replay/engine/output_comparer.h"

#include <algorithm>

#include "common/vulkan/tables.h"

namespace vkr {
namespace {

// Returns the keys by which --type can name this resource, in order of precedence.
std::vector<std::string> keys_of(const spirv::Resource& resource) {
  if (resource.set == kAddressedSet) return {"addressed", ""};
  std::vector<std::string> keys{strf("{}.{}", resource.set, resource.binding)};
  if (resource.set == 0) keys.push_back(strf("{}", resource.binding));
  if (!resource.name.empty()) keys.push_back(resource.name);
  keys.emplace_back();
  return keys;
}

// Assigns each byte to one view. Output views can overlap, for example when each is bound up to the
// end of one buffer. A shared byte then belongs to the view that starts nearest before it.
std::map<const View*, RangeSet> assign_bytes_to_views(std::vector<const View*> views) {
  std::ranges::reverse(views);
  std::ranges::stable_sort(
      views, {}, [](const View* view) { return std::pair(*view->region, view->range.begin); });
  std::map<const View*, RangeSet> assigned;
  std::vector<const View*> open;
  for (size_t i = 0; i < views.size(); ++i) {
    open.push_back(views[i]);
    const bool last = i + 1 == views.size() || views[i + 1]->region != views[i]->region;
    const uint64_t until = last ? UINT64_MAX : views[i + 1]->range.begin;
    for (uint64_t at = views[i]->range.begin; !open.empty() && at < until;) {
      const uint64_t end = std::min(open.back()->range.end, until);
      if (end > at) assigned[open.back()].add({std::exchange(at, end), end});
      if (open.back()->range.end <= until) open.pop_back();
    }
  }
  return assigned;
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
      throw Error::bad_input("--type names {}, but the shader's outputs (set.binding) are {}", key,
                             join(outputs, ", "));
}

}  // namespace

OutputComparer::OutputComparer(Replayer& replayer, const Shader& original, const Coverage& output,
                               const CheckOptions& options)
    : replayer_(replayer), original_(original), output_(output), tolerance_(options.tolerance) {
  expect_known_bindings(original, options);
  std::vector<const View*> views;
  for (const View& view : replayer.capture().views)
    if (const auto* resource = original.interface.find(view.set, view.binding);
        view.region && is_writable_descriptor(view.type) && resource != nullptr &&
        resource->access.written)
      views.push_back(&view);
  for (const auto& [view, owned] : assign_bytes_to_views(views)) {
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

std::string OutputComparer::fingerprint(const Coverage& coverage) const {
  std::string text = replayer_.knows_outputs() ? "" : "unknown ";
  for (size_t i = 0; i < coverage.size(); ++i) {
    const std::string& of_region = replayer_.regions()[i].deviation().fingerprint;
    if (!coverage[i].empty() && !of_region.empty()) text += strf("{}:{} ", i, of_region);
  }
  return text;
}

OutputCheck OutputComparer::compare(const Coverage& coverage) const {
  if (!replayer_.knows_outputs())
    return {OutputVerdict::kDiffers,
            "its output has another hash than the application's. The capture keeps only hashes, so "
            "it cannot show where they differ, and no tolerance applies"};
  OutputCheck check{OutputVerdict::kBitExact};
  for (const Part& part : parts_) compare_part(part, check);
  for (size_t i = 0; i < coverage.size(); ++i) {
    const std::string stray = coverage[i].empty() ? "" : find_stray_bytes(i);
    if (stray.empty()) continue;
    check.verdict = OutputVerdict::kDiffers;
    check.reason = stray;
  }
  return check;
}

void OutputComparer::compare_part(const Part& part, OutputCheck& check) const {
  RegionMemory& region = replayer_.regions()[*part.view->region];
  const Range view = part.view->range;
  if (part.bytes.empty() || (region.deviation().bytes & RangeSet(view)).empty()) return;
  // Integer outputs next to float outputs are usually indices or counts, to which a tolerance meant
  // for floats must not apply. Integer outputs on their own may hold packed floats, and a relative
  // error would overlook a difference in the low half.
  const bool exact = !is_float(part.type) && !part.typed_by_user &&
                     (writes_floats_ || tolerance_.relative || tolerance_.nmse);
  measure::DifferenceCounter counter(part.type, exact ? measure::Tolerance() : tolerance_);
  RangeSet pieces;
  for (const Range& range : part.bytes.aligned(8).coarsened(1024))
    pieces.add({view.begin + range.begin, std::min(view.begin + range.end, view.end)});
  region.read(pieces, true, [&](Range piece, ByteView actual, ByteView expected) {
    counter.add(expected, actual, piece.begin - view.begin, part.bytes);
  });
  const measure::Difference difference = counter.finish();
  if (difference.differing == 0) return;
  if (check.mismatches.size() < OutputCheck::kMaxMismatches)
    check.mismatches.push_back(Mismatch::of(*part.view, part.name, part.type, difference));
  check.verdict = std::max(check.verdict, difference.tolerated ? OutputVerdict::kWithinTolerance
                                                               : OutputVerdict::kDiffers);
  if (tolerance_.any() && (exact || part.type == Scalar::kUnknown))
    check.reason = strf("no tolerance applies to {} ({}) unless --type gives its element type",
                        binding_text(part.view->set, part.view->binding), scalar_name(part.type));
}

std::string OutputComparer::find_stray_bytes(size_t index) const {
  RegionMemory& region = replayer_.regions()[index];
  if (region.deviation().in_guards)
    return strf("it writes outside its bound ranges, near {}",
                describe_place(replayer_.capture(), original_, index, region.size_bytes() - 1));
  uint64_t count = 0;
  uint64_t first = 0;
  region.read(region.deviation().bytes - output_[index], true,
              [&](Range piece, ByteView actual, ByteView expected) {
                const RangeSet stray = measure::differing_bytes(expected, actual);
                if (count == 0 && !stray.empty()) first = piece.begin + stray.begin()->begin;
                count += stray.size_bytes();
              });
  if (count == 0) return "";
  return strf("it differs in {} outside the output that the captured shader writes here, from {}",
              count_text(count, "byte"),
              describe_place(replayer_.capture(), original_, index, first));
}

}  // namespace vkr
