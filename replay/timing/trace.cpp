#include "replay/timing/trace.h"

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr::measure {

void write_trace(const log::Log& log, const std::vector<Row>& rows, File& file) {
  constexpr size_t kPieceBytes = 1 << 20;
  // A device's clock is set against the host's so that no dispatch starts before its submission.
  std::vector<double> offsets_ns(log.devices.size(), -HUGE_VAL);
  for (size_t i = 0; i < log.dispatches.size(); ++i)
    if (const log::Dispatch dispatch = log.dispatches[i]; dispatch.timed())
      offsets_ns[dispatch.device] =
          std::max(offsets_ns[dispatch.device], dispatch.host_s * 1e9 - dispatch.start_ns);
  std::vector<std::string> names;
  for (const log::Shape& shape : log.shapes)
    names.emplace_back(trim(json_line(shape.key.pipeline.name.empty() ? shape.key.pipeline.shader
                                                                      : shape.key.pipeline.name)));
  // Rows count from 1, and 0 stands for a dispatch that is in none.
  std::vector<uint32_t> row_of(log.dispatches.size());
  for (uint32_t row = 0; row < rows.size(); ++row)
    for (const uint32_t member : rows[row].members) row_of[member] = row + 1;

  std::string unwritten = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
  const char* separator = "";
  const auto add_event = [&](std::string_view event) {
    unwritten.append(std::exchange(separator, ",\n")).append(event);
    if (unwritten.size() < kPieceBytes) return;
    file.write(bytes_of(unwritten));
    unwritten.clear();
  };
  const auto name = [&](const char* what, size_t device, uint32_t queue, const std::string& text) {
    add_event(trim(json_line({{"ph", "M"},
                              {"name", what},
                              {"pid", device + 1},
                              {"tid", queue + 1},
                              {"args", {{"name", text}}}})));
  };
  for (size_t i = 0; i < log.devices.size(); ++i)
    name("process_name", i, 0, strf("{} on {}", log.devices[i].program, log.devices[i].info.name));
  std::set<std::pair<uint32_t, uint32_t>> queues;
  for (size_t i = 0; i < row_of.size(); ++i) {
    const uint32_t row = row_of[i];
    if (row == 0) continue;
    const log::Dispatch dispatch = log.dispatches[i];
    if (!dispatch.timed()) continue;
    if (queues.emplace(dispatch.device, dispatch.queue).second)
      name("thread_name", dispatch.device, dispatch.queue, strf("queue {}", dispatch.queue));
    // Both ends are rounded alike, since Perfetto drops slices that overlap.
    const double offset_ns = std::round(offsets_ns[dispatch.device]);
    const double start_ns = std::ceil(dispatch.start_ns) + offset_ns;
    const double end_ns = std::floor(dispatch.start_ns + dispatch.time_ns) + offset_ns;
    add_event(strf(
        R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"groups":"{}","row":{}}}}})",
        names[dispatch.shape], dispatch.device + 1, dispatch.queue + 1, start_ns / 1000,
        std::max(0.0, end_ns - start_ns) / 1000, groups_text(log.shapes[dispatch.shape].key.groups),
        row));
  }
  file.write(bytes_of(unwritten + "\n]}\n"));
}

}  // namespace vkr::measure
