#include "replay/check/sanitize/races/runs.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "common/base/error.h"
#include "replay/check/sanitize/races/plan.h"

namespace vkr::races {
namespace {

class Recorder {
 public:
  Recorder(CheckContext& context, const LoggingShader& shader, const ShaderSites& sites)
      : context_(context),
        shader_(shader),
        layout_(shader.layout),
        sites_(sites),
        run_(context.replayer, shader.instrumented) {}

  Recording record(uint32_t first_written) {
    const Words no_limits(kPhaseSlots, UINT32_MAX);
    Words batches;
    if (uint64_t{layout_.groups} * layout_.group_size <= layout_.max_events / 2) {
      batches.resize(layout_.batches);
      std::iota(batches.begin(), batches.end(), 0);
    }
    Recording recording = log(batches, no_limits);
    if (!batches.empty() && !recording.log.is_cut_short) return recording;

    const std::vector<BatchCounts> counts = counts_;
    const bool searched_all = find_pairs(first_written >> layout_.cell_shift);
    // The rest of the log is a reserve, since the counts can differ between runs.
    const uint64_t budget = layout_.max_events / 2;
    batches = choose_batches(counts, pairs_, layout_.group_size << layout_.batch_shift, budget);
    uint64_t accesses = 0;
    uint64_t others = 0;
    for (const uint32_t batch : batches) {
      accesses += counts[batch].accesses;
      others += counts[batch].others;
    }
    const uint64_t room = std::max(budget - std::min(budget, others), budget / 2);
    const bool is_thinned = accesses > room;
    recording =
        log(batches, is_thinned ? limit_phases(shader_.sites, log(batches, Words(kPhaseSlots)).log,
                                               accesses, room)
                                : no_limits);
    recording.lacks_accesses = is_thinned;
    recording.lacks_memory = !searched_all;
    return recording;
  }

 private:
  Words run(const Words& start) {
    run_.set_report_start(start);
    return run_.run();
  }

  Recording log(const Words& batches, const Words& limits) {
    const Words& initial = shader_.instrumented.report;
    Words start(initial.begin(), initial.begin() + layout_.events_word);
    start[kSkipWord] = batches.empty() || sites_.groups_may_communicate ? 0 : 1;
    std::ranges::copy(limits, &start[kLimitWords]);
    Recording recording;
    for (uint32_t i = 0; i < batches.size(); ++i) {
      start[kChoiceWords + batches[i]] = i + 1;
      for (uint32_t group = batches[i] << layout_.batch_shift;
           group < std::min((batches[i] + 1) << layout_.batch_shift, layout_.groups); ++group)
        recording.groups.push_back(group);
    }
    const Words report = run(start);
    counts_.resize(layout_.batches);
    std::memcpy(static_cast<void*>(counts_.data()), &report[layout_.counts_word],
                counts_.size() * sizeof(BatchCounts));
    EventLog& log = recording.log;
    log = {std::vector<Event>(std::min(report[kEventCountWord], layout_.max_events)),
           static_cast<uint32_t>(recording.groups.size()), layout_.group_size,
           report[kEventCountWord] > layout_.max_events};
    if (!log.events.empty())
      std::memcpy(static_cast<void*>(log.events.data()), &report[layout_.events_word],
                  log.events.size() * sizeof(Event));
    for (const Event& event : log.events)
      if (event.site >= shader_.sites.size() || event.invocation / log.group_size >= log.groups)
        throw Error::could_not(
            "the log of accesses is damaged; the shader may store out of bounds");
    return recording;
  }

  // Finds batches that touch the same cell, which one of them writes. Returns false if the written
  // memory needs too many windows.
  bool find_pairs(uint32_t first_cell) {
    const auto has = [&](bool written, bool atomic) {
      return std::ranges::any_of(shader_.sites, [&](const Site& site) {
        return site.memory != kShared && site.written == written && site.atomic == atomic;
      });
    };
    if (layout_.groups == 1 || !(has(true, false) || has(true, true))) return true;
    // The last workgroup among those with atomics on a cell would see only its own mark there.
    const Words masks = has(true, true) && has(false, false) ? Words{0, kMaxGroups - 1} : Words{0};
    const int windows = context_.depth == CheckDepth::kFull ? 16 : 4;
    for (int window = 0; window < windows; ++window) {
      uint32_t next = 0;
      for (const uint32_t mask : masks) next = search_window(first_cell, mask);
      if (next == 0) return true;
      first_cell = ~next;
    }
    return false;
  }

  // Returns kNextCellWord.
  uint32_t search_window(uint32_t first_cell, uint32_t key_mask) {
    Words report = shader_.instrumented.report;
    report[kModeWord] = kMarking;
    report[kKeyMaskWord] = key_mask;
    report[kFirstCellWord] = first_cell;
    report = run(report);
    report[kModeWord] = kProbing;
    report = run(report);
    for (const uint32_t is_highest : {0U, 1U})
      for (size_t site = 0; site < shader_.sites.size(); ++site) {
        const uint32_t word = report[layout_.pairs_word + 2 * site + is_highest];
        const uint32_t pair = is_highest != 0 ? ~word : word;
        if (word != UINT32_MAX) pairs_.push_back({pair / kMaxBatches, pair % kMaxBatches});
      }
    return report[kNextCellWord];
  }

  CheckContext& context_;
  const LoggingShader& shader_;
  const ReportLayout& layout_;
  const ShaderSites& sites_;
  InstrumentedRun run_;
  std::vector<BatchCounts> counts_;  // From the latest log().
  std::vector<std::array<uint32_t, 2>> pairs_;
};

}  // namespace

Recording record_events(CheckContext& context, const LoggingShader& shader,
                        const ShaderSites& sites, uint32_t first_written) {
  return Recorder(context, shader, sites).record(first_written);
}

}  // namespace vkr::races
