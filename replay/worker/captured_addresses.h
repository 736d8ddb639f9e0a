// Finds which bytes of a capture its shaders use as device addresses.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "common/spirv/address_search.h"

namespace vkr {

class CapturedAddresses {
 public:
  explicit CapturedAddresses(const CaptureFolder& folder);

  // The buffers that the application reached by their addresses. map() numbers them alike.
  const std::vector<const View*>& buffers() const { return buffers_; }
  const AddressMap& map() const { return map_; }

  // The bytes of a region that hold an address at some time. All others are data.
  RangeSet bytes_of(size_t region) const;
  // These return the offsets of the addresses in `bytes`. For the first, `bytes` is what the
  // application had at `offset` in the region, at any time.
  std::vector<uint64_t> in_memory(size_t region, uint64_t offset, ByteView bytes) const;
  std::vector<uint64_t> in_constants(const Shader& shader, const spirv::AddressRoot& root,
                                     ByteView bytes) const;
  // Needs none of the capture's memory.
  static std::vector<uint64_t> in_push_constants(const Capture& capture, const Shader& shader);

  // If some bytes may be either an address or data, this is a sentence that names them.
  const std::string& doubt() const { return doubt_; }

 private:
  explicit CapturedAddresses(const Capture& capture);
  // `contents` has the extents of each region, as they were before the dispatch.
  void search(const CaptureFolder& folder, const Capture& dispatch, const Words& code,
              const std::vector<std::vector<Extent>>& contents);
  void search_sequence(const CaptureFolder& folder);
  void follow_copy(const QueueCommand& copy);

  std::vector<const View*> buffers_;
  AddressMap map_;
  // For each region, the offset and the value of each address.
  std::vector<std::set<std::pair<uint64_t, uint64_t>>> places_;
  // The buffers whose addresses one step of a sequence stores for a later one.
  std::set<size_t> passed_on_;
  std::string doubt_;
};

}  // namespace vkr
