#include "replay/check/output/output_comparer.h"

#include <algorithm>

#include "common/vulkan/tables.h"
#include "replay/worker/footprint.h"

namespace vkr {
namespace {

// Returns the keys by which --type can name this resource, in order of precedence.
std::vector<std::string> keys_of(const spirv::Resource& resource) {
  if (resource.set == kAddressedSet) return {"addressed", ""};
  std::vector<std::string> keys{strf("{}.{}", own_set(resource.set), resource.binding)};
  if (own_set(resource.set) == 0) keys.push_back(strf("{}", resource.binding));
  if (!resource.name.empty()) keys.push_back(resource.name);
  for (const std::string& name : resource.all_names)
    if (name != resource.name) keys.push_back(name);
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
  std::multiset<std::string> keys;
  std::vector<std::string> outputs;
  for (const spirv::Resource& resource : original.interface.resources) {
    if (!resource.access.written) continue;
    const std::string names = join({resource.all_names.begin(), resource.all_names.end()}, " or ");
    outputs.push_back(keys_of(resource)[0] + (names.empty() ? "" : strf(" ({})", names)));
    for (const std::string& key : keys_of(resource)) keys.insert(key);
  }
  const auto expect_known = [&](const char* option, const std::string& key) {
    // In a sequence, a key stands for that binding of every step.
    if (!key.empty() && (original.passes.empty() ? keys.count(key) != 1 : !keys.contains(key)))
      throw Error::bad_input("{} names {}, {} the shader's outputs (set.binding) are {}", option,
                             key,
                             keys.contains(key) ? "which is the name of several bindings;" : "but",
                             join(outputs, ", "));
  };
  for (const auto& [key, type] : options.types) expect_known("--type", key);
  for (const auto& [key, element_bytes] : options.unordered) expect_known("--unordered", key);
}

// Returns what an option such as --type gives for this resource.
template <typename T>
std::optional<T> given_for(const spirv::Resource& resource, const std::map<std::string, T>& given) {
  for (const std::string& key : keys_of(resource))
    if (const auto found = given.find(key); found != given.end()) return found->second;
  return std::nullopt;
}

Scalar declared_type(const View& view, const spirv::Resource& resource) {
  const Format* format = find_format(view.format);
  return format != nullptr ? format->component : resource.element;
}

bool is_integer(Scalar type) { return !is_float(type) && type != Scalar::kUnknown; }

// Returns the bytes to which the shader stores integers, where they could be taken for floats. That
// is so in a binding of mixed types, and where bindings of different types overlap.
Coverage find_integers(Replayer& replayer, const Program& program,
                       const std::vector<const View*>& views, const CheckOptions& options) {
  const Shader& shader = program.shader;
  Coverage floats(replayer.regions().size());
  Coverage integers(floats.size());
  Coverage untracked(floats.size());
  if (!options.tolerance.any()) return integers;
  std::set<const spirv::Resource*> with_integers;
  for (const View* view : views) {
    const spirv::Resource& resource = *shader.interface.find(view->set, view->binding);
    const Scalar declared = declared_type(*view, resource);
    const std::optional<Scalar> given = given_for(resource, options.types);
    if (is_float(given.value_or(declared))) floats[*view->region].add(view->range);
    // With --type, a binding of integers alone holds packed floats.
    if (is_float(declared) || (is_integer(declared) && given && is_float(*given))) continue;
    if (can_shadow(resource))
      with_integers.insert(&resource);
    else if (is_integer(declared))
      untracked[*view->region].add(view->range);
    integers[*view->region].add(view->range);
  }
  bool shared = false;
  for (size_t i = 0; i < floats.size(); ++i) shared = shared || !(floats[i] & integers[i]).empty();
  if (!shared) return Coverage(floats.size());
  Coverage stored = find_shadowed_bytes(
      replayer, program, Shadowed::kIntegerStores,
      [&](const spirv::Resource& resource) { return with_integers.contains(&resource); });
  for (size_t i = 0; i < stored.size(); ++i) stored[i] = stored[i] | untracked[i];
  return stored;
}

RangeSet relative_to(const View& view, const RangeSet& bytes) {
  RangeSet shifted;
  for (const Range& range : bytes)
    shifted.add({range.begin - view.range.begin, range.end - view.range.begin});
  return shifted;
}

std::string describe_part_error(const std::string& binding, const measure::PartError& part) {
  return strf(
      "among elements {} to {} of {}, those of magnitude {:.2g} have an NMSE of {:.3g}; larger "
      "values hide this error from the NMSE of the whole binding",
      part.first, part.last, binding, part.magnitude, part.nmse);
}

}  // namespace

std::optional<Scalar> given_type(const spirv::Resource& resource, const CheckOptions& options) {
  return given_for(resource, options.types);
}

OutputComparer::OutputComparer(Replayer& replayer, const Program& original, const Coverage& output,
                               const CheckOptions& options)
    : replayer_(replayer),
      original_(original.shader),
      output_(output),
      tolerance_(options.tolerance) {
  expect_known_bindings(original_, options);
  std::vector<const View*> views;
  for (const View& view : replayer.capture().views)
    if (const auto* resource = original_.interface.find(view.set, view.binding);
        view.region && is_writable_descriptor(view.type) && resource != nullptr &&
        resource->access.written)
      views.push_back(&view);
  const Coverage integers = find_integers(replayer, original, views, options);
  // Memory is used again and again in a sequence, so bytes belong to the step that wrote them last.
  Coverage left = output;
  for (auto pass = original_.passes.rbegin(); pass != original_.passes.rend(); ++pass) {
    Coverage own(left.size());
    for (const auto& [region, bytes] : pass->written) own[region] = left[region] & bytes;
    std::vector<const View*> own_views;
    std::ranges::copy_if(views, std::back_inserter(own_views),
                         [&](const View* view) { return step_of_set(view->set) == pass->step; });
    left = (left - own) | add_parts(own_views, own, integers, options);
  }
  // What only a copy has written has no type, and so must be exact like bytes outside the output.
  output_ = output - add_parts(views, left, integers, options);
}

Coverage OutputComparer::add_parts(const std::vector<const View*>& views, const Coverage& all_bytes,
                                   const Coverage& integers, const CheckOptions& options) {
  const auto resource_of = [&](const View* view) -> const spirv::Resource& {
    return *original_.interface.find(view->set, view->binding);
  };
  const auto type_of = [&](const View* view) {
    const spirv::Resource& resource = resource_of(view);
    return given_for(resource, options.types).value_or(declared_type(*view, resource));
  };
  // Gives each view those of the `open` bytes that belong to it, and takes them out of `open`.
  std::map<const View*, RangeSet> owned;
  const auto assign = [&](const std::function<bool(const View*)>& qualifies, Coverage& open) {
    std::vector<const View*> qualified;
    std::ranges::copy_if(views, std::back_inserter(qualified), qualifies);
    for (const auto& [view, bytes] : assign_bytes_to_views(qualified)) {
      owned[view] = owned[view] | (bytes & open[*view->region]);
      open[*view->region] = open[*view->region] - bytes;
    }
  };
  Coverage open_integers = all_bytes & integers;
  Coverage open = all_bytes - integers;
  assign([&](const View* view) { return !is_float(declared_type(*view, resource_of(view))); },
         open_integers);
  assign(
      [&](const View* view) {
        return integers[*view->region].empty() || !is_integer(type_of(view));
      },
      open);
  for (size_t i = 0; i < open.size(); ++i) open[i] = open[i] | open_integers[i];
  assign([](const View*) { return true; }, open);

  for (const auto& [view, bytes] : owned) {
    const spirv::Resource& resource = resource_of(view);
    Part part{view, resource.name, type_of(view), given_for(resource, options.types).has_value(),
              relative_to(*view, bytes)};
    if (is_float(part.type)) part.integers = relative_to(*view, bytes & integers[*view->region]);
    if (const std::optional<uint32_t> element_bytes = given_for(resource, options.unordered)) {
      ListLayout layout = declared_list(original_, resource, part.type);
      if (*element_bytes != 0) layout.element_bytes = *element_bytes;
      if (layout.element_bytes % scalar_bytes(part.type) != 0 ||
          layout.element_bytes > view->range.size())
        throw Error::bad_input(
            "--unordered has elements of {}, which does not fit the {} of {} values in {}",
            count_text(layout.element_bytes, "byte"), size_text(view->range.size()),
            scalar_name(part.type), original_.describe_binding(view->set, view->binding));
      part.unordered = layout;
    }
    writes_floats_ = writes_floats_ || is_float(part.type);
    parts_.push_back(std::move(part));
  }
  return open;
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
  std::vector<std::string> suggestions;
  bool only_order_differs = true;
  for (const Part& part : parts_) {
    const RangeSet& deviation = replayer_.regions()[*part.view->region].deviation().bytes;
    if (part.bytes.empty() || (deviation & RangeSet(part.view->range)).empty()) continue;
    OutputCheck found = compare_part(part, nullptr);
    if (part.unordered && !found.passed()) {
      found = compare_as_list(part, read_list(part, *part.unordered));
      found.verdict = std::max(found.verdict, OutputVerdict::kWithinTolerance);
    }
    if (!found.passed() && only_order_differs) {
      const std::string option = part.unordered ? "" : suggest_unordered(part);
      only_order_differs = !option.empty();
      if (std::ranges::find(suggestions, option) == suggestions.end())
        suggestions.push_back(option);
    }
    check.verdict = std::max(check.verdict, found.verdict);
    if (!found.reason.empty()) check.reason = found.reason;
    for (Mismatch& mismatch : found.mismatches)
      if (check.mismatches.size() < OutputCheck::kMaxMismatches)
        check.mismatches.push_back(std::move(mismatch));
  }
  for (size_t i = 0; i < coverage.size(); ++i) {
    const std::string stray = coverage[i].empty() ? "" : find_stray_bytes(i);
    if (stray.empty()) continue;
    check.verdict = OutputVerdict::kDiffers;
    check.reason = stray;
    only_order_differs = false;
  }
  check.only_order_differs = only_order_differs && !check.passed();
  if (check.only_order_differs)
    check.reason = strf(
        "only the order of the elements differs from the application's; if that order means "
        "nothing, pass {}",
        join(suggestions, " "));
  return check;
}

// Integer outputs next to float outputs are usually indices or counts, to which a tolerance meant
// for floats must not apply. Integer outputs on their own may hold packed floats, and a relative
// error would overlook a difference in the low half.
bool OutputComparer::is_exact(const Part& part) const {
  return part.type == Scalar::kUnknown ||
         (!is_float(part.type) && !part.typed_by_user &&
          (writes_floats_ || tolerance_.relative || tolerance_.nmse));
}

OutputCheck OutputComparer::compare_part(const Part& part, const OutputList* list) const {
  const Range view = part.view->range;
  OutputCheck check{OutputVerdict::kBitExact};
  const auto compare_bytes = [&](const RangeSet& bytes, Scalar type, bool exact) {
    measure::DifferenceCounter counter(type, exact ? measure::Tolerance() : tolerance_);
    if (list != nullptr) {
      counter.add(list->expected(), list->actual(), 0, bytes);
    } else if (!bytes.empty()) {
      RangeSet pieces;
      for (const Range& range : bytes.aligned(8).coarsened(1024))
        pieces.add({view.begin + range.begin, std::min(view.begin + range.end, view.end)});
      replayer_.regions()[*part.view->region].read(
          pieces, true, [&](Range piece, ByteView actual, ByteView expected) {
            counter.add(expected, actual, piece.begin - view.begin, bytes);
          });
    }
    measure::Difference difference = counter.finish();
    if (difference.differing != 0) {
      check.mismatches.push_back(Mismatch::of(*part.view, part.name, type, difference));
      check.verdict = std::max(check.verdict, difference.tolerated ? OutputVerdict::kWithinTolerance
                                                                   : OutputVerdict::kDiffers);
    }
    return difference;
  };
  const std::string binding = original_.describe_binding(part.view->set, part.view->binding);
  const measure::Difference values =
      compare_bytes(part.bytes - part.integers, part.type, is_exact(part));
  if (values.differing != 0 && tolerance_.any() && is_exact(part))
    check.reason = strf("no tolerance applies to {} ({}) unless --type gives its element type",
                        binding, scalar_name(part.type));
  else if (tolerance_.nmse && values.nmse <= *tolerance_.nmse &&
           values.needed_nmse() > *tolerance_.nmse)
    check.reason = describe_part_error(
        original_.describe_binding(part.view->set, part.view->binding, part.view->element),
        values.worst_part);
  const Scalar integer = part.integers.aligned(4) == part.integers ? Scalar::kU32 : Scalar::kU8;
  if (compare_bytes(part.integers, integer, true).differing != 0)
    check.reason = strf(
        "integers that share {} with floats differ, and no tolerance applies to them", binding);
  return check;
}

OutputList OutputComparer::read_list(const Part& part, ListLayout layout) const {
  return {replayer_.regions()[*part.view->region], part.view->range, part.bytes, layout};
}

OutputCheck OutputComparer::compare_as_list(const Part& part, OutputList list) const {
  list.reorder(part.type, tolerance_.any() && !is_exact(part));
  return compare_part(part, &list);
}

std::string OutputComparer::suggest_unordered(const Part& part) const {
  // Every wrong output comes here, so a long list is sorted only if it is likely to match.
  constexpr uint64_t kShortListBytes = 256 << 10;
  if (part.view->image_view) return "";
  const spirv::Resource& resource = *original_.interface.find(part.view->set, part.view->binding);
  const ListLayout layout = declared_list(original_, resource, part.type);
  if (layout.element_bytes % scalar_bytes(part.type) != 0) return "";
  OutputList list = read_list(part, layout);
  if (!list.has_equal_byte_sum() &&
      !(tolerance_.any() && part.bytes.size_bytes() <= kShortListBytes))
    return "";
  if (!compare_as_list(part, std::move(list)).passed()) return "";
  const std::string key = keys_of(resource)[own_set(resource.set) == 0 ? 1 : 0];
  return layout.element_bytes == scalar_bytes(part.type)
             ? "--unordered " + key
             : strf("--unordered {}:{}", key, layout.element_bytes);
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

CheckOptions options_known_to(const Shader& shader, CheckOptions options) {
  const auto is_unknown = [&](const auto& entry) {
    return std::ranges::none_of(shader.interface.resources, [&](const spirv::Resource& resource) {
      return resource.access.written &&
             given_type(resource, {.types = {{entry.first, Scalar::kF32}}});
    });
  };
  std::erase_if(options.types, is_unknown);
  std::erase_if(options.unordered, is_unknown);
  return options;
}

}  // namespace vkr
