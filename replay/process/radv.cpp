#include "replay/process/radv.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "common/json/json.h"
#include "common/os/system.h"
#include "replay/process/driver.h"
#include "replay/process/installation.h"

namespace vkr::process {
namespace {

constexpr Chip kChips[] = {{"polaris10", "gfx803", ""},
                           {"vega10", "gfx900", ""},
                           {"raven", "gfx902", ""},
                           {"vega20", "gfx906", ""},
                           {"renoir", "gfx90c", ""},
                           {"navi10", "gfx1010", ""},
                           {"navi14", "gfx1012", ""},
                           {"navi21", "gfx1030", "sienna_cichlid"},
                           {"navi22", "gfx1031", ""},
                           {"navi23", "gfx1032", ""},
                           {"vangogh", "gfx1033", ""},
                           {"navi24", "gfx1034", ""},
                           {"rembrandt", "gfx1035", ""},
                           {"raphael", "gfx1036", "raphael_mendocino"},
                           {"navi31", "gfx1100", ""},
                           {"navi32", "gfx1101", ""},
                           {"navi33", "gfx1102", ""},
                           {"phoenix", "gfx1103", "gfx1103_r1"},
                           {"strix1", "gfx1150", "strix_point strix"},
                           {"strix_halo", "gfx1151", ""},
                           {"navi44", "gfx1200", ""},
                           {"navi48", "gfx1201", ""}};

std::vector<std::string> names_of(const Chip& chip) {
  return split(strf("{} {} {}", chip.name, chip.gfx, chip.aliases), " ");
}

// The folder of the driver library that a manifest names. A library that is named without a folder
// is in the same folder as the C library.
Path library_folder(const std::string& manifest) {
  const Json json = parse_json(read_file(manifest, 1 << 20), manifest);
  const Path library = Field(json, manifest)["ICD"]["library_path"].string();
  if (library.filename().string().find("radeon") == std::string::npos)
    throw Error::bad_input("--target needs RADV, and {} is another driver", manifest);
  return library.has_parent_path()
             ? absolute_path(absolute_path(manifest).parent_path() / library.parent_path())
             : os::system_library_folder();
}

// A Mesa from another release of the distribution comes with the C library that it needs, and must
// then be run through that library's dynamic linker.
os::Command command_for(const Path& folder, const std::string& preload) {
  os::Command command{
      {}, {{"VK_INSTANCE_LAYERS", ""}, {"NODEVICE_SELECT", "1"}, {"RADV_FORCE_FAMILY", ""}}};
  std::error_code ignored;
  if (!fs::equivalent(folder, os::system_library_folder(), ignored)) {
    command.environment["LD_LIBRARY_PATH"] =
        join(split(folder.string() + ":" + os::variable("LD_LIBRARY_PATH"), ":"), ":");
    for (const auto& entry : fs::directory_iterator(folder, ignored))
      if (entry.path().filename().string().starts_with("ld-linux"))
        command.arguments = {entry.path()};
  }
  // The library is named without its folder, since LD_PRELOAD cannot hold a path with a space.
  command.environment["LD_PRELOAD"] = preload;
  return command;
}

}  // namespace

std::span<const Chip> known_chips() { return kChips; }

const Chip& find_chip(const std::string& name) {
  std::vector<std::string> all;
  for (const Chip& chip : kChips) {
    const std::vector<std::string> names = names_of(chip);
    if (std::ranges::find(names, replace_all(lower_case(name), "-", "_")) != names.end())
      return chip;
    all.push_back(strf("{} ({})", chip.name, chip.gfx));
  }
  throw Error::bad_input(
      "--target {} is not a known chip. The known chips are {}. `vkreplay stats --list` shows "
      "which of them work with this RADV",
      name, join(all, ", "));
}

void expect_radv_possible(const char* option) {
  if (!os::kHasRadv)
    throw Error::could_not(
        "{} needs Mesa's RADV, which runs only on Linux. A capture from here opens there", option);
}

std::string radv_script() { return data_folder() / "get-radv.sh"; }

std::string installed_radv() {
  if (std::string manifest = find_driver("libvulkan_radeon"); !manifest.empty()) return manifest;
  throw Error::could_not(
      "--target needs RADV, which is not installed; install Mesa's Vulkan drivers "
      "(mesa-vulkan-drivers on Debian), or unpack one with {} and pass --driver",
      radv_script());
}

std::vector<Route> routes_to(const Chip& chip, const std::string& manifest) {
  constexpr const char* kShim = "libamdgpu_noop_drm_shim.so";
  const Path folder = library_folder(manifest);
  std::vector<Route> routes;
  // The DRM shim comes first, because it reports a real GPU's properties and the null device
  // guesses.
  for (const bool shim : {true, false})
    for (const std::string& name :
         !shim || fs::exists(folder / kShim) ? names_of(chip) : std::vector<std::string>()) {
      routes.push_back({shim ? RouteKind::kDrmShim : RouteKind::kNullDevice,
                        command_for(folder, shim ? kShim : ""), strf("RADV {})", name)});
      routes.back().command.environment[shim ? "AMDGPU_GPU_ID" : "RADV_FORCE_FAMILY"] = name;
    }
  return routes;
}

}  // namespace vkr::process
