#include "layer/capture/staging_budget.h"

#include <atomic>

#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

std::atomic<uint64_t> reserved_bytes = 0;
std::atomic<uint64_t> reservation_count = 0;

}  // namespace

StagingReservation::StagingReservation(uint64_t size_bytes) : size_bytes_(size_bytes) {
  reserved_bytes += size_bytes_;
  ++reservation_count;
}

StagingReservation::~StagingReservation() {
  reserved_bytes -= size_bytes_;
  --reservation_count;
}

std::unique_ptr<StagingReservation> reserve_staging(uint64_t size_bytes, uint64_t budget_bytes,
                                                    bool first_may_exceed) {
  // A device may allow as few as 4096 allocations, and the application needs most of them.
  constexpr uint64_t kMaxReservations = 256;
  // Copies of many dispatches share their allocations.
  const bool is_one_too_many = reservation_count >= kMaxReservations && !settings().captures_many();
  const bool exempt = first_may_exceed && reservation_count == 0 && budget_bytes > 0;
  if (!exempt && (is_one_too_many || reserved_bytes + size_bytes > budget_bytes)) return nullptr;
  return std::make_unique<StagingReservation>(size_bytes);
}

}  // namespace vkr::layer
