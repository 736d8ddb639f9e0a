#include "replay/check/inputs/other_inputs_run.h"

#include <algorithm>
#include <utility>

#include "replay/check/inputs/edit_coverage.h"
#include "replay/check/inputs/input_checker.h"
#include "replay/check/sanitize/races/check.h"
#include "replay/instrument/findings.h"
#include "replay/model/judgement.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

// The time for each variant, after which no further input is started.
constexpr double kOtherInputsGpuBudgetS = 0.4;
constexpr double kOtherInputsCpuBudgetS = 10;
// So many inputs are tried however long they take.
constexpr uint64_t kLeastOtherInputs = 3;
// A size is not doubled again once an input with it has taken this share of a variant's time.
constexpr double kMostTimeOfGrowingSize = 0.25;

std::vector<const Shader*> with_captured(std::vector<const Shader*> shaders,
                                         const Shader& captured) {
  shaders.push_back(&captured);
  return shaders;
}

class OtherInputsRun {
 public:
  OtherInputsRun(const CaptureFolder& folder, const Shader& captured,
                 const std::vector<const Shader*>& variants, const OtherInputsOptions& options,
                 InputsProgress progress, const process::Report<InputsProgress>& send)
      : options_(options),
        progress_(std::move(progress)),
        send_(send),
        captured_(captured),
        variants_(variants),
        replayer_(folder, options.replay, with_captured(variants, captured)),
        checker_(replayer_, captured, options.check),
        captured_writable_(accessible_bytes(folder.capture(), captured, &spirv::Access::written)),
        guards_(variants.size()) {
    for (const Shader* variant : variants) programs_.push_back(replayer_.build(*variant));
    for (const std::string& note : checker_.plan().notes) progress_.note(note);
    for (size_t i = 0; i < variants.size(); ++i) {
      std::optional<EditCoverage>& edit = edits_.emplace_back();
      try {
        if (!progress_.variants[i].has_reached_edit && captured.passes.empty() &&
            !variants[i]->before_rewrites().is_rewritten())
          edit.emplace(replayer_, captured, variants[i]->before_rewrites());
      } catch (const Error& error) {
        progress_.variants[i].edit_failure =
            strf("it is not known whether the edited code runs: {}", error.what());
      }
      look_for_edit(i, {});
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
      const process::OwnTime stopwatch;
      const DerivedInput& input = inputs[progress_.input];
      const bool was_used = run_on(input);
      // Compiling a guard happens once, and says nothing about the time that inputs take.
      const double took_s = std::exchange(has_compiled_, false) ? 0 : stopwatch.elapsed_s();
      progress_.spent_s += took_s;
      if (was_used && took_s < kMostTimeOfGrowingSize * budget_s) may_be_followed_.insert(input.id);
    }
    for (size_t i = 0; i < edits_.size(); ++i)
      if (const auto untested = edits_[i] ? edits_[i]->untested() : std::nullopt) {
        progress_.variants[i].unreached_edit = source_place(untested->where);
        progress_.variants[i].is_edit_a_deletion = untested->is_deleted;
      }
    progress_.finished = true;
    report();
  }

 private:
  void start_making_guard() {
    has_compiled_ = true;
    progress_.is_making_guard = true;
    send_(progress_);
  }

  void report(std::optional<uint64_t> running_variant = {}) {
    progress_.is_making_guard = false;
    progress_.running_variant = running_variant;
    send_(progress_);
  }

  void look_for_edit(size_t index, const DerivedInput& input) {
    if (!edits_[index]) return;
    edits_[index]->run([&](Program& program) { adapt_to_input(replayer_, program, input); });
    progress_.variants[index].has_reached_edit = edits_[index]->is_settled();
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
    for (const ConstantChange& change : input.constants) {
      const Bytes& folded = variants_[index]->rewriting.push_mask;
      if (!change.region && change.offset < folded.size() && folded[change.offset] != 0)
        return false;
      const auto fixed = options_.fixed_push_offsets.lower_bound(change.offset);
      if (!change.region && fixed != options_.fixed_push_offsets.end() &&
          *fixed < change.offset + 4)
        return false;
    }
    const Program& program = programs_[index];
    Bytes push_constants = program.own_push_constants.value_or(program.shader.push_constants);
    if (!input.apply(push_constants)) return false;
    return input.kind != FindingKind::kHistoryDependent || reads_output(program);
  }

  // A variant's grid is made for the captured size. Where the captured shader does more work with a
  // larger size, the variant need keep up only if that size would not give it another grid.
  bool fits_grid(const Shader& rewritten, const DerivedInput& input) const {
    const Shader& variant = rewritten.before_rewrites();
    if (input.size != DerivedInput::Size::kLarger || !checker_.writes_more()) return true;
    return variant.groups == captured_.groups &&
           (!input.may_set_grid ||
            (variant.state.specialization == captured_.state.specialization &&
             variant.interface.workgroup_size == captured_.interface.workgroup_size));
  }

  // Returns whether a variant was compared on the input.
  bool run_on(const DerivedInput& input) {
    if (!input.follows.empty() && !may_be_followed_.contains(input.follows)) return false;
    std::vector<size_t> wanted;
    for (size_t i = 0; i < programs_.size(); ++i)
      if (is_wanted(i, input)) wanted.push_back(i);
    if (wanted.empty()) return false;
    progress_.input_id = input.id;
    const process::Purpose purpose("the captured shader's run with --input " + input.id);
    report();
    ++inputs_run_;
    if (input.is_guarded && !progress_.guard_failure.empty()) {
      note_unguarded(progress_.guard_failure);
      return false;
    }
    if (input.is_guarded && !std::exchange(has_tried_guarded_input_, true)) start_making_guard();
    if (!checker_.load(input)) {
      if (!checker_.why_unguarded().empty()) note_unguarded(checker_.why_unguarded());
      return false;
    }
    misbehaviour_.reset();
    std::erase_if(wanted, [&](size_t i) { return !fits_grid(*variants_[i], input); });
    for (const size_t i : wanted) {
      if (compare(i, input)) continue;
      progress_.note(strf("the input {} was dropped, because the captured shader {} on it",
                          input.id, *misbehaviour_));
      return false;
    }
    return !wanted.empty();
  }

  void note_unguarded(const std::string& why) {
    progress_.note("flags, floats, larger sizes and other image sizes were not tried: " + why);
  }

  // Constants that the application would never give together can make invocations overlap.
  bool has_new_race(const DerivedInput& input) {
    const auto races_of = [&](const Shader& shader) {
      const Analysis analysis(shader);
      CheckContext context{replayer_, analysis, CheckDepth::kFull, options_.replay.compiler};
      return report_findings(check_races(context).findings);
    };
    Shader changed = captured_;
    input.apply(changed.push_constants);
    has_compiled_ = true;
    std::vector<ReportedFinding> found = races_of(changed);
    if (!found.empty())
      checker_.on_captured_input([&] { found = new_findings(found, races_of(captured_)); });
    return !found.empty();
  }

  bool captured_shader_behaves(const DerivedInput& input) {
    if (!misbehaviour_) {
      report();
      misbehaviour_ = checker_.find_misbehaviour();
      if (misbehaviour_->empty() && input.is_guarded && has_new_race(input))
        misbehaviour_ = "has a data race";
    }
    return misbehaviour_->empty();
  }

  // The captured code has shown that other values are safe for it, but an edit may use them anew.
  InputGuard::Fault find_fault(size_t index, const DerivedInput& input) {
    const Shader& variant = *variants_[index];
    const process::Purpose purpose(
        strf("the guarded run of {} with --input {}", variant.label, input.id));
    if (!variant.passes.empty() || has_same_accesses(variant, captured_) ||
        (variant.spirv == captured_.spirv && input.constants.empty() && !input.is_guarded))
      return {};
    Guard& guard = guards_[index];
    if (guard.failure.empty()) guard.failure = progress_.guard_failure;
    if (!guard.guard && guard.failure.empty())
      checker_.on_captured_input([&] {
        start_making_guard();
        try {
          guard.guard = std::make_unique<InputGuard>(replayer_, variant);
        } catch (const Error& error) {
          guard.failure = error.what();
        }
        report();
      });
    if (!guard.guard && input.is_guarded) note_unguarded(guard.failure);
    InputGuard::Fault fault =
        guard.guard ? guard.guard->find_fault(input) : InputGuard::Fault{guard.failure};
    if (input.is_guarded) return fault;
    if (!fault.is_error) return {};
    // It is no error of the variant if the captured shader has a fault on this input too.
    DerivedInput guarded = input;
    guarded.is_guarded = true;
    fault.is_error = checker_.load(guarded);
    checker_.load(input);
    return fault;
  }

  // Returns false if the input must be dropped.
  bool compare(size_t index, const DerivedInput& input) {
    VariantOnInputs& variant = progress_.variants[index];
    const process::Purpose purpose(
        strf("the check of {} with --input {}", variants_[index]->label, input.id));
    report();
    bool has_fault = false;
    std::string problem = std::exchange(variant.crash, "");
    bool may_be_rounding = false;
    if (!problem.empty()) {
      variant.next_input = progress_.input + 1;
      if (!captured_shader_behaves(input)) return false;
      variant.next_input = UINT32_MAX;
    } else {
      // A crash in the guard's instrumented shader is not held against the variant.
      const InputGuard::Fault fault = find_fault(index, input);
      if (!fault.message.empty() && !fault.is_error) return true;
      problem = fault.message;
      has_fault = fault.is_error;
      if (!problem.empty() && !captured_shader_behaves(input)) return false;
      report(index);
      if (problem.empty() && !checker_.check(programs_[index]).passed()) {
        if (!captured_shader_behaves(input)) return false;
        report(index);
        // The bytes that the captured shader writes on this input are known only now.
        const OutputCheck check = checker_.check(programs_[index]);
        if (!check.passed() && !checker_.is_rounding(programs_[index])) {
          problem = first_difference_text(check);
          may_be_rounding = std::ranges::all_of(check.mismatches, [](const Mismatch& one) {
            return is_float(one.type) || one.difference.max_absolute <= 1;
          });
        }
      }
      variant.next_input = progress_.input + 1;
    }
    ++variant.compared;
    variant.has_other_input =
        variant.has_other_input || input.inputs || !input.constants.empty() ||
        !input.image_sizes.empty() ||
        std::ranges::any_of(checker_.plan().arrays, [](const VariedArray& array) {
          return array.is_read && array.is_written;
        });
    if (problem.empty()) {
      if (variant.findings.empty()) look_for_edit(index, input);
      return true;
    }
    ReportedFinding& finding = variant.findings.emplace_back();
    finding.kind = input.kind;
    finding.input = input.id;
    finding.may_be_rounding = may_be_rounding;
    finding.message = strf("when {}, {}", input.description, problem);
    // A run out of bounds could reset the GPU.
    if (!has_fault)
      finding.message += ". To replay that, run this variant with --input " + input.id;
    return true;
  }

  struct Guard {
    std::unique_ptr<InputGuard> guard;
    std::string failure;
  };

  const OtherInputsOptions& options_;
  InputsProgress progress_;
  const process::Report<InputsProgress>& send_;
  const Shader& captured_;
  const std::vector<const Shader*>& variants_;
  Replayer replayer_;
  InputChecker checker_;
  Coverage captured_writable_;
  std::deque<Program> programs_;
  std::deque<std::optional<EditCoverage>> edits_;  // For each of `programs_`.
  std::vector<Guard> guards_;              // Likewise. Each is made when it is first needed.
  std::set<std::string> may_be_followed_;  // The ids of inputs. See DerivedInput::follows.
  bool has_tried_guarded_input_ = false;
  bool has_compiled_ = false;  // For the present input.
  uint64_t inputs_run_ = 0;
  std::optional<std::string> misbehaviour_;  // On the loaded input. None until it is looked for.
};

}  // namespace

void InputsProgress::note(const std::string& text) {
  if (std::ranges::count(notes, text) == 0) notes.push_back(text);
}

void CompareOnOtherInputs::run(const process::Report<InputsProgress>& report) const {
  std::vector<const Shader*> shaders;
  for (const Shader& variant : variants) shaders.push_back(&variant);
  OtherInputsRun(folder, captured, shaders, options, progress, report).run();
}

}  // namespace vkr
