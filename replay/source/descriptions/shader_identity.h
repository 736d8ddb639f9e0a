// The part of a description that says which shaders it is for.
#pragma once

#include "common/format/shader.h"
#include "common/json/field.h"

namespace vkr {

// A shader must have all of this. What is empty matches any shader.
struct ShaderIdentity {
  static const std::vector<std::string>& keys();
  // `names` are the description's names for constants, which the shader must have too.
  static ShaderIdentity read(const Field& description, const spirv::Names& names);

  bool matches(const Capture& capture, const Shader& shader) const;

  // The workgroup's size along one axis: a number, or the id of a specialization constant.
  struct Side {
    bool is_constant = false;
    uint32_t value = 0;
  };

  std::vector<std::string> pipeline_names;  // Globs, of which one must match.
  std::vector<std::string> hashes;          // Prefixes, of which one must match.
  std::vector<std::string> with_extensions;
  std::vector<std::string> without_extensions;
  spirv::Names names;
  // For each id, the values that the SPIR-V may declare. The shader may have no other constant.
  std::map<uint32_t, std::vector<double>> constant_defaults;
  std::set<uint32_t> optional_constants;  // Those of `constant_defaults` that it may lack.
  std::optional<uint32_t> push_constant_bytes;
  std::map<uint32_t, bool> is_binding_written;  // Of set 0. The shader may have more.
  std::vector<Side> workgroup_size;
};

}  // namespace vkr
