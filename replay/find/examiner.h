// What the searches of `find` share. Each looks for one kind of fault in one run, and is given what
// the run does in its order.
#pragma once

#include <functional>

#include "replay/find/watched_dispatch.h"
#include "replay/worker/options.h"

namespace vkr {

struct FindOptions {
  std::optional<FaultKind> kind;  // Without one, each kind that needs no reference is sought.
  bool with_infinities = false;
  std::string reference;
  double time_limit_s = 180;
  ReplayOptions replay;
  CheckOptions check;
};

struct Fault {
  FoundDispatch found;
  std::function<void(const Path&)> write_capture;  // Empty if the dispatch was not captured.
};

struct Examination {
  void skip(const DispatchName& dispatch, const std::string& reason, uint64_t count = 1);

  std::vector<Fault> faults;
  uint64_t examined = 0;
  std::vector<SkippedDispatches> skipped;
  std::optional<std::vector<RankedDispatch>> ranking;
  std::vector<std::string> not_sought;
  Notes notes;
};

class Examiner {
 public:
  Examiner(const FindOptions& options, FaultKind kind) : options_(options), kind_(kind) {}
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;
  virtual ~Examiner() = default;

  // These two are called only in a run with a trace. A batch comes before its commands.
  virtual void take_event(const TraceEvent& /*event*/) {}
  virtual void take_command(const QueueCommand& /*command*/) {}
  virtual void take_dispatch(const Watched& dispatch) = 0;
  // Whether the application can be stopped. `is_late` says that the time limit has passed.
  virtual bool is_done(bool /*is_late*/) const { return options_.kind && !result.faults.empty(); }
  // Returns true if the application must run again, and then adds what that run needs.
  virtual bool asks_for_run(Watch& /*next*/, const Path& /*trace*/) const { return false; }
  // Called once the application has ended.
  virtual void finish() {}

  FaultKind kind() const { return kind_; }

  Examination result;

 protected:
  // The fault's capture is that of the dispatch, if it has one.
  Fault& add_fault(const WatchedDispatch& dispatch, const std::string& reason);
  // Later faults are often the effects of the first, so only a few are kept.
  bool has_enough_faults() const;

  const FindOptions& options_;

 private:
  FaultKind kind_;
};

}  // namespace vkr
