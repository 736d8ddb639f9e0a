// Whether a shader can take the place of the captured one.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"

namespace vkr {

Shader captured_shader(const CaptureFolder& folder);

// Throws, naming the binding or constant, if the shader asks for what the capture does not hold.
void expect_fits(const Shader& shader, const Capture& capture);

// Throws if a variant reads the application's constants otherwise than the original does.
void expect_same_constants(const Shader& variant, const Shader& original);

// Whether robust buffer access permits the shader to go past the buffer's bound range.
bool is_robust(const Capture& capture, const Shader& shader, const spirv::Resource& buffer);

}  // namespace vkr
