// The distinct dispatches of the process, and how often each was submitted.
#pragma once

#include <atomic>
#include <mutex>

#include "common/format/selector.h"
#include "layer/objects.h"

namespace vkr::layer {

// Counts matches towards the occurrences that are to be captured.
struct Counter {
  std::vector<uint64_t> wanted;  // Sorted.

  std::atomic<uint64_t> submitted = 0;
  std::atomic<uint64_t> waiting = 0;  // Recorded, and not submitted so far.
};

// A pipeline and a grid. Lives as long as the process.
struct Shape {
  // What each dispatch touches comes first, to share a cache line.
  Groups groups{};
  bool fits = false;           // It passes the selector, the name aside.
  bool name_fits = false;      // Its pipeline's name passes, so no label has to.
  Counter* counter = nullptr;  // Its own, that of its pick, or that of all shapes.
  std::atomic<uint64_t> count = 0;
  std::atomic<uint64_t> matches = 0;

  uint32_t id = 0;
  std::string name;
  std::string shader;
  std::string first_label;
  Counter own_counter;
  PipelineState state;
  uint64_t workgroup_invocations = 0;  // Only for a profile.
};

Shape& shape_of(Pipeline& pipeline, const Groups& groups);

// Notes one submitted dispatch, and the innermost label around it.
void count_submitted(Shape& shape, bool matched, const std::string* label);

// As the profile's log has it.
std::string describe_for_log(const Shape& shape);
// Gives a listener the final counts.
void report_shapes();
// Without a listener: says so if the selected dispatch never came.
void report_if_nothing_matched();

}  // namespace vkr::layer
