// A name for a shader whose pipeline has no debug name.
#pragma once

#include <span>
#include <string>

#include "common/base/bytes.h"

namespace vkr::spirv {

// The entry point, unless that is a compiler's default such as "main". Otherwise it is the name of
// the main source file, without its folder and extension, or else empty. Any words are accepted.
std::string shader_name(std::span<const uint32_t> words, const std::string& entry_point);

}  // namespace vkr::spirv
