#include "replay/report/run_text.h"

#include "replay/model/json.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

// What `text_of` makes of the value, or why there is none.
template <typename T, typename Text>
std::string text_or_reason(const Measured<T>& measured, const Text& text_of) {
  return measured ? text_of(*measured) : "none: " + measured.why_not;
}

std::string time_lines(const measure::Summary& time, const TimingContext& timing) {
  std::string text = time_text(time.median) + " median";
  if (time.interval)
    text += strf(" (95% interval {} to {})", time_text(time.interval->low),
                 time_text(time.interval->high));
  return text + strf("\nspread {}, {}, {}", percent(time.spread()),
                     count_text(time.samples, "sample"),
                     conditions_line(timing.conditions.value_or(TimingConditions())));
}

std::string statistics_line(const Statistics& statistics) {
  std::vector<std::string> parts;
  for (const auto& [which, value] : statistics.common)
    parts.push_back(strf("{} {}", value, statistic_label(which)));
  // For a driver whose names we do not know, its own names are shown.
  if (parts.empty())
    for (const auto& [name, value] : statistics.driver)
      parts.push_back(strf("{}: {}", name, number_text(value)));
  return join(parts, ", ");
}

std::string counter_lines(const Counters& counters) {
  std::vector<std::string> headline;
  for (const auto& [value, what] :
       {std::pair(counters.gpu_cycles, "GPU cycles"), std::pair(counters.clock_mhz, "MHz"),
        std::pair(counters.hit_percent[0], "% L0 hits"),
        std::pair(counters.hit_percent[1], "% L1 hits"),
        std::pair(counters.hit_percent[2], "% L2 hits")})
    if (value) headline.push_back(strf("{:.0f} {}", *value, what));
  Table table;
  for (const Counter& counter : counters.all)
    table.add({counter.name, counter.value ? number_text(*counter.value) : "-", counter.unit});
  return join(headline, ", ") + "\n" + table.text("  ");
}

void add_time_rows(const CaptureRun& run, Table& table) {
  table.add({"time", text_or_reason(run.time, [&](const RunTime& time) {
               return time_lines(time.summary, run.timing);
             })});
  if (run.timing.in_application) table.add({"in the application", in_application_line(run.timing)});
  if (run.placements) {
    std::vector<std::string> times;
    for (const double median_ns : run.placements->medians_ns) times.push_back(time_text(median_ns));
    table.add(
        {"placements", strf("{} apart: {}", percent(run.placements->range), join(times, ", "))});
  }
  std::vector<std::string> rates;
  if (run.gflops) rates.push_back(strf("{:.2f} GFLOP/s", *run.gflops));
  if (run.gb_per_s) rates.push_back(strf("{:.2f} GB/s", *run.gb_per_s));
  if (!rates.empty()) table.add({"rate", join(rates, ", ")});
  if (run.bounds)
    table.add({"bound by", bound_line(*run.bounds) + "\n" + bounds_lines(*run.bounds)});
}

std::string one_run_text(const CaptureRun& run) {
  Table table;
  if (!run.variant.empty()) table.add({"variant", run.variant});
  table.add({"device", device_line(run.device)});
  table.add({"check", check_lines(run.check)});
  add_time_rows(run, table);
  table.add({"statistics", text_or_reason(run.compiled.statistics, statistics_line)});
  if (run.compiled.instruction_mix.was_asked_for())
    table.add({"instructions", mix_line(run.compiled)});
  if (run.counter_names) table.add({"counters", text_or_reason(run.counters, counter_lines)});
  if (run.rgp.was_asked_for()) table.add({"trace", text_or_reason(run.rgp, std::identity())});
  if (run.frames)
    table.add({"frames", strf("{}, by {}", run.frames->count, run.frames->marked_by)});
  if (run.outputs) table.add({"outputs", join(*run.outputs, "\n")});
  Table steps({">step", "name", "groups", ">time alone"});
  for (const StepRun& step : run.steps.value_or(std::vector<StepRun>()))
    steps.add(
        {whole_text(step.step), step.name, groups_text(step.groups), fine_time_text(step.time_ns)});
  return title(run.capture) + "\n" + table.text("  ") +
         (steps.empty() ? "" : "\n" + steps.text("  ")) + note_lines(run.notes);
}

std::string step_after_run(const RunResult& result) {
  if (result.is_set) return result.exit_status == kFine ? next_line("source", result.path) : "";
  const CaptureRun& run = *result.entries.at(0).result;
  if (run.check.verdict != OutputVerdict::kBitExact || !run.variant.empty()) return "";
  if (run.steps) return next_line("info", result.path);
  return run.has_source ? next_line("compare", result.path, {"--edited"})
                        : next_line("source", result.path);
}

}  // namespace

std::string run_text(const RunResult& result) {
  return each_capture(result, one_run_text) + step_after_run(result);
}

}  // namespace vkr::report
