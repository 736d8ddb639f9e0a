// The distinct shapes that the process dispatches (see ShapeKey), how often each was submitted, and
// whether it matches the selector.
#pragma once

#include <atomic>

#include "common/format/keys.h"
#include "layer/state/objects.h"

namespace vkr::layer {

// Numbers the dispatches that match the selector, in the order of submission.
struct OccurrenceCounter {
  std::vector<uint64_t> wanted;  // The occurrences to capture, in ascending order.

  std::atomic<uint64_t> submitted = 0;
  std::atomic<uint64_t> unsubmitted = 0;  // Likely matches that are recorded but not yet submitted.
  // The copies in command buffers that allow many submissions, and were reset after one.
  std::atomic<uint64_t> bytes_copied_once = 0;
  std::atomic<bool> was_submitted_again = false;
};

// A Shape lives as long as the process, and all devices share it.
struct Shape {
  // Every dispatch uses key.groups, which is last in the key, and the five members after it. They
  // are adjacent so that they tend to share a cache line.
  ShapeKey key;
  bool matches_shader_and_grid = false;  // It matches the selector, if the name is ignored.
  bool matches_name = false;  // The pipeline's name matches the selector, so no label needs to.
  // The counter of its pick, `own_counter` with VKREPLAY_EACH, or else one that all shapes share.
  OccurrenceCounter* counter = nullptr;
  std::atomic<uint64_t> count = 0;    // Submitted dispatches.
  std::atomic<uint64_t> matches = 0;  // Submitted dispatches that matched the selector.

  uint32_t id = 0;
  std::string first_label;  // Read it through first_label_of(), which takes the lock.
  OccurrenceCounter own_counter;
  // Submitted dispatches of all shapes with the same OccurrenceKey. See Settings::captures_many().
  std::atomic<uint64_t>* key_count = nullptr;
  // For `vkreplay find`: the dispatches that were recorded after --skip, those that became
  // captures, and those that were suspected of a NaN.
  std::atomic<uint64_t> recorded = 0;
  std::atomic<uint64_t> handed_over = 0;
  std::atomic<uint64_t> suspected = 0;
  uint64_t workgroup_invocations = 0;  // Set only when profiling.
};

Shape& shape_of(Pipeline& pipeline, const Groups& groups);

// Counts one submitted dispatch. `label` is the innermost label around it, or null.
void count_submitted(Shape& shape, bool matched, const std::string* label);
// Returns the innermost label around the shape's first submitted dispatch.
std::string first_label_of(const Shape& shape);

// Writes the current count of every shape to the status file, if there is one.
void report_shapes();
// Prints an explanation if the selected dispatch was never submitted. If there is a status file,
// this does nothing, because `vkreplay` gives the explanation.
void report_if_nothing_matched();

}  // namespace vkr::layer
