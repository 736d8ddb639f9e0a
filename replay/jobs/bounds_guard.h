// Finds out whether a variant stays within bounds, before it runs as it is. On a GPU, an access out
// of bounds can reset the device, and with it the user's desktop.
#pragma once

#include <mutex>

#include "replay/engine/replayer.h"
#include "replay/results/finding.h"

namespace vkr {

class BoundsGuard {
 public:
  BoundsGuard(Replayer& replayer, const Shader& captured, std::string compiler)
      : replayer_(replayer), captured_(captured), compiler_(std::move(compiler)) {}

  // Returns the first fault that the captured shader lacks, or an empty string. Several threads may
  // call this at once.
  std::string find_new_fault(const Shader& variant);

 private:
  std::vector<ReportedFinding> find_faults(const Shader& shader);

  Replayer& replayer_;
  const Shader& captured_;
  std::string compiler_;
  std::once_flag captured_checked_;
  std::vector<ReportedFinding> of_captured_;
};

}  // namespace vkr
