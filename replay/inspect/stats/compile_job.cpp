#include "replay/inspect/stats/compile_job.h"

#include "common/os/console.h"
#include "common/os/signals.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

// Without a shader, the answer only names the device.
struct CompileForStatistics {
  std::string device;
  process::RouteKind route = process::RouteKind::kDevice;
  Capture capture;
  std::optional<Shader> given;

  StatsEntry run() const {
    const ReplayDevice opened(capture, device,
                              given ? std::vector{&*given} : std::vector<const Shader*>());
    // Mesa 26 has no null device, and would give a real AMD GPU in its place.
    if (route == process::RouteKind::kNullDevice && opened.physical().memory.memoryTypeCount > 0)
      throw Error::could_not("this Mesa has no null device");
    StatsEntry entry{.device = device_name(opened.physical())};
    if (!given) return entry;
    const Shader shader = opened.adapt(*given);
    const process::Activity activity("compiling the shader");
    // Nothing is bound, so no range has to fit the device's limits.
    const auto unbound = [](const View*) { return gpu::Descriptor{.type = std::nullopt}; };
    const gpu::Pipeline pipeline(opened.device(), shader, plan_bindings(capture, shader, unbound),
                                 true);
    entry.compiled = describe_pipeline(opened.device(), pipeline, true);
    entry.notes.add(shader.notes);
    return entry;
  }
};

}  // namespace

std::vector<StatsEntry> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                        std::span<const CompileItem> items) {
  const ScratchFolder scratch;
  const Path output = scratch.path() / "output";
  write_file(output, {});
  process::WorkerClient client(route.command, output);
  std::vector<StatsEntry> entries;
  const auto add = [&](const Capture& capture, const std::optional<Shader>& shader) {
    try {
      entries.push_back(
          process::ask(options.isolation,
                       CompileForStatistics{route.device, route.kind, capture, shader}, client));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      entries.push_back({.error = Failure::of(error)});
    }
  };
  for (const auto& [capture, shader] : items) add(*capture, *shader);
  if (items.empty()) add({}, std::nullopt);
  client.stop();
  // The user should see what drivers and layers say about the shaders, but not the drm-shim's log.
  for (const std::string& line : split(items.empty() ? "" : read_file(output), "\n"))
    if (!line.starts_with("DRM_IOCTL_")) os::write_stderr(line + "\n");
  return entries;
}

}  // namespace vkr
