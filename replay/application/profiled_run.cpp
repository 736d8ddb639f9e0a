#include "replay/application/profiled_run.h"

#include "common/os/program_name.h"

namespace vkr {

ProfiledRun run_profiled(process::ApplicationRun run, bool light) {
  const ScratchFolder scratch = run.make_scratch();
  const Path file = scratch.path() / "log";
  write_file(file, {});
  run.request["VKREPLAY_PROFILE"] = file.string();
  run.request["VKREPLAY_LIGHT"] = light ? "1" : "";
  ProfiledRun result{process::run_application(run)};
  try {
    result.log = log::read_log(file);
    if (const std::vector<log::HostSpan>& loads = result.ran.loads; !loads.empty())
      result.log.timed_span = {loads[0].begin_ns, loads.back().end_ns};
  } catch (const Error& error) {
    // A write that fails for lack of space damages the log. That must not cost the run's captures.
    if (!run.request.contains("VKREPLAY_OUTPUT")) throw;
    result.ran.layer.failures.push_back(strf("the captures lack their times: {}", error.what()));
  }
  return result;
}

ProfiledRun run_profiled_or_throw(const process::ApplicationRun& run, bool light,
                                  const std::string& with_what) {
  ProfiledRun done = run_profiled(run, light);
  if (!done.ran.layer.failures.empty())
    throw Error::could_not("{}", join(done.ran.layer.failures, "\n"));
  process::expect_success(run, done.ran, with_what);
  if (run.lifetime.has_load() && done.ran.layer.loaded && measure::rank(done.log, {}, {}).empty())
    throw Error::could_not(
        "the command of --load succeeded, but {} dispatched nothing meanwhile. The command must "
        "fail until this server is ready, as `curl --fail` does, and then wait for its answers",
        os::program_name(run.arguments));
  expect_dispatches(done, os::program_name(run.arguments));
  return done;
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

const log::Shape& shape_of(const log::Log& log, const measure::Row& row) {
  return log.shapes[log.dispatches[row.typical].shape];
}

bool is_selected(const Selector& selector, const log::Shape& shape) {
  return selector.matches(shape.key, std::span(&shape.label, 1));
}

void note_unsteady_times(const std::vector<measure::Row>& rows, Notes& notes) {
  constexpr double kLeastSpeedUp = 1.5;
  const double ratio = measure::speed_up(rows);
  if (ratio < kLeastSpeedUp) return;
  notes.add(
      strf("the application's dispatches took {:.1f} times as long at first as at the end. A GPU's "
           "clock falls while shaders compile, so run it again, or leave the start out with --skip",
           ratio));
}

ApplicationEnd application_end(const process::ApplicationResult& ran) {
  if (ran.exit.signal != 0) return {std::nullopt, ran.exit.signal, ran.stopped, ran.wall_s};
  return {ran.exit.code, std::nullopt, ran.stopped, ran.wall_s};
}

}  // namespace vkr
