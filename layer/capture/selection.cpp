#include "layer/capture/selection.h"

#include <algorithm>

#include "layer/base/settings.h"
#include "layer/state/device.h"
#include "layer/state/queue_commands.h"

namespace vkr::layer {
namespace {

// Returns the dispatch's occurrence if it is to be captured.
std::optional<uint64_t> select_dispatch(Queue& queue, Shape& shape, bool matched,
                                        const std::optional<QueuePosition>& position) {
  if (settings().watches())
    return matched && !is_skipped(shape.matches - 1) ? std::optional(position->key_occurrence)
                                                     : std::nullopt;
  const uint64_t occurrence = matched ? shape.counter->submitted++ : 0;
  if (matched && std::ranges::binary_search(shape.counter->wanted, occurrence)) {
    queue.steps_left = settings().count - 1;
    return occurrence;
  }
  if (queue.steps_left == 0) return std::nullopt;
  --queue.steps_left;
  return position->key_occurrence;
}

}  // namespace

std::vector<SelectedDispatch> count_and_select(Device& device, Queue& queue,
                                               const Recording& recording,
                                               CaptureCandidates& candidates, TracedBatch* traced) {
  std::vector<SelectedDispatch> all;
  candidates.note_submission();
  if (settings().notes_commands) tell_other_queues(device, queue, recording);
  const uint64_t identity = settings().captures_many() ? device.identity(queue) : 0;
  std::shared_ptr<const Labels> queue_labels;
  std::shared_ptr<const Labels> command_labels;
  std::map<const DispatchCopies*, size_t> selected_with;
  for (size_t index = 0; index < recording.commands().size(); ++index) {
    const RecordedCommand& command = recording.commands()[index];
    if (command.shape == nullptr) {
      if (command.other && traced != nullptr)
        traced->commands.emplace_back(*command.other);
      else if (command.other)
        note_command(queue, *command.other);
      else if (command.label)
        device.open_label(queue.command_labels, command.label);
      else
        device.close_label(queue.command_labels);
      if (!command.other) command_labels.reset();
      continue;
    }
    const std::shared_ptr<DispatchCopies> copies = candidates.copies_of(index);
    if (const auto earlier = selected_with.find(copies.get()); earlier != selected_with.end())
      all[earlier->second].runs_again = true;
    Shape& shape = *command.shape;
    const bool matched = shape.matches_shader_and_grid &&
                         (shape.matches_name || any_label_matches(queue.command_labels) ||
                          any_label_matches(queue.queue_labels));
    const Labels& inner = queue.command_labels.empty() ? queue.queue_labels : queue.command_labels;
    count_submitted(shape, matched, inner.empty() ? nullptr : &inner.back()->text);
    if (!settings().captures()) continue;
    std::optional<QueuePosition> position;
    if (settings().captures_many())
      position = {identity, queue.dispatches++, (*shape.key_count)++,
                  std::exchange(queue.commands, {})};
    const std::optional<uint64_t> occurrence = select_dispatch(queue, shape, matched, position);
    if (traced != nullptr)
      traced->commands.emplace_back(TracedDispatch{
          command.outline, position->serial, position->key_occurrence, occurrence.has_value()});
    if (copies ? copies->is_left_out() || (!occurrence && traced == nullptr) : !occurrence)
      continue;
    if (copies) selected_with[copies.get()] = all.size();
    if (!queue_labels) queue_labels = std::make_shared<Labels>(queue.queue_labels);
    if (!command_labels) command_labels = std::make_shared<Labels>(queue.command_labels);
    all.push_back({.shape = &shape,
                   .copies = copies,
                   .occurrence = occurrence ? *occurrence : position->key_occurrence,
                   .queue_labels = queue_labels,
                   .command_labels = command_labels,
                   .position = std::move(position),
                   .is_wanted = occurrence.has_value(),
                   .inherits_condition = command.inherits_condition});
  }
  if (settings().count > 1 && !all.empty()) expect_steps(recording.family(), queue.steps_left);
  return all;
}

}  // namespace vkr::layer
