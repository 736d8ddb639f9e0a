// Writes captures to disk.
#pragma once

#include <mutex>
#include <set>

#include "common/format/capture_folder.h"

namespace vkr {

// Builds a capture in a hidden folder, and publishes it with one rename, so that it appears either
// whole or not at all.
//
// If this process has already published a blob, the new capture gets a hard link to it. Contents
// that the captures of a set share are then on disk once, and each capture is still self-contained.
class CaptureWriter {
 public:
  // `parent` is the folder in which the capture will appear.
  explicit CaptureWriter(const Path& parent);

  // Stores a region's contents. Extents that have equal bytes share one blob.
  std::vector<Extent> store(ByteView contents);
  // Stores the bytes `kept` of a region of another capture. With `only_hashes`, it computes the
  // extents and writes no blobs.
  std::vector<Extent> store_part(const CaptureFolder& from, const std::vector<Extent>& contents,
                                 const RangeSet& kept, bool only_hashes);
  // Writes capture.json and shader.spv.
  void describe(const Capture& capture, const Words& spirv);
  const Path& folder() const { return folder_; }
  // Moves the capture to `destination`. Returns false if that is taken, and the caller may then try
  // another.
  bool publish(const Path& destination) const;
  // Replaces a capture of the same shader, and leaves its other files, such as source and history,
  // alone. The capture can be opened at every moment, as either the old or the new one.
  void replace(const CaptureFolder& old) const;

 private:
  // Whether the blob's file still has to be written. It links the file if it was published before.
  bool is_new(const std::string& blob);
  void store_blob(const std::string& blob, ByteView bytes);
  void note_published(const Path& destination) const;

  ScratchFolder scratch_;
  Path folder_;
  std::mutex mutex_;
  std::set<std::string> stored_;
};

// The name of the capture's folder in a set. `number` counts from 1 among those that would have the
// same.
std::string name_in_set(const Capture& capture, int number);

// Replaces the capture.json in `folder`, in one step. The blobs that it names must be there.
void rewrite_description(const Path& folder, const Capture& capture);

}  // namespace vkr
