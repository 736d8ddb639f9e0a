// Running an application under the layer's timer: what `profile`, `capture` and `try` share.
#pragma once

#include "replay/commands/result.h"
#include "replay/process/application.h"
#include "replay/profile/ranking.h"

namespace vkr {

struct ProfiledRun {
  process::ApplicationResult ran;
  log::Log log;
};

// Adds the profile to whatever else `run` asks of the layer.
ProfiledRun run_profiled(process::ApplicationRun run, bool light = false);
// Throws, saying why, if there was no dispatch.
void expect_dispatches(const ProfiledRun& run, const std::string& program);

// Notes in the capture how the application ran the dispatches like it. `rows` are split by
// `few_pushes`. False if there is no such row.
bool add_in_application(Capture& capture, const log::Log& log,
                        const std::vector<measure::Row>& rows, bool ran_to_end);

// A note if the run sped up so much that its times mislead.
std::vector<std::string> unsteadiness(const log::Log& log, const std::vector<measure::Row>& rows);

bool is_selected(const Selector& selector, const log::Shape& shape);

// "exit_code", "signal", "stopped" and "wall_s".
Json application_json(const process::ApplicationResult& ran);

}  // namespace vkr
