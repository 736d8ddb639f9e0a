#pragma once

#include <nlohmann/json_fwd.hpp>

namespace vkr {

// Keys keep the order in which they were added, which makes our files readable.
using Json = nlohmann::ordered_json;
class Field;

}  // namespace vkr
