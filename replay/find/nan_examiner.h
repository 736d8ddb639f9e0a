// The search for the first dispatch that stores a NaN, and for where that NaN came from.
#pragma once

#include "replay/find/examiner.h"
#include "replay/find/write_history.h"

namespace vkr {

class NanExaminer : public Examiner {
 public:
  // `awaited` has the shaders whose suspects an earlier run could not judge.
  NanExaminer(const FindOptions& options, Footprints& footprints, std::set<std::string> awaited)
      : Examiner(options, FaultKind::kNan), footprints_(footprints), awaited_(std::move(awaited)) {}

  void take_event(const TraceEvent& event) override;
  void take_command(const QueueCommand& command) override { devices_[device_].add(command); }
  void take_dispatch(const Watched& dispatch) override;
  bool is_done(bool /*is_late*/) const override { return suspect_ || !result.faults.empty(); }
  bool asks_for_run(Watch& next, const Path& trace) const override;
  void finish() override;

 private:
  void judge(const WatchedDispatch& dispatch);

  Footprints& footprints_;
  std::set<std::string> awaited_;
  std::map<uint64_t, WriteHistory> devices_;
  uint64_t device_ = 0;
  Watched suspect_;  // The layer has left out its large inputs.
  bool lacks_origin_ = false;
};

}  // namespace vkr
