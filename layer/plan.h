// Works out, from the state of a command buffer, what has to be copied round its next dispatch.
#pragma once

#include "layer/recording.h"
#include "layer/snapshot.h"

namespace vkr::layer {

struct Grid {
  Groups groups{};
  Groups base{};
  VkBuffer indirect = VK_NULL_HANDLE;
  uint64_t indirect_offset = 0;
};

// Update-after-bind, descriptor buffers and addresses in memory leave open, until the dispatch
// runs, which buffers it uses. The snapshot then has those that it might, and the capture those
// that it did.
struct Plan {
  Capture capture;  // All but views, regions, labels and occurrence.
  std::shared_ptr<const ShaderCode> code;
  Snapshot snapshot;
  std::vector<Source> sources;  // Of the bindings that are not late.
  std::vector<BoundResource> late;
  AddressedBuffers addressed;
  std::optional<spirv::Resource> by_address;
  bool pushes_addresses = false;
  Span grid;  // Of an indirect dispatch.
  std::shared_ptr<Loan> budget;

  uint64_t cost_bytes() const {
    return 2 * snapshot.size_bytes() + sources.size() * sizeof(Source);
  }
  // Where addresses may be, other than in the sources' memory.
  std::vector<ByteView> constants() const;
};

// Throws, naming the obstacle, for a dispatch that cannot be captured faithfully.
Plan plan_capture(Device& device, const Recording& recording, const Grid& grid);

}  // namespace vkr::layer
