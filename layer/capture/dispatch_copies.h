// The copies of one dispatch's memory, from which a capture can be made.
#pragma once

#include "layer/capture/copy_choice.h"
#include "layer/capture/plan.h"
#include "layer/capture/staging_budget.h"

namespace vkr::layer {

// Records copy commands before and after a dispatch, in the application's command buffer, and owns
// the staging memory that they write. It must live for as long as that command buffer can run.
class DispatchCopies {
 public:
  // `reservation` is null for copies that do not count against the budget.
  DispatchCopies(Device& device, std::shared_ptr<const CapturePlan> plan,
                 std::unique_ptr<StagingReservation> reservation, const Recording& recording,
                 Staging staging, CopyChoice choice)
      : device_(device),
        reservation_(std::move(reservation)),
        plan_(std::move(plan)),
        repeats_(recording.simultaneous()),
        runs_once_(recording.one_time()),
        staging_(std::move(staging)),
        choice_(choice) {}
  // For a dispatch that cannot be captured. It records nothing, and only keeps the reason. Without
  // a reason, the user has asked to leave the dispatch out.
  DispatchCopies(Device& device, std::string refusal)
      : device_(device), refusal_(std::move(refusal)) {}

  void record(VkCommandBuffer cmd, Snapshot::Moment moment) const noexcept;
  // Returns the update-after-bind descriptors as they are at this moment.
  // Throws if the dispatch cannot be captured.
  Resolution late_descriptors() const;

  const CapturePlan& plan() const { return *plan_; }
  const CopyChoice& choice() const { return choice_; }
  // Whether the command buffer may be submitted again while it is pending.
  bool repeats() const { return repeats_; }
  bool is_left_out() const { return !staging_ && refusal_.empty(); }
  // Call this when the copies have been read. It frees them if the command buffer cannot run again.
  void release();
  const Staging& staging() const { return *staging_; }

  // Set once a capture reads from staging(). The command buffer must not run again until the
  // capture is written.
  std::atomic<bool> is_read = false;
  uint32_t runs = 0;  // How often `vkreplay find` has had these copies judged.

 private:
  Device& device_;
  std::string refusal_;
  std::unique_ptr<StagingReservation> reservation_;
  std::shared_ptr<const CapturePlan> plan_;
  bool repeats_ = false;
  bool runs_once_ = false;
  std::optional<Staging> staging_;
  CopyChoice choice_;
};

}  // namespace vkr::layer
