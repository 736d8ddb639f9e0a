// Packs: a capture or a set of captures as one archive file. Packs are written as plain tar. They
// are read from tar (plain, or compressed with gzip, zstd or xz) and from zip.
#pragma once

#include <set>

#include "common/os/files.h"

namespace vkr {

// Everything in the folder except scratch folders, as sorted relative paths.
std::set<Path> paths_to_pack(const Path& folder);

// Packs the contents of `folder` under a top folder that is named after `file`. Files that are hard
// links to each other are stored once. Equal contents give equal bytes, whatever their times,
// owners and permissions. An existing `file` is replaced in one step, and keeps its permissions.
void write_pack(const Path& folder, const Path& file);

// Unpacks into `folder`, which must be empty. Only folders and regular files are created, and only
// inside `folder`. Throws if the archive is damaged, holds anything else, or exceeds a size limit.
// What was unpacked up to that point is left for the caller to remove.
void read_pack(const Path& file, const Path& folder);

// True if `file` is a regular file that starts like an archive, even if it is damaged further on.
// Throws if it is a regular file that cannot be read.
bool is_pack(const Path& file);

}  // namespace vkr
