#include "layer/capture/selection.h"

#include <algorithm>

#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {

std::vector<SelectedDispatch> count_and_select(Device& device, Queue& queue,
                                               const Recording& recording,
                                               CaptureCandidates& candidates) {
  std::vector<SelectedDispatch> all;
  candidates.withdraw_unsubmitted();
  for (size_t index = 0; index < recording.commands().size(); ++index) {
    const RecordedCommand& command = recording.commands()[index];
    if (command.shape == nullptr) {
      if (command.label)
        device.open_label(queue.command_labels, command.label);
      else
        device.close_label(queue.command_labels);
      continue;
    }
    if (const auto copies = all.empty() ? nullptr : candidates.copies_of(index))
      for (SelectedDispatch& earlier : all)
        if (earlier.copies == copies) earlier.runs_again = true;
    Shape& shape = *command.shape;
    const bool matched = shape.matches_shader_and_grid &&
                         (shape.matches_name || any_label_matches(queue.command_labels) ||
                          any_label_matches(queue.queue_labels));
    const Labels& inner = queue.command_labels.empty() ? queue.queue_labels : queue.command_labels;
    count_submitted(shape, matched, inner.empty() ? nullptr : &inner.back()->text);
    if (!matched || !settings().captures()) continue;
    const uint64_t occurrence = shape.counter->submitted++;
    if (!std::ranges::binary_search(shape.counter->wanted, occurrence)) continue;
    all.push_back({.shape = &shape,
                   .copies = candidates.copies_of(index),
                   .occurrence = occurrence,
                   .inherits_condition = command.inherits_condition});
    for (const Labels* labels : {&queue.queue_labels, &queue.command_labels})
      for (const auto& label : *labels) all.back().labels.push_back(label->text);
  }
  return all;
}

}  // namespace vkr::layer
