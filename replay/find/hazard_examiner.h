// The search for a missing barrier or wait. Bound ranges say which accesses may conflict, and only
// their dispatches are replayed to see what they really touch.
#pragma once

#include <deque>

#include "replay/find/examiner.h"
#include "replay/find/footprints.h"
#include "replay/find/unsynchronized.h"

namespace vkr {

class HazardExaminer : public Examiner {
 public:
  HazardExaminer(const FindOptions& options, Footprints& footprints)
      : Examiner(options, FaultKind::kHazard), footprints_(footprints) {}

  void take_event(const TraceEvent& event) override;
  void take_command(const QueueCommand& command) override;
  void take_dispatch(const Watched& dispatch) override;
  bool asks_for_run(Watch& next, const Path& trace) const override;

 private:
  struct QueueState {
    uint64_t device = 0;
    UnsynchronizedAccesses accesses;
    std::deque<QueueAccess> unfinished;  // The host has not waited for them.
  };

  // The bytes that some accesses all touch, as far as that is known.
  struct Overlap {
    RangeSet bytes;
    std::string doubt;  // Empty if they are certain.
  };

  void start_batch(const TracedBatch& batch);
  void take_host_write(const HostWrite& write);
  // These return why a conflict could not be decided, or an empty string.
  std::string follow(const std::vector<QueueAccess>& accesses);
  std::string decide(const Conflict& conflict);
  std::string compare_with_other_queues(const std::vector<QueueAccess>& accesses);
  Overlap overlap_of(std::vector<const QueueAccess*> accesses, RangeSet bytes, bool wants_captures);
  void add_hazard(const Conflict& conflict, const RangeSet& bytes);

  Footprints& footprints_;
  std::map<uint64_t, QueueState> queues_;
  TracedBatch batch_;  // The current one, without its commands.
  std::set<std::string> uncaptured_shaders_;
  std::set<std::pair<std::string, std::string>> reported_;  // Pairs of shaders.
};

}  // namespace vkr
