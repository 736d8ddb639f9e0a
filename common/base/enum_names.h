// The spelling of our own enums in files, results and options.
//
// An enum gives its spellings, in the order of its values, by an overload of names_of():
//   inline EnumNames names_of(Colour) { return {"red", "green"}; }
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vkr {

using EnumNames = std::vector<std::string>;

template <typename Enum>
std::string name_of(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

template <typename Enum>
std::optional<Enum> from_name(std::string_view name) {
  const EnumNames names = names_of(Enum{});
  for (size_t i = 0; i < names.size(); ++i)
    if (names[i] == name) return static_cast<Enum>(i);
  return std::nullopt;
}

}  // namespace vkr
