// The searches that are too slow for every dispatch: `fault`, and `unstable` if no kind is given.
// They examine the first dispatch of each shape, and briefly a few more, once the application has
// ended. A capture for which there is no room until then is examined at once.
#pragma once

#include "common/format/keys.h"
#include "replay/check/sanitize/find_faults.h"
#include "replay/find/examiner.h"
#include "replay/find/verdicts.h"

namespace vkr {

class ShapeExaminer : public Examiner {
 public:
  using Examiner::Examiner;

  void take_dispatch(const Watched& dispatch) override;
  void finish() override;

 private:
  using Name = std::tuple<std::string, std::string, Groups>;

  // The captures are examined in this order.
  enum Rank { kNanSuspect, kNewPipeline, kNewGrid, kNewConstants, kRepeat };

  // The first is for `unstable`, and the second for `fault`.
  struct Examined {
    DispatchVerdict verdict;
    SanitizeResult sanitized;
  };

  std::optional<Rank> rank_of(const Capture& capture);
  Measured<Examined> examine(const WatchedDispatch& dispatch) const;
  void record(const WatchedDispatch& dispatch, const Measured<Examined>& examined,
              bool is_first_of_shape);

  std::set<PipelineKey> pipelines_;
  std::map<ShapeKey, std::multiset<uint64_t>> shapes_;  // The access_key() of each sample.
  std::multimap<Rank, Watched> samples_;
  DiskAllowance for_shapes_{4ULL << 30};
  DiskAllowance for_further_{256 << 20};
  std::map<Name, std::optional<DispatchName>> uncaptured_;  // It is empty once there is a capture.
  std::set<std::tuple<std::string, std::string, std::string>> reported_;
};

}  // namespace vkr
