// Compares variants with the captured shader on derived inputs.
#pragma once

#include "replay/check/output/output_comparer.h"
#include "replay/worker/footprint.h"
#include "replay/worker/inputs/input_deriver.h"

namespace vkr {

class InputChecker {
 public:
  // The replayer must not have run a program yet.
  InputChecker(Replayer& replayer, const Shader& captured, CheckOptions options);

  const InputPlan& plan() const { return deriver_.plan(); }
  // Runs the captured shader on the input. Returns false if the input is a size that has no effect,
  // or is not safe to run.
  bool load(const DerivedInput& input);
  const std::string& why_unguarded() const { return deriver_.why_unguarded(); }
  // Whether the captured shader writes more bytes on the loaded input than on the captured one.
  bool writes_more() const { return writes_more_; }
  // Runs the variant on the loaded input, and compares its output with the user's tolerance.
  OutputCheck check(Program& variant);

  // The next two take several runs, so they are meant for an input on which check() has failed.

  // Says how the captured shader misbehaves on the loaded input, or returns an empty string.
  std::string find_misbehaviour();
  // Whether the variant's difference on the loaded input is no more than its rounding explains.
  bool is_rounding(Program& variant);

  // Calls `work` with the captured input loaded, and then loads the present input again.
  void on_captured_input(const std::function<void()>& work);

 private:
  Coverage bytes_to_compare(const Program& program) const;
  Coverage output_of_original(const Footprint& footprint) const;
  OutputComparer make_comparer(const measure::Tolerance& tolerance) const;
  OutputCheck run(const Program& program, const OutputComparer& comparer,
                  const std::function<void()>& before = {});
  // The error that a slight change of the loaded input causes in the captured shader's output.
  double sensitivity(bool only_last_bits = false);
  OutputCheck run_with_tolerance(const Program& program);
  uint64_t count_non_finite();
  bool writes_same_values();

  Replayer& replayer_;
  CheckOptions options_;
  InputDeriver deriver_;
  Footprint captured_footprint_;
  DerivedInput input_;
  bool writes_more_ = false;
  Coverage output_;  // The bytes to which tolerances apply on the loaded input.
  // The comparer with the user's tolerance, and the output for which it was made.
  std::optional<OutputComparer> comparer_;
  Coverage comparer_output_;
};

}  // namespace vkr
