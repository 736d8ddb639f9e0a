#include "replay/commands/doctor.h"

#include "common/os/layer_search.h"
#include "common/vulkan/tables.h"
#include "replay/process/driver.h"
#include "replay/process/installation.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/timing/dispatch_timer.h"

namespace vkr::commands {
namespace {

// Adds a check whose detail is what `look` returns. If that throws, the check has the status
// `if_it_fails`, and this returns false.
bool examine(DoctorResult& result, const std::string& name, Health if_it_fails,
             const std::string& remedy, const std::function<std::string()>& look) {
  try {
    result.checks.push_back({name, Health::kOk, look()});
    return true;
  } catch (const Error& error) {
    // Other commands end such a message by pointing to this one.
    const std::string message = error.what();
    result.checks.push_back(
        {name, if_it_fails, message.substr(0, message.find("; `vkreplay doctor`")), remedy});
    if (if_it_fails == Health::kFailed) result.raise(kCouldNot);
    return false;
  }
}

struct FindLoaderVersion {
  std::string run() const {
    gpu::load_global_functions();
    uint32_t version = VK_API_VERSION_1_0;
    if (gpu::vk.EnumerateInstanceVersion != nullptr) gpu::vk.EnumerateInstanceVersion(&version);
    return "Vulkan " + version_text(version);
  }
};

// Throws if there is no device.
struct CountDevices {
  size_t run() const {
    const auto instance = start_instance({});
    instance->choose("", {});
    return instance->devices().size();
  }
};

struct DescribeDevice {
  size_t index = 0;
  std::string run() const;
};

std::string DescribeDevice::run() const {
  const ReplayDevice opened({}, strf("{}", index), {});
  const gpu::PhysicalDevice& device = opened.physical();
  if (const std::string why = why_untimeable(opened); !why.empty())
    throw Error::could_not("{}: {}", device.description(), why);
  const auto has = [&](const char* extension) {
    return device.extensions.contains(extension) ? "yes" : "no";
  };
  return strf("{}; statistics: {}, counters: {}{}", device.description(),
              has("VK_KHR_pipeline_executable_properties"), has("VK_KHR_performance_query"),
              device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU
                  ? "; a CPU, whose times say nothing of a GPU"
                  : "");
}

// Loads the layer in the way that an application under `capture` does.
std::string load_layer(const process::Isolation& isolation, const Path& status_file) {
  os::Environment environment;
  process::add_layer_environment(environment);
  environment["VKREPLAY_STATUS"] = status_file.string();
  environment["VKREPLAY_DISABLE"] = "";
  process::WorkerClient with_layer({.environment = environment});
  process::ask(isolation, CountDevices{}, with_layer);
  if (read_file(status_file).empty())
    throw Error::could_not("the loader did not load {}", process::layer_library().string());
  return process::layer_library().string();
}

void examine_variables(DoctorResult& result) {
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"})
    for (const std::string& path : split(os::variable(name), os::kListSeparator))
      if (std::error_code ignored; !fs::exists(path, ignored))
        result.checks.push_back({name, Health::kWarning,
                                 strf("names {}, which does not exist", path),
                                 "correct or unset the variable"});
  if (!os::variable("VKREPLAY_DISABLE").empty())
    result.checks.push_back({"VKREPLAY_DISABLE", Health::kWarning,
                             "is set, so the layer works only under `vkreplay`", "unset it"});
}

void examine_program(DoctorResult& result, const char* name, const char* version_option,
                     const char* remedy) {
  examine(result, name, Health::kWarning, remedy, [&] {
    const std::optional<Path> path = os::find_program(name);
    if (!path) throw Error::could_not("not on the PATH");
    const os::Finished ran = os::run_to_end({{path->string(), version_option}});
    const std::vector<std::string> lines = split(ran.out + ran.errors, "\r\n");
    if (!ran.exit.ok() || lines.empty())
      throw Error::could_not("{} {}", path->string(), ran.exit.describe());
    return strf("{} ({})", path->string(), lines[0]);
  });
}

}  // namespace

DoctorResult doctor(const process::Isolation& isolation, Registration registration) {
  // A wrong --driver is a wrong call, and no fault of the installation.
  process::driver_environment(isolation.driver);
  DoctorResult result;
  if (registration == Registration::kRemove) {
    result.checks.push_back({"registry", Health::kOk, os::unregister_layer()});
    return result;
  }
  if (registration == Registration::kAdd) {
    process::layer_library();
    result.checks.push_back(
        {"registry", Health::kOk, os::register_layer(process::manifests_folder())});
  }
  examine_variables(result);
  size_t devices = 0;
  if (examine(result, "loader", Health::kFailed, os::kLoaderRemedy,
              [&] { return process::ask(isolation, FindLoaderVersion{}); }))
    examine(result, "drivers", Health::kFailed,
            strf("{}; VK_LOADER_DEBUG=error,warn shows what the loader tried", os::kDriverRemedy),
            [&] {
              devices = process::ask(isolation, CountDevices{});
              return count_text(devices, "device");
            });
  for (size_t i = 0; i < devices; ++i)
    examine(result, strf("device {}", i), Health::kWarning, "choose another with --device",
            [&] { return process::ask(isolation, DescribeDevice{i}); });
  const std::string obstacle = os::why_layer_search_fails(process::manifests_folder());
  examine(result, "layer", Health::kFailed,
          !obstacle.empty() ? obstacle
                            : "build or install vkreplay again; unset VK_LOADER_LAYERS_DISABLE; "
                              "VK_LOADER_DEBUG=layer shows what the loader tried",
          [&]() -> std::string {
            const std::string library = process::layer_library().string();
            if (devices == 0) return library + " (not loaded, since there is no driver)";
            const ScratchFolder scratch;
            write_file(scratch.path() / "status", {});
            return load_layer(isolation, scratch.path() / "status");
          });
  examine_program(result, "glslc", "--version", "to compile edited shaders, install glslc");
  examine_program(result, "glslangValidator", "--version",
                  "for projects that use it, install glslang-tools");
  examine_program(result, "spirv-cross", "--revision",
                  "to edit shaders that have no source as GLSL, install spirv-cross");
  return result;
}

}  // namespace vkr::commands
