#include "replay/worker/subgroup_size.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"
#include "common/vulkan/tables.h"
#include "replay/worker/protocol/activity.h"

namespace vkr {
namespace {

constexpr const char* kLavapipe = "llvmpipe";
constexpr const char* kVectorWidthVariable = "LP_NATIVE_VECTOR_WIDTH";
constexpr uint32_t kLaneBits = 32;
// With a wider vector, lavapipe reports subgroups of 32 or 64. But its subgroup operations still
// span only 16 invocations, and gl_SubgroupInvocationID stays below 16.
constexpr uint32_t kLavapipeLanes = 16;

bool has_users_vector_width() {
  return !os::variable(kVectorWidthVariable).empty() &&
         !process::added_variables().contains(kVectorWidthVariable);
}

}  // namespace

bool uses_subgroups(const Shader& shader) {
  if (shader.has_emulated_subgroups) return false;
  for (const uint32_t capability : shader.interface.capabilities)
    for (const std::string& name : capability_names(capability))
      if (name.starts_with("Group") || name.starts_with("Subgroup") ||
          name.starts_with("CooperativeMatrix"))
        return true;
  return false;
}

uint32_t captured_subgroup_size(const Capture& capture) {
  if (capture.pipeline.required_subgroup_size != 0) return capture.pipeline.required_subgroup_size;
  const DeviceInfo& device = capture.device;
  if (device.subgroup_size != 0) return device.subgroup_size;
  // Release 0.1.0 did not record the size, but these drivers make it known.
  if (device.driver_name == "radv") return 64;
  if (device.driver_name == "NVIDIA" || device.driver_name == "NVK") return 32;
  for (const uint32_t size : {4, 8, 16, 32, 64})
    if (device.driver_name == kLavapipe &&
        device.name.ends_with(strf(" {} bits)", size * kLaneBits)))
      return size;
  return 0;
}

bool has_created_subgroup_size(const Capture& capture) {
  return capture.created && capture.pipeline.required_subgroup_size != 0;
}

bool can_give_subgroup_size(const gpu::PhysicalDevice& device, uint32_t size) {
  if (device.driver_name == kLavapipe && !has_users_vector_width()) return size <= kLavapipeLanes;
  return size == device.subgroups.subgroupSize || device.can_require_subgroup_size(size);
}

SubgroupSize::SubgroupSize(const Capture& capture, const std::vector<const Shader*>& shaders,
                           uint32_t requested)
    : size_(requested),
      is_requested_(requested != 0),
      was_required_(capture.pipeline.required_subgroup_size != 0),
      was_on_lavapipe_(capture.device.driver_name == kLavapipe &&
                       !has_created_subgroup_size(capture)) {
  const bool matters = was_required_ || std::ranges::any_of(shaders, [](const Shader* shader) {
                         return uses_subgroups(*shader);
                       });
  if (!is_requested_ && matters) size_ = captured_subgroup_size(capture);
}

// An application on lavapipe had the same 16 lanes, whatever size the driver reported to it.
bool SubgroupSize::is_beyond_lavapipe() const {
  return size_ > kLavapipeLanes && (is_requested_ || !was_on_lavapipe_);
}

std::string SubgroupSize::set_up_driver(const gpu::PhysicalDevice& device) const {
  if (device.driver_name != kLavapipe || has_users_vector_width()) return "";
  const uint32_t size = is_beyond_lavapipe() ? kLavapipeLanes : size_;
  if (size < 4 || size > 64 || !std::has_single_bit(size)) {
    process::restart_with({});
    return "";
  }
  // In Mesa 22.3 the width is not part of the key of the shader cache, which other programs share.
  if (size != device.subgroups.subgroupSize)
    process::restart_with({{kVectorWidthVariable, strf("{}", size * kLaneBits)},
                           {"MESA_SHADER_CACHE_DISABLE", "true"}});
  if (process::added_variables().empty()) return "";
  return strf("lavapipe runs with {}={}, for subgroups of {}", kVectorWidthVariable,
              size * kLaneBits, size);
}

bool SubgroupSize::is_available(const Shader& shader, const gpu::PhysicalDevice& device) const {
  if (device.driver_name == kLavapipe && is_beyond_lavapipe()) return false;
  if (device.subgroups.subgroupSize == size_) return true;
  const auto workgroup = shader.interface.workgroup_size.value_or(std::array<uint64_t, 3>{});
  return device.can_require_subgroup_size(size_) &&
         workgroup[0] * workgroup[1] * workgroup[2] <=
             uint64_t{size_} * device.subgroup_sizes.maxComputeWorkgroupSubgroups;
}

std::string SubgroupSize::why_unavailable(const gpu::PhysicalDevice& device) const {
  if (device.driver_name == kLavapipe && is_beyond_lavapipe())
    return strf("lavapipe's subgroups have at most {} invocations", kLavapipeLanes);
  if (device.driver_name == kLavapipe && has_users_vector_width())
    return strf("{} is set, which gives lavapipe a size of {}", kVectorWidthVariable,
                device.subgroups.subgroupSize);
  return strf("{} cannot give this shader that size", device.name());
}

void SubgroupSize::apply(Shader& shader, const gpu::PhysicalDevice& device) const {
  PipelineState& state = shader.state;
  if (size_ == 0) return;
  if (is_requested_) {
    if (!is_available(shader, device))
      throw Error::could_not("the shader cannot run with subgroup size {}, because {}", size_,
                             why_unavailable(device));
  } else {
    // A variant that requires a size, or that drops the application's requirement, stays as it is.
    if (was_required_ || state.required_subgroup_size != 0 || !uses_subgroups(shader) ||
        device.subgroups.subgroupSize == size_ || !is_available(shader, device))
      return;
    shader.notes.push_back(
        strf("the replay requires subgroup size {}, which the application's device had by default",
             size_));
  }
  state.required_subgroup_size = device.can_require_subgroup_size(size_) ? size_ : 0;
  state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
}

uint32_t SubgroupSize::size_to_emulate(const Shader& shader,
                                       const gpu::PhysicalDevice& device) const {
  const bool is_needed = device.driver_name == kLavapipe && is_beyond_lavapipe() &&
                         !is_requested_ && std::has_single_bit(size_) &&
                         !mismatch(shader, device).empty();
  return is_needed ? size_ : 0;
}

std::string SubgroupSize::mismatch(const Shader& shader, const gpu::PhysicalDevice& device) const {
  const uint32_t required = shader.state.required_subgroup_size;
  if (size_ == 0 || (required != 0 && required != size_) || !uses_subgroups(shader) ||
      is_available(shader, device))
    return "";
  return strf("the application ran with subgroup size {}, but {}", size_, why_unavailable(device));
}

}  // namespace vkr
