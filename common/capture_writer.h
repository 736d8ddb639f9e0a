#pragma once

#include <mutex>
#include <set>

#include "common/capture.h"
#include "common/files.h"

namespace vkr {

// Builds a capture in a hidden folder. It appears by one rename, whole or not at all.
class CaptureWriter {
 public:
  // `parent` is the folder in which the capture will appear.
  explicit CaptureWriter(const Path& parent);

  // Stores a region's contents. Equal stretches are stored once.
  std::vector<Extent> store(ByteView contents);
  void describe(const Capture& capture, const Words& spirv);
  // False if `destination` is taken; another may be tried then.
  bool publish(const Path& destination) const { return move_if_vacant(folder_, destination); }

 private:
  ScratchFolder scratch_;
  Path folder_;
  std::mutex mutex_;
  std::set<std::string> stored_;
};

}  // namespace vkr
