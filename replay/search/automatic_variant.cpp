#include "replay/search/automatic_variant.h"

#include <algorithm>

#include "replay/instrument/constant_roles.h"
#include "replay/source/constants.h"

namespace vkr {

std::optional<VariantSpec> normalized(VariantSpec spec, const Shader& captured) {
  Shader changed = captured;
  apply_settings(changed, spec);
  if (!keeps_derived_constants(captured, changed.state.specialization)) return std::nullopt;
  std::erase_if(spec.specs, [&](const Assignment& given) {
    return find_spec_constant(changed, given.name).bits ==
           find_spec_constant(captured, given.name).bits;
  });
  std::ranges::sort(spec.specs, {}, [&](const Assignment& given) {
    return find_spec_constant(captured, given.name).id;
  });
  if (spec.subgroup_size == captured.state.required_subgroup_size) spec.subgroup_size.reset();
  if (changed.interface.workgroup_size == captured.interface.workgroup_size)
    spec.workgroup_size.reset();
  if (spec.groups == captured.groups) spec.groups.reset();
  return spec;
}

}  // namespace vkr
