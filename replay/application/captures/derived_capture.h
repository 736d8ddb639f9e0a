// Writes a capture that is made from another one, with other inputs, another shader or the outputs
// of a replay.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/capture_writer.h"
#include "common/format/shader.h"
#include "replay/worker/options.h"

namespace vkr {

// One dispatch, whose contents start as those of a capture.
class DerivedCapture {
 public:
  // `from` must outlive this object. The new capture is built in a hidden folder in `parent`.
  DerivedCapture(const CaptureFolder& from, const Path& parent);

  // Its extents name blobs of `from`, or those that set() has stored.
  Capture& capture() { return capture_; }
  void set_shader(const Shader& shader);
  // Puts the bytes at `offset` of a region, before or after the dispatch.
  void set(uint32_t region, std::vector<Extent> Region::*contents, uint64_t offset, ByteView bytes);
  // `destination` must be vacant.
  void publish(const Path& destination);

 private:
  const CaptureFolder& from_;
  Capture capture_;
  Words spirv_;
  CaptureWriter writer_;
  std::set<std::string> own_blobs_;
};

// Writes the dispatch as a capture by itself, without what ties it to a run.
void write_alone(const CaptureFolder& folder, const Path& destination);

// Replays the dispatch in a worker, and writes a capture that has the outputs of that replay
// and names its device.
// The outputs of a reference are for another device to be tested against. The capture then keeps
// its pipeline and its subgroup size, and this throws if the reference cannot give that size.
void write_with_replayed_outputs(const CaptureFolder& folder, const ReplayOptions& replay,
                                 const Path& destination, bool is_reference = false);

// For a capture of a replacement, the dispatch that the application asked for. It has the
// replacement's outputs.
CaptureFolder with_original_shader(const CaptureFolder& folder);

}  // namespace vkr
