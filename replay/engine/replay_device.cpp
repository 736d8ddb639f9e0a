#include "replay/engine/replay_device.h"

#include <algorithm>

#include "common/os/process.h"
#include "common/vulkan/driver_variables.h"
#include "replay/engine/queue_choice.h"
#include "replay/gpu/buffer.h"
#include "replay/gpu/counters.h"
#include "replay/gpu/requirements.h"
#include "replay/process/isolate.h"

namespace vkr {

struct OpenDevice {
  OpenDevice(const gpu::PhysicalDevice& physical, gpu::Features features, uint32_t family)
      : device(physical, std::move(features), family), transfer(device) {}

  gpu::Device device;
  MemoryTransfer transfer;
  bool executes = false;
};

namespace {

struct Kept {
  std::string key;
  std::shared_ptr<gpu::Instance> instance;
  std::shared_ptr<OpenDevice> station;
};
std::optional<Kept> kept;

std::shared_ptr<gpu::Instance> start_instance(const Capture& capture,
                                              const std::set<std::string>& extras) {
  const process::Activity activity("starting Vulkan");
  const ApplicationInfo& application = capture.application;
  const std::string key = strf("{}\n{}\n{}\n{}", application.name, application.engine,
                               application.api_version, join({extras.begin(), extras.end()}, " "));
  if (!kept) return std::make_shared<gpu::Instance>(application, extras);
  if (kept->key != key) {
    kept.emplace();
    kept = {key, std::make_shared<gpu::Instance>(application, extras)};
  }
  return kept->instance;
}

std::string driver_changes(const ApplicationInfo& application) {
  std::vector<std::string> changes;
  for (const char* name : kDriverVariables) {
    const auto stored = application.environment.find(name);
    const std::string then = stored != application.environment.end() ? stored->second : "";
    const std::string now = os::variable(name);
    // It is the older name of VK_DRIVER_FILES, which overrides it.
    const bool overridden =
        name == std::string_view("VK_ICD_FILENAMES") && !os::variable("VK_DRIVER_FILES").empty();
    if (then != now && !overridden)
      changes.push_back(strf("{} was {}, and is {}", name, then.empty() ? "unset" : then,
                             now.empty() ? "unset" : now));
  }
  return join(changes, "; ");
}

bool runs_commands(const gpu::Device& device) {
  if (device.physical().memory.memoryTypeCount == 0) return false;
  const gpu::Buffer buffer(device, 4, gpu::Placement::for_host());
  buffer.bytes()[0] = 0;
  device.run([&](VkCommandBuffer cmd) { gpu::vk.CmdFillBuffer(cmd, buffer.handle(), 0, 4, ~0U); });
  return buffer.bytes()[0] != 0;
}

// What the application asked of its own device, and is no part of the shader's meaning, gives way
// on another. What the user asked for does not.
void drop_what_is_lacking(Shader& shader, const PipelineState& captured,
                          const gpu::PhysicalDevice& device, gpu::Features features) {
  PipelineState& state = shader.state;
  const uint32_t size = state.required_subgroup_size;
  if (size != 0 && size == captured.required_subgroup_size &&
      !device.can_require_subgroup_size(size)) {
    shader.notes.push_back(
        strf("the application requires subgroup size {}, which {} lacks; its default, {}, is used",
             size, device.name(), device.subgroups.subgroupSize));
    state.required_subgroup_size = 0;
    state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  if (state.robustness && !features.enable("VkPhysicalDeviceVulkan14Features.pipelineRobustness")) {
    shader.notes.push_back(
        strf("{} lacks pipelineRobustness, so the device's robustness applies", device.name()));
    state.robustness.reset();
  }
}

}  // namespace

DeviceReuse::DeviceReuse() { kept.emplace(); }
DeviceReuse::~DeviceReuse() { kept.reset(); }

ReplayDevice::ReplayDevice(const Capture& capture, const std::string& device,
                           const std::vector<const Shader*>& shaders,
                           const std::set<std::string>& extras, QueueChoice queue)
    : instance_(start_instance(capture, extras)),
      physical_(instance_->choose(device, capture.device)),
      captured_state_(capture.pipeline),
      has_application_(!capture.device.name.empty()) {
  const process::Activity activity("creating the device");
  if (physical_.minor < 1)
    throw Error::could_not("{} has only Vulkan 1.0, and replay needs 1.1", physical_.name());
  if (has_application_ && !physical_.is(capture.device))
    notes.push_back(strf("captured on {}, {}, and replayed on {}", capture.device.name,
                         capture.device.driver_info, physical_.description()));
  if (const std::string changes = driver_changes(capture.application);
      has_application_ && !changes.empty())
    notes.push_back("the driver is chosen or set up otherwise than for the capture: " + changes);
  gpu::Features features(physical_);
  for (const std::string& extension : capture.device.extensions) features.enable(extension);
  for (const std::string& feature : capture.device.features)
    if (!features.enable(feature) && feature.find(".robustBufferAccess") != std::string::npos)
      notes.push_back(strf("the application enables {}, which this device lacks", feature));
  application_features_.emplace(features);

  features.enable(gpu::kStatisticsFeature);
  for (const std::string& extra : extras) features.enable(extra);
  // Descriptor sets stand in for descriptor buffers, whose arrays may be large and have holes.
  if (features.enabled("VkPhysicalDeviceDescriptorBufferFeaturesEXT.descriptorBuffer"))
    features.enable("VkPhysicalDeviceVulkan12Features.descriptorBindingPartiallyBound");
  if (std::ranges::any_of(capture.views, &View::is_null) &&
      !features.enable("VkPhysicalDeviceRobustness2FeaturesKHR.nullDescriptor"))
    throw Error::could_not("the dispatch needs nullDescriptor, which {} lacks", physical_.name());
  for (const Shader* given : shaders) {
    Shader shader = *given;
    drop_what_is_lacking(shader, captured_state_, physical_, features);
    gpu::enable_for(shader, physical_, features);
  }
  // The memory model, enabled for one shader, would forbid the device's scope to all the others.
  if (features.enabled("VkPhysicalDeviceVulkan12Features.vulkanMemoryModel"))
    features.enable("VkPhysicalDeviceVulkan12Features.vulkanMemoryModelDeviceScope");
  const ChosenQueue chosen = choose_queue(
      capture, physical_, queue,
      extras.contains(gpu::kCountersFeature) && features.enabled(gpu::kCountersFeature));
  if (!chosen.note.empty()) notes.push_back(chosen.note);
  if (kept) open_device_ = std::move(kept->station);
  if (!open_device_ || !open_device_->device.features().same_as(features) ||
      open_device_->device.family() != chosen.family) {
    open_device_.reset();
    open_device_ = std::make_shared<OpenDevice>(physical_, std::move(features), chosen.family);
    open_device_->executes = runs_commands(open_device_->device);
  }
  if (kept) kept->station = open_device_;
}

const gpu::Device& ReplayDevice::device() const { return open_device_->device; }
MemoryTransfer& ReplayDevice::transfer() const { return open_device_->transfer; }
bool ReplayDevice::executes() const { return open_device_->executes; }

Shader ReplayDevice::adapt(Shader shader) const {
  gpu::Features features = *application_features_;
  drop_what_is_lacking(shader, captured_state_, physical_, features);
  const gpu::Fit fit = gpu::enable_for(shader, physical_, features);
  if (!fit.missing.empty())
    throw Error::could_not("{} cannot run the shader: it needs {}", physical_.name(),
                           join(fit.missing, "; "));
  if (!fit.added.empty() && has_application_)
    shader.notes.push_back(
        strf("the shader needs {}, which the application does not enable", join(fit.added, ", ")));
  return shader;
}

}  // namespace vkr
