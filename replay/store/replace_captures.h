// Puts a new capture or set in the place of an old one, without losing what the user has made
// beside the old captures: their source, their history and any other files.
#pragma once

#include "common/os/files.h"

namespace vkr {

// What became of the user's files. The paths of captures are relative to the old capture or set.
struct CarriedWork {
  std::vector<Path> carried;  // The captures whose files were copied to a new capture.
  std::vector<Path> kept;     // The captures whose files had no new capture of the same shader.
  Path kept_in;               // The folder beside the output that now holds those.
};

// Moves `staged` to `output`, which holds a capture or a set. Both must be on one file system, and
// the caller must have locked `output`. The caller also removes what is left at `staged`.
CarriedWork replace_captures(const Path& staged, const Path& output);

// Whether `staged` has a capture with the name of each capture of `output`.
bool has_every_capture_of(const Path& staged, const Path& output);

// Moves `folder` to the first free one of the names OUTPUT.SUFFIX, OUTPUT.SUFFIX-2 and so on, and
// returns that.
Path move_beside(const Path& folder, const Path& output, const std::string& suffix);

}  // namespace vkr
