// Reads Vulkan enums and flags from JSON, where they are written by name.
#pragma once

#include "common/base/text.h"
#include "common/json/field.h"
#include "common/vulkan/tables.h"

namespace vkr {

// A number is accepted too, because values that are newer than vkreplay's tables are written as
// numbers.
inline uint64_t read_enum(const Field& field, const char* group, uint64_t max = INT32_MAX) {
  const auto value = enum_value(group, field.string());
  if (!value || static_cast<uint64_t>(*value) > max)
    field.fail(strf("is \"{}\", which is not a {}", field.string(), group));
  return *value;
}

// Accepts only values that have a name. Use it for values that are passed to a driver unchanged,
// where an unknown one could index past the end of a table.
template <typename Enum>
Enum read_known_enum(const Field& field, const char* group) {
  const uint64_t value = read_enum(field, group);
  if (!enum_name(group, static_cast<int64_t>(value)).starts_with("VK_"))
    field.fail(strf("is not a {} that this vkreplay knows", group));
  return static_cast<Enum>(value);
}

inline uint64_t read_flags(const Field& field, const char* group, uint64_t max = INT32_MAX) {
  uint64_t flags = 0;
  for (const Field& item : field.items()) flags |= read_enum(item, group, max);
  return flags;
}

}  // namespace vkr
