#include "layer/capturing.h"

#include <algorithm>

#include "common/format/capture_writer.h"
#include "layer/assembly.h"
#include "layer/device.h"
#include "layer/messages.h"
#include "layer/probe.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// The shader cannot have changed these bytes, so its inputs may have changed under it too.
void expect_inputs_steady(const Assembly& assembly) {
  for (const auto& [before, after, writable] : assembly.contents)
    for (const Range& range : RangeSet({0, before.size()}) - writable)
      if (std::memcmp(&before[range.begin], &after[range.begin], range.size()) != 0)
        throw Error::could_not(
            "the host or another queue changed its inputs while it ran; try another occurrence");
}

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

void write_capture(Device& device, const Plan& plan, std::vector<Source> sources,
                   const Staging& staging, const Selected& selected, Readback::Outcome outcome) {
  const bool lost = outcome == Readback::kDeviceLost;
  try {
    staging.invalidate();
  } catch (const Error&) {
    if (!lost) throw;
  }
  if (lost && !plan.snapshot.was_taken(staging, Snapshot::kBefore))
    throw Error::could_not("the device was lost before it ran (VK_ERROR_DEVICE_LOST)");
  Assembly assembly = assemble(device, plan, std::move(sources), staging);
  Capture& capture = assembly.capture;
  capture.ran = outcome != Readback::kRanNothing;
  capture.lost_device = lost && !plan.snapshot.was_taken(staging, Snapshot::kAfter);
  if (!capture.ran)
    capture.notes.emplace_back(
        "its driver runs nothing, so it holds no true contents and serves only `vkreplay stats`");
  else if (capture.lost_device)
    capture.notes.emplace_back(
        "the device was lost in this dispatch, so the capture has its inputs and no outputs; a "
        "replay may lose the device again");
  else
    expect_inputs_steady(assembly);
  capture.labels = selected.labels;
  capture.occurrence = selected.occurrence;

  const Path parent = settings().each ? settings().output : settings().output.parent_path();
  make_folders(parent);
  CaptureWriter writer(parent);
  for (size_t i = 0; i < capture.regions.size(); ++i) {
    Region& region = capture.regions[i];
    region.before = writer.store(assembly.contents[i].before);
    region.after = capture.lost_device || assembly.contents[i].writable.empty()
                       ? region.before
                       : writer.store(assembly.contents[i].after);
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

std::vector<Selected> count_and_select(Device& device, Queue& queue, Recording& recording) {
  std::vector<Selected> all;
  recording.stop_waiting();
  for (const Step& step : recording.steps()) {
    if (step.shape == nullptr) {
      if (step.label)
        device.open_label(queue.command_labels, step.label);
      else
        device.close_label(queue.command_labels);
      continue;
    }
    for (Selected& earlier : all)
      if (step.probe && step.probe == earlier.step->probe) earlier.runs_again = true;
    Shape& shape = *step.shape;
    const bool matched = shape.fits && (shape.name_fits || any_fits(queue.command_labels) ||
                                        any_fits(queue.queue_labels));
    const Labels& inner = queue.command_labels.empty() ? queue.queue_labels : queue.command_labels;
    count_submitted(shape, matched, inner.empty() ? nullptr : &inner.back()->text);
    if (!matched || !settings().captures()) continue;
    const uint64_t occurrence = shape.counter->submitted++;
    if (!std::ranges::binary_search(shape.counter->wanted, occurrence)) continue;
    all.push_back({&step, occurrence});
    for (const Labels* labels : {&queue.queue_labels, &queue.command_labels})
      for (const auto& label : *labels) all.back().labels.push_back(label->text);
  }
  return all;
}

bool start_capture(Device& device, uint32_t family, const Selected& selected,
                   std::list<Readback>& readbacks) {
  const Shape& shape = *selected.step->shape;
  const auto give_up = [&shape](const std::string& reason) {
    const std::string& name = shape.name.empty() ? shape.shader : shape.name;
    report_failure(strf("cannot capture {} ({} groups): {}", name.empty() ? "a dispatch" : name,
                        groups_text(shape.groups), reason));
  };
  try {
    const std::shared_ptr<Probe> probe = selected.step->probe;
    if (!probe)
      throw Error::could_not(
          "when it was recorded, it could not be foreseen to be occurrence {} (command buffers "
          "were submitted in another order, or the label was opened later). Select it more "
          "narrowly with --shader and --groups, or raise VKREPLAY_STAGING_MB",
          selected.occurrence);
    std::vector<Source> sources = probe->sources_at_submission();
    if (selected.in_device_group_batch)
      throw Error::could_not(
          "it is submitted with VkDeviceGroupSubmitInfo, which is not supported");
    if (selected.step->inherits_condition)
      throw Error::could_not("it uses conditional rendering, which is not supported");
    if (selected.runs_again)
      throw Error::could_not(
          "its secondary command buffer runs again in the same primary one, which "
          "is not supported; select the last of those occurrences");
    // The next submission of the command buffer would overwrite the probe's own copies.
    const auto kept = probe->repeats()
                          ? std::make_shared<Staging>(probe->plan().snapshot.make_staging(device))
                          : nullptr;
    device.readbacks.start();
    readbacks.emplace_back(
        device, family,
        [&](VkCommandBuffer cmd) {
          if (kept) record_copy(device, cmd, probe->staging(), *kept);
        },
        [&device, probe, kept, selected,
         late = std::move(sources)](Readback::Outcome outcome) mutable {
          const bool copied = kept && outcome != Readback::kDeviceLost;
          write_capture(device, probe->plan(), std::move(late), copied ? *kept : probe->staging(),
                        selected, outcome);
        },
        give_up);
    return true;
  } catch (const Error& error) {
    give_up(error.what());
    return false;
  }
}

}  // namespace vkr::layer
