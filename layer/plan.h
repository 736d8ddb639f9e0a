// Works out, from the state of a command buffer, what a capture of its next dispatch holds.
#pragma once

#include "layer/recording.h"

namespace vkr::layer {

struct Device;

struct Grid {
  Groups groups{};
  Groups base{};
  bool indirect = false;
};

// Bytes of one of the application's buffers, and their place in a region.
struct Piece {
  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t buffer_offset = 0;
  uint32_t region = 0;
  Range range;
};

// A binding that may still be written before the submission, and what it held.
struct LateBinding {
  std::shared_ptr<DescriptorSet> set;
  uint32_t set_index = 0;
  uint32_t binding = 0;
  std::vector<BufferDescriptor> descriptors;
};

struct Plan {
  Capture capture;  // All but contents, labels and occurrence.
  std::shared_ptr<const ShaderCode> code;
  std::vector<Piece> pieces;
  std::vector<RangeSet> writable;  // By region.
  std::vector<LateBinding> late_bindings;
  std::vector<std::shared_ptr<Loan>> loans;

  uint64_t size_bytes() const;
};

// Throws, naming the obstacle, for a dispatch that cannot be captured faithfully.
Plan plan_capture(Device& device, const Recording& recording, const Grid& grid);

}  // namespace vkr::layer
