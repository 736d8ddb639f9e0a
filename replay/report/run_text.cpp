#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string time_lines(const Json& run) {
  const Json& time = run["time_ns"];
  if (time.is_null()) return unmeasured(run, "time_ns");
  const Json& conditions = run["conditions"];
  std::string text = time_text(time["median"]) + " median";
  if (!time["interval"].is_null())
    text += strf(" (95% interval {} to {})", time_text(time["interval"][0]),
                 time_text(time["interval"][1]));
  return text + strf("\nspread {}, {}, {}", percent(time["spread"]),
                     count_text(time["samples"], "sample"), conditions_line(conditions));
}

std::string counter_lines(const Json& run) {
  const Json& counters = run["counters"];
  if (counters.is_null()) return unmeasured(run, "counters");
  std::vector<std::string> headline;
  for (const auto& [key, what] :
       {std::pair("gpu_cycles", "GPU cycles"), std::pair("clock_mhz", "MHz"),
        std::pair("l0_hit_percent", "% L0 hits"), std::pair("l1_hit_percent", "% L1 hits"),
        std::pair("l2_hit_percent", "% L2 hits")})
    if (!counters[key].is_null())
      headline.push_back(strf("{:.0f} {}", counters[key].get<double>(), what));
  Table table;
  for (const Json& counter : counters["all"])
    table.add({counter["name"], plain(counter["value"]), counter["unit"]});
  return join(headline, ", ") + "\n" + table.text("  ");
}

std::string one_run(const Json& run) {
  Table table;
  if (!run["variant"].is_null()) table.add({"variant", run["variant"]});
  table.add({"device", device_line(run["device"])});
  table.add({"check", check_lines(run["check"])});
  table.add({"time", time_lines(run)});
  if (!in_application_line(run).empty())
    table.add({"in the application", in_application_line(run)});
  if (run.contains("placements")) {
    std::vector<std::string> times;
    for (const Json& median_ns : run["placements"]["medians_ns"])
      times.push_back(time_text(median_ns));
    table.add({"placements",
               strf("{} apart: {}", percent(run["placements"]["range"]), join(times, ", "))});
  }
  std::vector<std::string> rates;
  for (const auto& [key, unit] : {std::pair("gflops", "GFLOP/s"), std::pair("gb_per_s", "GB/s")})
    if (run.contains(key) && !run[key].is_null())
      rates.push_back(strf("{:.2f} {}", run[key].get<double>(), unit));
  if (!rates.empty()) table.add({"rate", join(rates, ", ")});
  table.add({"statistics", run["statistics"].is_null() ? unmeasured(run, "statistics")
                                                       : statistics_line(run["statistics"])});
  if (!mix_line(run).empty()) table.add({"instructions", mix_line(run)});
  if (!run["counters"].is_null() || run.contains("counter_names"))
    table.add({"counters", counter_lines(run)});
  if (run.contains("rgp"))
    table.add({"trace", run["rgp"].is_null() ? unmeasured(run, "rgp") : plain(run["rgp"])});
  if (run.contains("frames"))
    table.add({"frames", strf("{}, by {}", plain(run["frames"]["count"]),
                              plain(run["frames"]["marked_by"]))});
  if (run.contains("outputs")) table.add({"outputs", join(run["outputs"], "\n")});
  return title(run) + "\n" + table.text("  ") + note_lines(run);
}

}  // namespace

std::string run_text(const Json& result) {
  const bool fine = result.contains("check") && result["check"]["verdict"] == "bit-exact" &&
                    result["variant"].is_null();
  return each_capture(result, one_run) + (!fine ? ""
                                          : result["has_source"] == true
                                              ? next_line("compare", result, "--edited")
                                              : next_line("source", result));
}

}  // namespace vkr::report
