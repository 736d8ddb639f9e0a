#include "common/format/shader.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {

Shader as_one_shader(std::string label, std::vector<Pass> passes) {
  Shader all{.label = std::move(label), .push_constants = passes.at(0).shader.push_constants};
  std::set<uint32_t> capabilities;
  std::optional<spirv::Resource> addressed;
  for (const Pass& pass : passes) {
    const Shader& shader = pass.shader;
    all.notes.insert(all.notes.end(), shader.notes.begin(), shader.notes.end());
    capabilities.insert(shader.interface.capabilities.begin(), shader.interface.capabilities.end());
    for (const spirv::Resource& resource : shader.interface.resources) {
      if (resource.set != kAddressedSet)
        all.interface.resources.emplace_back(resource).set = set_in_step(pass.step, resource.set);
      else if (addressed)
        addressed->access |= resource.access;
      else
        addressed = resource;
    }
    Bytes& common = all.push_constants;
    common.resize(std::min(common.size(), shader.push_constants.size()));
    for (size_t at = 0; at < common.size(); at += 4)
      if (std::memcmp(&common[at], &shader.push_constants[at], 4) != 0)
        std::memset(&common[at], 0, 4);
  }
  if (addressed) all.interface.resources.push_back(*addressed);
  all.interface.capabilities.assign(capabilities.begin(), capabilities.end());
  all.passes = std::move(passes);
  return all;
}

std::vector<const Shader*> shaders_of(const Shader& shader) {
  std::vector<const Shader*> shaders;
  for (const Pass& pass : shader.passes) shaders.push_back(&pass.shader);
  if (shaders.empty()) shaders.push_back(&shader);
  return shaders;
}

std::string content_id(const Shader& shader) {
  const PipelineState& state = shader.state;
  std::string text =
      strf("{} {} {} {} {}", short_hash(bytes_of(shader.spirv)), groups_text(shader.groups),
           to_hex(shader.push_constants), state.required_subgroup_size, state.stage_flags);
  for (const spirv::SpecConstant& constant : shader.interface.spec_constants)
    text += strf(" {}={}", constant.id, constant.bits);
  return short_hash(bytes_of(text));
}

bool is_same_dispatch(const Shader& a, const Shader& b) {
  return a.passes.empty() && a.spirv == b.spirv && a.state == b.state && a.groups == b.groups &&
         a.base_group == b.base_group && a.push_constants == b.push_constants;
}

}  // namespace vkr
