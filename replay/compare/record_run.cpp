#include "replay/compare/record_run.h"

#include <algorithm>

#include "replay/store/history.h"

namespace vkr {
namespace {

void store_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
               const std::vector<VariantSpec>& variants, HistoryRun run, Comparison& result) {
  try {
    if (set.pack != nullptr)
      throw Error::could_not("a pack is only read; `vkreplay unpack` makes a folder of it");
    if (std::ranges::any_of(variants,
                            [](const VariantSpec& one) { return one.code.is_compiled(); }) &&
        maker.source() != nullptr)
      run.edit = maker.source()->patch();
    run.files = maker.files_read();
    result.history_number = History(folder).add(std::move(run));
  } catch (const Error& error) {
    result.notes.add(strf("this run is not kept in the history: {}", error.what()));
  }
}

}  // namespace

void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const std::vector<VariantSpec>& variants, Comparison& result) {
  store_run(set, folder, maker, variants, {.command = HistoryCommand::kCompare, .result = {result}},
            result);
}

void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const VariantSpec& best, TuneResult& result) {
  store_run(set, folder, maker, {best}, {.command = HistoryCommand::kTune, .result = result},
            result);
}

void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const VariantSpec& variant, TryResult& result) {
  Comparison stored;
  store_run(set, folder, maker, {variant}, {.command = HistoryCommand::kTry, .tried = result},
            stored);
  result.notes.add(stored.notes);
}

}  // namespace vkr
