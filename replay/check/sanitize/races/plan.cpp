#include "replay/check/sanitize/races/plan.h"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>
#include <utility>

namespace vkr::races {
namespace {

constexpr size_t kMaxUnusualBatches = 16;
// A batch with many accesses is thinned to leave room for this many.
constexpr uint64_t kLeastBatches = 4;
constexpr uint32_t kEdgePhases = 3;

struct PhaseSlot {
  uint64_t accesses = 0;
  uint32_t kind = 0;  // A hash of the barriers before and after it, and of the counts.
};

}  // namespace

Words choose_batches(std::span<const BatchCounts> counts,
                     const std::vector<std::array<uint32_t, 2>>& pairs, uint32_t batch_invocations,
                     uint64_t budget) {
  std::set<uint32_t> chosen;
  uint64_t spent = 0;
  const auto choose = [&](uint32_t batch, bool at_any_cost) {
    if (batch >= counts.size() || chosen.contains(batch)) return;
    const uint64_t cost = std::max<uint64_t>(
        counts[batch].others + std::min<uint64_t>(counts[batch].accesses, budget / kLeastBatches),
        batch_invocations);
    if (!at_any_cost && !chosen.empty() && spent + cost > budget) return;
    chosen.insert(batch);
    spent += cost;
  };
  for (size_t i = 0; i < pairs.size(); ++i)
    for (const uint32_t batch : pairs[i]) choose(batch, i == 0);
  const auto divergent = std::ranges::find_if(counts, [](const BatchCounts& batch) {
    return (batch.barriers & batch.barriers_inverted) != 0;
  });
  choose(divergent - counts.begin(), true);
  choose(0, false);
  choose(counts.size() - 1, false);
  std::set<std::tuple<uint32_t, uint32_t, uint32_t>> kinds;
  for (uint32_t i = 0; i < counts.size() && kinds.size() < kMaxUnusualBatches; ++i)
    if (kinds.emplace(counts[i].accesses, counts[i].others, counts[i].barriers).second)
      choose(i, false);
  choose(1, false);
  // Halving the step again and again spreads the choice, wherever the budget ends.
  for (size_t step = std::bit_floor(counts.size()); step > 0; step /= 2)
    for (size_t i = step; i < counts.size(); i += 2 * step) choose(i, false);
  return {chosen.begin(), chosen.end()};
}

Words limit_phases(const std::vector<Site>& sites, const EventLog& outline, uint64_t accesses,
                   uint64_t budget) {
  const uint64_t invocations = uint64_t{outline.groups} * outline.group_size;
  std::vector<PhaseSlot> slots(kPhaseSlots);
  Words phases(invocations);
  Words last_sites(invocations);
  for (const Event& event : outline.events) {
    if (!sites[event.site].ends_phase()) continue;
    PhaseSlot& slot = slots[phases[event.invocation]++ % kPhaseSlots];
    const uint32_t before = std::exchange(last_sites[event.invocation], event.site);
    slot.accesses += event.address;
    slot.kind += (before * 65599 + event.site) * 65599 + event.address;
    accesses -= std::min<uint64_t>(accesses, event.address);
  }
  // No barrier ends an invocation's last phase, so that one has the remaining accesses.
  const std::set<uint32_t> ends(phases.begin(), phases.end());
  for (const uint32_t end : ends) slots[end % kPhaseSlots].accesses += accesses / ends.size() + 1;

  std::set<uint32_t> preferred;
  std::set<uint32_t> kinds;
  for (uint32_t i = 0; i < kPhaseSlots; ++i)
    if (kinds.insert(slots[i].kind).second || i < kEdgePhases) preferred.insert(i);
  for (const uint32_t end : ends)
    for (uint32_t back = 0; back < kEdgePhases && back <= end; ++back)
      preferred.insert((end - back) % kPhaseSlots);
  // The small ones go first, so that the large ones can share what they leave.
  Words order(preferred.begin(), preferred.end());
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return slots[i].accesses; });
  const uint64_t rounds = *ends.rbegin() / kPhaseSlots + 1;
  Words limits(kPhaseSlots);
  for (size_t i = 0; i < order.size(); ++i) {
    const uint64_t share = budget / (order.size() - i);
    const uint64_t wanted = slots[order[i]].accesses;
    limits[order[i]] =
        wanted <= share ? UINT32_MAX : std::max<uint64_t>(share / (invocations * rounds), 1);
    budget -= std::min(wanted, share);
  }
  for (uint32_t i = 0; i < kPhaseSlots; ++i)
    if (limits[i] == 0 && slots[i].accesses <= budget) {
      limits[i] = UINT32_MAX;
      budget -= slots[i].accesses;
    }
  return limits;
}

}  // namespace vkr::races
