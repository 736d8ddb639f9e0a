// The groups of options that several commands have.
#pragma once

#include "replay/application/run_application.h"
#include "replay/check/sanitize/instrumented_replay.h"
#include "replay/compare/compare_variants.h"
#include "replay/front/options/command.h"
#include "replay/timing/ranking.h"

namespace vkr::options {

constexpr const char* kApplicationHelp =
    "The program and its arguments. It starts in the workspace, with no shell";

void add_capture_argument(Command& command, Path& path);
void add_steps_option(
    Command& command,
    const char* help = "Which step or steps of a sequence, counted from 0 (default: all)");
void add_driver_option(Command& command, std::string& driver);
void add_light_option(Command& command, bool& light);
void add_no_wall_time_option(Command& command, bool& times_wall);
void add_no_validate_option(Command& command, CheckOptions& check);
void add_no_history_option(Command& command, bool& keep_history);
void add_no_source_option(Command& command, bool& use_source);
void add_hash_outputs_option(Command& command, bool& hash_outputs);
// --target. Several chips may also be given in one value, with commas between them.
void add_target_option(Command& command, std::string help, std::vector<std::string>& targets);

// Which dispatches of an application.
void add_selector_options(Command& command, Selector& selector);
// Which captures of a set. It has no --groups, since that belongs to a variant in such commands.
void add_set_options(Command& command, Selector& selector);
void add_duration_option(Command& command, process::Lifetime& lifetime);
void add_skip_options(Command& command, double& skip_s, uint64_t& skip_first);
void add_window_options(Command& command, measure::Window& window);
// With `drivers`, --driver may be repeated and its values go there.
void add_replay_options(Command& command, ReplayOptions& options,
                        std::vector<std::string>* drivers = nullptr);
void add_input_option(Command& command, ReplayOptions& options);
void add_tolerance_options(Command& command, CheckOptions& options);
// Reads such options from one line, as tolerance_options() writes it.
CheckOptions parse_tolerance(const std::string& line);
void add_timing_options(Command& command, TimingOptions& options);
void add_isa_options(Command& command, IsaOptions& options, bool with_diff);
void add_judging_options(Command& command, JudgingOptions& options);
void add_description_option(Command& command, std::vector<Path>& files);
void add_no_rewrites_option(Command& command, bool& tries_rewrites);
void add_allow_suspect_option(Command& command, bool& allow_suspect);
// The replay, timing, tolerance and judging options, and --threshold.
void add_comparison_options(Command& command, ComparisonOptions& options);

class VariantOptions;
// All options of `branches` and `sanitize`.
VariantOptions& add_analysis_options(Command& command, AnalysisRequest& request);

}  // namespace vkr::options
