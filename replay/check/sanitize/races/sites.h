// Finds the instructions that the race check must log, and reads their scopes and semantics.
#pragma once

#include "replay/check/sanitize/races/events.h"
#include "replay/check/sanitize/races/memory_map.h"

namespace vkr::races {

// The operands of a site that is an access. It has either a path, or an image and a coordinate.
struct SiteOperands {
  std::optional<AccessPath> path;
  uint32_t image = 0;
  uint32_t coordinate = 0;
  uint32_t stored = 0;  // The id of the value of a plain store, or 0.
  uint32_t stored_type = 0;
};

struct ShaderSites {
  // The first two are the sites of kStart and kStride.
  std::vector<Site> sites;
  std::vector<SiteOperands> operands;  // For each site.
  std::set<std::string> not_checked;
  bool has_vulkan_memory_model = false;

  // Whether a run could find anything.
  bool needs_run(const Analysis& analysis) const;
  bool tells_subgroups_apart() const;
  bool may_order_by_atomics() const;
  // Whether one workgroup might wait for another, so that none may be left out of a run.
  bool groups_may_communicate = false;
};

constexpr uint32_t kStartSite = 0;
constexpr uint32_t kStrideSite = 1;

ShaderSites find_sites(const Analysis& analysis, const MemoryMap& memory);

}  // namespace vkr::races
