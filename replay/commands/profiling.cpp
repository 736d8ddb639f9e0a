#include "replay/commands/profiling.h"

#include <algorithm>

#include "replay/measure/reuse.h"

namespace vkr {

ProfiledRun run_profiled(process::ApplicationRun run, bool light) {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "log";
  write_file(file, {});
  run.request["VKREPLAY_PROFILE"] = file.string();
  run.request["VKREPLAY_LIGHT"] = light ? "1" : "";
  ProfiledRun result{process::run_application(run)};
  result.log = log::read_log(file);
  return result;
}

void expect_dispatches(const ProfiledRun& run, const std::string& program) {
  if (!run.log.dispatches.empty()) return;
  std::string message = join(run.ran.layer.failures, "\n");
  if (message.empty())
    message = run.ran.layer.seen.empty() ? "it submitted no compute dispatch"
                                         : "it ended before any dispatch was done";
  if (!run.ran.layer.loaded) message = process::explain_not_loaded(program);
  throw Error::could_not("there is nothing to time: {} {}, and {}", program,
                         run.ran.exit.describe(), message);
}

bool add_in_application(Capture& capture, const log::Log& log,
                        const std::vector<measure::Row>& rows, bool ran_to_end) {
  const measure::Row* own = nullptr;
  double shader_ns = 0;
  for (const measure::Row& row : rows) {
    const log::Dispatch& dispatch = log.dispatches[row.typical];
    const log::Shape& shape = log.shapes[dispatch.shape];
    if (shape.key.pipeline.shader != capture.shader) continue;
    shader_ns += row.total_ns;
    if (shape.key.pipeline.name == capture.name &&
        shape.key.groups == (capture.indirect ? Groups{} : capture.groups) &&
        shape.key.pipeline.state == capture.pipeline &&
        log.devices[dispatch.device].info.name == capture.device.name &&
        (!row.by_push ||
         log.arguments[dispatch.arguments].push_constants == capture.push_constants))
      own = &row;
  }
  if (own == nullptr) return false;

  InApplication& known = capture.in_application.emplace(InApplication{own->members.size()});
  // Indirect dispatches share a row whatever their grids.
  if (own->total_ns > 0) {
    known.median_ns = own->time.median;
    known.spread = own->time.spread();
  }
  if (own->total_ns > 0 && ran_to_end) {
    known.share = own->total_ns / measure::total_ns(rows);
    known.shader_share = shader_ns / measure::total_ns(rows);
  }
  capture.cache_history = measure::cache_history(log, own->typical, capture.views);
  return true;
}

std::vector<std::string> unsteadiness(const log::Log& log, const std::vector<measure::Row>& rows) {
  constexpr double kLeastSpeedUp = 1.5;
  const double ratio = measure::speed_up(log, rows);
  if (ratio < kLeastSpeedUp) return {};
  return {
      strf("the application's dispatches took {:.1f} times as long at first as at the end. A GPU's "
           "clock falls while shaders compile, so run it again, or leave the start out with --skip",
           ratio)};
}

bool is_selected(const Selector& selector, const log::Shape& shape) {
  return selector.matches_shape(shape.key.pipeline.shader, shape.key.groups) &&
         (selector.matches_name(shape.key.pipeline.name) || selector.matches_name(shape.label));
}

Json application_json(const process::ApplicationResult& ran) {
  return {{"exit_code", ran.exit.signal == 0 ? Json(ran.exit.code) : Json()},
          {"signal", ran.exit.signal != 0 ? Json(ran.exit.signal) : Json()},
          {"stopped", ran.stopped},
          {"wall_s", ran.wall_s}};
}

}  // namespace vkr
