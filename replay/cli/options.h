// Options that several commands share, and readers of their values.
#pragma once

#include "common/format/selector.h"
#include "replay/cli/command.h"
#include "replay/commands/contest.h"
#include "replay/engine/options.h"
#include "replay/profile/ranking.h"
#include "replay/variant/variant.h"

namespace vkr::cli {

uint64_t whole_number(Value text, uint64_t min = 0, uint64_t max = UINT32_MAX);
// Finite, and from 0 up.
double real_number(Value text);
Assignment assignment(Value text);
Path path_value(Value text);
// A file to write. One that is there must have `mark` near its start, as an earlier output has.
Path output_value(Value text, std::string_view mark);
// "2" or "2%", as a share.
double percentage(Value text);

void add_capture_argument(Command& command, Path& path);
void add_selector_options(Command& command, Selector& selector);
// With `drivers`, --driver may be repeated and goes there.
void add_replay_options(Command& command, ReplayOptions& options,
                        std::vector<std::string>* drivers = nullptr);
void add_tolerance_options(Command& command, CheckOptions& options);
void add_window_options(Command& command, measure::Window& window);
void add_contest_options(Command& command, ContestOptions& options);
// For commands whose --groups is a variant's.
void add_set_options(Command& command, Selector& selector);
void add_isa_options(Command& command, IsaOptions& options, bool with_diff);
void add_timing_options(Command& command, TimingOptions& options);

// Collects variants from their options. A new one starts at --vs, and at any option that the
// current one already has; in that case it keeps the current one's source.
class VariantOptions {
 public:
  void add_to(Command& command, bool several);
  // The one variant of a command that takes no more; empty if none was given.
  VariantSpec single() const;
  std::vector<VariantSpec> all() const;

 private:
  VariantSpec& current(bool already_has);
  void set_source(VariantSpec::Source source, const Path& file);
  void assign(std::vector<Assignment> VariantSpec::*list, Value text);

  std::vector<VariantSpec> variants_{1};
};

}  // namespace vkr::cli
