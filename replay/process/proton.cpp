#include "replay/process/proton.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::process {
namespace {

// vkd3d-proton separates the members of a list by commas or semicolons.
std::string with_member(const std::string& list, const std::string& member) {
  if (std::ranges::count(split(list, ",;"), member) > 0) return list;
  return list.empty() ? member : list + "," + member;
}

}  // namespace

os::Environment proton_environment(os::Environment current) {
  // In DXVK_CONFIG a later setting wins, and a [section] applies to all settings after it. The
  // user's settings therefore come last.
  std::string dxvk = "dxvk.enableDescriptorHeap = False; dxvk.enableDescriptorBuffer = False";
  if (const std::string& own = current["DXVK_CONFIG"]; !own.empty()) dxvk += "; " + own;
  return {// Otherwise a cached pipeline is created from a module identifier, without its SPIR-V.
          {"VKD3D_CONFIG", with_member(current["VKD3D_CONFIG"], "pipeline_library_ignore_spirv")},
          {"VKD3D_DISABLE_EXTENSIONS",
           with_member(current["VKD3D_DISABLE_EXTENSIONS"], "VK_EXT_descriptor_buffer")},
          {"DXVK_CONFIG", dxvk}};
}

}  // namespace vkr::process
