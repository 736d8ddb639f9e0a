// Ties the messages of Khronos' validation layer to the dispatches that they are about.
#pragma once

#include <unordered_map>

#include "replay/find/examiner.h"

namespace vkr {

class MisuseExaminer : public Examiner {
 public:
  explicit MisuseExaminer(const FindOptions& options) : Examiner(options, FaultKind::kMisuse) {}

  void take_event(const TraceEvent& event) override;
  void take_dispatch(const Watched& dispatch) override;
  bool is_done(bool is_late) const override { return lacks_layer_ || Examiner::is_done(is_late); }
  void finish() override;

 private:
  // A message that no dispatch has been named for yet.
  struct Waiting {
    ValidationMessage message;
    Watched earlier_user;  // The last dispatch that had used one of its objects, if any had.
  };

  void take_message(const ValidationMessage& message);
  void add_note(const ValidationMessage& message);
  void add_misuse(const ValidationMessage& message, const WatchedDispatch& dispatch);

  bool lacks_layer_ = false;
  uint64_t dispatches_ = 0;
  // By object, the last dispatch that used it and that dispatch's number in the run.
  std::unordered_map<uint64_t, std::pair<uint64_t, Watched>> last_users_;
  std::vector<Waiting> waiting_;
  std::set<std::string> reported_;  // Ids of messages.
};

}  // namespace vkr
