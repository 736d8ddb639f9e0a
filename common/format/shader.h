// A compute shader together with the state that it is dispatched with.
#pragma once

#include "common/format/capture.h"
#include "common/format/sequence.h"
#include "common/spirv/names.h"

namespace vkr {

struct Pass;

// One way to run a captured dispatch: either as the application did, or as a variant.
struct Shader {
  // The name of the shader in messages and results.
  std::string label;
  Words spirv;
  PipelineState state;
  Groups groups{};
  Groups base_group{};
  Bytes push_constants;
  spirv::Interface interface;
  // Remarks for the user that came up while the shader was built.
  std::vector<std::string> notes;
  // From the shader's source. They stand in for the names that the SPIR-V lacks.
  spirv::Names names;
  // If there are any, the shader stands for these dispatches, and has no SPIR-V of its own. See
  // as_one_shader().
  std::vector<Pass> passes;
  // True if the SPIR-V was rewritten so that the device's subgroup size does not matter.
  bool has_emulated_subgroups = false;
  // True if it was rewritten so that it follows no device address outside the replay's memory.
  bool has_address_guard = false;

  // Updates `interface`. Call it after changing the SPIR-V, the state or the names.
  void read_interface() {
    interface =
        spirv::read_interface(spirv::Module(spirv, label), state.entry_point, state.specialization);
    spirv::fill_in_names(interface, names);
  }

  // As binding_text(), with the binding's name if it has one: "set 0 binding 2 (data_d)".
  std::string describe_binding(uint32_t set, uint32_t binding, uint32_t element = 0) const {
    const spirv::Resource* resource = interface.find(set, binding);
    return binding_text(set, binding, element) +
           (resource == nullptr || resource->name.empty() ? "" : " (" + resource->name + ")");
  }
};

struct Pass : PassCapture {
  Shader shader;
};

// Returns a shader that runs the passes one after another. Its interface has the bindings of all,
// in sets that set_in_step() numbers. Its push constants are the words on which all agree.
Shader as_one_shader(std::string label, std::vector<Pass> passes);

// Whether the two have the same code, constants and grid.
bool is_same_dispatch(const Shader& a, const Shader& b);

// The shaders of the passes, or else the shader itself.
std::vector<const Shader*> shaders_of(const Shader& shader);

}  // namespace vkr
