// Running RADV's compiler for an AMD GPU that is not here.
#pragma once

#include "common/os/process.h"

namespace vkr::process {

struct Chip {
  const char* name;
  const char* gfx;
  const char* aliases;  // Space-separated: what some Mesa versions or AMD call it.
};

std::span<const Chip> known_chips();
// By any of its names. Throws, listing them, if there is none.
const Chip& find_chip(const std::string& name);

// The manifest of the RADV that the loader would find.
std::string installed_radv();
// Where the script that unpacks a newer RADV is installed.
std::string radv_script();

// One way that may make a RADV take itself for a chip. Only trying tells.
struct Route {
  std::string kind;     // "drm-shim" or "null device"; "device" for a real one.
  os::Command command;  // What goes before vkreplay's own command line.
  std::string device;   // A part of the name that the device must have.
};

std::vector<Route> routes_to(const Chip& chip, const std::string& manifest);

}  // namespace vkr::process
