#include "replay/commands/try.h"

#include <algorithm>
#include <deque>

#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "replay/application/keep_variant.h"
#include "replay/application/shape_checker.h"
#include "replay/compare/record_run.h"
#include "replay/process/progress.h"
#include "replay/worker/replay_device.h"

namespace vkr::commands {
namespace {

// The notes about features that the variant needs, and that the application does not enable.
Notes missing_features(const CompareResult& replay) {
  Notes missing;
  for (const Comparison* one : replay.results())
    for (const std::string& note : one->variants.at(0).notes.all())
      if (note.ends_with(kNotEnabledByApplication)) missing.add(note);
  return missing;
}

// The variant's time ratio in replay. Each capture counts by its time in the application.
std::optional<double> predicted_ratio(const std::vector<const Comparison*>& captures) {
  double weights = 0;
  double sum = 0;
  for (const Comparison* one : captures) {
    const std::optional<double>& ratio = one->variants[0].speed.ratio;
    if (!ratio) continue;
    const Measured<ApplicationTime>& there = one->timing.in_application;
    const double weight = there ? there->known.share.value_or(1) : 1;
    weights += weight;
    sum += weight * *ratio;
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

void add_tried_shapes(const Trial& trial, const ShapeChecker& checker, TryResult& result) {
  std::map<ShapeKey, std::vector<const Comparison*>> compared;
  for (const Comparison* one : result.replay.results())
    compared[shape_key(CaptureFolder(one->capture.path).capture())].push_back(one);
  for (auto& [key, shape] : trial.shapes()) {
    shape.coverage = checker.coverage(key);
    shape.checked = shape.coverage.is_whole();
    if (compared.contains(key)) shape.time.predicted_ratio = predicted_ratio(compared.at(key));
    result.shapes.push_back(shape);
  }
}

// A gain counts only if the variant's output was checked on every shape that it reaches.
void withhold_unchecked_gain(const ShapeChecker& checker, TryResult& result) {
  std::vector<std::string> problems = checker.problems();
  for (const TriedShape& shape : result.shapes)
    if (problems.empty() && !shape.coverage.problem.empty())
      problems.push_back(
          strf("the variant could not be checked on {}: {}", shape.name, shape.coverage.problem));
  if (problems.empty()) return;
  result.unchecked_reason = problems[0];
  result.notes.add(problems);
  result.notes.add(
      "no verdict is `faster`, because the variant's output is not known to be right on every "
      "shape; --no-validate measures it without the checks");
  result.raise(kCouldNot);
  const auto withhold = [](TimeRatio& speed) {
    if (speed.is_faster()) speed.verdict = measure::SpeedVerdict::kUnsure;
  };
  for (TriedShape& shape : result.shapes) withhold(shape.time.speed);
  withhold(result.gpu_time->speed);
  if (result.wall_time) withhold(result.wall_time.value->speed);
}

void note_further_checks(TryResult& result) {
  if (const auto passed = std::ranges::count_if(result.further_checks, [](const FurtherCheck& one) {
        return one.variant.check.passed();
      }))
    result.notes.add(strf("the variant also passed on {} captured from the application",
                          count_text(passed, "more dispatch")));
  if (const auto sampled = std::ranges::count_if(result.shapes, [](const TriedShape& shape) {
        return !shape.checked && shape.coverage.problem.empty();
      }))
    result.notes.add(
        strf("in {}, the variant was checked with only a sample of the push constants, because "
             "they have more than {} values or differ from run to run",
             count_text(sampled, "shape"), ShapeChecker::kMaxPushKinds));
}

// Checks the variant on what it has newly reached. Returns false if it is wrong or fails there.
bool passes_where_reached(ShapeChecker& checker, TryResult& result) {
  checker.check_reached();
  result.further_checks = checker.checks();
  result.rejected = checker.rejection() != kFine;
  result.raise(checker.rejection());
  if (result.rejected)
    result.notes.add("no times are given, since the variant did not pass on every dispatch");
  return !result.rejected;
}

void note_overlap(TryResult& result) {
  if (std::ranges::none_of(result.shapes, &TriedShape::overlaps) ||
      (result.mode == ProfileMode::kLight && result.replay.predictions.at(0).time_ratio_alone))
    return;
  result.notes.add(result.mode == ProfileMode::kLight
                       ? "the shader overlaps with other dispatches in the application, and the "
                         "prediction is for each dispatch alone"
                       : "the shader overlaps with other dispatches in the application, and these "
                         "GPU times are for each alone; --light measures with the overlap, which "
                         "can leave less of a change");
}

void note_misprediction(const TriedTime& gpu, Notes& notes) {
  constexpr double kLeastMiss = 0.02;
  if (!gpu.predicted_ratio || !gpu.speed.interval) return;
  const double predicted = *gpu.predicted_ratio;
  if (predicted < gpu.speed.interval->low - kLeastMiss ||
      predicted > gpu.speed.interval->high + kLeastMiss)
    notes.add(
        strf("replay predicted {:+.1f}% of GPU time and the application shows {:+.1f}%, so "
             "judge further edits of this shader with `try`, not with `compare` alone",
             100 * (predicted - 1), 100 * (*gpu.speed.ratio - 1)));
}

void measure_in_application(const TryRequest& request, const TrialOptions& options,
                            const Path& replacements, ShapeChecker& checker, TryResult& result) {
  Trial trial(options, replacements, [&](const log::Log& log) { checker.add_reached(log); });
  process::print_message("warming up");
  trial.warm_up_original();
  // A wrong variant could crash or hang the application, so it is checked before it runs there.
  result.ran = false;
  if (!passes_where_reached(checker, result)) return;
  trial.warm_up_variant();
  result.ran = trial.replaces_any();
  if (!trial.replaces_any()) {
    result.notes.add(
        "the variant never ran: the application dispatched nothing with the captured shader, "
        "constants and grid");
    result.exit_status = kCouldNot;
    return;
  }
  for (; result.rounds < request.rounds; ++result.rounds) {
    process::print_message(strf("round {} of {}", result.rounds + 1, request.rounds));
    trial.run_round(result.rounds);
    if (trial.needs_wall_rounds()) trial.run_wall_round(result.rounds);
  }
  if (!passes_where_reached(checker, result)) return;
  result.notes.add(result.replay.notes);
  result.notes.add(missing_features(result.replay));
  add_tried_shapes(trial, checker, result);
  result.gpu_time = trial.gpu_time();
  const Prediction& prediction = result.replay.predictions.at(0);
  result.gpu_time->predicted_ratio =
      result.mode != ProfileMode::kLight && prediction.time_ratio_alone
          ? prediction.time_ratio_alone
          : prediction.time_ratio.value;
  result.wall_time = trial.wall_time();
  if (trial.was_uneven())
    result.notes.add(
        "the application's dispatches differ from run to run; GPU times are for those of the "
        "original's runs");
  note_misprediction(*result.gpu_time, result.notes);
  note_overlap(result);
  if (!request.compare.comparison.check.enabled)
    return result.notes.add(
        "the variant's output is not checked on any shape, since --no-validate was given");
  note_further_checks(result);
  withhold_unchecked_gain(checker, result);
}

// Compiles the variant for each capture, before anything else takes time. The set keeps the SPIR-V,
// so a file that changes afterwards has no effect. The result must outlive the set's makers.
std::deque<CaptureFolder> compile_once(SetVariants& set, const VariantSpec& spec) {
  std::deque<CaptureFolder> folders;
  for (const Path& path : set.captures().captures) {
    try {
      set.keep_maker(folders.emplace_back(path)).make(spec);
    } catch (const Error&) {
      // The comparison meets the same error, and reports it for that capture.
      os::throw_if_interrupted();
    }
  }
  return folders;
}

void try_in_application(const TryRequest& request, const VariantSpec& spec, const SetVariants& set,
                        const std::deque<CaptureFolder>& folders, TryResult& result) {
  const ComparisonOptions& comparison = request.compare.comparison;
  const Replacements replacements(set, spec);
  // The layer reads a private copy, so a change to the folder of --keep has no effect either.
  const ScratchFolder scratch;
  replacements.write(scratch.path());

  os::RepeatedStdin input;
  TrialOptions options = request.trial;
  options.driver = comparison.replay.isolation.driver;
  options.threshold = comparison.rules.threshold;
  options.input = &input;
  ShapeChecker checker(replacements, comparison,
                       {.application = options.application,
                        .driver = options.driver,
                        .input = &input,
                        .lifetime = options.lifetime});
  if (comparison.check.enabled)
    for (const CaptureFolder& folder : folders) checker.add_passed(folder.capture());
  measure_in_application(request, options, scratch.path(), checker, result);
  if (!request.keep.empty() && !result.rejected)
    keep_variant(request.keep, replacements, set, folders, spec,
                 os::program_name(options.application), result);
}

}  // namespace

TryResult try_variant(const TryRequest& given, CaptureStore& store) {
  TryRequest request = given;
  // Each shape that the application dispatches is checked, whether or not it runs the edit.
  request.compare.comparison.judging.among_other_shapes = true;
  request.trial.light = request.trial.light || request.trial.alternates;
  if (request.trial.application.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (request.compare.variants.size() > 1) throw Error::bad_input("try takes one variant");
  if (!request.keep.empty()) expect_keepable(request.keep, {});

  process::print_message("checking the variant in replay");
  const VariantSpec spec = or_edited(request.compare.variants)[0];
  SetVariants set = open_for_comparing(request.compare, store);
  const std::deque<CaptureFolder> folders = compile_once(set, spec);
  for (const CaptureFolder& folder : folders) expect_replaceable_grid(folder, spec);
  if (!request.keep.empty()) expect_keepable(request.keep, folders);
  TryResult result;
  result.path = request.compare.path.string();
  result.variant = spec.label();
  result.mode = request.trial.light ? ProfileMode::kLight : ProfileMode::kExact;
  result.replay = compare_set(set, request.compare);
  if (const Notes missing = missing_features(result.replay);
      !request.keep.empty() && !missing.all().empty())
    throw Error::bad_input("the variant is not valid in the application, so it cannot be kept: {}",
                           join(missing.all(), "; "));
  result.exit_status = result.replay.exit_status;
  if (result.exit_status == kFine)
    try_in_application(request, spec, set, folders, result);
  else
    result.notes.add("the application was not run, since the variant did not pass in replay");
  // If the application did not run, the history already has the comparison, which says it all.
  if (request.compare.keep_history && result.ran.has_value())
    for (const CaptureFolder& folder : folders)
      record_run(set.captures(), folder, *set.maker_for(folder), spec, result);
  return result;
}

}  // namespace vkr::commands
