// The work of one worker on the derived inputs, and what it tells its client.
#pragma once

#include "replay/check/inputs/other_inputs.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {

struct VariantOnInputs {
  std::vector<ReportedFinding> findings;
  uint64_t compared = 0;
  bool has_other_input = false;  // One of those inputs differed in something that the shader reads.
  uint64_t next_input = 0;
  // How the worker failed while it ran the variant. The variant is not run again.
  std::string crash;
  bool has_reached_edit = false;
  std::optional<SourcePlace> unreached_edit;  // It is set once all inputs have run.
  bool is_edit_a_deletion = false;
  std::string edit_failure;
};

// The worker sends this before each step, so that another worker can go on after a crash or a hang.
struct InputsProgress {
  std::vector<VariantOnInputs> variants;
  std::vector<std::string> notes;
  uint64_t input = 0;
  std::string input_id;  // Empty while the worker sets up.
  std::optional<uint64_t> running_variant;
  bool is_making_guard = false;
  std::string guard_failure;  // How a worker failed meanwhile. No other one makes guards.
  double spent_s = 0;
  bool finished = false;

  void note(const std::string& text);
};

// Goes on from `progress`, and reports it as it changes.
struct CompareOnOtherInputs {
  CaptureFolder folder;
  Shader captured;
  std::vector<Shader> variants;
  OtherInputsOptions options;
  InputsProgress progress;

  void run(const process::Report<InputsProgress>& report) const;
};

}  // namespace vkr
