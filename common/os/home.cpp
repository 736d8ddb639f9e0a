#include "common/os/home.h"

#include <cctype>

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

// Returns the length of `folder` at the start of `path`, or 0. Windows ignores case, and takes
// either slash.
size_t windows_folder_length(std::string_view path, std::string_view folder) {
  const auto is_slash = [](char c) { return c == '/' || c == '\\'; };
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  size_t at = 0;
  for (const char c : folder) {
    if (at == path.size() || (is_slash(c) ? !is_slash(path[at]) : lower(c) != lower(path[at])))
      return 0;
    ++at;
    while (is_slash(c) && at < path.size() && is_slash(path[at])) ++at;
  }
  return at;
}

size_t windows_home_length(std::string_view path, std::string_view own_home) {
  if (const size_t own = own_home.find(':') == 1 ? windows_folder_length(path, own_home) : 0;
      own > 0 && (own == path.size() || !is_in_file_name(path[own])))
    return own;
  const size_t name = 1 + windows_folder_length(path.substr(1), ":/Users/");
  if (name == 1) return 0;
  // A name may have spaces. It is known to go on after one only if a slash ends it.
  size_t end = name;
  while (end < path.size() && (is_in_file_name(path[end]) || path[end] == ' ' || path[end] == '\''))
    ++end;
  if (end == path.size() || (path[end] != '\\' && path[end] != '/'))
    for (end = name; end < path.size() && is_in_file_name(path[end]);) ++end;
  return end > name ? end : 0;
}

// Whether a path may start after this text. It may be a list of paths, or an option such as -I.
bool precedes_path(std::string_view before) {
  return before.empty() || before.ends_with("-I") || before.ends_with("\\n") ||
         (!is_in_file_name(before.back()) && before.back() != '~');
}

}  // namespace

std::string without_home(const std::string& text) {
  std::string own_home = home_folder();
  own_home.erase(own_home.find_last_not_of('/') + 1);
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    const bool has_drive = rest.size() > 2 && rest[1] == ':' &&
                           std::isalpha(static_cast<unsigned char>(rest[0])) != 0 &&
                           !result.ends_with('/');
    size_t length = 0;
    if ((has_drive || rest[0] == '/') && precedes_path(result))
      length = has_drive ? windows_home_length(rest, own_home) : home_length(rest, own_home);
    result += length > 0 ? '~' : text[at];
    at += length > 0 ? length : 1;
  }
  return result;
}

}  // namespace vkr::os
