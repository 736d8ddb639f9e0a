// Checks whether a shader can run in place of the captured one, with the captured bindings and
// constants.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"

namespace vkr {

// Returns the capture's own shader, with the state that the application ran it with, and with the
// names from its source.
Shader captured_shader(const CaptureFolder& folder);

// Throws if the shader needs a binding or a constant that the capture does not hold. The error
// names it.
void expect_fits(const Shader& shader, const Capture& capture);

// Throws if the variant reads one of the application's push constants at a different offset from
// the original.
void expect_same_constants(const Shader& variant, const Shader& original);

// Whether robust buffer access allows the shader to access the buffer beyond its bound range.
bool is_robust(const Capture& capture, const Shader& shader, const spirv::Resource& buffer);

// The views of a binding that is given as BINDING, SET.BINDING or by its name. `dispatch` has the
// shader that `interface` describes. The result is empty if it has no such binding.
std::vector<View> views_named(const Dispatch& dispatch, const spirv::Interface& interface,
                              const std::string& name);

}  // namespace vkr
