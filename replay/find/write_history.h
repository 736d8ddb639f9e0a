// Remembers what has written each part of a device's memory last, to name the origin of a value.
#pragma once

#include "replay/find/footprints.h"

namespace vkr {

struct Origin {
  std::string text;  // A sentence without a full stop.
  std::optional<DispatchName> dispatch;
};

class WriteHistory {
 public:
  void add(const QueueCommand& command);
  void add(const WatchedDispatch& dispatch);

  Origin origin_of(uint64_t allocation, uint64_t address, bool is_host_visible,
                   Footprints& footprints) const;

 private:
  struct Write {
    uint64_t number = 0;  // It grows with each write.
    Range range;
    std::optional<Place> from;  // Of a copy between buffers.
    DispatchName name;
    std::shared_ptr<const DispatchOutline> outline;  // Null for a transfer.
    const TracedBinding* binding = nullptr;
  };

  // Returns the last write to the byte before the one with that number, and whether it is certain.
  std::pair<const Write*, bool> last_write(uint64_t allocation, uint64_t address, uint64_t before,
                                           Footprints& footprints) const;
  void add(const Place& place, Write write);

  uint64_t count_ = 0;
  // By allocation, and then by range and access_key(). A write replaces one that it repeats.
  std::map<uint64_t, std::map<std::array<uint64_t, 3>, Write>> writes_;
};

}  // namespace vkr
