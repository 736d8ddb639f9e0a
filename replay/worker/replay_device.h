// Creates the Vulkan device for a replay, with the application's features and those that the
// shaders need.
#pragma once

#include <map>

#include "common/format/shader.h"
#include "replay/worker/memory_transfer.h"
#include "replay/worker/options.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/subgroup_size.h"

namespace vkr {

// Ends the note about a shader that needs more features than the application has enabled.
constexpr const char* kNotEnabledByApplication = "which the application does not enable";

constexpr const char* kNullDescriptorFeature =
    "VkPhysicalDeviceRobustness2FeaturesKHR.nullDescriptor";

// While an object of this class exists, each ReplayDevice reuses the Vulkan device of the previous
// one if both need the same setup. Creating a device takes longer than checking most captures.
class DeviceReuse {
 public:
  DeviceReuse();
  DeviceReuse(const DeviceReuse&) = delete;
  DeviceReuse& operator=(const DeviceReuse&) = delete;
  ~DeviceReuse();
};

// Gives the instance that is being reused, if it is for the same application and extensions.
std::shared_ptr<gpu::Instance> start_instance(const ApplicationInfo& application,
                                              const std::set<std::string>& extras = {});

struct OpenDevice;

// A device that is set up like the application's as far as possible. It also has the features that
// `shaders` need.
class ReplayDevice {
 public:
  ReplayDevice(const Capture& capture, const std::string& device,
               const std::vector<const Shader*>& shaders, const std::set<std::string>& extras = {},
               QueueChoice queue = QueueChoice::kAuto, const SubgroupSize& subgroup_size = {},
               const Path& pipeline_caches = {});

  const gpu::Instance& instance() const { return *instance_; }

  const gpu::Device& device() const;
  MemoryTransfer& transfer() const;
  const gpu::PhysicalDevice& physical() const { return physical_; }
  // Returns false for a simulated device, such as Mesa's drm-shim, that compiles shaders but
  // executes no commands.
  bool executes() const;

  // Returns the shader without the optional pipeline state that this device lacks, and with a note
  // for each change. Throws if the device cannot run the shader.
  Shader adapt(Shader shader) const;
  // See SubgroupSize::mismatch().
  std::string subgroup_mismatch(const Shader& shader) const;
  uint32_t subgroup_size_to_emulate(const Shader& shader) const {
    return subgroup_size_.size_to_emulate(shader, physical_);
  }
  // Returns a warning if a submission so far came near the limit of a GPU's watchdog.
  std::vector<std::string> watchdog_notes() const;

  std::vector<std::string> notes;

 private:
  std::shared_ptr<gpu::Instance> instance_;
  const gpu::PhysicalDevice& physical_;
  PipelineState captured_state_;
  SubgroupSize subgroup_size_;
  bool has_application_;       // False for a SPIR-V file that comes without a capture.
  std::string captured_code_;  // The hash of the captured SPIR-V.
  // What the captured shader's cooperative matrices need and the device does not offer.
  std::set<std::string> captured_misfits_;
  std::optional<gpu::Features> application_features_;
  std::shared_ptr<OpenDevice> open_device_;
};

}  // namespace vkr
