// Finds out whether an input makes a variant run the code in which it differs from the captured
// shader. If no input does, then equal outputs say nothing about the edit.
#pragma once

#include "replay/engine/instrumented_run.h"

namespace vkr {

class EditCoverage {
 public:
  EditCoverage(Replayer& replayer, const Shader& captured, const Shader& variant);

  // Runs the variant on the input that is loaded, unless an earlier input has reached the edit.
  void run(const Bytes& push_constants);
  // Whether the code differs, and no run so far has reached any of the differences.
  bool is_unreached() const { return marked_.has_value(); }
  // The first of the differences. It is not known if the variant has no line information.
  const spirv::SourceLine& where() const { return where_; }

 private:
  std::optional<InstrumentedRun> marked_;
  spirv::SourceLine where_;
};

}  // namespace vkr
