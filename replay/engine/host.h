#pragma once

#include <map>

#include "common/shader.h"
#include "replay/gpu/device.h"

namespace vkr {

// A device set up as the application's was, as far as it can be, and for the shaders to come.
class Host {
 public:
  Host(const Capture& capture, const std::string& device, const std::vector<const Shader*>& shaders,
       const std::set<std::string>& extras = {});

  const gpu::Instance& instance() const { return instance_; }

  const gpu::Device& device() const { return *device_; }
  const gpu::PhysicalDevice& physical() const { return physical_; }
  // False on a stand-in, such as Mesa's drm-shim, that compiles shaders and runs nothing.
  bool executes() const { return executes_; }

  // The shader as this device can take it, with notes on what changed. Throws if it cannot.
  Shader adapt(Shader shader) const;

  std::vector<std::string> notes;

 private:
  gpu::Instance instance_;
  const gpu::PhysicalDevice& physical_;
  PipelineState captured_state_;
  bool has_application_;  // False for a bare SPIR-V file.
  std::optional<gpu::Features> application_features_;
  std::optional<gpu::Device> device_;
  bool executes_ = false;
};

}  // namespace vkr
