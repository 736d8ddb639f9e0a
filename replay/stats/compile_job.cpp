#include "replay/stats/compile_job.h"

#include "common/os/console.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"

namespace vkr {
namespace {

struct JobItem {
  Capture capture;  // With the pipeline state, grid and push constants of the shader to compile.
  std::string spirv_file;
  uint32_t captured_subgroup_size = 0;

  void fields(Fields& f) {
    f.key("capture", capture);
    f.key("spirv", spirv_file);
    f.key("captured_subgroup_size", captured_subgroup_size);
  }
};

struct CompileJob {
  std::string device;
  process::RouteKind route = process::RouteKind::kDevice;
  process::Isolation isolation;
  std::vector<JobItem> items;

  void fields(Fields& f) {
    f.key("device", device);
    f.key("route", route);
    f.key("driver", isolation.driver);
    f.key("timeout_s", isolation.timeout_s);
    f.key("items", items);
  }
};

StatsEntry entry_on(const ReplayDevice& device, const CompileJob& job) {
  // Mesa 26 has no null device, and would give a real AMD GPU in its place.
  if (job.route == process::RouteKind::kNullDevice && device.physical().memory.memoryTypeCount > 0)
    throw Error::could_not("this Mesa has no null device");
  return {.device = device_name(device.physical())};
}

StatsEntry compile_item(const JobItem& item, const CompileJob& job) {
  Capture capture = item.capture;
  Shader shader{
      "the shader",       spirv::words_from(bytes_of(read_file(item.spirv_file)), "the shader"),
      capture.pipeline,   capture.groups,
      capture.base_group, capture.push_constants};
  shader.read_interface();
  capture.pipeline.required_subgroup_size = item.captured_subgroup_size;
  const ReplayDevice device(capture, job.device, {&shader});
  StatsEntry entry = entry_on(device, job);
  shader = device.adapt(shader);
  const process::Activity activity("compiling the shader");
  // Nothing is bound, so no range has to fit the device's limits.
  const auto unbound = [](const View*) { return gpu::Descriptor{.type = std::nullopt}; };
  const gpu::Pipeline pipeline(device.device(), shader, plan_bindings(capture, shader, unbound),
                               true);
  entry.compiled = describe_pipeline(device.device(), pipeline, true);
  entry.notes.add(shader.notes);
  return entry;
}

}  // namespace

std::vector<StatsEntry> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                        std::span<const CompileItem> items) {
  const ScratchFolder scratch;
  CompileJob job{route.device, route.kind, options.isolation};
  for (const auto& [capture, shader] : items) {
    const Path spirv = scratch.path() / strf("{}.spv", job.items.size());
    write_file(spirv, bytes_of(shader->spirv));
    JobItem& item = job.items.emplace_back(
        JobItem{*capture, spirv.string(), capture->pipeline.required_subgroup_size});
    item.capture.pipeline = shader->state;
    item.capture.groups = shader->groups;
    item.capture.push_constants = shader->push_constants;
  }
  const Path job_file = scratch.path() / "job.json";
  write_file(job_file, bytes_of(to_json(std::move(job))));
  os::Command command = route.command;
  command.arguments.insert(command.arguments.end(),
                           {os::this_program(), kCompileJobCommand, "--json", job_file});
  const os::Finished done = os::run_to_end(command);
  if (!done.exit.ok()) {
    const StatsEntry failed{.error =
                                Failure{kCouldNot, strf("the compiling process {}: {}",
                                                        done.exit.describe(), trim(done.errors))}};
    std::vector<StatsEntry> entries(std::max<size_t>(items.size(), 1), failed);
    return entries;
  }
  // The user should see what drivers and layers say about the shaders, but not the drm-shim's log.
  for (const std::string& line : split(items.empty() ? "" : done.errors, "\n"))
    if (!line.starts_with("DRM_IOCTL_")) os::write_stderr(line + "\n");
  return from_child<CompileJobResult>(done.out).entries;
}

CompileJobResult do_compile_job(const Path& job_file) {
  const auto job = JsonDocument(read_file(job_file), job_file.string()).as<CompileJob>();
  CompileJobResult result;
  const auto add = [&](const std::function<StatsEntry()>& work) {
    try {
      result.entries.push_back(run_in_child(job.isolation, work));
    } catch (const Error& error) {
      result.entries.push_back({.error = Failure::of(error)});
    }
  };
  for (const JobItem& item : job.items) add([&] { return compile_item(item, job); });
  if (job.items.empty()) add([&] { return entry_on(ReplayDevice({}, job.device, {}), job); });
  return result;
}

}  // namespace vkr
