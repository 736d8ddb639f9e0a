#include "replay/source/descriptions/shader_identity.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/format/keys.h"
#include "common/format/selector.h"
#include "common/json/json.h"

namespace vkr {
namespace {

uint32_t number_in_key(const std::string& key, const Field& value) {
  const uint64_t number = parse_unsigned(key).value_or(UINT64_MAX);
  if (number > UINT32_MAX) value.fail("does not have a number as its key");
  return static_cast<uint32_t>(number);
}

std::vector<double> read_defaults(const Field& field) {
  std::vector<double> values;
  for (const Field& one : field.json().is_array() ? field.items() : std::vector{field})
    values.push_back(one.json().is_boolean() ? (one.boolean() ? 1 : 0) : one.real());
  return values;
}

ShaderIdentity::Side read_workgroup_side(const Field& field, const spirv::Names& names) {
  if (!field.json().is_string()) return {false, field.u32()};
  for (const auto& [id, name] : names.spec_constants)
    if (name == field.string()) return {true, id};
  field.fail("is neither a number nor one of the description's constants");
}

const spirv::SpecConstant* constant_with_id(const spirv::Interface& interface, uint32_t id) {
  const auto found = std::ranges::find(interface.spec_constants, id, &spirv::SpecConstant::id);
  return found == interface.spec_constants.end() ? nullptr : &*found;
}

bool has_named_constants(const spirv::Interface& interface, const spirv::Names& names) {
  return std::ranges::all_of(
             names.spec_constants,
             [&](const auto& named) { return constant_with_id(interface, named.first); }) &&
         std::ranges::all_of(names.push_constants, [&](const auto& named) {
           return std::ranges::count(interface.push_constants, named.first,
                                     &spirv::PushConstant::offset) > 0;
         });
}

bool has_declared_defaults(const ShaderIdentity& identity, const Shader& shader) {
  if (identity.constant_defaults.empty()) return true;
  const spirv::Interface declared = spirv::read_interface(spirv::Module(shader.spirv, shader.label),
                                                          shader.state.entry_point, {});
  for (const spirv::SpecConstant& constant : declared.spec_constants) {
    const auto found = identity.constant_defaults.find(constant.id);
    const auto is_declared = [&](double value) {
      return (constant.type == Scalar::kF32 ? static_cast<float>(value) : value) ==
             scalar_value(constant.type, constant.bits);
    };
    if (found == identity.constant_defaults.end() ||
        std::ranges::none_of(found->second, is_declared))
      return false;
  }
  return std::ranges::all_of(identity.constant_defaults, [&](const auto& one) {
    return identity.optional_constants.contains(one.first) || constant_with_id(declared, one.first);
  });
}

bool has_workgroup_size(const spirv::Interface& interface,
                        const std::vector<ShaderIdentity::Side>& sides) {
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    const auto [is_constant, value] = sides[axis];
    if (!interface.workgroup_size ||
        (*interface.workgroup_size)[axis] !=
            (is_constant ? constant_with_id(interface, value)->bits : value))
      return false;
  }
  return true;
}

}  // namespace

const std::vector<std::string>& ShaderIdentity::keys() {
  static const std::vector<std::string> all{"names",
                                            "shaders",
                                            "with_extensions",
                                            "without_extensions",
                                            "push_constant_bytes",
                                            "bindings",
                                            "workgroup_size",
                                            "constant_defaults",
                                            "optional_constants"};
  return all;
}

ShaderIdentity ShaderIdentity::read(const Field& description, const spirv::Names& names) {
  ShaderIdentity identity{.pipeline_names = description.optional_strings("names"),
                          .with_extensions = description.optional_strings("with_extensions"),
                          .without_extensions = description.optional_strings("without_extensions"),
                          .names = names};
  for (const std::string& hash : description.optional_strings("shaders"))
    identity.hashes.push_back(parse_hash_prefix(hash));
  if (const auto defaults = description.find("constant_defaults"))
    for (const auto& [id, values] : defaults->members())
      identity.constant_defaults[number_in_key(id, values)] = read_defaults(values);
  if (const auto optional = description.find("optional_constants"))
    for (const Field& id : optional->items()) identity.optional_constants.insert(id.u32());
  if (const auto bytes = description.find("push_constant_bytes"))
    identity.push_constant_bytes = bytes->u32();
  if (const auto bindings = description.find("bindings"))
    for (const auto& [binding, access] : bindings->members()) {
      if (access.string() != "r" && access.string() != "w") access.fail(R"(is not "r" or "w")");
      identity.is_binding_written[number_in_key(binding, access)] = access.string() == "w";
    }
  if (const auto size = description.find("workgroup_size")) {
    for (const Field& side : size->items())
      identity.workgroup_size.push_back(read_workgroup_side(side, names));
    if (identity.workgroup_size.size() != 3) size->fail("does not have three items");
  }
  return identity;
}

bool ShaderIdentity::matches(const Capture& capture, const Shader& shader) const {
  const spirv::Interface& interface = shader.interface;
  const auto has_name = [&](const std::string& glob) {
    return Selector{glob}.matches(shape_key(capture), capture.labels);
  };
  const auto has_hash = [&](const std::string& hash) { return capture.shader.starts_with(hash); };
  const auto has_extension = [&](const std::string& name) {
    return std::ranges::count(interface.extensions, name) > 0;
  };
  const auto has_binding = [&](const auto& binding) {
    const spirv::Resource* resource = interface.find(0, binding.first);
    return resource != nullptr && resource->access.written == binding.second;
  };
  return (pipeline_names.empty() || std::ranges::any_of(pipeline_names, has_name)) &&
         (hashes.empty() || std::ranges::any_of(hashes, has_hash)) &&
         std::ranges::all_of(with_extensions, has_extension) &&
         std::ranges::none_of(without_extensions, has_extension) &&
         push_constant_bytes.value_or(interface.push_bytes) == interface.push_bytes &&
         std::ranges::all_of(is_binding_written, has_binding) &&
         has_named_constants(interface, names) && has_workgroup_size(interface, workgroup_size) &&
         has_declared_defaults(*this, shader);
}

}  // namespace vkr
