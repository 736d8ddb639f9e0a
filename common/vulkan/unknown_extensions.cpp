#include "common/vulkan/unknown_extensions.h"

#include "common/base/text.h"
#include "common/vulkan/tables.h"

namespace vkr {

std::vector<std::string> unknown_extension_notes(const std::vector<std::string>& enabled) {
  std::vector<std::string> notes;
  for (const std::string& name : enabled)
    if (find_extension(name) == nullptr)
      notes.push_back(
          strf("the application enables {}, which vkreplay does not know, so a replay lacks that "
               "extension's features and any state that its commands set",
               name));
  return notes;
}

}  // namespace vkr
