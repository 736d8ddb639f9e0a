// Follows the barriers and events of one queue, to tell which earlier accesses a later one is not
// ordered after. It works on values, and needs no device.
#pragma once

#include "replay/find/watched_dispatch.h"

namespace vkr {

// What a dispatch may do through one binding, or what a transfer does.
struct QueueAccess {
  enum Kind { kShaderRead, kUniformRead, kGridRead, kTransferRead, kShaderWrite, kTransferWrite };
  static constexpr size_t kKinds = 6;

  Kind kind = kShaderRead;
  Place place;
  Watched dispatch;                        // Null for a transfer.
  const TracedBinding* binding = nullptr;  // In the dispatch's outline. A grid has none.
  bool is_whole = true;                    // If not, a transfer touches only some of the bytes.
  uint64_t batch = 0;

  bool is_write() const { return kind >= kShaderWrite; }
};

// The reads come first.
std::vector<QueueAccess> queue_accesses(const Watched& dispatch, uint64_t batch);
std::vector<QueueAccess> queue_accesses(const QueueCommand& transfer, uint64_t batch);

struct Conflict {
  // What lies between the two. Each comes closer to protecting the bytes than the one before.
  enum Between { kNothing, kEarlyEvent, kOtherStages, kOtherAccess };

  QueueAccess earlier;
  QueueAccess later;
  RangeSet bytes;
  Between between = kNothing;
  bool is_long_ago = false;  // `earlier` stands for many accesses, and has only a place and a kind.
};

class UnsynchronizedAccesses {
 public:
  static constexpr size_t kMaxAccesses = 1024;

  // Takes the accesses of one command. The conflict with the latest earlier access is first.
  std::vector<Conflict> add(const std::vector<QueueAccess>& accesses);
  // Takes a barrier, a draw, or the setting of an event.
  void apply(const QueueCommand& command);
  // So many batches have finished.
  void finish(uint64_t batches);

 private:
  struct Entry {
    // After a read that has seen a write, the next write needs only to wait for that read.
    void note_read(const RangeSet& seen);

    QueueAccess access;
    // For each kind of later access, the bytes that no barrier protects from it yet.
    std::array<RangeSet, QueueAccess::kKinds> unprotected;
    VkPipelineStageFlags waiting_stages = 0;  // Those that barriers hold back until it is done.
    RangeSet available;         // The written bytes that a barrier has made available.
    std::set<uint64_t> events;  // Those that are set only once it is done.
    Conflict::Between between = Conflict::kNothing;
    bool is_long_ago = false;
  };

  void add_entry(const QueueAccess& access);
  void merge_oldest();
  static void apply_barrier(const QueueCommand& barrier, Entry& entry);

  std::vector<Entry> entries_;  // The oldest is first.
};

}  // namespace vkr
