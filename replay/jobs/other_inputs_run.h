// The work of one child process on the derived inputs, and what it tells its parent.
#pragma once

#include "replay/jobs/other_inputs.h"

namespace vkr {

struct VariantOnInputs {
  std::vector<ReportedFinding> findings;
  uint64_t compared = 0;
  bool has_other_input = false;  // One of those inputs differed in something that the shader reads.
  uint64_t next_input = 0;
  // How the child process failed while it ran the variant. The variant is not run again.
  std::string crash;
  bool has_reached_edit = false;
  std::optional<SourcePlace> unreached_edit;  // It is set once all inputs have run.
  bool is_edit_a_deletion = false;
  std::string edit_failure;

  void fields(Fields& f) {
    f.key("findings", findings);
    f.key("compared", compared);
    f.key("has_other_input", has_other_input);
    f.key("next_input", next_input);
    f.key("crash", crash);
    f.key("has_reached_edit", has_reached_edit);
    f.key("unreached_edit", unreached_edit);
    f.key("is_edit_a_deletion", is_edit_a_deletion);
    f.key("edit_failure", edit_failure);
  }
};

// The child sends this before each step, so that another child can go on after a crash or a hang.
struct InputsProgress {
  std::vector<VariantOnInputs> variants;
  std::vector<std::string> notes;
  uint64_t input = 0;
  std::string input_id;  // Empty while the child sets up.
  std::optional<uint64_t> running_variant;
  bool is_making_guard = false;
  std::string guard_failure;  // How a child process failed meanwhile. No other one makes guards.
  double spent_s = 0;
  bool finished = false;

  void note(const std::string& text);
  void fields(Fields& f) {
    f.key("variants", variants);
    f.key("notes", notes);
    f.key("input", input);
    f.key("input_id", input_id);
    f.key("running_variant", running_variant);
    f.key("is_making_guard", is_making_guard);
    f.key("guard_failure", guard_failure);
    f.key("spent_s", spent_s);
    f.key("finished", finished);
  }
};

// Goes on from `progress`, and sends it as it changes.
void compare_on_other_inputs(const CaptureFolder& folder, const Shader& captured,
                             const std::vector<const Shader*>& variants,
                             const OtherInputsOptions& options, const InputsProgress& progress,
                             const process::Send& send);

}  // namespace vkr
