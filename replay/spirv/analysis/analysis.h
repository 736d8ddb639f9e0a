// What the checks and the rewriters know about a shader's code.
#pragma once

#include "common/format/shader.h"
#include "replay/spirv/analysis/flow.h"
#include "replay/spirv/analysis/scalar_layout.h"

namespace vkr {

// A shader's parsed module, with its types, constants and control flow. It refers to the shader,
// which must outlive it.
struct Analysis {
  explicit Analysis(const Shader& given)
      : shader(given),
        module(given.spirv, given.label),
        types(module, given.state.specialization),
        layout(module, types),
        flow(module, given.state.entry_point),
        reachable(flow.reachable(types)) {}

  const spirv::Instruction& at(size_t place) const { return module.instructions()[place]; }
  uint32_t type_of(uint32_t id) const { return module.type_of(id); }
  uint32_t entry_function() const { return module.entry_point(shader.state.entry_point)[2]; }
  // The places of the instructions in all functions that the entry point can call.
  std::vector<size_t> places() const;
  // The places of the instructions that can run with the shader's constants, in the module's order.
  std::vector<size_t> reachable_places() const;

  const Shader& shader;
  spirv::Module module;
  spirv::Types types;
  spirv::ScalarLayout layout;
  spirv::Flow flow;
  std::vector<bool> reachable;  // For each block, as Flow::reachable() gives it.
};

// Throws if the size cannot be evaluated.
Groups workgroup_size_of(const Shader& shader);

}  // namespace vkr
