// Vulkan's enums and flags, read by their names.
#pragma once

#include "common/base/text.h"
#include "common/json/json.h"
#include "common/vulkan/tables.h"

namespace vkr {

// A number passes too: it stands for what is newer than our tables.
inline uint64_t read_enum(const Field& field, const char* group, uint64_t max = INT32_MAX) {
  const auto value = enum_value(group, field.string());
  if (!value || static_cast<uint64_t>(*value) > max)
    field.fail(strf("is \"{}\", which is no {}", field.string(), group));
  return *value;
}

// For what goes to a driver as it is, and may index a table there.
template <typename Enum>
Enum read_known_enum(const Field& field, const char* group) {
  const uint64_t value = read_enum(field, group);
  if (!enum_name(group, static_cast<int64_t>(value)).starts_with("VK_"))
    field.fail(strf("is no {} that we know", group));
  return static_cast<Enum>(value);
}

inline uint64_t read_flags(const Field& field, const char* group, uint64_t max = INT32_MAX) {
  uint64_t flags = 0;
  for (const Field& item : field.items()) flags |= read_enum(item, group, max);
  return flags;
}

}  // namespace vkr
