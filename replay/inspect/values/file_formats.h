// Recognises files whose bytes are not the values that they hold, such as text and archives.
#pragma once

#include <string>
#include <string_view>

namespace vkr {

// Throws if the file's name or its contents show such a format. The error says how to convert it.
void expect_raw_bytes(const std::string& path, std::string_view contents);

}  // namespace vkr
