#pragma once

#include <mutex>
#include <set>

#include "common/format/capture_folder.h"

namespace vkr {

// Builds a capture in a hidden folder. It appears by one rename, whole or not at all.
// A blob that an earlier writer of this process has published becomes a hard link to that, so a set
// has shared contents once on disk, and yet each of its captures is whole.
class CaptureWriter {
 public:
  // `parent` is the folder in which the capture will appear.
  explicit CaptureWriter(const Path& parent);

  // Stores a region's contents. Equal stretches are stored once.
  std::vector<Extent> store(ByteView contents);
  // Stores the part `kept` of another capture's contents; or only works out its hashes.
  std::vector<Extent> store_part(const CaptureFolder& from, const std::vector<Extent>& contents,
                                 const RangeSet& kept, bool only_hashes);
  void describe(const Capture& capture, const Words& spirv);
  const Path& folder() const { return folder_; }
  // False if `destination` is taken; another may be tried then.
  bool publish(const Path& destination) const;
  // Takes the place of a capture of the same shader, and leaves its other files alone. That opens
  // at every moment, as the old one or as the new.
  void replace(const CaptureFolder& old) const;

 private:
  bool is_new(const std::string& blob);
  void store_blob(const std::string& blob, ByteView bytes);
  void note_published(const Path& destination) const;

  ScratchFolder scratch_;
  Path folder_;
  std::mutex mutex_;
  std::set<std::string> stored_;
};

}  // namespace vkr
