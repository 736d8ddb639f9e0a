#pragma once

#include <map>

#include "common/format/shader.h"
#include "replay/engine/memory_transfer.h"
#include "replay/engine/options.h"

namespace vkr {

// While this lives, a Host takes over the device of the one before it, if that is set up alike.
// Making one takes longer than checking most captures.
class DeviceReuse {
 public:
  DeviceReuse();
  DeviceReuse(const DeviceReuse&) = delete;
  DeviceReuse& operator=(const DeviceReuse&) = delete;
  ~DeviceReuse();
};

struct OpenDevice;

// A device set up as the application's was, as far as it can be, and for the shaders to come.
class ReplayDevice {
 public:
  ReplayDevice(const Capture& capture, const std::string& device,
               const std::vector<const Shader*>& shaders, const std::set<std::string>& extras = {},
               QueueChoice queue = QueueChoice::kAuto);

  const gpu::Instance& instance() const { return *instance_; }

  const gpu::Device& device() const;
  MemoryTransfer& transfer() const;
  const gpu::PhysicalDevice& physical() const { return physical_; }
  // False on a stand-in, such as Mesa's drm-shim, that compiles shaders and runs nothing.
  bool executes() const;

  // The shader as this device can take it, with notes on what changed. Throws if it cannot.
  Shader adapt(Shader shader) const;

  std::vector<std::string> notes;

 private:
  std::shared_ptr<gpu::Instance> instance_;
  const gpu::PhysicalDevice& physical_;
  PipelineState captured_state_;
  bool has_application_;  // False for a bare SPIR-V file.
  std::optional<gpu::Features> application_features_;
  std::shared_ptr<OpenDevice> open_device_;
};

}  // namespace vkr
