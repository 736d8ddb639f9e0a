// Gives a candidate of a search its first run, in a form that cannot hang or fault. On a GPU,
// either can reset the device, and with it the user's desktop.
#pragma once

#include "replay/instrument/rules.h"
#include "replay/worker/replayer.h"

namespace vkr {

class CandidateGuard {
 public:
  // Runs the captured shader in the same form, to learn what it needs and which faults it has.
  CandidateGuard(Replayer& replayer, const Shader& captured, std::string compiler);

  // Throws unless the candidate may run as it is. Several threads may call this at once.
  void expect_safe(const Shader& candidate) const;

 private:
  struct Limits {
    uint32_t first_trips = 0;
    uint32_t most_trips = 0;
    double patience_s = 0;  // On a GPU, the limit is not raised after a run that took longer.
  };
  struct Run;

  void measure_captured();
  Limits limits_for(const Shader& candidate) const;
  Run run(const Analysis& analysis, const std::set<size_t>& may_split, const Limits& limits) const;
  std::string find_new_fault(const Shader& candidate) const;

  Replayer& replayer_;
  const Shader& captured_;
  std::string compiler_;
  // The members below are about the captured shader.
  std::string why_unmeasured_;
  size_t instructions_ = 0;
  size_t blocks_ = 0;
  std::map<uint32_t, uint64_t> odd_shared_bytes_;
  std::set<size_t> splits_;  // The blocks at whose branch its workgroups split.
  uint32_t trips_ = 0;
  double time_s_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace vkr
