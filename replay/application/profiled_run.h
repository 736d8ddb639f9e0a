// Runs an application with the layer's timer on. `profile`, `capture` and `try` share this.
#pragma once

#include "replay/application/run_application.h"
#include "replay/model/result.h"
#include "replay/timing/ranking.h"

namespace vkr {

struct ProfiledRun {
  process::ApplicationResult ran;
  log::Log log;
};

// Adds the profile to whatever else `run` asks of the layer.
ProfiledRun run_profiled(process::ApplicationRun run, bool light = false);
// The same, but throws if the application or the layer fails, or if nothing was dispatched.
// `with_what` is as for process::expect_success().
ProfiledRun run_profiled_or_throw(const process::ApplicationRun& run, bool light,
                                  const std::string& with_what);
// Throws, saying why, if the run had no dispatch.
void expect_dispatches(const ProfiledRun& run, const std::string& program);

const log::Shape& shape_of(const log::Log& log, const measure::Row& row);
bool is_selected(const Selector& selector, const log::Shape& shape);

// Adds a note if the dispatches became so much faster during the run that its times mislead.
void note_unsteady_times(const std::vector<measure::Row>& rows, Notes& notes);

ApplicationEnd application_end(const process::ApplicationResult& ran);

}  // namespace vkr
