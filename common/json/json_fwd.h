// Declares the JSON types for headers that only pass them by reference or return them.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace vkr {

// Objects keep their keys in the order in which they were added, which makes the files readable.
using Json = nlohmann::ordered_json;
class Field;

}  // namespace vkr
