// The search for a missing barrier. Bound ranges say which pairs of dispatches may conflict, and
// only those are replayed to see what they really touch.
#pragma once

#include "replay/find/examiner.h"
#include "replay/find/unsynchronized.h"
#include "replay/sequences/accesses.h"

namespace vkr {

class HazardExaminer : public Examiner {
 public:
  using Examiner::Examiner;

  std::set<Path> examine(const std::vector<CaptureFolder>& batch) override;

 private:
  struct QueueState {
    UnsynchronizedAccesses accesses;
    std::map<uint64_t, CaptureFolder> dispatches;  // Those that `accesses` refers to, by serial.
    uint64_t next_serial = 0;
  };

  // A dispatch, and the earlier accesses that its bindings overlap.
  struct Suspect {
    CaptureFolder folder;
    std::vector<std::pair<EarlierAccess, std::optional<CaptureFolder>>> earlier;
  };

  std::optional<Suspect> follow(const CaptureFolder& folder);
  void measure(const std::vector<Suspect>& suspects);
  void decide(const Suspect& suspect);
  // The bytes in which the later dispatch conflicts with the earlier access.
  AllocationBytes conflict(const Suspect& suspect, size_t index, bool by_later_write,
                           bool exactly) const;
  void keep(const Suspect& suspect, size_t index, bool by_later_write,
            const AllocationBytes& bytes);

  std::map<uint64_t, QueueState> queues_;
  std::map<std::string, Measured<Accesses>> measured_;  // By contents_key().
};

}  // namespace vkr
