#include "replay/commands/profile.h"

#include <algorithm>

#include "common/os/home.h"
#include "common/os/program_name.h"
#include "replay/application/capture_run.h"
#include "replay/model/json.h"
#include "replay/timing/chains.h"
#include "replay/timing/trace.h"

namespace vkr::commands {
namespace {

void withhold_row_times(ProfileRow& out, const std::string& why) {
  out.total_ns = out.share = out.median_ns = out.spread = out.min_ns = out.max_ns =
      out.ns_per_invocation = NotMeasured{why};
}

void set_row_times(ProfileRow& out, const measure::Row& row, double all_ns) {
  if (row.time.samples == 0) return withhold_row_times(out, "the device gave no timestamps for it");
  out.total_ns = row.total_ns;
  out.share = all_ns > 0 ? row.total_ns / all_ns : 0;
  out.median_ns = row.time.median;
  out.spread = row.time.spread();
  out.min_ns = row.time.min;
  out.max_ns = row.time.max;
  if (out.invocations) out.ns_per_invocation = row.time.median / *out.invocations;
}

ProfileRow describe_row(const log::Log& log, const measure::Row& row, double all_ns,
                        uint64_t occurrence, const ProfileRequest& request) {
  const log::Dispatch& typical = log.dispatches[row.typical];
  const log::Shape& shape = log.shapes[typical.shape];
  const auto& [pipeline, groups] = shape.key;
  ProfileRow out{pipeline.name,      shape.label,      pipeline.shader, groups,
                 row.members.size(), row.time.samples, row.overlapped};
  // This is 0 for an indirect dispatch, whose grid only the GPU knows.
  const double invocations =
      static_cast<double>(shape.workgroup_invocations) * groups[0] * groups[1] * groups[2];
  if (invocations > 0) out.invocations = invocations;
  set_row_times(out, row, all_ns);
  out.device = log.devices[typical.device].info.name;
  out.specialization = pipeline.state.specialization;
  out.required_subgroup_size = pipeline.state.required_subgroup_size;
  out.push_kinds = row.push_kinds;
  out.replaced = row.replaced;
  const log::Arguments& arguments = log.arguments[typical.arguments];
  if (request.split.push) out.push_constants = to_hex(arguments.push_constants);
  if (request.split.sizes) {
    out.sizes_bytes.emplace();
    for (const log::BoundRange& range : arguments.ranges)
      out.sizes_bytes->push_back(range.size_bytes);
  }
  out.occurrence = occurrence;
  if (!pipeline.shader.empty())
    out.capture_command =
        capture_command_line(shape.key, occurrence, request.driver, request.application);
  return out;
}

ProfileChain describe_chain(const log::Log& log, const measure::Chain& chain, uint64_t occurrence,
                            const ProfileRequest& request) {
  ProfileChain out{{},
                   chain.count,
                   chain.launches / chain.count,
                   static_cast<double>(chain.barriers) / static_cast<double>(chain.count),
                   chain.bytes / chain.count,
                   chain.share};
  for (size_t i = 0; i < chain.length; ++i) {
    const PipelineKey& pipeline = log.shapes[log.dispatches[chain.example + i].shape].key.pipeline;
    out.names.push_back(pipeline.name.empty() ? pipeline.shader : pipeline.name);
  }
  if (const ShapeKey& first = log.shapes[log.dispatches[chain.example].shape].key;
      !first.pipeline.shader.empty())
    out.capture_command =
        capture_command_line(first, occurrence, request.driver, request.application, chain.length);
  return out;
}

// Called before the application runs, so that no long run ends with nowhere to write.
void expect_writable(const Path& file) {
  if (file.empty()) return;
  if (fs::is_directory(file))
    throw Error::bad_input("{} is a folder, and a file is to be written", file.string());
  make_folders(absolute_path(file).parent_path());
  const ScratchFolder trial(absolute_path(file).parent_path());
}

log::Log read_or_record_log(const ProfileRequest& request, ProfileResult& result) {
  if (!request.log.empty()) {
    if (!request.application.empty() || !request.shaders.empty() || request.light ||
        request.coarse || request.lifetime.duration_s)
      throw Error::bad_input(
          "--log reads a run that is over, so it goes with no application, --duration, --light, "
          "--coarse or --dump-shaders");
    return log::read_log(request.log);
  }
  process::ApplicationRun run{
      request.application,
      {{"VKREPLAY_DUMP_SHADERS",
        request.shaders.empty() ? "" : absolute_path(request.shaders).string()},
       {"VKREPLAY_SIZES", request.split.sizes || !(request.light || request.coarse) ? "1" : "0"},
       {"VKREPLAY_COARSE", request.coarse ? "1" : ""},
       {"VKREPLAY_REPLACE", os::variable("VKREPLAY_REPLACE")}},
      request.driver,
      request.quiet_stdout};
  run.lifetime = request.lifetime;
  ProfiledRun profiled = run_profiled(run, request.light);
  expect_dispatches(profiled, os::program_name(request.application));
  result.application = {application_end(profiled.ran), {os::program_name(request.application)}};
  result.notes.add(profiled.ran.layer.failures);
  if (!profiled.ran.has_succeeded())
    result.notes.add(strf("{} {}; the profile has the work that was done by then",
                          os::program_name(request.application), profiled.ran.exit.describe()));
  return std::move(profiled.log);
}

ProfileMode mode_of(const log::Log& log) {
  if (!log.devices[0].light) return ProfileMode::kExact;
  for (size_t i = 0; i < log.dispatches.size(); ++i)
    if ((log.dispatches[i].flags & log::kTimedAcrossBarrier) != 0) return ProfileMode::kCoarse;
  return ProfileMode::kLight;
}

}  // namespace

ProfileResult profile(const ProfileRequest& request) {
  expect_writable(request.output);
  expect_writable(request.trace);
  ProfileResult result;
  const log::Log log = read_or_record_log(request, result);
  std::vector<measure::Row> rows = measure::rank(log, request.window, request.split);
  if (rows.empty())
    throw Error::could_not("none of the {} is left after --skip and --skip-first",
                           count_text(log.dispatches.size(), "dispatch"));
  note_unsteady_times(rows, result.notes);
  result.mode = mode_of(log);
  for (const log::Device& device : log.devices)
    if (std::ranges::count(result.devices, device_name(device.info)) == 0)
      result.devices.push_back(device_name(device.info));

  // The totals are of the whole run, whatever the selector leaves out.
  const double all_ns = measure::total_ns(rows);
  uint64_t timed = 0;
  for (const measure::Row& row : rows) {
    result.count += row.members.size();
    timed += row.time.samples;
  }
  constexpr size_t kMaxChains = 10;
  const std::vector<measure::Chain> chains = measure::find_chains(log, rows, kMaxChains);
  std::erase_if(rows, [&](const measure::Row& row) {
    return !is_selected(request.selector, shape_of(log, row));
  });
  const std::vector<uint32_t> occurrences = measure::occurrences(log);
  for (const measure::Row& row : rows)
    result.rows.push_back(describe_row(log, row, all_ns, occurrences[row.typical], request));

  for (const measure::Chain& chain : chains)
    for (size_t i = chain.example; i < chain.example + chain.length; ++i)
      if (is_selected(request.selector, log.shapes[log.dispatches[i].shape])) {
        result.chains.push_back(describe_chain(log, chain, occurrences[chain.example], request));
        break;
      }
  if (rows.empty()) result.notes.add(strf("no dispatch matched {}", request.selector.describe()));
  if (result.mode == ProfileMode::kCoarse) {
    constexpr const char* kOnlyTotals = "--coarse times only whole command buffers";
    result.notes.add(strf("{}, so the rows have no times", kOnlyTotals));
    for (ProfileRow& row : result.rows) withhold_row_times(row, kOnlyTotals);
  } else if (std::ranges::any_of(rows, &measure::Row::overlapped)) {
    result.notes.add(
        "dispatches with no barrier between them share their time by their invocations");
  }
  if (log.cut_short) result.notes.add("the log ends in the middle of a block, which is left out");
  result.total_ns = all_ns;
  if (timed == 0) {
    result.total_ns = NotMeasured{"the device gave no timestamps"};
    result.exit_status = kCouldNot;
  } else if (timed < result.count) {
    result.notes.add(
        strf("{} of {} dispatches could not be timed, and count with the mean of their row",
             result.count - timed, result.count));
  }
  if (!request.trace.empty())
    replace_file_with(request.trace, [&](File& file) { measure::write_trace(log, rows, file); });
  if (!request.output.empty())
    replace_file(request.output,
                 bytes_of(os::without_home(to_json(result, JsonLayout::kIndented))));
  return result;
}

}  // namespace vkr::commands
