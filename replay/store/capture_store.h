// Opens what a user names on the command line: a capture, a set of captures, or a pack of either.
#pragma once

#include <deque>

#include "common/format/capture_folder.h"
#include "common/format/sequence.h"

namespace vkr {

// A pack, unpacked into a temporary folder that is removed with this object.
class OpenedPack {
 public:
  explicit OpenedPack(const Path& file);

  const Path& file() const { return file_; }
  // The folder of the capture or the set.
  const Path& root() const { return root_; }

 private:
  Path file_;
  ScratchFolder scratch_;
  Path root_;
};

// The captures that one path stands for.
struct CaptureSet {
  Path path;                         // As the user gave it.
  Path root;                         // The folder on disk.
  const OpenedPack* pack = nullptr;  // The pack that `root` lies in, if any.
  bool is_set = false;               // False for a single capture.
  std::vector<Path> captures;        // Their folders, sorted by name.
};

// Owns the packs that one run of the program has opened, so that each is unpacked only once.
class CaptureStore {
 public:
  // Throws unless the path leads to at least one capture. A folder from `optimize` stands for its
  // captures. The result is valid while the store is.
  CaptureSet open(const Path& path);
  // The same, for work on single dispatches. Several steps of a sequence become a set of them.
  CaptureSet open_each_step(const Path& path);
  // From now on, a path stands for these steps of its capture.
  void choose_steps(std::optional<StepRange> steps) { steps_ = steps; }
  bool has_chosen_steps() const { return steps_.has_value(); }
  // The place on disk that the path means. It may name a capture.json, a pack, or something in a
  // pack. Any other path is returned as it is.
  Path resolve(const Path& path);

  // The text with each pack's own name in place of its temporary folder, for showing to the user.
  std::string with_pack_names(std::string text) const;

 private:
  const OpenedPack* pack_along(const Path& path);

  std::deque<OpenedPack> packs_;
  std::optional<StepRange> steps_;
};

// The folder beside a pack that has its name without the ending, such as .vkr or .tar.gz.
Path default_unpack_folder(const Path& file);
// Unpacks into the folder `output`, which must not exist yet or be empty.
void unpack_to(const Path& file, const Path& output);

// Asked before a folder is replaced or deleted, so that a slip such as `-o .` loses no other files.
bool holds_only_captures(const Path& folder);

}  // namespace vkr
