#include "replay/shader/variant.h"

#include <algorithm>

#include "common/error.h"
#include "replay/shader/constants.h"
#include "replay/shader/fit.h"
#include "replay/shader/spirv_tools.h"

namespace vkr {
namespace {

void validate(Shader& shader, const Shader& original) {
  if (!spirv::is_known_to_tools(shader.spirv)) {
    shader.notes.emplace_back(
        "the SPIR-V was not validated: it is newer than the SPIRV-Tools that vkreplay was built "
        "with");
    return;
  }
  const std::optional<std::string> fault = spirv::find_fault(shader.spirv);
  if (!fault) return;
  // Applications do ship faults that their drivers take, and an edit keeps them.
  if (!spirv::is_known_to_tools(original.spirv) || spirv::find_fault(original.spirv) != fault)
    throw Error::bad_input("{} is not valid SPIR-V: {}", shader.label, *fault);
  shader.notes.push_back("like the captured shader, it is not valid SPIR-V: " + *fault);
}

}  // namespace

std::string VariantSpec::label() const {
  std::vector<std::string> parts;
  if (source == kSpirv) parts.push_back(file.string());
  for (const Assignment& spec : specs) parts.push_back(strf("--spec {}={}", spec.name, spec.value));
  for (const Assignment& push : pushes)
    parts.push_back(strf("--push {}={}", push.name, push.value));
  if (subgroup_size) parts.push_back(strf("--subgroup-size {}", *subgroup_size));
  if (groups) parts.push_back("--groups " + groups_text(*groups));
  return parts.empty() ? "captured" : join(parts, " ");
}

Shader make_variant(const CaptureFolder& folder, const Shader& original, const VariantSpec& spec) {
  Shader shader = original;
  shader.label = spec.label();
  if (spec.source == VariantSpec::kSpirv)
    shader.spirv =
        spirv::words_from(bytes_of(read_file(spec.file, kMaxShaderBytes)), spec.file.string());
  if (shader.spirv != original.spirv) validate(shader, original);
  shader.read_interface();
  for (const Assignment& assignment : spec.specs) set_spec_constant(shader, assignment);
  for (const Assignment& assignment : spec.pushes) set_push_constant(shader, assignment);
  if (spec.subgroup_size) {
    shader.state.required_subgroup_size = *spec.subgroup_size;
    if (*spec.subgroup_size != 0)
      shader.state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
  }
  shader.groups = spec.groups.value_or(shader.groups);
  shader.read_interface();
  expect_fits(shader, folder.capture());
  expect_same_constants(shader, original);
  return shader;
}

}  // namespace vkr
