#include "replay/gpu/requirements.h"

#include <algorithm>

#include "common/base/text.h"
#include "replay/gpu/matrix_fit.h"

namespace vkr::gpu {
namespace {

std::string short_name(const std::string& feature) { return feature.substr(feature.find('.') + 1); }

bool has_property(const PhysicalDevice& device, const std::string& rule) {
  static const std::pair<const char*, uint32_t> kOperations[] = {
      {"BASIC", VK_SUBGROUP_FEATURE_BASIC_BIT},
      {"VOTE", VK_SUBGROUP_FEATURE_VOTE_BIT},
      {"ARITHMETIC", VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
      {"BALLOT", VK_SUBGROUP_FEATURE_BALLOT_BIT},
      {"SHUFFLE", VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
      {"SHUFFLE_RELATIVE", VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT},
      {"CLUSTERED", VK_SUBGROUP_FEATURE_CLUSTERED_BIT},
      {"QUAD", VK_SUBGROUP_FEATURE_QUAD_BIT},
      {"PARTITIONED", VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV}};
  for (const auto& [name, bit] : kOperations)
    if (rule.find(strf("=VK_SUBGROUP_FEATURE_{}_BIT", name)) != std::string::npos)
      return (device.subgroups.supportedOperations & bit) != 0;
  // The remaining properties are float controls, which need_float_modes() checks by execution mode.
  return true;
}

class RequirementChecker {
 public:
  RequirementChecker(const Shader& shader, const PhysicalDevice& device, Features& features)
      : shader_(shader), interface_(shader.interface), device_(device), features_(features) {}

  Fit check() {
    const int spirv_minor = static_cast<int>(interface_.version >> 8 & 0xFF);
    if (spirv_minor > 3 && !(spirv_minor == 4 && features_.enable("VK_KHR_spirv_1_4")))
      need(spirv_minor > 5 ? "VK_VERSION_1_3" : "VK_VERSION_1_2");
    for (const uint32_t capability : interface_.capabilities)
      need_spirv("capability", capability_names(capability));
    for (const std::string& extension : interface_.extensions) need_spirv("extension", {extension});
    need_float_modes();
    need_matrices();
    need_state();
    need_limits();
    return fit_;
  }

 private:
  void need(const std::string& name) {
    if (features_.enabled(name)) return;
    (features_.enable(name) ? fit_.added : fit_.missing).push_back(short_name(name));
  }

  // A capability or extension without a rule is newer than the tables generated from vk.xml. The
  // driver decides whether to accept it.
  void need_spirv(const char* kind, const std::vector<std::string>& names) {
    std::vector<SpirvRule> rules;
    for (const std::string& name : names)
      for (const SpirvRule& rule : spirv_rules(name)) rules.push_back(rule);
    const auto is_satisfied = [&](const SpirvRule& rule) {
      return rule.kind == SpirvRule::kProperty ? has_property(device_, rule.what)
                                               : features_.enabled(rule.what);
    };
    if (rules.empty() || std::ranges::any_of(rules, is_satisfied)) return;
    // The SPIR-V does not say which of the alternative features the shader relies on, so every
    // supported one is enabled.
    std::set<std::string> alternatives;
    const size_t added_before = fit_.added.size();
    for (const SpirvRule& rule : rules) {
      const std::string what = rule.what;
      if (rule.kind == SpirvRule::kProperty) {
        alternatives.insert(what.substr(what.find('=') + 1));
      } else if (alternatives.insert(short_name(what)).second && features_.enable(what)) {
        fit_.added.push_back(short_name(what));
      }
    }
    if (fit_.added.size() == added_before)
      fit_.missing.push_back(strf("{} (for the SPIR-V {} {})",
                                  join({alternatives.begin(), alternatives.end()}, " or "), kind,
                                  names[0]));
  }

  void need_float_modes() {
    const VkPhysicalDeviceFloatControlsProperties& controls = device_.float_controls;
    // These are in the order of the SPIR-V execution modes. In the struct, each Float16 member is
    // directly followed by its Float32 and Float64 members.
    const std::pair<const char*, const VkBool32*> modes[] = {
        {"DenormPreserve", &controls.shaderDenormPreserveFloat16},
        {"DenormFlushToZero", &controls.shaderDenormFlushToZeroFloat16},
        {"SignedZeroInfNanPreserve", &controls.shaderSignedZeroInfNanPreserveFloat16},
        {"RoundingModeRTE", &controls.shaderRoundingModeRTEFloat16},
        {"RoundingModeRTZ", &controls.shaderRoundingModeRTZFloat16}};
    for (const auto& [mode, width] : interface_.float_modes) {
      const auto& [name, first] = modes[mode - spv::ExecutionModeDenormPreserve];
      VkBool32 widths[3];
      std::memcpy(widths, first, sizeof widths);
      if (widths[std::min(width / 32, 2U)] == VK_FALSE)
        fit_.missing.push_back(strf("shader{}Float{}", name, width));
    }
  }

  void need_matrices() {
    const bool is_flexible = features_.enabled(
        "VkPhysicalDeviceCooperativeMatrix2FeaturesNV.cooperativeMatrixFlexibleDimensions");
    fit_.matrix_misfits = find_matrix_misfits(shader_, device_, is_flexible);
    if (device_.matrices.empty() || is_flexible) return;
    std::set<std::string> lacking;
    for (const spirv::MatrixType& type : interface_.matrices)
      if (type.rows != 0 && !has_fixed_size(device_, type))
        lacking.insert(strf("{}x{} {}", type.rows, type.columns, scalar_name(type.element)));
    if (!lacking.empty())
      fit_.missing.push_back("cooperative matrices of " +
                             join({lacking.begin(), lacking.end()}, ", "));
  }

  void need_state() {
    const PipelineState& state = shader_.state;
    if (interface_.follows_device_addresses) need("VK_VERSION_1_2");
    if (interface_.has_local_size_id) need("VkPhysicalDeviceVulkan13Features.maintenance4");
    if ((state.stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0)
      need("VkPhysicalDeviceVulkan13Features.computeFullSubgroups");
    if (state.required_subgroup_size != 0 ||
        (state.stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT) != 0)
      need("VkPhysicalDeviceVulkan13Features.subgroupSizeControl");
    if (state.required_subgroup_size != 0 &&
        !device_.can_require_subgroup_size(state.required_subgroup_size))
      fit_.missing.push_back(
          strf("subgroup size {} (the device has {} to {})", state.required_subgroup_size,
               device_.subgroup_sizes.minSubgroupSize, device_.subgroup_sizes.maxSubgroupSize));
    if (state.robustness) need("VkPhysicalDeviceVulkan14Features.pipelineRobustness");
    if ((state.flags & newer::kPipeline64BitIndexing) != 0) {
      need("VkPhysicalDeviceShader64BitIndexingFeaturesEXT.shader64BitIndexing");
      need("VkPhysicalDeviceVulkan14Features.maintenance5");
    }
  }

  void need_at_most(uint64_t value, uint64_t limit, const std::string& what) {
    if (value <= limit) return;
    fit_.missing.push_back(strf("{} {} (the device's limit is {})", value, what, limit));
    fit_.over_limits.push_back(fit_.missing.back());
  }

  void need_limits() {
    const VkPhysicalDeviceLimits& limits = device_.properties.limits;
    need_at_most(interface_.shared_bytes, limits.maxComputeSharedMemorySize,
                 "bytes of shared memory");
    need_at_most(shader_.push_constants.size(), limits.maxPushConstantsSize,
                 "bytes of push constants");
    for (size_t i = 0; i < 3; ++i)
      need_at_most(uint64_t{shader_.groups[i]} + shader_.base_group[i],
                   limits.maxComputeWorkGroupCount[i], strf("workgroups in {}", "xyz"[i]));
    if (!interface_.workgroup_size) return;
    const auto& size = *interface_.workgroup_size;
    const size_t missing_before = fit_.missing.size();
    for (size_t i = 0; i < 3; ++i)
      need_at_most(size[i], limits.maxComputeWorkGroupSize[i],
                   strf("invocations per workgroup in {}", "xyz"[i]));
    if (fit_.missing.size() > missing_before) return;
    const uint64_t invocations = size[0] * size[1] * size[2];
    need_at_most(invocations, limits.maxComputeWorkGroupInvocations, "invocations per workgroup");
    if (invocations == 0) fit_.missing.emplace_back("a workgroup size above 0");

    const PipelineState& state = shader_.state;
    uint64_t subgroup = state.required_subgroup_size;
    if (subgroup != 0 && device_.can_require_subgroup_size(subgroup))
      need_at_most((invocations + subgroup - 1) / subgroup,
                   device_.subgroup_sizes.maxComputeWorkgroupSubgroups, "subgroups per workgroup");
    const bool varying =
        (state.stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT) != 0;
    if (subgroup == 0)
      subgroup = varying ? device_.subgroup_sizes.maxSubgroupSize : device_.subgroups.subgroupSize;
    if ((state.stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0 &&
        subgroup != 0 && size[0] % subgroup != 0)
      fit_.missing.push_back(strf(
          "full subgroups (its workgroup width, {}, is not a multiple of the subgroup size, {})",
          size[0], subgroup));
  }

  const Shader& shader_;
  const spirv::Interface& interface_;
  const PhysicalDevice& device_;
  Features& features_;
  Fit fit_;
};

}  // namespace

Fit enable_for(const Shader& shader, const PhysicalDevice& device, Features& features) {
  return RequirementChecker(shader, device, features).check();
}

}  // namespace vkr::gpu
