// Runs a shader on a derived input with its accesses kept within bounds and its loops limited,
// before it runs as it is. Another size or flag can lead out of the bound memory or into an endless
// loop, and that can reset a GPU.
#pragma once

#include "replay/instrument/access_checks.h"
#include "replay/instrument/hang_checks.h"
#include "replay/worker/inputs/input_plan.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {

class InputGuard {
 public:
  struct Fault {
    std::string message;  // Empty if the shader may run.
    // False if the shader also has it on the captured input, if Vulkan defines the result, or if a
    // larger size may just need longer loops.
    bool is_error = false;
  };

  // The captured input must be loaded. Throws if the shader's accesses cannot all be confined.
  InputGuard(Replayer& replayer, Shader shader);

  // `input` must be loaded.
  Fault find_fault(const DerivedInput& input);

 private:
  void instrument(const std::set<size_t>& may_split);
  // Sets `trip_limit_`, and returns the report of a run that reached its end or a split.
  Words run_on_captured_input();
  Words run_on(const DerivedInput& input);

  Replayer& replayer_;
  const Shader shader_;
  const Analysis analysis_;
  std::optional<AccessChecks> checks_;
  std::optional<HangChecks> hangs_;
  uint32_t trip_limit_ = 0;
  InstrumentedShader instrumented_;
  std::optional<InstrumentedRun> run_;
  std::vector<Finding> on_captured_input_;
};

// Gives a program the push constants of the input, and the images as they are loaded.
void adapt_to_input(Replayer& replayer, Program& program, const DerivedInput& input);

}  // namespace vkr
