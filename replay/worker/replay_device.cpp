#include "replay/worker/replay_device.h"

#include <algorithm>

#include "common/os/home.h"
#include "common/os/process.h"
#include "common/vulkan/driver_variables.h"
#include "common/vulkan/unknown_extensions.h"
#include "replay/gpu/buffer.h"
#include "replay/gpu/counters.h"
#include "replay/gpu/requirements.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/queue_choice.h"

namespace vkr {

namespace {

gpu::DeviceObserver observer_for(const gpu::PhysicalDevice& physical) {
  gpu::DeviceObserver observer;
  if (!physical.is_cpu()) observer.submission = process::report_gpu_submission;
  observer.compilation = process::report_compilation;
  return observer;
}

}  // namespace

struct OpenDevice {
  OpenDevice(const gpu::PhysicalDevice& physical, gpu::Features features, uint32_t family)
      : device(physical, std::move(features), family, observer_for(physical)), transfer(device) {}

  gpu::Device device;
  MemoryTransfer transfer;
  bool executes = false;
};

namespace {

struct ReusableDevice {
  std::string key;
  std::shared_ptr<gpu::Instance> instance;
  std::shared_ptr<OpenDevice> open_device;
};
// This has a value only while a DeviceReuse exists.
std::optional<ReusableDevice> reusable;

std::string driver_variable_changes(const ApplicationInfo& application) {
  std::vector<std::string> changes;
  for (const char* name : kDriverVariables) {
    const auto stored = application.environment.find(name);
    const std::string at_capture =
        stored != application.environment.end() ? os::without_home(stored->second) : "";
    const std::string at_replay = os::without_home(os::variable(name));
    // VK_ICD_FILENAMES is the older name of VK_DRIVER_FILES, and is ignored if both are set.
    const bool overridden =
        name == std::string_view("VK_ICD_FILENAMES") && !os::variable("VK_DRIVER_FILES").empty();
    if (at_capture != at_replay && !overridden && !process::added_variables().contains(name))
      changes.push_back(strf("{} was {}, and is {}", name,
                             at_capture.empty() ? "unset" : at_capture,
                             at_replay.empty() ? "unset" : at_replay));
  }
  return join(changes, "; ");
}

// The run that checks for missing descriptors puts null descriptors in place of images and texel
// buffers.
bool may_lack_images(const Capture& capture) {
  for (const SetLayout& layout : capture.set_layouts)
    for (const LayoutBinding& binding : layout.bindings)
      if (!is_buffer_descriptor(binding.type) &&
          (!capture.missing.empty() ||
           (binding.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0))
        return true;
  return false;
}

bool runs_commands(const gpu::Device& device) {
  if (device.physical().memory.memoryTypeCount == 0) return false;
  const gpu::Buffer buffer(device, 4, gpu::Placement::for_host());
  buffer.bytes()[0] = 0;
  device.run([&](VkCommandBuffer cmd) { gpu::vk.CmdFillBuffer(cmd, buffer.handle(), 0, 4, ~0U); });
  return buffer.bytes()[0] != 0;
}

// Removes pipeline state that the application chose for its own device and that this device lacks,
// if the state is not part of the shader's meaning. A subgroup size that the user chose is never
// removed.
void drop_unsupported_state(Shader& shader, const PipelineState& captured,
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

std::shared_ptr<gpu::Instance> start_instance(const ApplicationInfo& application,
                                              const std::set<std::string>& extras) {
  const process::Activity activity("starting Vulkan");
  const std::string key = strf("{}\n{}\n{}\n{}", application.name, application.engine,
                               application.api_version, join({extras.begin(), extras.end()}, " "));
  if (!reusable) return std::make_shared<gpu::Instance>(application, extras);
  if (reusable->key != key) {
    reusable.emplace();
    reusable = {key, std::make_shared<gpu::Instance>(application, extras)};
  }
  return reusable->instance;
}

DeviceReuse::DeviceReuse() { reusable.emplace(); }
DeviceReuse::~DeviceReuse() { reusable.reset(); }

ReplayDevice::ReplayDevice(const Capture& capture, const std::string& device,
                           const std::vector<const Shader*>& shaders,
                           const std::set<std::string>& extras, QueueChoice queue,
                           const SubgroupSize& subgroup_size, const Path& pipeline_caches)
    : instance_(start_instance(capture.application, extras)),
      physical_(instance_->choose(device, capture.device)),
      captured_state_(capture.pipeline),
      subgroup_size_(subgroup_size),
      has_application_(!capture.device.name.empty()),
      captured_code_(capture.shader) {
  const process::Activity activity("creating the device");
  // Any other device shares its power and its memory with the host's work.
  if (physical_.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    process::allow_overlap();
  if (physical_.minor < 1)
    throw Error::could_not("{} has only Vulkan 1.0, and replay needs 1.1", physical_.name());
  if (std::string note = subgroup_size_.set_up_driver(physical_); !note.empty())
    notes.push_back(std::move(note));
  if (has_application_ && !physical_.is(capture.device))
    notes.push_back(strf("captured on {}, {}, and replayed on {}", capture.device.name,
                         capture.device.driver_info, physical_.description()));
  if (const std::string changes = driver_variable_changes(capture.application);
      has_application_ && !changes.empty())
    notes.push_back(
        "the environment variables that choose or configure the driver have changed since the "
        "capture: " +
        changes);
  // The layer notes these too, but it may have had newer tables than this program.
  for (const std::string& note : unknown_extension_notes(capture.device.extensions))
    notes.push_back(note);
  gpu::Features features(physical_);
  for (const std::string& extension : capture.device.extensions) features.enable(extension);
  for (const std::string& feature : capture.device.features)
    if (!features.enable(feature) && feature.find(".robustBufferAccess") != std::string::npos)
      notes.push_back(strf("the application enables {}, which this device lacks", feature));
  application_features_.emplace(features);

  features.enable(gpu::kStatisticsFeature);
  for (const std::string& extra : extras) features.enable(extra);
  // Replay uses descriptor sets in place of descriptor buffers. Arrays in a descriptor buffer may
  // be large and have unwritten elements, so the sets must be partially bound.
  if (features.enabled("VkPhysicalDeviceDescriptorBufferFeaturesEXT.descriptorBuffer"))
    features.enable("VkPhysicalDeviceVulkan12Features.descriptorBindingPartiallyBound");
  if (!capture.missing.empty())
    features.enable("VkPhysicalDeviceVulkan12Features.descriptorBindingPartiallyBound");
  if (may_lack_images(capture)) features.enable(kNullDescriptorFeature);
  if (std::ranges::any_of(capture.views, &View::is_null) &&
      !features.enable(kNullDescriptorFeature))
    throw Error::could_not("the dispatch needs nullDescriptor, which {} lacks", physical_.name());
  for (const Shader* given : shaders) {
    Shader shader = *given;
    subgroup_size_.apply(shader, physical_);
    drop_unsupported_state(shader, captured_state_, physical_, features);
    gpu::Fit fit = gpu::enable_for(shader, physical_, features);
    if (shader.label == "captured") captured_misfits_.merge(fit.matrix_misfits);
  }
  // Once vulkanMemoryModel is enabled for one shader, no shader may use Device scope unless
  // vulkanMemoryModelDeviceScope is enabled too.
  if (features.enabled("VkPhysicalDeviceVulkan12Features.vulkanMemoryModel"))
    features.enable("VkPhysicalDeviceVulkan12Features.vulkanMemoryModelDeviceScope");
  const ChosenQueue chosen = choose_queue(
      capture, physical_, queue,
      extras.contains(gpu::kCountersFeature) && features.enabled(gpu::kCountersFeature));
  if (!chosen.note.empty()) notes.push_back(chosen.note);
  if (reusable) open_device_ = std::move(reusable->open_device);
  if (!open_device_ || !open_device_->device.features().same_as(features) ||
      open_device_->device.family() != chosen.family) {
    open_device_.reset();
    open_device_ = std::make_shared<OpenDevice>(physical_, std::move(features), chosen.family);
    open_device_->executes = runs_commands(open_device_->device);
  }
  if (reusable) reusable->open_device = open_device_;
  open_device_->device.forget_longest_submission();
  open_device_->device.cache_folder = pipeline_caches;
}

const gpu::Device& ReplayDevice::device() const { return open_device_->device; }
MemoryTransfer& ReplayDevice::transfer() const { return open_device_->transfer; }
bool ReplayDevice::executes() const { return open_device_->executes; }

std::vector<std::string> ReplayDevice::watchdog_notes() const {
  constexpr double kLongSubmissionS = 0.5;
  const double longest_s = device().longest_submission_s();
  if (physical_.is_cpu() || longest_s < kLongSubmissionS) return {};
  return {strf(
      "one submission took {}, because it held a dispatch that cannot be split. A driver may reset "
      "the GPU after 2 s, so a slower variant or device could lose it; capture a smaller dispatch "
      "if you can",
      time_text(longest_s * 1e9))};
}

std::string ReplayDevice::subgroup_mismatch(const Shader& shader) const {
  for (const Shader* one : shaders_of(shader))
    if (std::string mismatch = subgroup_size_.mismatch(*one, physical_); !mismatch.empty())
      return mismatch;
  return "";
}

Shader ReplayDevice::adapt(Shader shader) const {
  for (Pass& pass : shader.passes) pass.shader = adapt(std::move(pass.shader));
  if (!shader.passes.empty()) return shader;
  gpu::Features features = *application_features_;
  subgroup_size_.apply(shader, physical_);
  drop_unsupported_state(shader, captured_state_, physical_, features);
  gpu::Fit fit = gpu::enable_for(shader, physical_, features);
  for (const std::string& misfit : fit.matrix_misfits) {
    const bool is_as_captured = shader.label == "captured" ||
                                (shader.state.specialization == captured_state_.specialization &&
                                 short_hash(bytes_of(shader.spirv)) == captured_code_);
    if (!is_as_captured && !captured_misfits_.contains(misfit)) fit.missing.push_back(misfit);
  }
  if (!fit.missing.empty())
    throw Error::could_not("{} cannot run the shader: it needs {}", physical_.name(),
                           join(fit.missing, "; "));
  if (!fit.added.empty() && has_application_)
    shader.notes.push_back(
        strf("the shader needs {}, {}", join(fit.added, ", "), kNotEnabledByApplication));
  return shader;
}

}  // namespace vkr
