#include "replay/commands/optimize.h"

#include "common/os/lock.h"
#include "common/os/signals.h"
#include "replay/search/optimize/changes.h"
#include "replay/search/optimize/earlier_changes.h"
#include "replay/store/optimized_folder.h"

namespace vkr::commands {
namespace {

constexpr double kDefaultTimeLimitS = 300;
constexpr double kTimeLimitOfRenewalS = 60;

void complete_request(OptimizeRequest& request) {
  if (request.trial.application.empty() && request.accepted.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (request.everywhere && request.accepted.empty())
    throw Error::bad_input("--everywhere goes with --accept");
  if (request.trial.lifetime.has_load() && request.trial.lifetime.duration_s)
    throw Error::bad_input("--load does not go with --duration: a run ends with its load");
  if (!request.time_limit_s)
    request.time_limit_s = request.from.empty() ? kDefaultTimeLimitS : kTimeLimitOfRenewalS;
  ComparisonOptions& comparison = request.search.comparison;
  measure::Tolerance& tolerance = comparison.check.tolerance;
  if (request.exact && tolerance.any())
    throw Error::bad_input("--exact does not go with a tolerance");
  if (!request.exact && !tolerance.any()) tolerance.nmse = kDefaultOptimizeNmse;
  // Replay only has to pick the finalists.
  if (!comparison.timing.budget_s) comparison.timing.budget_s = 1;
  request.search.descriptions = load_descriptions(request.description_files);
  request.trial.light = true;
  request.trial.is_wall_plain = true;
  request.trial.driver = comparison.replay.isolation.driver;
  request.trial.threshold = comparison.rules.threshold;
}

OptimizeResult accept_suggestions(const OptimizeRequest& request) {
  const Path& folder = request.output;
  if (!is_optimized_folder(folder))
    throw Error::bad_input("{} was not made by `optimize`, so it has no suggestions to accept",
                           folder.string());
  const os::WriteLock lock(folder);
  OptimizeResult result = open_optimized_for_writing(folder);
  if (!read_device_tie(folder))
    throw Error::bad_input("{} does not name its device; run `optimize` with the application again",
                           folder.string());
  result.output = folder.string();
  result.notes = {};
  for (ShapeChange& change : result.changes) change.is_new = false;
  drop_damaged_changes(folder, result);
  for (const std::string& id : request.accepted)
    accept_suggestion(folder, result, id, request.everywhere);
  move_captures_out(folder);
  write_optimized(folder, result);
  return result;
}

}  // namespace

OptimizeResult optimize(OptimizeRequest request) {
  complete_request(request);
  if (!request.accepted.empty()) {
    OptimizeResult accepted = accept_suggestions(request);
    if (request.trial.application.empty()) return accepted;
  }
  if (is_optimized_folder(request.output))
    expect_no_edited_rules(request.output);
  else if (!is_vacant(request.output))
    throw Error::bad_input("{} exists and was not made by `optimize`; name another folder",
                           request.output.string());
  try {
    return run_optimizer(request);
  } catch (const Error& error) {
    if (os::interruption() != 0) throw Error::could_not("interrupted; the same command resumes");
    if (process::gpu_loss(request.search.comparison.replay.isolation).empty()) throw;
    throw Error::could_not(
        "{}. The same command resumes, and leaves out the candidates that failed", error.what());
  }
}

}  // namespace vkr::commands
