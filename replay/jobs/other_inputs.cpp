#include "replay/jobs/other_inputs.h"

#include <algorithm>
#include <utility>

#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/engine/edit_coverage.h"
#include "replay/engine/input_checker.h"
#include "replay/jobs/findings.h"
#include "replay/jobs/in_child.h"

namespace vkr {
namespace {

// The time for each variant, after which no further input is started.
constexpr double kOtherInputsGpuBudgetS = 0.4;
constexpr double kOtherInputsCpuBudgetS = 10;
// So many inputs are tried however long they take.
constexpr uint64_t kLeastOtherInputs = 3;

struct VariantOnInputs {
  std::vector<ReportedFinding> findings;
  uint64_t compared = 0;
  uint64_t next_input = 0;
  // How the child process failed while it ran the variant. The variant is not run again.
  std::string crash;
  bool has_reached_edit = false;
  std::optional<SourcePlace> unreached_edit;  // It is set once all inputs have run.

  void fields(Fields& f) {
    f.key("findings", findings);
    f.key("compared", compared);
    f.key("next_input", next_input);
    f.key("crash", crash);
    f.key("has_reached_edit", has_reached_edit);
    f.key("unreached_edit", unreached_edit);
  }
};

// The child sends this before each step, so that another child can go on after a crash or a hang.
struct InputsProgress {
  std::vector<VariantOnInputs> variants;
  std::vector<std::string> notes;
  uint64_t input = 0;
  std::string input_id;  // Empty while the child sets up.
  std::optional<uint64_t> running_variant;
  double spent_s = 0;
  bool finished = false;

  void note(const std::string& text) {
    if (std::ranges::count(notes, text) == 0) notes.push_back(text);
  }
  void fields(Fields& f) {
    f.key("variants", variants);
    f.key("notes", notes);
    f.key("input", input);
    f.key("input_id", input_id);
    f.key("running_variant", running_variant);
    f.key("spent_s", spent_s);
    f.key("finished", finished);
  }
};

std::vector<const Shader*> with_captured(std::vector<const Shader*> shaders,
                                         const Shader& captured) {
  shaders.push_back(&captured);
  return shaders;
}

// The work of one child process.
class OtherInputsRun {
 public:
  OtherInputsRun(const CaptureFolder& folder, const Shader& captured,
                 const std::vector<const Shader*>& variants, const ReplayOptions& replay,
                 const CheckOptions& check, InputsProgress progress, const process::Send& send)
      : progress_(std::move(progress)),
        send_(send),
        replayer_(folder, replay, with_captured(variants, captured)),
        checker_(replayer_, captured, check),
        captured_writable_(accessible_bytes(folder.capture(), captured, &spirv::Access::written)) {
    for (const Shader* variant : variants) programs_.push_back(replayer_.build(*variant));
    for (const std::string& note : checker_.plan().notes) progress_.note(note);
    for (size_t i = 0; i < variants.size(); ++i) {
      std::optional<EditCoverage>& edit = edits_.emplace_back();
      try {
        if (!progress_.variants[i].has_reached_edit && captured.passes.empty())
          edit.emplace(replayer_, captured, *variants[i]);
      } catch (const Error& error) {
        progress_.note(strf("it is not known whether the edited code runs: {}", error.what()));
      }
      look_for_edit(i);
    }
  }

  void run() {
    const std::vector<DerivedInput>& inputs = checker_.plan().inputs;
    const bool is_cpu =
        replayer_.replay_device().physical().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    const double budget_s = (is_cpu ? kOtherInputsCpuBudgetS : kOtherInputsGpuBudgetS) *
                            static_cast<double>(programs_.size());
    if (inputs.empty()) progress_.note("no other input could be derived from this capture");
    for (; progress_.input < inputs.size(); ++progress_.input) {
      if (progress_.spent_s > budget_s && inputs_run_ >= kLeastOtherInputs) {
        progress_.note(strf("the last {} of {} other inputs were left out, to save time",
                            inputs.size() - progress_.input, inputs.size()));
        break;
      }
      const Deadline stopwatch;
      run_on(inputs[progress_.input]);
      progress_.spent_s += stopwatch.elapsed_s();
    }
    for (size_t i = 0; i < edits_.size(); ++i)
      if (edits_[i] && edits_[i]->is_unreached())
        progress_.variants[i].unreached_edit = source_place(edits_[i]->where());
    progress_.finished = true;
    report();
  }

 private:
  void report(std::optional<uint64_t> running_variant = {}) {
    progress_.running_variant = running_variant;
    send_(to_json(progress_));
  }

  void look_for_edit(size_t index) {
    if (!edits_[index]) return;
    edits_[index]->run(programs_[index].shader.push_constants);
    progress_.variants[index].has_reached_edit = !edits_[index]->is_unreached();
  }

  bool reads_output(const Program& program) const {
    for (size_t i = 0; i < captured_writable_.size(); ++i)
      if (!(program.readable[i] & captured_writable_[i]).empty()) return true;
    return false;
  }

  // A variant gets at most one finding of each kind, and none that only repeats an earlier one.
  bool is_wanted(size_t index, const DerivedInput& input) const {
    const VariantOnInputs& variant = progress_.variants[index];
    if (variant.next_input > progress_.input) return false;
    for (const ReportedFinding& finding : variant.findings)
      if (finding.kind == input.kind || (finding.input == "outputs" && input.outputs) ||
          (finding.kind == FindingKind::kInputDependent && input.inputs))
        return false;
    Bytes push_constants = programs_[index].shader.push_constants;
    if (input.size) return input.size->apply(push_constants);
    return input.kind != FindingKind::kHistoryDependent || reads_output(programs_[index]);
  }

  void run_on(const DerivedInput& input) {
    std::vector<size_t> wanted;
    for (size_t i = 0; i < programs_.size(); ++i)
      if (is_wanted(i, input)) wanted.push_back(i);
    if (wanted.empty()) return;
    progress_.input_id = input.id;
    report();
    ++inputs_run_;
    if (!checker_.load(input)) return;
    misbehaviour_.reset();
    for (const size_t i : wanted) {
      Program& program = programs_[i];
      const Bytes own_push_constants = program.shader.push_constants;
      Bytes push_constants = own_push_constants;
      if (input.size) input.size->apply(push_constants);
      program.set_push_constants(push_constants);
      const bool is_kept = compare(i, input);
      if (is_kept && progress_.variants[i].findings.empty()) look_for_edit(i);
      program.set_push_constants(own_push_constants);
      if (!is_kept)
        return progress_.note(strf("the input {} was dropped, because the captured shader {} on it",
                                   input.id, *misbehaviour_));
    }
  }

  bool captured_shader_behaves() {
    if (!misbehaviour_) {
      report();
      misbehaviour_ = checker_.find_misbehaviour();
    }
    return misbehaviour_->empty();
  }

  // Returns false if the input must be dropped.
  bool compare(size_t index, const DerivedInput& input) {
    VariantOnInputs& variant = progress_.variants[index];
    std::string problem = std::exchange(variant.crash, "");
    if (!problem.empty()) {
      variant.next_input = progress_.input + 1;
      if (!captured_shader_behaves()) return false;
      variant.next_input = UINT32_MAX;
    } else {
      report(index);
      if (!checker_.check(programs_[index]).passed()) {
        if (!captured_shader_behaves()) return false;
        report(index);
        // The bytes that the captured shader writes on this input are known only now.
        const OutputCheck check = checker_.check(programs_[index]);
        if (!check.passed() && !checker_.is_rounding(programs_[index]))
          problem = first_difference_text(check);
      }
      variant.next_input = progress_.input + 1;
    }
    ++variant.compared;
    if (problem.empty()) return true;
    ReportedFinding& finding = variant.findings.emplace_back();
    finding.kind = input.kind;
    finding.input = input.id;
    finding.message = strf("when {}, {}. To replay that, run this variant with --input {}",
                           input.description, problem, input.id);
    return true;
  }

  InputsProgress progress_;
  const process::Send& send_;
  Replayer replayer_;
  InputChecker checker_;
  Coverage captured_writable_;
  std::deque<Program> programs_;
  std::deque<std::optional<EditCoverage>> edits_;  // For each of `programs_`.
  uint64_t inputs_run_ = 0;
  std::optional<std::string> misbehaviour_;  // On the loaded input. None until it is looked for.
};

// Runs child processes until all inputs are done. Each failure rules out an input or a variant's
// run on it, so this ends.
void run_on_other_inputs(const CaptureFolder& folder, const Shader& captured,
                         const std::vector<const Shader*>& variants, const ReplayOptions& replay,
                         const CheckOptions& check, InputsProgress& progress) {
  while (!progress.finished) {
    progress.input_id.clear();
    progress.running_variant.reset();
    const auto failure = process::run_isolated(
        replay.isolation,
        [&](const process::Send& send) {
          OtherInputsRun(folder, captured, variants, replay, check, progress, send).run();
        },
        [&](const std::string& message) { progress = from_child<InputsProgress>(message); });
    if (!failure || progress.finished) return;
    if (progress.input_id.empty()) throw Error(failure->status, failure->message);
    if (!process::gpu_loss(replay.isolation).empty())
      throw Error::could_not("while {} ran with --input {}, {}. --quick leaves these checks out",
                             progress.running_variant ? variants[*progress.running_variant]->label
                                                      : "the captured shader",
                             progress.input_id, failure->message);
    if (progress.running_variant) {
      progress.variants[*progress.running_variant].crash = failure->message;
      continue;
    }
    progress.note(strf("the input {} was dropped, because the captured shader failed on it: {}",
                       progress.input_id, failure->message));
    for (VariantOnInputs& variant : progress.variants) variant.crash.clear();
    ++progress.input;
  }
}

}  // namespace

std::vector<OtherInputsResult> check_other_inputs(const CaptureFolder& folder,
                                                  const Shader& captured,
                                                  const std::vector<const Shader*>& variants,
                                                  const ReplayOptions& replay,
                                                  const CheckOptions& check) {
  std::vector<OtherInputsResult> results(variants.size());
  std::vector<size_t> indices;
  std::vector<const Shader*> changed;
  for (size_t i = 0; i < variants.size(); ++i)
    if (!is_same_dispatch(*variants[i], captured)) {
      indices.push_back(i);
      changed.push_back(variants[i]);
    }
  if (changed.empty()) return results;
  InputsProgress progress;
  progress.variants.resize(changed.size());
  try {
    if (replay.input.empty())
      run_on_other_inputs(folder, captured, changed, replay, check, progress);
    else
      progress.note("no further inputs were tried, because --input names one");
  } catch (const Error& error) {
    os::throw_if_interrupted();
    progress.note(strf("the check on other inputs could not be completed: {}", error.what()));
  }
  for (size_t i = 0; i < indices.size(); ++i)
    results[indices[i]] = {progress.variants[i].findings, progress.variants[i].compared,
                           progress.notes, progress.variants[i].unreached_edit};
  return results;
}

}  // namespace vkr
