#include "replay/source/constants.h"

#include <algorithm>
#include <cmath>

#include "common/base/error.h"
#include "replay/source/formula.h"
#include "replay/spirv/workgroup_size.h"

namespace vkr {
namespace {

template <typename Constant, typename Number>
const Constant& find_constant(const std::vector<Constant>& all, Number Constant::*number,
                              const std::string& key, const char* kind, const char* numbered_by) {
  const std::optional<uint64_t> wanted = parse_unsigned(key);
  std::vector<std::string> known;
  std::vector<const Constant*> found;
  bool any_named = false;
  for (const Constant& constant : all) {
    if (wanted ? constant.*number == *wanted : constant.name == key) found.push_back(&constant);
    any_named = any_named || !constant.name.empty();
    known.push_back(constant.name.empty() ? strf("{}", constant.*number)
                                          : strf("{} ({})", constant.*number, constant.name));
  }
  if (found.size() == 1 || (wanted && !found.empty())) return *found[0];
  if (!found.empty())
    throw Error::bad_input("the shader has {} {}s named {}, so give the {} of one. It has: {}",
                           found.size(), kind, key, numbered_by, join(known, ", "));
  if (all.empty()) throw Error::bad_input("the shader has no {}s, so {} cannot be set", kind, key);
  throw Error::bad_input(
      "the shader has no {} {}{}. By {}, it has: {}", kind, key,
      any_named || wanted
          ? ""
          : ", and its SPIR-V has no names (`vkreplay source` finds those of its source)",
      numbered_by, join(known, ", "));
}

Bytes value_bytes(Scalar type, const Assignment& assignment, const char* option) {
  try {
    const uint64_t bits = parse_scalar(type, assignment.value);
    const ByteView bytes = bytes_at(&bits, scalar_bytes(type));
    return {bytes.begin(), bytes.end()};
  } catch (const Error& error) {
    throw Error::bad_input("{} {}: {}", option, assignment.name, error.what());
  }
}

void set_spec_constant(Shader& shader, const Assignment& assignment) {
  const spirv::SpecConstant& constant = find_spec_constant(shader, assignment.name);
  shader.state.specialization[constant.id] = value_bytes(constant.type, assignment, "--spec");
}

Groups evaluate_groups(const std::string& formula, const Groups& captured) {
  measure::Variables variables{
      {"groups_x", captured[0]}, {"groups_y", captured[1]}, {"groups_z", captured[2]}};
  const std::vector<double> counts = measure::Formula(formula, variables).values();
  Groups groups = captured;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (i >= groups.size() || !(counts[i] >= 0 && counts[i] <= UINT32_MAX) ||
        counts[i] != std::floor(counts[i]))
      throw Error::bad_input("--groups {} does not give up to three whole numbers for the grid {}",
                             formula, groups_text(captured));
    groups[i] = static_cast<uint32_t>(counts[i]);
  }
  return groups;
}

void set_push_constant(Shader& shader, const Assignment& assignment) {
  const spirv::PushConstant& constant = find_push_constant(shader, assignment.name);
  const Bytes value = value_bytes(constant.type, assignment, "--push");
  const uint64_t end = constant.offset + value.size();
  if (end > kMaxPushBytes)
    throw Error::bad_input("the push constant {} lies past {} bytes", assignment.name,
                           kMaxPushBytes);
  Bytes& bytes = shader.push_constants;
  bytes.resize(std::max<uint64_t>(bytes.size(), (end + 3) / 4 * 4));
  std::memcpy(&bytes[constant.offset], value.data(), value.size());
}

}  // namespace

const spirv::SpecConstant& find_spec_constant(const Shader& shader, const std::string& key) {
  return find_constant(shader.interface.spec_constants, &spirv::SpecConstant::id, key,
                       "specialization constant", "id");
}

const spirv::PushConstant& find_push_constant(const Shader& shader, const std::string& key) {
  return find_constant(shader.interface.push_constants, &spirv::PushConstant::offset, key,
                       "push constant", "offset");
}

void apply_settings(Shader& shader, const VariantSpec& spec) {
  shader.label = spec.label();
  for (const Assignment& assignment : spec.settings.specs) set_spec_constant(shader, assignment);
  for (const Assignment& assignment : spec.settings.pushes) set_push_constant(shader, assignment);
  if (spec.settings.subgroup_size) {
    shader.state.required_subgroup_size = *spec.settings.subgroup_size;
    if (*spec.settings.subgroup_size != 0)
      shader.state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
  }
  if (spec.settings.workgroup_size)
    shader.spirv = spirv::with_workgroup_size(shader, *spec.settings.workgroup_size);
  shader.groups = spec.settings.groups.value_or(shader.groups);
  if (!spec.settings.groups_formula.empty())
    shader.groups = evaluate_groups(spec.settings.groups_formula, shader.groups);
  shader.read_interface();
}

}  // namespace vkr
