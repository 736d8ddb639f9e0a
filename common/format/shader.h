#pragma once

#include "common/format/capture.h"
#include "common/spirv/interface.h"

namespace vkr {

// One way to run a captured dispatch: as the application did, or a variant of that.
struct Shader {
  std::string label;
  Words spirv;
  PipelineState state;
  Groups groups{};
  Groups base_group{};
  Bytes push_constants;
  spirv::Interface interface;
  std::vector<std::string> notes;

  // Call after changing the SPIR-V or the state.
  void read_interface() {
    interface =
        spirv::read_interface(spirv::Module(spirv, label), state.entry_point, state.specialization);
  }
};

}  // namespace vkr
