#include "common/os/home.h"

#include <cctype>

#include "common/os/environment.h"

namespace vkr::os {
namespace {

bool is_in_file_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || c == '.' || c == '_' || c == '-' || c == '@';
}

// Returns 0 if the path does not start with a home directory.
size_t home_length(std::string_view path, std::string_view own_home) {
  const auto name_end = [&](size_t at) {
    while (at < path.size() && is_in_file_name(path[at])) ++at;
    return at;
  };
  if (!own_home.empty() && path.starts_with(own_home) &&
      name_end(own_home.size()) == own_home.size())
    return own_home.size();
  for (const std::string_view homes : {"/home/", "/Users/"})
    if (path.starts_with(homes) && name_end(homes.size()) > homes.size())
      return name_end(homes.size());
  return 0;
}

// Whether a path may start after this text. It may be a list of paths, or an option such as -I.
bool precedes_path(std::string_view before) {
  return before.empty() || before.ends_with("-I") || before.ends_with("\\n") ||
         (!is_in_file_name(before.back()) && before.back() != '~');
}

}  // namespace

std::string without_home(const std::string& text) {
  std::string own_home = variable("HOME");
  own_home.erase(own_home.find_last_not_of('/') + 1);
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t length = text[at] == '/' && precedes_path(result)
                              ? home_length(std::string_view(text).substr(at), own_home)
                              : 0;
    result += length > 0 ? '~' : text[at];
    at += length > 0 ? length : 1;
  }
  return result;
}

}  // namespace vkr::os
