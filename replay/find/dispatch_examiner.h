// The searches in which each dispatch is judged by itself: `unstable`, `differs` and `hang`.
#pragma once

#include "replay/find/examiner.h"
#include "replay/find/verdicts.h"

namespace vkr {

class DispatchExaminer : public Examiner {
 public:
  DispatchExaminer(const FindOptions& options, FaultKind kind);

  void take_dispatch(const Watched& dispatch) override;
  bool is_done(bool is_late) const override;

 private:
  bool uses_original(const Capture& capture) const;
  DispatchVerdict judge(const CaptureFolder& folder) const;
  void take(const WatchedDispatch& dispatch, const DispatchVerdict& verdict);
  void rank(const DispatchName& dispatch, const DispatchVerdict& verdict);

  ReplayOptions reference_;
  std::map<std::string, DispatchVerdict> verdicts_;  // By contents_key().
};

}  // namespace vkr
