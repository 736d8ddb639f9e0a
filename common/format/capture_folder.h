// Reads captures from disk. A capture may come from anyone, so nothing in it is trusted.
#pragma once

#include <vector>

#include "common/format/capture.h"
#include "common/format/sequence.h"
#include "common/os/files.h"

namespace vkr {

// What a replay has in the bytes that a trimmed capture has dropped.
constexpr uint8_t kDroppedByte = 0xC5;

// A capture, or some steps of a sequence. The path CAPTURE/steps/3 names one step, and
// CAPTURE/steps/3-5 several. That folder exists only once it holds source or a history.
class CaptureFolder {
 public:
  // Reads and checks capture.json and the SPIR-V, and checks that every blob's file exists.
  explicit CaptureFolder(const Path& path);
  // Some steps of the same capture.
  CaptureFolder(const CaptureFolder& other, StepRange steps);
  // The steps of `cut` as one dispatch, even if there is only one.
  CaptureFolder(const CaptureFolder& other, const SequenceCut& cut);
  // Another dispatch, whose extents name the same blobs.
  CaptureFolder(const CaptureFolder& other, Capture capture, Words spirv);

  // A dispatch that is not stored anywhere, and has no blobs.
  CaptureFolder(Path path, Capture capture, Words spirv);

  // These two let a copy of it be sent to another process. Only that copy may be used.
  CaptureFolder() = default;
  template <typename Visit>
  void visit_members(Visit& visit) {
    visit(path_, root_, stored_, steps_, capture_, passes_, selected_spirv_, spirv_,
          size_on_disk_bytes_);
  }

  // The folder of the source and the history.
  const Path& path() const { return path_; }
  // The folder of capture.json.
  const Path& root() const { return root_; }
  // All that capture.json holds.
  const Capture& stored() const { return *stored_; }
  StepRange steps() const { return steps_; }
  // The steps as one dispatch. If there are several, it is a SequenceCut::whole(), and passes() has
  // each.
  const Capture& capture() const { return *capture_; }
  const std::vector<PassCapture>& passes() const { return passes_; }
  // Throws if there are several steps.
  const Words& spirv() const;
  Words spirv_of_step(uint32_t step) const;
  Words read_code(const std::vector<Extent>& code, const std::string& hash) const;
  uint64_t size_on_disk_bytes() const { return size_on_disk_bytes_; }

  // Decompresses the extent's bytes into `out`, which has their size, and verifies the checksum of
  // its blob.
  void read(const Extent& extent, std::span<uint8_t> out) const;
  // Returns a range of some contents. Bytes that they lack get the value `absent`.
  Bytes read(const std::vector<Extent>& contents, Range range, uint8_t absent = kDroppedByte) const;
  // Verifies the checksum of every blob, without holding them all in memory at once.
  void verify() const;

 private:
  void choose(StepRange steps);
  void read_blob(const std::string& blob, std::span<uint8_t> out) const;

  Path path_;
  Path root_;
  std::shared_ptr<const Capture> stored_;
  StepRange steps_;
  std::shared_ptr<const Capture> capture_;
  std::vector<PassCapture> passes_;
  std::shared_ptr<const Words> selected_spirv_;
  std::shared_ptr<const Words> spirv_;
  uint64_t size_on_disk_bytes_ = 0;
};

// The path that names some steps of a capture.
Path steps_path(const CaptureFolder& folder, StepRange steps);
Path blob_path(const std::string& blob);
// Returns each distinct blob that the capture has a file for, with its decompressed size.
std::set<std::pair<std::string, uint64_t>> blobs_of(const Capture& capture);

bool is_capture(const Path& path);

}  // namespace vkr
