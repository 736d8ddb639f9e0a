// Parses and prints JSON. This header includes the whole JSON library, which is slow to compile.
// Code that only reads JSON should include field.h instead.
//
// Read input through Field. Subscripting a const Json with a key that it lacks is undefined
// behaviour.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "common/json/field.h"

namespace vkr {

// Parses text that may be damaged or hostile. `source` names the text in errors.
Json parse_json(std::string_view text, const std::string& source);
// json_text() indents, and json_line() writes one line. Both end with a newline, and both replace
// bytes that are not UTF-8 with U+FFFD.
std::string json_text(const Json& json);
std::string json_line(const Json& json);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace vkr
