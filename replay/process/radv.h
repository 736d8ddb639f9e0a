// Running RADV's shader compiler for an AMD GPU that this machine does not have.
#pragma once

#include "common/base/enum_names.h"
#include "common/os/process.h"

namespace vkr::process {

struct Chip {
  const char* name;
  const char* gfx;
  const char* aliases;  // Other names that Mesa versions or AMD use, separated by spaces.
};

std::span<const Chip> known_chips();
// Finds a chip by any of its names. If there is no such chip, the error lists the known ones.
const Chip& find_chip(const std::string& name);

// The ICD manifest of the RADV that the Vulkan loader would find.
std::string installed_radv();
// Throws on a system for which there is no RADV.
void expect_radv_possible(const char* option);
// The path of the installed script that downloads and unpacks a newer RADV.
std::string radv_script();

// How a driver comes to compile for a GPU: it has the GPU, or RADV simulates it in one of two ways.
enum class RouteKind { kDevice, kDrmShim, kNullDevice };
inline EnumNames names_of(RouteKind) { return {"device", "drm-shim", "null device"}; }

// One way to make RADV report a chip that is not present. Whether it works depends on the Mesa
// version, so the caller tries each in turn.
struct Route {
  RouteKind kind = RouteKind::kDevice;
  os::Command command;  // The environment, and a prefix for vkreplay's own command line.
  std::string device;   // The route worked if the device's name contains this.
};

std::vector<Route> routes_to(const Chip& chip, const std::string& manifest);

}  // namespace vkr::process
