// A capture or a set as one file: a tar archive of its folder.
#pragma once

#include <string>

#include "common/os/files.h"

namespace vkr {

// Files that are hard links to each other go in once.
void write_pack(const Path& folder, const Path& file);
// `folder` must be empty. Only folders and regular files come out, and only inside it.
void read_pack(const Path& file, const Path& folder);

// If the path is a pack's or leads into one: the same in a temporary copy, which lasts until
// close_packs(). Else the path itself.
Path through_packs(const Path& path);
// The pack that such a path lies in; empty if none.
Path pack_of(const Path& path);
// With the paths of those copies put back to the packs'.
std::string with_pack_names(std::string text);
void close_packs();

}  // namespace vkr
