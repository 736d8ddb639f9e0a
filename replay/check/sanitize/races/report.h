// The report buffer of the race check. Its first words tell the instrumented shader what to do in
// a run, so one pipeline serves for all runs.
#pragma once

#include "replay/check/sanitize/races/events.h"

namespace vkr::races {

enum Mode : uint32_t {
  // The chosen workgroups log events, and all count theirs.
  kLogging,
  // Each store marks its cells of memory with its workgroup's key. The greatest key stays.
  kMarking,
  // Each access compares its workgroup with the marks.
  kProbing
};

enum ControlWord : uint32_t {
  kModeWord,
  kSkipWord,       // If it is not 0, the workgroups that are not chosen do nothing.
  kKeyMaskWord,    // A key holds the workgroup's index, XORed with this.
  kFirstCellWord,  // The marks cover a window of memory, which starts at this cell.
  kNextCellWord,   // Receives the complement of the first written cell beyond the window.
  kEventCountWord,
  // For each phase, modulo kPhaseSlots: how many loads, and how many stores, an invocation logs.
  kLimitWords
};
constexpr uint32_t kPhaseSlots = 2048;
// For each batch: 0, or 1 more than its position among the chosen ones.
constexpr uint32_t kChoiceWords = kLimitWords + kPhaseSlots;
// A batch is one workgroup. In a grid of more workgroups than this, it is several consecutive ones.
constexpr uint32_t kMaxBatches = 1 << 16;
constexpr uint32_t kMaxGroups = 1 << 26;

// What all invocations of a batch did.
struct BatchCounts {
  uint32_t accesses = 0;
  uint32_t others = 0;  // The events that are always logged.
  // The greatest hash of an invocation's barriers, and the greatest complement of one.
  uint32_t barriers = 0;
  uint32_t barriers_inverted = 0;
};

struct ReportLayout {
  uint32_t group_size = 1;
  uint32_t groups = 1;
  uint32_t batch_shift = 0;  // A batch has 1 << batch_shift workgroups.
  uint32_t batches = 1;
  uint32_t cell_shift = 0;  // A cell has 1 << cell_shift bytes.
  uint32_t max_events = 0;  // The same words hold either that many events, or four times the marks.

  uint32_t counts_word = 0;  // A BatchCounts for each batch.
  // For each site, the lowest pair of batches that met in a cell, and the complement of the
  // highest. A pair has one batch in each half of the word, and UINT32_MAX stands for none.
  uint32_t pairs_word = 0;
  uint32_t events_word = 0;

  uint32_t cells() const { return 4 * max_events; }
};

}  // namespace vkr::races
