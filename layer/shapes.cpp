#include "layer/shapes.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "common/base/text.h"
#include "common/format/profile_log.h"
#include "layer/messages.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// Past this, further grids share four nameless shapes, so that the layer stops growing.
constexpr size_t kMaxShapes = 1 << 14;

struct Registry {
  std::mutex mutex;
  std::deque<Shape> shapes;
  std::map<std::string, Shape*> by_key;
  Counter counter{{settings().occurrence}};
  std::map<std::pair<std::string, Groups>, Counter> picked;
};

Registry& registry() {
  static auto* const value = [] {
    auto* made = new Registry();
    for (const Pick& pick : settings().picks)
      made->picked[{pick.shader, pick.groups}].wanted.push_back(pick.occurrence);
    for (auto& [key, counter] : made->picked) std::ranges::sort(counter.wanted);
    return made;
  }();
  return *value;
}

// Equal for pipelines that were made alike, as when an application makes its device twice.
std::string identity(const Pipeline& pipeline, const std::string& shader) {
  std::string text = strf("{} {} {} {} {}", shader, pipeline.name, pipeline.state.entry_point,
                          pipeline.state.required_subgroup_size, pipeline.state.stage_flags);
  for (const auto& [id, data] : pipeline.state.specialization)
    text += strf(" {}={}", id, to_hex(data));
  return text;
}

uint64_t workgroup_invocations(Pipeline& pipeline) {
  const spirv::Interface* interface = pipeline.readable_interface();
  if (interface == nullptr || !interface->workgroup_size) return 0;
  const auto& [x, y, z] = *interface->workgroup_size;
  return std::min<uint64_t>(x * y * z, UINT32_MAX);
}

SeenDispatch seen(const Shape& shape) {
  return {shape.name, shape.shader, shape.groups, shape.count, shape.first_label};
}

}  // namespace

Shape& shape_of(Pipeline& pipeline, const Groups& groups) {
  const uint32_t mixed = (groups[0] + 131 * groups[1] + 8191 * groups[2]) * 0x9E3779B1;
  std::atomic<Shape*>& recent =
      pipeline.recent_shapes[(mixed >> 16) % pipeline.recent_shapes.size()];
  if (Shape* shape = recent; shape != nullptr && shape->groups == groups) return *shape;
  const std::lock_guard pipeline_lock(pipeline.mutex);
  if (const auto known = pipeline.shapes.find(groups); known != pipeline.shapes.end())
    return *(recent = known->second);

  const Selector& selector = settings().selector;
  const std::string shader = pipeline.code ? pipeline.code->hash : "";
  Registry& all = registry();
  const auto pick = all.picked.find({shader, groups});
  const bool fits =
      settings().picks.empty() ? selector.matches_shape(shader, groups) : pick != all.picked.end();
  const uint64_t invocations = settings().profiles() ? workgroup_invocations(pipeline) : 0;
  const bool name_fits = selector.matches_name(pipeline.name);
  std::string key = strf("{} {}", groups_text(groups), identity(pipeline, shader));

  const std::lock_guard lock(all.mutex);
  const bool overflow = all.shapes.size() >= kMaxShapes && !all.by_key.contains(key);
  if (overflow) key = strf("{} {}", fits, name_fits);
  Shape*& shape = all.by_key[key];
  if (shape == nullptr) {
    shape = &all.shapes.emplace_back();
    shape->id = all.shapes.size() - 1;
    shape->name = overflow ? strf("(shapes after the first {})", kMaxShapes) : pipeline.name;
    shape->shader = overflow ? "" : shader;
    shape->groups = overflow ? Groups{} : groups;
    shape->fits = fits;
    shape->name_fits = name_fits;
    shape->own_counter.wanted = all.counter.wanted;
    shape->counter = settings().each ? &shape->own_counter : &all.counter;
    if (pick != all.picked.end() && !overflow) shape->counter = &pick->second;
    if (!overflow) shape->state = pipeline.state;
    shape->workgroup_invocations = overflow ? 0 : invocations;
    if (overflow && fits && settings().each)
      report_failure(
          strf("there are more than {} distinct dispatches, and the rest are left out; "
               "select fewer with --name or --shader",
               kMaxShapes));
  }
  if (!overflow) pipeline.shapes[groups] = shape;
  return *shape;
}

void count_submitted(Shape& shape, bool matched, const std::string* label) {
  if (matched) ++shape.matches;
  const uint64_t count = ++shape.count;
  // At each doubling, so that a listener knows roughly what ran even if we are killed.
  if (!std::has_single_bit(count)) return;
  const std::lock_guard lock(registry().mutex);
  if (count == 1 && label != nullptr) shape.first_label = *label;
  if (has_listener()) report_seen(shape.id, seen(shape), shape.matches);
}

std::string describe_for_log(const Shape& shape) {
  const std::lock_guard lock(registry().mutex);
  return log::describe_shape(shape.id, {{{shape.name, shape.shader, shape.state}, shape.groups},
                                        shape.workgroup_invocations,
                                        shape.first_label});
}

void report_shapes() {
  if (!has_listener()) return;
  const std::lock_guard lock(registry().mutex);
  for (const Shape& shape : registry().shapes)
    if (shape.count > 0) report_seen(shape.id, seen(shape), shape.matches);
}

void report_if_nothing_matched() {
  if (has_listener() || !settings().captures()) return;
  const std::lock_guard lock(registry().mutex);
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
