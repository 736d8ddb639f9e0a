// Gives a replay the subgroup size that the dispatch had in the application, or another on request.
#pragma once

#include "common/format/shader.h"
#include "replay/gpu/instance.h"

namespace vkr {

// Whether the shader has subgroup operations, subgroup built-ins or cooperative matrices.
bool uses_subgroups(const Shader& shader);

// Returns the size that the pipeline required, or else the default of the application's device.
// Returns 0 if neither is known.
uint32_t captured_subgroup_size(const Capture& capture);

// Whether `create` made the capture, with a pipeline that requires a subgroup size. Its outputs are
// those of that size, so every replay on lavapipe emulates a size that lavapipe lacks.
bool has_created_subgroup_size(const Capture& capture);

// Whether a replay on the device can have subgroups of that size, given a small workgroup.
bool can_give_subgroup_size(const gpu::PhysicalDevice& device, uint32_t size);

// A GPU gives a size when a pipeline requires it. lavapipe has one size for each process, which a
// variable chooses.
class SubgroupSize {
 public:
  // Leaves the size to the device.
  SubgroupSize() = default;
  // `requested` is ReplayOptions::subgroup_size.
  SubgroupSize(const Capture& capture, const std::vector<const Shader*>& shaders,
               uint32_t requested);

  // If `device` is lavapipe with another size, this moves the request to a worker with the right
  // one. Returns a note for the user, or an empty string.
  std::string set_up_driver(const gpu::PhysicalDevice& device) const;
  // Makes the shader require the size where that is needed. Throws if a requested size is not
  // available.
  void apply(Shader& shader, const gpu::PhysicalDevice& device) const;
  // If the shader may depend on the capture's size and the device cannot give it, returns a
  // sentence that says so. Otherwise returns an empty string.
  std::string mismatch(const Shader& shader, const gpu::PhysicalDevice& device) const;
  // The size that the shader needs emulated, because lavapipe lacks it. It is 0 if there is none.
  uint32_t size_to_emulate(const Shader& shader, const gpu::PhysicalDevice& device) const;

 private:
  bool is_available(const Shader& shader, const gpu::PhysicalDevice& device) const;
  std::string why_unavailable(const gpu::PhysicalDevice& device) const;
  bool is_beyond_lavapipe() const;

  uint32_t size_ = 0;
  bool is_requested_ = false;
  bool was_required_ = false;
  bool was_on_lavapipe_ = false;
};

}  // namespace vkr
