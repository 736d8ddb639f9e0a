#include "replay/search/optimize/rule_checks.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/instrument/findings.h"
#include "replay/process/progress.h"
#include "replay/search/optimize/target_captures.h"

namespace vkr {
namespace {

// The captures of one run of the application are on the disk at the same time.
constexpr size_t kCapturesOfRun = 16;

struct DispatchToCheck {
  SampledDispatch dispatch;
  std::vector<RuleToCheck*> rules;
};

// What the layer would run in place of the captured dispatch.
VariantSpec variant_of(const ShaderRule& given, const Shader& captured, const Groups& groups,
                       const Path& scratch) {
  const PipelineState& state = given.rule.then.pipeline.value();
  VariantSpec spec;
  if (given.code) {
    store_code(scratch, given);
    spec = {.source = VariantSpec::kSpirv,
            .file = code_file(scratch, given.shader, given.rule),
            .as_it_is = true};
  }
  for (const spirv::SpecConstant& constant : captured.interface.spec_constants)
    if (const auto found = state.specialization.find(constant.id);
        found != state.specialization.end() && bits_of(found->second) != constant.bits)
      spec.specs.push_back(
          {strf("{}", constant.id), scalar_text(constant.type, bits_of(found->second))});
  if (state.required_subgroup_size != captured.state.required_subgroup_size)
    spec.subgroup_size = state.required_subgroup_size;
  spec.groups = groups;
  return spec;
}

void check_on_capture(const CaptureFolder& folder, const std::vector<RuleToCheck*>& rules,
                      const Path& scratch) {
  const Capture& capture = folder.capture();
  ComparisonOptions options = *rules[0]->options;
  options.timing = {.iterations = 1, .caches = Caches::kWarm};
  options.judging.among_other_shapes = true;
  VariantMaker maker(folder, options.replay.compiler);
  std::vector<VariantSpec> specs;
  for (const RuleToCheck* one : rules) {
    const ReplaceRule& rule = one->rule.rule;
    if (!rule.applies_to(shape_key(capture), capture.push_constants))
      throw Error::could_not("its occurrence {} had other constants when the application ran again",
                             capture.occurrence);
    specs.push_back(variant_of(one->rule, maker.captured(),
                               *rule.grid_for(capture.groups, false, capture.push_constants),
                               scratch));
    // Nothing says that such a change stays within bounds on another dispatch.
    if (rule.basis != Basis::kDescribed) options.screening.guards = true;
  }
  const Comparison result = compare_variants(folder, maker, specs, options);
  if (result.stopped) throw Error(kCouldNot, *result.stopped);
  const auto badness = [](const VariantResult& one) {
    return std::pair(one.status(), one.check.verdict);
  };
  for (size_t i = 0; i < rules.size(); ++i) {
    RuleToCheck& one = *rules[i];
    ++one.dispatches;
    if (one.worst && badness(result.variants[i]) <= badness(*one.worst)) continue;
    one.worst = result.variants[i];
    one.worst_occurrence = capture.occurrence;
  }
}

void check_in_one_run(std::span<const DispatchToCheck> all, const TrialOptions& options,
                      const Path& scratch_parent) {
  std::vector<Pick> picks;
  for (const DispatchToCheck& one : all) picks.push_back(one.dispatch.pick());
  const ScratchFolder scratch(absolute_path(scratch_parent));
  make_folders(scratch.path() / "new");
  const PickedCaptures picked =
      capture_picks(capture_options(options, picks), scratch.path() / "new");
  const std::deque<CaptureFolder> folders(picked.paths.begin(), picked.paths.end());
  for (const auto& [dispatch, rules] : all) {
    const Pick pick = dispatch.pick();
    const auto folder = std::ranges::find_if(folders, [&](const CaptureFolder& one) {
      return occurrence_key(shape_key(one.capture())) == pick.key &&
             one.capture().occurrence == pick.occurrence;
    });
    try {
      if (folder == folders.end())
        throw Error(kCouldNot, why_not_captured(picked.ran, dispatch.shape, dispatch.occurrence));
      process::progress(strf("checking on occurrence {} of {}", pick.occurrence,
                             display_name(folder->capture())));
      check_on_capture(*folder, rules, scratch.path());
    } catch (const Error& error) {
      os::throw_if_interrupted();
      if (!process::gpu_loss(rules[0]->options->replay.isolation).empty()) throw;
      for (RuleToCheck* one : rules) one->problem = error.what();
    }
  }
}

}  // namespace

void check_rules(std::vector<RuleToCheck>& rules, const Workload& workload,
                 const TrialOptions& options, const Path& scratch_parent) {
  std::vector<DispatchToCheck> all;
  for (RuleToCheck& one : rules)
    for (const SampledDispatch& dispatch : workload.sample(one.rule)) {
      if (dispatch.occurrence == one.known_occurrence) continue;
      const auto known = std::ranges::find(all, dispatch, &DispatchToCheck::dispatch);
      (known != all.end() ? *known : all.emplace_back(DispatchToCheck{dispatch}))
          .rules.push_back(&one);
    }
  if (all.empty()) return;
  process::print_message(
      strf("checking on {} of the application", count_text(all.size(), "more dispatch")));
  for (size_t first = 0; first < all.size(); first += kCapturesOfRun)
    check_in_one_run(std::span(all).subspan(first, std::min(kCapturesOfRun, all.size() - first)),
                     options, scratch_parent);
}

void take_dispatches(const RuleToCheck& checked, ShapeChange& change) {
  Judgement& judgement = change.judgement;
  const std::optional<VariantResult>& worst = checked.worst;
  std::string problem = checked.problem;
  if (worst && worst->status() == VariantStatus::kNotChecked) {
    problem = worst->judgement.why_not_checked();
  } else if (worst && (worst->status() != VariantStatus::kOk ||
                       worst->check.verdict > change.check.verdict)) {
    judgement.merge(worst->judgement);
    change.check = worst->check;
    change.findings.insert(change.findings.end(), worst->findings.begin(), worst->findings.end());
  }
  if (!problem.empty())
    judgement.record({CheckName::kDispatches, Outcome::kFailed, problem});
  else if (worst && worst->status() != VariantStatus::kOk)
    judgement.record({CheckName::kDispatches, Outcome::kFound,
                      strf("in occurrence {}", checked.worst_occurrence)});
  else if (worst)
    judgement.record({CheckName::kDispatches, Outcome::kPassed,
                      strf("it is right on {} of the application",
                           count_text(checked.dispatches, "more dispatch"))});
}

std::string why_not_ok(const ShapeChange& change) {
  const Judgement& judgement = change.judgement;
  const auto found_by = [&](CheckName name) {
    for (const VariantCheck& check : judgement.checks)
      if (check.name == name && check.outcome == Outcome::kFound) return check.reason;
    return std::string();
  };
  if (judgement.status == VariantStatus::kNotChecked)
    return "it could not be checked: " + judgement.why_not_checked();
  std::string reason = found_by(CheckName::kRun);
  if (judgement.status == VariantStatus::kWrong)
    reason = "its output is wrong: " + first_difference_text(change.check);
  else if (judgement.status == VariantStatus::kSuspect && !change.findings.empty())
    reason = "it is suspect: " + change.findings.back().message;
  const std::string where = found_by(CheckName::kDispatches);
  return where.empty() ? reason : where + ", " + reason;
}

}  // namespace vkr
