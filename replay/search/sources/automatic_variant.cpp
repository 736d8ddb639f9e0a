#include "replay/search/sources/automatic_variant.h"

#include <algorithm>

#include "replay/instrument/constant_roles.h"
#include "replay/source/constants.h"

namespace vkr {

std::optional<VariantSpec> normalized(VariantSpec spec, const Shader& captured) {
  Shader changed = captured;
  apply_settings(changed, spec);
  if (!keeps_derived_constants(captured, changed.state.specialization)) return std::nullopt;
  std::erase_if(spec.settings.specs, [&](const Assignment& given) {
    return find_spec_constant(changed, given.name).bits ==
           find_spec_constant(captured, given.name).bits;
  });
  std::ranges::sort(spec.settings.specs, {}, [&](const Assignment& given) {
    return find_spec_constant(captured, given.name).id;
  });
  if (spec.settings.subgroup_size == captured.state.required_subgroup_size)
    spec.settings.subgroup_size.reset();
  if (changed.interface.workgroup_size == captured.interface.workgroup_size)
    spec.settings.workgroup_size.reset();
  if (spec.settings.groups == captured.groups) spec.settings.groups.reset();
  return spec;
}

}  // namespace vkr
