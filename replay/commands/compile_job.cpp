#include "replay/commands/compile_job.h"

#include "common/os/console.h"
#include "replay/commands/findings.h"

namespace vkr {
namespace {

struct Job {
  std::string device;
  std::string route;
};

void expect_stand_in(const ReplayDevice& host, const Job& job) {
  // Mesa 26 has no null device, and would give a real AMD GPU in its place.
  if (job.route == "null device" && host.physical().memory.memoryTypeCount > 0)
    throw Error::could_not("this Mesa has no null device");
}

Json compile_item(const Json& item, const Job& job) {
  Capture capture = capture_from_json(item["capture"], "the job");
  Shader shader{
      "the shader",
      spirv::words_from(bytes_of(read_file(item["spirv"].get<std::string>())), "the shader"),
      capture.pipeline,
      capture.groups,
      capture.base_group,
      capture.push_constants};
  shader.read_interface();
  capture.pipeline.required_subgroup_size = item["captured_subgroup_size"];
  const ReplayDevice host(capture, job.device, {&shader});
  expect_stand_in(host, job);
  Json json = {{"device", device_json(host.physical())}};
  shader = host.adapt(shader);
  const process::Activity activity("compiling the shader");
  // Nothing is bound, so no range has to fit the device.
  const auto unbound = [](const View*) { return gpu::Descriptor{.type = std::nullopt}; };
  const gpu::Pipeline pipeline(host.device(), shader, plan_bindings(capture, shader, unbound),
                               true);
  add_statistics(json, host.device(), pipeline, true);
  add_notes(json, shader.notes);
  return json;
}

Json probe(const Job& job) {
  const ReplayDevice host({}, job.device, {});
  expect_stand_in(host, job);
  return {{"device", device_json(host.physical())}};
}

}  // namespace

std::vector<Json> run_compile_job(const process::Route& route, const ReplayOptions& options,
                                  std::span<const CompileItem> items) {
  const ScratchFolder scratch;
  Json job = {{"device", route.device},
              {"route", route.kind},
              {"driver", options.isolation.driver},
              {"timeout_s", options.isolation.timeout_s},
              {"items", Json::array()}};
  for (const auto& [capture, shader] : items) {
    const Path spirv = scratch.path() / strf("{}.spv", job["items"].size());
    write_file(spirv, bytes_of(shader->spirv));
    Capture changed = *capture;
    changed.pipeline = shader->state;
    changed.groups = shader->groups;
    changed.push_constants = shader->push_constants;
    job["items"].push_back({{"capture", capture_to_json(changed)},
                            {"spirv", spirv.string()},
                            {"captured_subgroup_size", capture->pipeline.required_subgroup_size}});
  }
  write_file(scratch.path() / "job.json", bytes_of(json_line(job)));
  os::Command command = route.command;
  command.arguments.insert(command.arguments.end(), {os::this_program(), kCompileJobCommand,
                                                     "--json", scratch.path() / "job.json"});
  const os::Finished done = os::run_to_end(command);
  if (done.exit.ok()) {
    // What drivers and layers have to say of the shaders is the user's to see; the shim's chatter
    // is not.
    for (const std::string& line : split(items.empty() ? "" : done.errors, "\n"))
      if (!line.starts_with("DRM_IOCTL_")) os::write_stderr(line + "\n");
    return Json::parse(done.out)["entries"];
  }
  const Json failure = {
      {"error", error_json(kCouldNot, strf("the compiling process {}: {}", done.exit.describe(),
                                           trim(done.errors)))}};
  std::vector<Json> entries(std::max<size_t>(items.size(), 1), failure);
  return entries;
}

Result do_compile_job(const Path& job_file) {
  const Json json = Json::parse(read_file(job_file));
  const Job job{json["device"], json["route"]};
  Json entries = Json::array();
  const auto add = [&](const std::function<Json()>& work) {
    try {
      entries.push_back(process::isolated_result({json["driver"], json["timeout_s"]}, work));
    } catch (const Error& error) {
      entries.push_back({{"error", error_json(error.status(), error.what())}});
    }
  };
  for (const Json& item : json["items"]) add([&] { return compile_item(item, job); });
  if (entries.empty()) add([&] { return probe(job); });
  return {{{"entries", entries}}};
}

}  // namespace vkr
