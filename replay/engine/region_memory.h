#pragma once

#include "replay/engine/bindable_memory.h"
#include "replay/engine/options.h"
#include "replay/engine/replay_device.h"

namespace vkr {

// One region of a capture, on the device. Every buffer has the region's bytes at lead(), between
// guards that show a store past either end. Ranges here count from the region's start.
class RegionMemory {
 public:
  // In the guards, and in what a trimmed capture has dropped.
  static constexpr uint32_t kFiller = 0xC5C5C5C5;

  // How work() differs from what the application had after the dispatch.
  struct Deviation {
    RangeSet bytes;  // These at most.
    bool in_guards = false;
    std::string fingerprint;  // Equal for equal contents, and empty if there is no difference.
  };

  // `views`: those of the capture that lie in it.
  RegionMemory(const ReplayDevice& host, const CaptureFolder& folder, uint32_t index,
               const std::vector<const View*>& views, MemoryChoice choice);

  uint64_t lead() const { return lead_; }
  uint64_t size_bytes() const { return region_.size_bytes; }

  // What the dispatch is bound to.
  BindableMemory& work() const { return *work_; }
  // Makes work() a new allocation with the captured inputs. The old one is returned.
  std::unique_ptr<BindableMemory> reallocate();
  // Laid out alike, to take stores in its place. Not while commands are being recorded, at first.
  BindableMemory& shadow();

  // Gives work() its inputs back. The first call takes a copy of them, so it must come before any
  // dispatch writes there.
  void record_restore(VkCommandBuffer cmd);
  void record_restore(VkCommandBuffer cmd, const RangeSet& ranges);
  // Of work(), in whole words.
  void record_fill(VkCommandBuffer cmd, const RangeSet& ranges, uint32_t word) const;

  // `visit` is given pieces of work(), and if it asks, of what is expected there.
  void read(const RangeSet& ranges, bool with_expected, const MemoryTransfer::Visit& visit);
  void edit(const RangeSet& ranges, bool with_expected, const MemoryTransfer::Visit& visit);
  // The bytes of shadow() that no longer hold `blank`. The first past the end stands for the guard.
  RangeSet written_in_shadow(uint8_t blank);
  // The bytes that the application's dispatch changed.
  RangeSet changed();

  // After a dispatch: at least the bytes of work() that are not as expected.
  RangeSet suspects();
  void look();
  const Deviation& deviation() const { return deviation_; }
  // For a capture that has only hashes of its outputs: whether work() has them, and then to expect
  // what it has from now on.
  bool has_hashed_outputs();
  void expect_as_now();

 private:
  void load();
  const gpu::Buffer& expected();
  void record_keeping(VkCommandBuffer cmd);
  RangeSet whole() const { return RangeSet({0, buffer_bytes_}); }
  RangeSet from_buffer(const RangeSet& bytes) const;
  std::vector<Range> to_buffer(const RangeSet& bytes) const;
  MemoryTransfer::Visit from_buffer(const MemoryTransfer::Visit& visit) const;
  std::unique_ptr<BindableMemory> make_store(const gpu::Placement& placement) const;

  const gpu::Device& device_;
  MemoryTransfer& transfer_;
  const CaptureFolder& folder_;
  const Region& region_;
  uint64_t lead_;
  uint64_t buffer_bytes_;
  VkBufferUsageFlags usage_;
  VkImageUsageFlags image_usage_ = 0;
  gpu::Placement placement_;
  std::vector<Extent> changes_;
  std::unique_ptr<BindableMemory> work_;
  std::unique_ptr<BindableMemory> shadow_;
  std::optional<gpu::Buffer> pristine_;
  std::optional<gpu::Buffer> expected_;
  Deviation deviation_;
};

}  // namespace vkr
