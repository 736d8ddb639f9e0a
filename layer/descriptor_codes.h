// A descriptor buffer holds bytes that only the driver understands. So we remember what each that
// it handed out was made from.
#pragma once

#include <mutex>
#include <unordered_map>

#include "layer/descriptor_set.h"

namespace vkr::layer {

struct DeviceFacts;

class DescriptorCodes {
 public:
  void add(const VkDescriptorGetInfoEXT& info, ByteView code, uint64_t now);
  // The elements of a binding that starts at `bytes`. Those that we do not know count as never
  // written.
  std::vector<Descriptor> decode(const DeviceFacts& facts, const IndexedLayout& layout,
                                 const LayoutBinding& binding, ByteView bytes) const;

 private:
  mutable std::mutex mutex_;
  // Two generations, so that an application which never stops making new ones cannot grow us.
  std::unordered_map<uint64_t, Descriptor> recent_;
  std::unordered_map<uint64_t, Descriptor> older_;
};

// What all of a binding's elements take in a descriptor buffer.
uint64_t binding_size_bytes(const DeviceFacts& facts, const IndexedLayout& layout,
                            const LayoutBinding& binding);

}  // namespace vkr::layer
