// Limits the staging memory that goes to dispatches which may turn out not to be selected.
#pragma once

#include <cstdint>
#include <memory>

namespace vkr::layer {

// Counts one dispatch's copies against the budget of the process, until it is destroyed.
class StagingReservation {
 public:
  explicit StagingReservation(uint64_t size_bytes);
  StagingReservation(const StagingReservation&) = delete;
  StagingReservation& operator=(const StagingReservation&) = delete;
  ~StagingReservation();

 private:
  uint64_t size_bytes_;
};

// Returns null if all reservations together would exceed `budget_bytes`, or if there are too many.
// With `first_may_exceed`, any size is granted while there is no other reservation, unless the
// budget is 0.
std::unique_ptr<StagingReservation> reserve_staging(uint64_t size_bytes, uint64_t budget_bytes,
                                                    bool first_may_exceed);

}  // namespace vkr::layer
