#include "replay/report/try_text.h"

#include "replay/report/compare_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {

std::string try_text(const TryResult& result) {
  if (!result.gpu_time) return compare_text(result.replay) + note_lines(result.notes);
  Table table({"", ">original", ">variant", "verdict", ">ratio", "95% interval", ">predicted"});
  const auto add = [&](const std::string& name, const TriedTime& time) {
    table.add({name, time_text(time.original_ns), time_text(time.variant_ns),
               name_of(time.speed.verdict), ratio_text(time.speed.ratio),
               interval_text(time.speed.interval), ratio_text(time.predicted_ratio)});
  };
  for (const TriedShape& shape : result.shapes)
    add(strf("{}, {} groups, {}{}", shape.name.empty() ? shape.shader : shape.name,
             groups_text(shape.groups), count_text(shape.count, "time"),
             shape.checked ? "" : ", not checked"),
        shape.time);
  add("all GPU time", *result.gpu_time);
  if (const Measured<TriedWallTime>& wall = result.wall_time)
    add("wall time", {wall->original_s * 1e9, wall->variant_s * 1e9, wall->speed});
  const bool edit_is_faster = result.gpu_time->speed.is_faster() && result.variant == "--edited";
  return strf("{} in the application, {} ({})\n\n{}{}{}", result.variant,
              count_text(result.rounds, "round"), name_of(result.mode), table.text(),
              note_lines(result.notes),
              edit_is_faster ? next_line("source", result.path, {"--patch"}) : "");
}

}  // namespace vkr::report
