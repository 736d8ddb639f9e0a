#include "layer/capture/write_capture.h"

#include <algorithm>
#include <cstring>

#include "common/base/parallel.h"
#include "common/format/capture_writer.h"
#include "common/os/process.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/capture/assembly.h"
#include "layer/gpu/barrier.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// If bytes that the shader cannot write changed during the dispatch, something else was writing to
// its memory. The copied inputs may then differ from those that the shader read.
bool have_inputs_changed(const AssembledCapture& assembly) {
  for (const auto& [before, after, writable, may_be_unused] : assembly.contents)
    for (const auto& [offset, bytes] : after)
      for (const Range& range : RangeSet({offset, offset + bytes.size()}) - writable)
        if (!may_be_unused &&
            std::memcmp(&before[range.begin], &bytes[range.begin - offset], range.size()) != 0)
          return true;
  return false;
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
        copy_bytes(bytes, &merged[range.begin - extent.begin]);
      }
    extents[i].blob = writer.store(merged.empty() ? bytes : ByteView(merged)).at(0).blob;
  });
  return extents;
}

// Moves the finished capture into place, and returns its folder.
Path publish(const CaptureWriter& writer, const Capture& capture) {
  const Path& output = settings().output;
  if (settings().captures_many()) {
    static std::atomic<uint64_t> count = 0;
    for (;;)
      if (Path path = output / strf("{}-{:09}", os::this_process_id(), count++);
          writer.publish(path))
        return path;
  }
  if (!settings().each) {
    if (!writer.publish(output)) throw Error::could_not("{} already exists", output.string());
    return output;
  }
  for (int number = 1;; ++number) {
    Path path = output / name_in_set(capture, number);
    if (writer.publish(path)) return path;
  }
}

}  // namespace

void write_capture(const Device& device, const CapturePlan& plan, AssembledCapture assembly,
                   const SelectedDispatch& selected) {
  Capture& capture = assembly.capture;
  capture.application = device.facts.application;
  capture.device = device.facts.info;
  capture.notes.insert(capture.notes.begin(), device.facts.notes.begin(), device.facts.notes.end());
  capture.position = selected.position;
  if (!capture.ran)
    capture.notes.emplace_back(
        "it was made with a driver that runs nothing, so its memory contents are not real and it "
        "is only useful for `vkreplay stats`");
  else if (capture.lost_device)
    capture.notes.emplace_back(
        "the device was lost in this dispatch, so the capture has its inputs and no outputs; a "
        "replay may lose the device again");
  else if (settings().watches())
    capture.position->have_inputs_changed = have_inputs_changed(assembly);
  else if (have_inputs_changed(assembly))
    throw Error::could_not(
        "the host or another queue changed its inputs while it ran; try another occurrence");
  for (const Labels* labels : {selected.queue_labels.get(), selected.command_labels.get()})
    for (const auto& label : *labels) capture.labels.push_back(label->text);
  capture.occurrence = selected.occurrence;

  const Path parent = settings().each || settings().captures_many()
                          ? settings().output
                          : settings().output.parent_path();
  make_folders(parent);
  CaptureWriter writer(parent);
  for (size_t i = 0; i < capture.regions.size(); ++i) {
    Region& region = capture.regions[i];
    region.before = writer.store(assembly.contents[i].before);
    region.after = capture.lost_device ? region.before
                                       : store_after(writer, assembly.contents[i], region.before);
  }
  if (capture.replaced) capture.replaced->code = writer.store(bytes_of(plan.replaced_code->words));
  writer.describe(capture, plan.code->words);
  report_captured(capture, publish(writer, capture));
}

}  // namespace vkr::layer
