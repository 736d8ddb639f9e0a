// Cuts steps out of a sequence, so that they can be replayed by themselves.
#pragma once

#include <string_view>

#include "common/format/capture.h"

namespace vkr {

// The steps from `first` to `last`, both included and counted from 0.
struct StepRange {
  uint32_t first = 0;
  uint32_t last = 0;

  uint32_t size() const { return last - first + 1; }
  bool contains(uint32_t step) const { return first <= step && step <= last; }
  // "3" or "3-5".
  std::string text() const;
  bool operator==(const StepRange&) const = default;
};

StepRange parse_steps(std::string_view text);

inline uint32_t step_count(const Capture& capture) {
  return capture.steps.empty() ? 1 : capture.steps.size();
}
inline StepRange all_steps(const Capture& capture) { return {0, step_count(capture) - 1}; }

// Returns the capture with `steps` filled in. A single dispatch counts as reading all that the
// capture keeps.
Capture with_steps(Capture capture);

// The bytes that the steps, and the commands between them, read before they have written them.
Coverage inputs_of(const Capture& sequence, StepRange steps);

// One of several dispatches that run as one. The captures of all have the same regions.
struct PassCapture {
  uint32_t step = 0;
  std::shared_ptr<const Capture> capture;
  std::vector<QueueCommand> commands;    // What is recorded before the dispatch.
  std::map<uint32_t, RangeSet> written;  // By region, what the application's step wrote.
};

// The memory that some steps use, with its contents before and after them.
class SequenceCut {
 public:
  // `more_views` name further memory of the sequence to keep.
  SequenceCut(const Capture& sequence, StepRange steps, const std::vector<View>& more_views = {});

  // Makes the bytes, which are given for the sequence's regions, the capture's scratch memory.
  void set_scratch(const Coverage& scratch);

  // These take a dispatch whose views are in the sequence's regions, and return it in the cut's.
  Capture capture_of(const Dispatch& dispatch) const;
  PassCapture pass_of(uint32_t step, const Dispatch& dispatch,
                      std::vector<QueueCommand> commands) const;

  // The steps, each by itself, and all as one dispatch whose sets are numbered by set_in_step().
  std::vector<PassCapture> passes() const;
  Capture whole() const;

 private:
  void choose_regions();
  void fill_regions();
  Place moved(const Place& place) const;
  View moved(View view) const;

  const Capture& sequence_;
  StepRange steps_;
  std::vector<View> more_views_;
  std::vector<Place> places_;  // Where each region of the cut lies in the sequence's regions.
  Capture cut_;
};

}  // namespace vkr
