// The results so far of a search that has not ended, from which the same command resumes.
// They only steer the search. The winner is always checked and timed again, so that not even a
// forged file can make a wrong variant win.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/comparison.h"
#include "replay/source/source_tree.h"
#include "replay/worker/options.h"

namespace vkr {

// All that a candidate's result depends on, apart from the candidate itself.
struct TuneConditions {
  const ReplayOptions& replay;
  const TimingOptions& timing;
  const CheckOptions& check;
  Path base_file;             // Of --glsl or --spirv, or empty.
  SourceTree source;          // The capture's editable source.
  SourceTree includes;        // The other files that a --glsl file may include.
  bool is_automatic = false;  // Such a search stores results that are only briefly checked.
};

class TuneState {
 public:
  // Loads the state of an earlier search under the same conditions, unless `restart` is set.
  TuneState(const CaptureFolder& folder, const TuneConditions& conditions, bool restart);

  // `added` are the candidates that are new since the last call. Only the first call writes the
  // others too, so the cost of a call does not grow with the search. Returns false if the capture
  // is read-only. It can be tuned all the same, but cannot resume.
  bool save(const std::vector<VariantResult>& added);
  void discard() const;

  std::map<std::string, VariantResult> candidates;  // By label.

 private:
  Path capture_;
  Path file_;                // Relative to the capture.
  bool can_append_ = false;  // The file is known to end with a whole line.
};

}  // namespace vkr
