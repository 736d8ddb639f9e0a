// The searches in which each dispatch is judged by itself: `nan`, `unstable`, `differs` and `hang`.
#pragma once

#include "replay/find/examiner.h"
#include "replay/find/verdicts.h"

namespace vkr {

class DispatchExaminer : public Examiner {
 public:
  DispatchExaminer(const FindOptions& options, Path destination);

  std::set<Path> examine(const std::vector<CaptureFolder>& batch) override;
  bool is_done(bool is_late) const override;

  // The shader of a dispatch that may have made a NaN, and whose large inputs the layer left out.
  // The application must then run again. It is empty if there is none.
  const std::string& needs_inputs_of() const { return needs_inputs_of_; }
  const DispatchName& suspect() const { return suspect_; }

 private:
  bool uses_original(const Capture& capture) const;
  DispatchVerdict judge(const CaptureFolder& folder, const ReplayOptions& replay) const;
  void judge_new(const std::vector<CaptureFolder>& batch, bool on_application_driver);
  void take(const CaptureFolder& folder, const DispatchVerdict& verdict);
  void rank(const DispatchName& dispatch, const DispatchVerdict& verdict);
  void keep(const CaptureFolder& folder, const DispatchVerdict& verdict);

  ReplayOptions reference_;
  std::map<std::string, DispatchVerdict> verdicts_;  // By contents_key().
  std::string needs_inputs_of_;
  DispatchName suspect_;
  bool has_seen_nans_ = false;
};

}  // namespace vkr
