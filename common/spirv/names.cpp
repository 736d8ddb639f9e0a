#include "common/spirv/names.h"

namespace vkr::spirv {
namespace {

template <typename Constant, typename Number>
void name_constants(std::vector<Constant>& constants, Number Constant::*number,
                    const std::map<Number, std::string>& names) {
  if (names.empty()) return;
  std::set<std::string> own;
  for (const Constant& constant : constants) own.insert(constant.name);
  for (Constant& constant : constants)
    if (const auto found = names.find(constant.*number);
        constant.name.empty() && found != names.end() && !own.contains(found->second))
      constant.name = found->second;
}

}  // namespace

Names names_in(const Interface& interface) {
  Names names;
  for (const Resource& resource : interface.resources) {
    if (resource.name.empty()) continue;
    std::vector<std::string>& list = names.bindings[{resource.set, resource.binding}];
    list.push_back(resource.name);
    for (const std::string& name : resource.all_names)
      if (name != resource.name) list.push_back(name);
  }
  for (const SpecConstant& constant : interface.spec_constants)
    if (!constant.name.empty()) names.spec_constants[constant.id] = constant.name;
  for (const PushConstant& constant : interface.push_constants)
    if (!constant.name.empty()) names.push_constants[constant.offset] = constant.name;
  return names;
}

void fill_in_names(Interface& interface, const Names& names) {
  for (Resource& resource : interface.resources)
    if (const auto found = names.bindings.find({resource.set, resource.binding});
        resource.name.empty() && found != names.bindings.end()) {
      resource.name = found->second[0];
      resource.all_names.insert(found->second.begin(), found->second.end());
    }
  name_constants(interface.spec_constants, &SpecConstant::id, names.spec_constants);
  name_constants(interface.push_constants, &PushConstant::offset, names.push_constants);
}

}  // namespace vkr::spirv
