// Decodes the contents of descriptor buffers (VK_EXT_descriptor_buffer). Only the driver
// understands those bytes, so the layer remembers the arguments and the result of each
// vkGetDescriptorEXT, and looks the bytes up.
#pragma once

#include <mutex>
#include <unordered_map>

#include "layer/state/descriptor_set.h"
#include "layer/state/device_facts.h"

namespace vkr::layer {

class DescriptorBufferDecoder {
 public:
  // Remembers that vkGetDescriptorEXT returned the bytes `code` for `info`.
  void add(const VkDescriptorGetInfoEXT& info, ByteView code, uint64_t now);
  // Returns the elements of the binding whose descriptors start at `bytes`. An element with unknown
  // bytes is returned as never written.
  std::vector<Descriptor> decode(const DeviceFacts& facts, const IndexedLayout& layout,
                                 const LayoutBinding& binding, ByteView bytes) const;

 private:
  mutable std::mutex mutex_;
  // When recent_ is full it replaces older_. This bounds the memory that is used if an application
  // keeps making new descriptors.
  std::unordered_map<uint64_t, Descriptor> recent_;
  std::unordered_map<uint64_t, Descriptor> older_;
};

// The size of all the elements of a binding in a descriptor buffer.
uint64_t binding_size_bytes(const DeviceFacts& facts, const IndexedLayout& layout,
                            const LayoutBinding& binding);

}  // namespace vkr::layer
