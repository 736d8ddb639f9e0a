// The search for a missing barrier. Bound ranges say which pairs of dispatches may conflict, and
// only those are replayed to see what they really touch.
#pragma once

#include "replay/application/captures/accesses.h"
#include "replay/find/examiner.h"
#include "replay/find/unsynchronized.h"

namespace vkr {

class HazardExaminer : public Examiner {
 public:
  using Examiner::Examiner;

  std::set<Path> examine(const std::vector<CaptureFolder>& batch) override;

 private:
  struct QueueState {
    UnsynchronizedAccesses accesses;
    // The writes that an indirect dispatch could not safely take its grid from.
    UnsynchronizedAccesses grid_writes{VK_ACCESS_INDIRECT_COMMAND_READ_BIT};
    std::map<uint64_t, CaptureFolder> dispatches;  // Those that the two refer to, by serial.
    uint64_t next_serial = 0;
  };

  // An earlier access, and an access of the later dispatch that may be to the same bytes.
  struct Overlap {
    enum Later { kReads, kReadsGrid, kWrites };

    Later later;
    EarlierAccess earlier;
    std::optional<CaptureFolder> earlier_dispatch;
  };

  struct Suspect {
    CaptureFolder folder;
    std::vector<Overlap> overlaps;  // The latest is first.
    bool other_queue_runs = false;
  };

  Suspect follow(const CaptureFolder& folder);
  void measure(const std::vector<Suspect>& suspects);
  void decide(const Suspect& suspect);
  const Accesses& accesses_of(const CaptureFolder& folder) const;
  AllocationBytes read_by(const CaptureFolder& folder, const AllocationBytes& suspected) const;
  // The bytes in which the dispatch really conflicts with the earlier access.
  AllocationBytes conflict(const CaptureFolder& folder, const Overlap& overlap) const;
  void keep(const CaptureFolder& folder, const Overlap& overlap, const AllocationBytes& bytes);

  std::map<uint64_t, QueueState> queues_;
  std::map<std::string, Measured<Accesses>> measured_;  // By contents_key().
};

}  // namespace vkr
