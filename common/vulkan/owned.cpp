#include "common/vulkan/owned.h"

#include "common/base/error.h"
#include "common/vulkan/tables.h"

namespace vkr {

void expect_success(VkResult result, const char* call) {
  if (result != VK_SUCCESS)
    throw Error::could_not("{} returned {}", call, enum_name("VkResult", result));
}

}  // namespace vkr
