#include "replay/commands/doctor.h"

#include "common/vulkan/tables.h"
#include "replay/engine/dispatch_timer.h"
#include "replay/process/application.h"

namespace vkr {
namespace {

class Findings {
 public:
  void add(const std::string& name, const char* status, const std::string& detail,
           const std::string& remedy = "") {
    checks.push_back({{"name", name},
                      {"status", status},
                      {"detail", detail},
                      {"remedy", remedy.empty() ? Json() : Json(remedy)}});
  }

  // `look` returns what it found, or throws.
  bool examine(const std::string& name, const char* status_if_not, const std::string& remedy,
               const std::function<std::string()>& look) {
    try {
      add(name, "ok", look());
      return true;
    } catch (const Error& error) {
      if (error.status() == kBadInput && name == "loader") throw;
      const std::string message = error.what();
      add(name, status_if_not, message.substr(0, message.find("; `vkreplay doctor`")), remedy);
      return false;
    }
  }

  Json checks = Json::array();
};

Json loader_version() {
  gpu::load_global_functions();
  uint32_t version = VK_API_VERSION_1_0;
  if (gpu::vk.EnumerateInstanceVersion != nullptr) gpu::vk.EnumerateInstanceVersion(&version);
  return "Vulkan " + version_text(version);
}

Json count_devices() {
  const process::Activity activity("starting Vulkan");
  const gpu::Instance instance({});
  instance.choose("", {});
  return instance.devices().size();
}

Json describe_device(size_t index) {
  const ReplayDevice host({}, strf("{}", index), {});
  const gpu::PhysicalDevice& device = host.physical();
  if (const std::string obstacle = why_untimeable(host); !obstacle.empty())
    throw Error::could_not("{}: {}", device.description(), obstacle);
  const auto has = [&](const char* extension) {
    return device.extensions.contains(extension) ? "yes" : "no";
  };
  return strf("{}; statistics: {}, counters: {}{}", device.description(),
              has("VK_KHR_pipeline_executable_properties"), has("VK_KHR_performance_query"),
              device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU
                  ? "; a CPU, whose times say nothing of a GPU"
                  : "");
}

// Loads the layer as `capture` would have an application do.
Json load_layer(const Path& status) {
  os::set_variables(process::layer_environment());
  os::set_variables({{"VKREPLAY_STATUS", status.string()}});
  count_devices();
  if (read_file(status).empty())
    throw Error::could_not("the loader did not load {}", process::layer_library().string());
  return process::layer_library().string();
}

void examine_variables(Findings& findings) {
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"})
    for (const std::string& path : split(os::variable(name), ":"))
      if (std::error_code ignored; !fs::exists(path, ignored))
        findings.add(name, "warning", strf("names {}, which does not exist", path),
                     "correct or unset the variable");
  if (!os::variable("VKREPLAY_DISABLE").empty())
    findings.add("VKREPLAY_DISABLE", "warning", "is set, so the layer works only under `vkreplay`",
                 "unset it");
}

void examine_program(Findings& findings, const char* name, const char* argument,
                     const char* remedy) {
  findings.examine(name, "warning", remedy, [&] {
    const std::optional<Path> path = os::find_program(name);
    if (!path) throw Error::could_not("not on the PATH");
    const os::Finished ran = os::run_to_end({{path->string(), argument}});
    const std::vector<std::string> lines = split(ran.out + ran.errors, "\n");
    if (!ran.exit.ok() || lines.empty())
      throw Error::could_not("{} {}", path->string(), ran.exit.describe());
    return strf("{} ({})", path->string(), lines[0]);
  });
}

}  // namespace

Result doctor(const DoctorRequest& request) {
  const auto isolated = [&](const std::function<Json()>& work) {
    return process::isolated_result(request.isolation, work);
  };
  Findings findings;
  examine_variables(findings);
  size_t devices = 0;
  if (findings.examine("loader", "failed", "install the Vulkan loader (libvulkan1 on Debian)",
                       [&] { return isolated(loader_version); }))
    findings.examine(
        "drivers", "failed",
        "install your GPU's Vulkan driver, or Mesa's (mesa-vulkan-drivers on Debian), which also "
        "runs without a GPU; VK_LOADER_DEBUG=error,warn shows what the loader tried",
        [&] { return count_text(devices = isolated(count_devices), "device"); });
  for (size_t i = 0; i < devices; ++i)
    findings.examine(strf("device {}", i), "warning", "choose another with --device",
                     [&] { return isolated([&] { return describe_device(i); }); });
  findings.examine("layer", "failed",
                   "build or install vkreplay again; unset VK_LOADER_LAYERS_DISABLE; "
                   "VK_LOADER_DEBUG=layer shows what the loader tried",
                   [&]() -> std::string {
                     const std::string library = process::layer_library().string();
                     if (devices == 0) return library + " (not loaded, for want of a driver)";
                     const ScratchFolder scratch;
                     write_file(scratch.path() / "status", {});
                     return isolated([&] { return load_layer(scratch.path() / "status"); });
                   });
  examine_program(findings, "glslc", "--version", "to compile edited shaders, install glslc");
  examine_program(findings, "glslangValidator", "--version",
                  "for projects that use it, install glslang-tools");
  examine_program(findings, "spirv-cross", "--revision",
                  "to edit shaders that have no source as GLSL, install spirv-cross");

  Result result{{{"checks", findings.checks}}};
  for (const Json& check : findings.checks)
    if (check["status"] == "failed") result.status = kCouldNot;
  return result;
}

}  // namespace vkr
