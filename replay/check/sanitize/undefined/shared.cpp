#include "replay/check/sanitize/undefined/shared.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/spirv/analysis/barriers.h"

namespace vkr::undefined {
namespace {

// A stamp is the number of barriers passed, followed by the local invocation index. It is stored
// inverted, so that 0 means "never written" and the earliest write has the largest word.
constexpr uint32_t kInvocationBits = 11;
constexpr uint32_t kInvocationMask = (1U << kInvocationBits) - 1;

}  // namespace

SharedShadow::SharedShadow(Graph& graph, Instrumenter& code, const Analysis& analysis,
                           uint64_t all_scalars, const SharedOptions& options)
    : graph_(graph), analysis_(analysis), code_(code), with_stamps_(options.with_stamps) {
  const Groups& grid = analysis_.shader.groups;
  groups_ = std::max<uint64_t>(uint64_t{grid[0]} * grid[1] * grid[2], 1);
  if (groups_ > UINT32_MAX) throw Error::could_not("the dispatch has over 2^32 workgroups");
  slots_ = std::min(groups_,
                    std::max<uint64_t>(options.max_words / std::max<uint64_t>(all_scalars, 1), 2));
}

const SharedShadow::Area& SharedShadow::area_of(const shadow::Memory::Array& array) {
  Area& area = areas_[array.storage];
  if (area.scalars != 0) return area;
  area.scalars = array.scalars;
  area.start = code_.reserve(Words(words_of(area)));
  if (with_stamps_) area.stamps_start = code_.reserve(Words(words_of(area)));
  return area;
}

uint32_t SharedShadow::emit_position(const Area& area, uint32_t offset) {
  const uint32_t slot = graph_.emit_get(Graph::kSharedSlot);
  return code_.uint_op(spv::OpIAdd, {code_.times(slot, area.scalars), offset});
}

uint32_t SharedShadow::emit_load(const shadow::Memory::Array& array, uint32_t offset) {
  const Area& area = area_of(array);
  const uint32_t position = emit_position(area, offset);
  uint32_t word = code_.load(code_.plus(position, area.start));
  if (with_stamps_) {
    const uint32_t mask = code_.constant(kInvocationMask);
    const uint32_t own = graph_.emit_get(Graph::kSharedStamp);
    const uint32_t first =
        code_.uint_op(spv::OpNot, {code_.load(code_.plus(position, area.stamps_start))});
    const uint32_t is_not_later =
        code_.bool_op(spv::OpULessThanEqual, {first, code_.uint_op(spv::OpBitwiseOr, {own, mask})});
    const uint32_t races = code_.bool_op(
        spv::OpLogicalAnd, {is_not_later, code_.bool_op(spv::OpINotEqual, {first, own})});
    word = code_.select(races, code_.uint_op(spv::OpBitwiseOr, {word, code_.constant(kWrittenBit)}),
                        word);
  }
  if (has_every_group()) return word;
  const uint32_t has_slot = code_.bool_op(
      spv::OpULessThan, {graph_.emit_get(Graph::kSharedSlot), code_.constant(slots_)});
  return code_.select(has_slot, word, code_.constant(kWrittenBit));
}

void SharedShadow::emit_store(const shadow::Memory::Array& array, uint32_t offset, uint32_t word,
                              bool initializes) {
  const Area& area = area_of(array);
  const uint32_t position = emit_position(area, offset);
  code_.store(code_.plus(position, area.start), word);
  if (with_stamps_ && initializes)
    code_.atomic(spv::OpAtomicUMax, code_.plus(position, area.stamps_start),
                 code_.uint_op(spv::OpNot, {graph_.emit_get(Graph::kSharedStamp)}));
}

void SharedShadow::extend_barrier(size_t place) {
  const uint32_t op = analysis_.at(place).op();
  if (!spirv::is_barrier(op)) return;
  Words barrier = analysis_.at(place).copy();
  const uint32_t semantics = analysis_.types.value(barrier.back()).value_or(0);
  if ((semantics & spv::MemorySemanticsWorkgroupMemoryMask) != 0) {
    barrier.back() = code_.constant(semantics | spv::MemorySemanticsUniformMemoryMask);
    code_.replace(place, barrier);
  }
  if (!with_stamps_ || !spirv::waits_for_others(op) ||
      analysis_.types.value(barrier[1]) != spv::ScopeWorkgroup)
    return;
  // The count stops before it would reach the stamp that means "never written".
  const uint32_t stamp = graph_.emit_get(Graph::kSharedStamp);
  const uint32_t has_room = code_.bool_op(spv::OpULessThan, {stamp, code_.constant(1U << 31)});
  graph_.emit_set(Graph::kSharedStamp,
                  code_.select(has_room, code_.plus(stamp, 1U << kInvocationBits), stamp));
  code_.insert_before(place, code_.take_code());
}

void SharedShadow::extend_barriers() {
  if (areas_.empty()) return;
  for (const size_t place : analysis_.places()) extend_barrier(place);
}

void SharedShadow::emit_setup() {
  if (areas_.empty()) return;
  const Shader& shader = analysis_.shader;
  const uint32_t group =
      code_.position_in(spv::BuiltInWorkgroupId, shader.base_group, shader.groups);
  const auto is_below = [&](uint64_t number) {
    return code_.bool_op(spv::OpULessThan, {group, code_.constant(number)});
  };
  // The first and the last workgroups get the slots, since partial tiles tend to be at the end.
  const uint32_t skipped = groups_ - slots_;
  const uint32_t later = code_.select(is_below(slots_ / 2 + skipped), code_.constant(slots_),
                                      code_.plus(group, 0 - skipped));
  const uint32_t slot = code_.select(is_below(slots_ / 2), group, later);
  graph_.emit_set(Graph::kSharedSlot,
                  code_.minimum(slot, code_.constant(has_every_group() ? slots_ - 1 : slots_)));
  if (with_stamps_)
    graph_.emit_set(Graph::kSharedStamp, code_.position_in(spv::BuiltInLocalInvocationId, {},
                                                           workgroup_size_of(shader)));
}

void SharedShadow::copy_stamps(const Words& report, Words& initial) const {
  for (const auto& [storage, area] : areas_)
    std::copy_n(report.begin() + area.stamps_start, words_of(area),
                initial.begin() + area.stamps_start);
}

std::vector<std::string> SharedShadow::not_checked() const {
  if (areas_.empty() || has_every_group()) return {};
  return {
      strf("shared memory was checked for uninitialized reads only in the first {} and the "
           "last {} of {} workgroups",
           slots_ / 2, slots_ - slots_ / 2, groups_)};
}

}  // namespace vkr::undefined
