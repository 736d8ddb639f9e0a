#include "common/os/windows/path.h"

#include <algorithm>

#include "common/os/windows/internal.h"

namespace vkr::fs {

path::path(std::string_view text) : path(os::windows::to_wide(text)) {}

std::string path::string() const {
  std::string text = os::windows::to_utf8(native());
  std::ranges::replace(text, '\\', '/');
  return text;
}

path path::lexically_normal() const {
  const path normal = standard_.lexically_normal().native();
  return is_on_network() && !normal.is_on_network() ? path(L'\\' + normal.native()) : normal;
}

}  // namespace vkr::fs
