// The layer's settings, which come from environment variables. docs/layer.md lists them.
#pragma once

#include <optional>

#include "common/format/descriptor_list.h"
#include "common/format/selector.h"
#include "common/format/watch.h"
#include "common/os/files.h"

namespace vkr::layer {

struct Settings {
  Path output;  // VKREPLAY_OUTPUT: the folder of the capture, or of the set of captures.
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;  // Write a set of captures, with one for each shape or pick.
  // If there are any, they replace the shader, grid and occurrence above.
  std::vector<Pick> picks;
  uint32_t count = 1;  // VKREPLAY_COUNT: also capture the dispatches after the selected one.
  // Each capture has a QueuePosition with the commands before its dispatch.
  bool notes_commands = false;

  std::optional<Watch> watch;  // VKREPLAY_FIND

  // The staging memory for copies of dispatches that may or may not turn out to be selected, and
  // for copies of resources that a dispatch may or may not use.
  uint64_t staging_budget_bytes = 1ULL << 30;
  DescriptorList descriptors;  // VKREPLAY_DESCRIPTORS: array elements to capture in any case.

  Path profile;         // VKREPLAY_PROFILE: the log file.
  bool light = false;   // Profile without adding barriers, so that dispatches can still overlap.
  bool coarse = false;  // The light mode, without timestamps at the application's barriers.
  // VKREPLAY_FLUSH: the application will be killed, so the light mode must not delay its log.
  bool flushes = !os::kTellsOfApplicationExit;
  bool logs_ranges = false;  // Log the memory that each dispatch binds.
  Path shader_dump;          // VKREPLAY_DUMP_SHADERS
  Path replace;              // VKREPLAY_REPLACE
  // VKREPLAY_ALTERNATE: if this is not 0, `replace` has so many numbered folders, which take turns.
  uint32_t turns = 0;
  uint32_t first_turn = 0;
  Path hits;         // VKREPLAY_HITS: the file of HitCounts.
  Path submissions;  // VKREPLAY_SUBMISSIONS: the log file. It implies only_replaces().

  bool logs_submissions() const { return !submissions.empty(); }
  bool profiles() const { return !profile.empty(); }
  bool replaces() const { return !replace.empty(); }
  bool captures() const { return !output.empty(); }
  bool watches() const { return watch.has_value(); }
  bool traces() const { return watch && watch->traces(); }
  bool validates() const { return watch && watch->validates; }
  // The validation layer must see resources as the application has made them.
  bool copies_resources() const { return captures() && !validates(); }
  // Command buffers keep their barriers and transfers too.
  bool records_commands() const { return notes_commands || traces(); }
  // The output is then a set of numbered captures, each with a QueuePosition.
  bool captures_many() const { return notes_commands || watches(); }
  // The layer then hooks only what a replacement needs, so that it costs the application little.
  bool only_replaces() const { return replaces() && !captures() && !profiles(); }
  bool any_request() const {
    return captures() || profiles() || replaces() || !shader_dump.empty();
  }
};

// Reads the variables on the first call. If one has a bad value, that is reported and the layer
// does nothing.
const Settings& settings();

}  // namespace vkr::layer
