#pragma once

#include "common/capture_folder.h"
#include "replay/engine/options.h"
#include "replay/engine/store.h"

namespace vkr {

// One region of a capture, on the host and on the device. Every buffer has the region's bytes at
// lead(), between guards that show a store past either end.
class RegionMemory {
 public:
  // `views`: those of the capture that lie in it.
  RegionMemory(const gpu::Device& device, const CaptureFolder& folder, uint32_t index,
               const std::vector<const View*>& views, MemoryChoice choice);

  uint64_t lead() const { return lead_; }
  uint64_t size_bytes() const { return region_.size_bytes; }
  ByteView before() const { return contents(before_); }
  ByteView after() const;

  // What the dispatch is bound to.
  Store& work() const { return *work_; }
  // Makes work() a new allocation, with undefined contents. The old one is returned.
  std::unique_ptr<Store> reallocate();
  // Laid out alike, to take stores in its place. Not while commands are being recorded, at first.
  Store& shadow();
  // From now on, work() is given before() as changed by `change`.
  void relocate(const std::function<void(std::span<uint8_t>)>& change);

  // Puts before() into work().
  void record_restore(VkCommandBuffer cmd) const;
  // Puts some of before() into work(), from a copy on the device.
  void record_restore(VkCommandBuffer cmd, const RangeSet& ranges);
  // Puts before() into work(), as changed by `change`.
  void record_upload(VkCommandBuffer cmd, const std::function<void(std::span<uint8_t>)>& change);
  // Once this has run, downloaded() has the store's contents.
  void record_download(VkCommandBuffer cmd, const Store& from);
  std::span<uint8_t> downloaded() const { return contents(*transfer_); }
  bool downloaded_guards_are_intact() const;

 private:
  std::span<uint8_t> contents(const gpu::Buffer& buffer) const {
    return buffer.bytes().subspan(lead_, size_bytes());
  }
  RangeSet whole() const { return RangeSet({0, before_.size_bytes()}); }
  const gpu::Buffer& input() const { return relocated_ ? *relocated_ : before_; }
  const gpu::Buffer& transfer();
  std::unique_ptr<Store> make_store(const gpu::Placement& placement) const;

  const gpu::Device& device_;
  const Region& region_;
  uint64_t lead_;
  VkBufferUsageFlags usage_;
  VkImageUsageFlags image_usage_ = 0;
  gpu::Placement placement_;
  gpu::Buffer before_;
  std::unique_ptr<uint8_t[]> after_;  // Null if it equals before().
  std::unique_ptr<Store> work_;
  std::unique_ptr<Store> shadow_;
  std::optional<gpu::Buffer> relocated_;
  std::optional<gpu::Buffer> pristine_;
  std::optional<gpu::Buffer> transfer_;
};

}  // namespace vkr
