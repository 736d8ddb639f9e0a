// Reads captures from disk. A capture may come from anyone, so nothing in it is trusted.
#pragma once

#include <vector>

#include "common/format/capture.h"
#include "common/os/files.h"

namespace vkr {

class CaptureFolder {
 public:
  // Reads and checks capture.json and the SPIR-V, and checks that every blob's file exists.
  explicit CaptureFolder(const Path& path);

  const Path& path() const { return path_; }
  const Capture& capture() const { return capture_; }
  const Words& spirv() const { return spirv_; }
  uint64_t size_on_disk_bytes() const { return size_on_disk_bytes_; }

  // Decompresses a blob into `out` and verifies its checksum. The blob must be exactly the size of
  // `out`.
  void read_blob(const std::string& blob, std::span<uint8_t> out) const;
  // Verifies the checksum of every blob, without holding them all in memory at once.
  void verify() const;

 private:
  Path path_;
  Capture capture_;
  Words spirv_;
  uint64_t size_on_disk_bytes_ = 0;
};

Path blob_path(const std::string& blob);
// Returns each distinct blob that the capture has a file for, with its decompressed size.
std::set<std::pair<std::string, uint64_t>> blobs_of(const Capture& capture);

bool is_capture(const Path& path);

}  // namespace vkr
