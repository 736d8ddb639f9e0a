#include "layer/capture/write_capture.h"

#include <algorithm>
#include <cstring>

#include "common/base/parallel.h"
#include "common/format/capture_writer.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/capture/assembly.h"
#include "layer/gpu/barrier.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// If bytes that the shader cannot write changed during the dispatch, something else was writing to
// its memory. The copied inputs may then differ from those that the shader read.
void expect_inputs_unchanged(const AssembledCapture& assembly) {
  for (const auto& [before, after, writable, may_be_unused] : assembly.contents)
    for (const auto& [offset, bytes] : after)
      for (const Range& range : RangeSet({offset, offset + bytes.size()}) - writable)
        if (!may_be_unused &&
            std::memcmp(&before[range.begin], &bytes[range.begin - offset], range.size()) != 0)
          throw Error::could_not(
              "the host or another queue changed its inputs while it ran; try another occurrence");
}

// Stores a region's contents after the dispatch. `extents` are those from before it, of which only
// the writable bytes are replaced.
std::vector<Extent> store_after(CaptureWriter& writer, const AssembledCapture::Contents& contents,
                                std::vector<Extent> extents) {
  parallel_for(extents.size(), [&](size_t i) {
    const Range extent = extents[i].range;
    const RangeSet writable = contents.writable & RangeSet(extent);
    if (writable.empty()) return;
    Bytes merged;
    ByteView bytes;
    for (const Snapshot::Part& part : contents.after)
      for (const Range& range :
           writable& RangeSet({part.offset, part.offset + part.bytes.size()})) {
        bytes = part.bytes.subspan(range.begin - part.offset, range.size());
        if (range == extent) break;
        if (merged.empty())
          merged.assign(&contents.before[extent.begin], contents.before.data() + extent.end);
        std::ranges::copy(bytes, &merged[range.begin - extent.begin]);
      }
    extents[i].blob = writer.store(merged.empty() ? bytes : ByteView(merged)).at(0).blob;
  });
  return extents;
}

// Moves the finished capture into place, and returns its folder.
Path publish(const CaptureWriter& writer, const Capture& capture) {
  const Path& output = settings().output;
  if (!settings().each) {
    if (!writer.publish(output)) throw Error::could_not("{} already exists", output.string());
    return output;
  }
  const std::string name = strf("{}-{}x{}x{}", file_name_part(display_name(capture)),
                                capture.groups[0], capture.groups[1], capture.groups[2]);
  for (int number = 1;; ++number) {
    Path path = output / (number == 1 ? name : strf("{}-{}", name, number));
    if (writer.publish(path)) return path;
  }
}

void write_capture(Device& device, const CapturePlan& plan, Resolution descriptors,
                   const Staging& staging, const SelectedDispatch& selected,
                   Readback::Outcome outcome) {
  const bool lost = outcome == Readback::kDeviceLost;
  try {
    staging.invalidate();
  } catch (const Error&) {
    if (!lost) throw;
  }
  if (lost && !plan.snapshot.was_taken(staging, Snapshot::kBefore))
    throw Error::could_not("the device was lost before it ran (VK_ERROR_DEVICE_LOST)");
  AssembledCapture assembly = assemble(device, plan, std::move(descriptors), staging);
  Capture& capture = assembly.capture;
  capture.ran = outcome != Readback::kRanNothing;
  capture.lost_device = lost && !plan.snapshot.was_taken(staging, Snapshot::kAfter);
  if (!capture.ran)
    capture.notes.emplace_back(
        "it was made with a driver that runs nothing, so its memory contents are not real and it "
        "is only useful for `vkreplay stats`");
  else if (capture.lost_device)
    capture.notes.emplace_back(
        "the device was lost in this dispatch, so the capture has its inputs and no outputs; a "
        "replay may lose the device again");
  else
    expect_inputs_unchanged(assembly);
  capture.labels = selected.labels;
  capture.occurrence = selected.occurrence;

  const Path parent = settings().each ? settings().output : settings().output.parent_path();
  make_folders(parent);
  CaptureWriter writer(parent);
  for (size_t i = 0; i < capture.regions.size(); ++i) {
    Region& region = capture.regions[i];
    region.before = writer.store(assembly.contents[i].before);
    region.after = capture.lost_device ? region.before
                                       : store_after(writer, assembly.contents[i], region.before);
  }
  writer.describe(capture, plan.code->words);
  report_captured(capture, publish(writer, capture));
}

void record_copy(const Device& device, VkCommandBuffer cmd, const Staging& from,
                 const Staging& to) {
  record_full_barrier(device, cmd);
  for (size_t i = 0; i < from.slots().size(); ++i) {
    const Staging::Slot& source = from.slots()[i];
    const VkBufferCopy copy{source.offset, to.slots()[i].offset, source.bytes.size()};
    device.next.CmdCopyBuffer(cmd, source.buffer, to.slots()[i].buffer, 1, &copy);
  }
}

}  // namespace

bool start_capture(Device& device, uint32_t family, const SelectedDispatch& selected,
                   ReadbackThread& thread, std::list<Readback>& readbacks) {
  const auto on_failure = [&key = selected.shape->key](const std::string& reason) {
    const std::string& name = key.pipeline.name.empty() ? key.pipeline.shader : key.pipeline.name;
    report_failure(strf("cannot capture {} ({} groups): {}", name.empty() ? "a dispatch" : name,
                        groups_text(key.groups), reason));
  };
  try {
    const std::shared_ptr<DispatchCopies> copies = selected.copies;
    if (!copies)
      throw Error::could_not(
          "the layer recorded no copies for it, because it could not be foreseen during recording "
          "that it would be occurrence {} (command buffers were submitted in another order, or the "
          "label was opened later). Select it more narrowly with --shader and --groups, or raise "
          "VKREPLAY_STAGING_MB",
          selected.occurrence);
    Resolution descriptors = copies->descriptors_at_submission();
    if (selected.in_device_group_batch)
      throw Error::could_not(
          "it is submitted with VkDeviceGroupSubmitInfo, which is not supported");
    if (selected.inherits_condition)
      throw Error::could_not("it uses conditional rendering, which is not supported");
    if (selected.runs_again)
      throw Error::could_not(
          "its secondary command buffer is executed again in the same primary command buffer, "
          "which is not supported; select the last of those occurrences");
    // If the command buffer can be submitted again while it is pending, that would overwrite the
    // copies before they are read. They are therefore copied once more, into staging memory that
    // only this readback uses.
    const auto saved = copies->repeats()
                           ? std::make_shared<Staging>(copies->plan().snapshot.make_staging(device))
                           : nullptr;
    copies->is_read = !saved;
    thread.start();
    readbacks.emplace_back(
        device, family,
        [&](VkCommandBuffer cmd) {
          if (saved) record_copy(device, cmd, copies->staging(), *saved);
        },
        [&device, copies, saved, selected,
         resolved = std::move(descriptors)](Readback::Outcome outcome) mutable {
          const bool copied = saved && outcome != Readback::kDeviceLost;
          write_capture(device, copies->plan(), std::move(resolved),
                        copied ? *saved : copies->staging(), selected, outcome);
        },
        on_failure);
    return true;
  } catch (const Error& error) {
    on_failure(error.what());
    return false;
  }
}

}  // namespace vkr::layer
