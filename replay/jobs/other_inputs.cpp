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
  bool has_other_input = false;  // One of those inputs differed in something that the shader reads.
  uint64_t next_input = 0;
  // How the child process failed while it ran the variant. The variant is not run again.
  std::string crash;
  bool has_reached_edit = false;
  std::optional<SourcePlace> unreached_edit;  // It is set once all inputs have run.
  std::string edit_failure;

  void fields(Fields& f) {
    f.key("findings", findings);
    f.key("compared", compared);
    f.key("has_other_input", has_other_input);
    f.key("next_input", next_input);
    f.key("crash", crash);
    f.key("has_reached_edit", has_reached_edit);
    f.key("unreached_edit", unreached_edit);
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
                 const std::vector<const Shader*>& variants, const OtherInputsOptions& options,
                 InputsProgress progress, const process::Send& send)
      : options_(options),
        progress_(std::move(progress)),
        send_(send),
        replayer_(folder, options.replay, with_captured(variants, captured)),
        checker_(replayer_, captured, options.check),
        captured_writable_(accessible_bytes(folder.capture(), captured, &spirv::Access::written)) {
    for (const Shader* variant : variants) programs_.push_back(replayer_.build(*variant));
    for (const std::string& note : checker_.plan().notes) progress_.note(note);
    for (size_t i = 0; i < variants.size(); ++i) {
      std::optional<EditCoverage>& edit = edits_.emplace_back();
      try {
        if (!progress_.variants[i].has_reached_edit && captured.passes.empty())
          edit.emplace(replayer_, captured, *variants[i]);
      } catch (const Error& error) {
        progress_.variants[i].edit_failure =
            strf("it is not known whether the edited code runs: {}", error.what());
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
    if (const auto& size = input.size; size && !size->region) {
      const auto fixed = options_.fixed_push_offsets.lower_bound(size->offset);
      if (fixed != options_.fixed_push_offsets.end() && *fixed < size->offset + 4) return false;
    }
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
    variant.has_other_input =
        variant.has_other_input || input.inputs || input.size ||
        std::ranges::any_of(checker_.plan().arrays, [](const VariedArray& array) {
          return array.is_read && array.is_written;
        });
    if (problem.empty()) return true;
    ReportedFinding& finding = variant.findings.emplace_back();
    finding.kind = input.kind;
    finding.input = input.id;
    finding.message = strf("when {}, {}. To replay that, run this variant with --input {}",
                           input.description, problem, input.id);
    return true;
  }

  const OtherInputsOptions& options_;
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
                         const std::vector<const Shader*>& variants,
                         const OtherInputsOptions& options, InputsProgress& progress) {
  const ReplayOptions& replay = options.replay;
  while (!progress.finished) {
    progress.input_id.clear();
    progress.running_variant.reset();
    const auto failure = process::run_isolated(
        replay.isolation,
        [&](const process::Send& send) {
          OtherInputsRun(folder, captured, variants, options, progress, send).run();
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

bool reads_memory(const Shader& shader) {
  return std::ranges::any_of(shaders_of(shader), [](const Shader* one) {
    return std::ranges::any_of(one->interface.resources, [](const spirv::Resource& resource) {
      return resource.access.read;
    });
  });
}

// `failure` says why the inputs did not all run, or is empty.
OtherInputsResult result_on_inputs(const Shader& captured, const Shader& shader,
                                   const VariantOnInputs& variant, const InputsProgress& progress,
                                   const std::string& failure) {
  OtherInputsResult result{variant.findings, variant.compared, progress.notes, failure};
  const bool has_input = reads_memory(captured) || captured.interface.push_bytes > 0;
  if (failure.empty() && !has_input && variant.compared == 0)
    result.not_applicable = "the captured shader reads no input";
  else if (failure.empty() &&
           (variant.compared == 0 || (reads_memory(captured) && !variant.has_other_input)))
    result.failure = "no other input could be derived from this capture";

  if (!captured.passes.empty())
    result.edit_not_applicable = "it takes the place of steps, so there is no edit to locate";
  else if (captured.spirv == shader.spirv)
    result.edit_not_applicable = "it has the captured code";
  else if (!variant.findings.empty())
    result.edit_not_applicable = "it already differs on another input";
  result.unreached_edit = variant.unreached_edit;
  if (!variant.has_reached_edit)
    result.edit_failure = failure.empty() ? variant.edit_failure : failure;
  return result;
}

}  // namespace

std::vector<OtherInputsResult> check_other_inputs(const CaptureFolder& folder,
                                                  const Shader& captured,
                                                  const std::vector<const Shader*>& variants,
                                                  const OtherInputsOptions& options) {
  if (!options.replay.input.empty()) {
    const std::string why = "no further inputs were tried, because --input names one";
    return {variants.size(), {.notes = {why}, .not_applicable = why, .edit_not_applicable = why}};
  }
  InputsProgress progress;
  progress.variants.resize(variants.size());
  std::string failure;
  try {
    run_on_other_inputs(folder, captured, variants, options, progress);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    failure = strf("the check on other inputs could not be completed: {}", error.what());
  }
  std::vector<OtherInputsResult> results;
  for (size_t i = 0; i < variants.size(); ++i)
    results.push_back(
        result_on_inputs(captured, *variants[i], progress.variants[i], progress, failure));
  return results;
}

}  // namespace vkr
