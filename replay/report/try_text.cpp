#include "common/base/text.h"
#include "replay/report/phrases.h"
#include "replay/report/report.h"
#include "replay/report/table.h"

namespace vkr::report {

std::string try_text(const Json& result) {
  if (result["gpu_time"].is_null()) return compare_text(result["replay"]) + note_lines(result);
  Table table({"", ">original", ">variant", "verdict", ">ratio", "95% interval", ">predicted"});
  const auto ratio = [](const Json& value) {
    return value.is_null() ? "-" : strf("{:.3f}", value.get<double>());
  };
  const auto add = [&](const std::string& name, const Json& entry, const std::string& unit,
                       double to_ns) {
    table.add({name, time_text(entry["original_" + unit].get<double>() * to_ns),
               time_text(entry["variant_" + unit].get<double>() * to_ns), entry["verdict"],
               ratio(entry["time_ratio"]), interval_text(entry["interval"]),
               ratio(entry.value("predicted_ratio", Json()))});
  };
  for (const Json& shape : result["shapes"])
    add(strf("{}, {} groups, {}{}", plain(shape[plain(shape["name"]).empty() ? "shader" : "name"]),
             grid(shape["groups"]), count_text(shape["count"], "time"),
             shape.value("checked", true) ? "" : ", not checked"),
        shape, "ns", 1);
  add("all GPU time", result["gpu_time"], "ns", 1);
  if (!result["wall_time"].is_null()) add("wall time", result["wall_time"], "s", 1e9);
  return strf("{} in the application, {} ({})\n\n{}{}", plain(result["variant"]),
              count_text(result["rounds"], "round"), plain(result["mode"]), table.text(),
              note_lines(result)) +
         (result["gpu_time"]["verdict"] == "faster" && plain(result["variant"]) == "--edited"
              ? next_line("source", result, "--patch")
              : "");
}

}  // namespace vkr::report
