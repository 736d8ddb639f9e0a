// A stored run of `compare`, `tune` or `try`, and the result of `history`.
#pragma once

#include "replay/model/profile.h"

namespace vkr {

enum class HistoryCommand { kCompare, kTune, kTry };
inline EnumNames names_of(HistoryCommand) { return {"compare", "tune", "try"}; }

struct HistoryRun {
  uint64_t number = 0;  // From the file's name.
  std::string time;     // In UTC.
  HistoryCommand command = HistoryCommand::kCompare;
  std::string edit;                          // The patch of the editable source that was run.
  std::map<std::string, std::string> files;  // The text of each --glsl file and its includes.
  TuneResult result;  // A run of `compare` has only the members of the Comparison.
  TryResult tried;    // A run of `try` has this in place of `result`.

  // The variants for a list of runs. That of `try` has the application's GPU time, and the worst of
  // its checks.
  std::vector<VariantResult> listed_variants() const;

  // The keys of the stored file.
  void fields(Fields& f);
};

struct CaptureHistory : Result {
  CaptureIdentity capture;
  bool shows_one = false;  // With --show there is one run, and it is given in full.
  std::vector<HistoryRun> runs;

  void fields(Fields& f);
};

}  // namespace vkr
