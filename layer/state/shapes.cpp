#include "layer/state/shapes.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "common/base/text.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

// This bounds the layer's memory. Any further shapes share the overflow shapes.
constexpr size_t kMaxShapes = 1 << 14;

struct Registry {
  std::mutex mutex;
  std::deque<Shape> shapes;
  std::map<ShapeKey, Shape*> by_key;
  // One for each combination of matches_shader_and_grid and matches_name.
  std::map<std::pair<bool, bool>, Shape*> overflow;
  OccurrenceCounter counter{{settings().occurrence}};
  std::map<OccurrenceKey, OccurrenceCounter> picked;
  std::map<OccurrenceKey, std::atomic<uint64_t>> key_counts;
};

Registry& registry() {
  static auto* const value = [] {
    auto* made = new Registry();
    for (const Pick& pick : settings().picks)
      made->picked[pick.key].wanted.push_back(pick.occurrence);
    for (auto& [key, counter] : made->picked) std::ranges::sort(counter.wanted);
    return made;
  }();
  return *value;
}

uint64_t workgroup_invocations(Pipeline& pipeline) {
  const spirv::Interface* interface = pipeline.readable_interface();
  if (interface == nullptr || !interface->workgroup_size) return 0;
  const auto& [x, y, z] = *interface->workgroup_size;
  return std::min<uint64_t>(x * y * z, UINT32_MAX);
}

SeenDispatch seen(const Shape& shape) {
  const auto& [pipeline, groups] = shape.key;
  return {pipeline.name, pipeline.shader, groups, shape.count, shape.first_label};
}

}  // namespace

Shape& shape_of(Pipeline& pipeline, const Groups& groups) {
  const uint32_t mixed = (groups[0] + 131 * groups[1] + 8191 * groups[2]) * 0x9E3779B1;
  std::atomic<Shape*>& recent =
      pipeline.recent_shapes[(mixed >> 16) % pipeline.recent_shapes.size()];
  if (Shape* shape = recent; shape != nullptr && shape->key.groups == groups) return *shape;
  const std::lock_guard pipeline_lock(pipeline.mutex);
  if (const auto known = pipeline.shapes.find(groups); known != pipeline.shapes.end())
    return *(recent = known->second);

  const ShapeKey key{pipeline.key(), groups};
  const Selector& selector = settings().selector;
  Registry& all = registry();
  const auto pick = all.picked.find(occurrence_key(key));
  const bool matches_shader_and_grid = settings().picks.empty()
                                           ? selector.matches_shape(key.pipeline.shader, groups)
                                           : pick != all.picked.end();
  const bool matches_name = selector.matches_name(key.pipeline.name);
  const uint64_t invocations = settings().profiles() ? workgroup_invocations(pipeline) : 0;

  const std::lock_guard lock(all.mutex);
  const bool overflow = all.shapes.size() >= kMaxShapes && !all.by_key.contains(key);
  Shape*& shape =
      overflow ? all.overflow[{matches_shader_and_grid, matches_name}] : all.by_key[key];
  if (shape == nullptr) {
    shape = &all.shapes.emplace_back();
    shape->id = all.shapes.size() - 1;
    shape->matches_shader_and_grid = matches_shader_and_grid;
    shape->matches_name = matches_name;
    shape->own_counter.wanted = all.counter.wanted;
    shape->key_count = &all.key_counts[overflow ? OccurrenceKey() : occurrence_key(key)];
    shape->counter = settings().each ? &shape->own_counter : &all.counter;
    if (overflow) {
      shape->key.pipeline.name = strf("(shapes after the first {})", kMaxShapes);
      if (matches_shader_and_grid && settings().each)
        report_failure(
            strf("there are more than {} distinct dispatches, and the rest are left out; "
                 "select fewer with --name or --shader",
                 kMaxShapes));
    } else {
      shape->key = key;
      shape->workgroup_invocations = invocations;
      if (pick != all.picked.end()) shape->counter = &pick->second;
    }
  }
  if (!overflow) pipeline.shapes[groups] = shape;
  return *shape;
}

void count_submitted(Shape& shape, bool matched, const std::string* label) {
  if (matched) ++shape.matches;
  const uint64_t count = ++shape.count;
  // The count is reported each time it doubles, so that `vkreplay` knows roughly what ran even if
  // the process is killed.
  if (!std::has_single_bit(count)) return;
  const std::lock_guard lock(registry().mutex);
  if (count == 1 && label != nullptr) shape.first_label = *label;
  if (has_status_file()) report_seen(shape.id, seen(shape), shape.matches);
}

std::string first_label_of(const Shape& shape) {
  const std::lock_guard lock(registry().mutex);
  return shape.first_label;
}

void report_shapes() {
  if (!has_status_file()) return;
  const std::lock_guard lock(registry().mutex);
  for (const Shape& shape : registry().shapes)
    if (shape.count > 0) report_seen(shape.id, seen(shape), shape.matches);
}

void report_if_nothing_matched() {
  if (has_status_file() || !settings().captures()) return;
  const std::lock_guard lock(registry().mutex);
  for (const Shape& shape : registry().shapes) {
    SeenDispatch matched = seen(shape);
    matched.count = shape.matches;
    if (settings().each && settings().picks.empty() && matched.count > 0 &&
        matched.count <= settings().occurrence)
      report_note(explain_too_rare(matched, settings().occurrence));
  }
  std::vector<SeenDispatch> dispatches;
  uint64_t matches = 0;
  for (const Shape& shape : registry().shapes) {
    if (shape.counter->submitted > shape.counter->wanted[0]) return;
    if (shape.count > 0) dispatches.push_back(seen(shape));
    matches = std::max<uint64_t>(matches, shape.counter->submitted);
  }
  report_failure("nothing was captured: " +
                 explain_no_match(settings().selector, settings().occurrence, matches, dispatches));
}

}  // namespace vkr::layer
