#include "layer/arming.h"

#include <algorithm>

#include "layer/device.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

enum class Chance {
  kNone,
  kRemote,    // If command buffers that are not even recorded yet get submitted before this one.
  kPossible,  // If those recorded so far are submitted out of order, repeatedly or not at all.
  kExpected,
};

Chance chance_of(Recording& recording, Counter& counter) {
  constexpr uint64_t kRemoteMatches = 8;
  const uint64_t submitted = counter.submitted;
  if (submitted > counter.wanted.back()) return Chance::kNone;
  const uint64_t in_order = submitted + counter.waiting;
  const uint64_t earliest = submitted + recording.add_match(counter);
  const auto next = std::ranges::lower_bound(counter.wanted, earliest);
  if (next == counter.wanted.end()) return Chance::kNone;
  const uint64_t wanted = *next;
  if (std::ranges::binary_search(counter.wanted, in_order)) return Chance::kExpected;
  if (in_order > wanted || !recording.one_time()) return Chance::kPossible;
  return wanted - in_order <= kRemoteMatches ? Chance::kRemote : Chance::kNone;
}

std::atomic<uint64_t> spare_bytes = 0;
std::atomic<uint64_t> spare_probes = 0;

// A share of the budget, given back when the last copy of the pointer goes. Null if it is used up.
std::shared_ptr<Loan> take_spare(Chance chance, uint64_t size_bytes) {
  // Devices allow as few as 4096 allocations, and the application needs most of them.
  constexpr uint64_t kMaxProbes = 256;
  const uint64_t budget_bytes =
      settings().spare_staging_bytes / (chance == Chance::kRemote ? 32 : 1);
  const bool first = chance == Chance::kPossible && spare_probes == 0 && budget_bytes > 0;
  if (!first && (spare_probes >= kMaxProbes || spare_bytes + size_bytes > budget_bytes))
    return nullptr;
  auto share = std::make_shared<Loan>();
  share->destroy = [size_bytes] {
    spare_bytes -= size_bytes;
    --spare_probes;
  };
  spare_bytes += size_bytes;
  ++spare_probes;
  return share;
}

}  // namespace

std::shared_ptr<Probe> arm(Device& device, Recording& recording, Shape& shape, const Grid& grid) {
  if (!settings().captures() || !shape.fits) return nullptr;
  if (!shape.name_fits && !any_fits(recording.open_labels()) && device.fitting_queue_labels == 0)
    return nullptr;
  const Chance chance = chance_of(recording, *shape.counter);
  if (chance == Chance::kNone) return nullptr;
  try {
    Plan plan = plan_capture(device, recording, grid);
    if (chance != Chance::kExpected) {
      plan.budget = take_spare(chance, plan.cost_bytes());
      if (!plan.budget) return nullptr;
    }
    return std::make_shared<Probe>(device, std::move(plan), !recording.one_time());
  } catch (const Error& error) {
    // Nobody hears of it unless this dispatch is selected in the end.
    return std::make_shared<Probe>(device, error.what());
  }
}

}  // namespace vkr::layer
