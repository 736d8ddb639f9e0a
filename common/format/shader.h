// A compute shader together with the state that it is dispatched with.
#pragma once

#include "common/format/capture.h"
#include "common/spirv/interface.h"

namespace vkr {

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

  // Updates `interface`. Call it after changing the SPIR-V or the state.
  void read_interface() {
    interface =
        spirv::read_interface(spirv::Module(spirv, label), state.entry_point, state.specialization);
  }
};

}  // namespace vkr
