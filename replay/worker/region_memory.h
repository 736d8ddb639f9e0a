// The device memory of one captured region: what the dispatch is bound to, and copies of its inputs
// and expected outputs.
#pragma once

#include "replay/worker/bindable_memory.h"
#include "replay/worker/options.h"
#include "replay/worker/replay_device.h"

namespace vkr {

// One region of a capture, on the device. In each of its buffers the region's bytes begin at
// start_offset(). Guard bytes before and after them reveal a store past either end. The ranges that
// the public functions take and return count from the start of the region.
class RegionMemory {
 public:
  // The word that fills the guard bytes, and the bytes that a trimmed capture has dropped.
  static constexpr uint32_t kFiller = 0xC5C5C5C5;

  // How work() differs from what the application had after the dispatch.
  struct Deviation {
    RangeSet bytes;  // This includes every byte that differs, and may include equal bytes too.
    bool in_guards = false;
    // Equal contents give equal fingerprints. It is empty if nothing differs.
    std::string fingerprint;
  };

  // `views` holds the capture's views that lie in this region.
  RegionMemory(const ReplayDevice& replay_device, const CaptureFolder& folder, uint32_t index,
               const std::vector<const View*>& views, MemoryChoice choice);

  uint64_t start_offset() const { return start_offset_; }
  uint64_t size_bytes() const { return region_.size_bytes; }

  // The working memory, to which the dispatch is bound.
  BindableMemory& work() const { return *work_; }
  // Replaces work() with a new allocation that holds the captured inputs, and returns the old one.
  std::unique_ptr<BindableMemory> reallocate();
  // Memory with the same layout as work(), which receives the stores when a footprint is measured.
  // The first call allocates it, and must not be made while commands are being recorded.
  BindableMemory& shadow();

  // Restores the captured inputs in work(). The first call saves a copy of the inputs, so it must
  // come before any dispatch writes to work().
  void record_restore(VkCommandBuffer cmd);
  void record_restore(VkCommandBuffer cmd, const RangeSet& ranges);
  // Fills the whole 4-byte words of work() that lie within `ranges`.
  void record_fill(VkCommandBuffer cmd, const RangeSet& ranges, uint32_t word) const;

  // These pass pieces of work() to `visit`. If `with_expected` is true, `visit` also receives the
  // expected output for each piece. edit() writes the changes that `visit` makes back to work().
  void read(const RangeSet& ranges, bool with_expected, const MemoryTransfer::Visit& visit);
  void edit(const RangeSet& ranges, bool with_expected, const MemoryTransfer::Visit& visit);
  // Returns the bytes of shadow() that differ from `fill_byte`. Stores to the guard after the
  // region are reported as the one byte just past the region's end.
  RangeSet bytes_written_to_shadow(uint8_t fill_byte);
  // The bytes that the application's dispatch changed.
  RangeSet changed();

  // Returns ranges that include every byte of work() that differs from the expected output. They
  // may include equal bytes too.
  RangeSet possibly_differing_bytes();
  // Compares work() with the expected output, and stores the result in deviation().
  void update_deviation();
  const Deviation& deviation() const { return deviation_; }
  // These two serve a capture that keeps only hashes of its outputs. The first says whether the
  // contents of work() have those hashes. The second makes those contents the expected output.
  bool matches_output_hashes();
  void adopt_current_outputs();

  // The rest serves derived inputs. keep_captured() must come first. It sets the captured inputs
  // aside, and the captured outputs too if the dispatch may write the region.
  void keep_captured(bool is_written);
  const gpu::Buffer& captured_inputs() const { return *captured_inputs_; }
  const gpu::Buffer& captured_outputs() const { return *captured_outputs_; }
  // Gives the region's image this size, or the captured one. If that is a change, its texels must
  // be loaded again, and programs must be bound again.
  void crop_image(std::optional<gpu::CroppedSize> size);
  // Copies the captured inputs to work().
  void record_load_captured(VkCommandBuffer cmd) const;
  // These make the contents of work() the inputs that are restored, or the expected output.
  void record_adopt_inputs(VkCommandBuffer cmd) const;
  void record_adopt_outputs(VkCommandBuffer cmd) const;

 private:
  void load();
  const gpu::Buffer& expected();
  void record_save_inputs(VkCommandBuffer cmd);
  RangeSet whole() const { return RangeSet({0, buffer_bytes_}); }
  RangeSet from_buffer(const RangeSet& bytes) const;
  std::vector<Range> to_buffer(const RangeSet& bytes) const;
  MemoryTransfer::Visit from_buffer(const MemoryTransfer::Visit& visit) const;
  std::unique_ptr<BindableMemory> make_memory(const gpu::Placement& placement) const;

  const gpu::Device& device_;
  MemoryTransfer& transfer_;
  const CaptureFolder& folder_;
  const Region& region_;
  uint64_t start_offset_;
  uint64_t buffer_bytes_;
  VkBufferUsageFlags usage_;
  VkImageUsageFlags image_usage_ = 0;
  std::optional<gpu::CroppedSize> cropped_;
  gpu::Placement placement_;
  std::vector<Extent> changes_;
  std::unique_ptr<BindableMemory> work_;
  std::unique_ptr<BindableMemory> shadow_;
  std::optional<gpu::Buffer> inputs_;
  std::optional<gpu::Buffer> expected_;
  std::optional<gpu::Buffer> captured_inputs_;
  std::optional<gpu::Buffer> captured_outputs_;
  Deviation deviation_;
};

}  // namespace vkr
