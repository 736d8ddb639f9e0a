#include "replay/commands/try.h"

#include <algorithm>

#include "replay/application/replacements.h"
#include "replay/process/progress.h"

namespace vkr::commands {
namespace {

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

void add_tried_shapes(const Trial& trial, TryResult& result) {
  std::map<ShapeKey, std::vector<const Comparison*>> compared;
  for (const Comparison* one : result.replay.results())
    compared[shape_key(CaptureFolder(one->capture.path).capture())].push_back(one);
  for (auto& [key, shape] : trial.shapes()) {
    shape.checked = compared.contains(key);
    if (shape.checked) shape.time.predicted_ratio = predicted_ratio(compared.at(key));
    result.shapes.push_back(shape);
  }
  if (const auto unchecked = std::ranges::count(result.shapes, false, &TriedShape::checked))
    result.notes.add(
        strf("the variant also ran in {} with no capture, and its output there is not "
             "checked; `vkreplay capture --each` takes every shape",
             count_text(unchecked, "shape")));
}

void note_overlap(TryResult& result) {
  if (std::ranges::none_of(result.shapes, &TriedShape::overlaps)) return;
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

void measure_in_application(const TryRequest& request, const Path& replacements,
                            TryResult& result) {
  TrialOptions options = request.trial;
  options.driver = request.compare.comparison.replay.isolation.driver;
  options.threshold = request.compare.comparison.rules.threshold;
  Trial trial(options, replacements);
  process::print_message("warming up");
  trial.warm_up();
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
  }
  result.notes.add(result.replay.notes);
  add_tried_shapes(trial, result);
  result.gpu_time = trial.gpu_time();
  result.gpu_time->predicted_ratio = result.replay.predictions.at(0).time_ratio.value;
  result.wall_time = NotMeasured{"--no-wall-time was given"};
  if (options.times_wall) result.wall_time = trial.wall_time();
  if (trial.was_uneven())
    result.notes.add(
        "the application's dispatches differ from run to run; GPU times are for those of the "
        "original's runs");
  note_misprediction(*result.gpu_time, result.notes);
  note_overlap(result);
}

}  // namespace

TryResult try_variant(const TryRequest& request, CaptureStore& store) {
  if (request.trial.application.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (request.compare.variants.size() > 1) throw Error::bad_input("try takes one variant");
  if (!request.keep.empty() && !is_vacant(request.keep))
    throw Error::bad_input("{} already exists; name another folder", request.keep.string());

  process::print_message("checking the variant in replay");
  const VariantSpec spec = or_edited(request.compare.variants)[0];
  const SetVariants set = open_for_comparing(request.compare, store);
  TryResult result;
  result.path = request.compare.path.string();
  result.variant = spec.label();
  result.mode = request.trial.light ? ProfileMode::kLight : ProfileMode::kExact;
  result.replay = compare_set(set, request.compare);
  result.exit_status = result.replay.exit_status;
  if (result.exit_status != kFine) {
    result.notes.add("the application was not run, since the variant did not pass in replay");
    return result;
  }
  const ScratchFolder scratch;
  const Path folder = request.keep.empty() ? scratch.path() : absolute_path(request.keep);
  write_replacements(set, spec, folder);
  measure_in_application(request, folder, result);
  return result;
}

}  // namespace vkr::commands
