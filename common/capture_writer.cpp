#include "common/capture_writer.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "common/capture_folder.h"
#include "common/error.h"
#include "common/json.h"
#include "common/parallel.h"

namespace vkr {
namespace {

// Small enough that threads share the work, and that `after` shares most blobs with `before`.
constexpr uint64_t kExtentBytes = 4 << 20;

void write_packed(const Path& path, ByteView bytes) {
  const size_t capacity = ZSTD_compressBound(bytes.size());
  const auto packed = std::make_unique_for_overwrite<uint8_t[]>(capacity);
  const size_t size = ZSTD_compress(packed.get(), capacity, bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0)
    throw Error::could_not("cannot compress {}: {}", path.string(), ZSTD_getErrorName(size));
  write_file(path, {packed.get(), size});
}

}  // namespace

CaptureWriter::CaptureWriter(const Path& parent)
    : scratch_(parent), folder_(scratch_.path() / "capture") {
  make_folders(folder_ / "blobs");
}

std::vector<Extent> CaptureWriter::store(ByteView contents) {
  std::vector<Extent> extents((contents.size() + kExtentBytes - 1) / kExtentBytes);
  parallel_for(extents.size(), [&](size_t i) {
    const Range range{i * kExtentBytes,
                      std::min<uint64_t>((i + 1) * kExtentBytes, contents.size())};
    const ByteView bytes = contents.subspan(range.begin, range.size());
    extents[i] = {range, long_hash(bytes)};
    {
      const std::lock_guard lock(mutex_);
      if (!stored_.insert(extents[i].blob).second) return;
    }
    write_packed(folder_ / blob_path(extents[i].blob), bytes);
  });
  return extents;
}

void CaptureWriter::describe(const Capture& capture, const Words& spirv) {
  const std::string text = json_text(capture_to_json(capture));
  // The reader's limits, applied now: a capture that could not be opened is worse than none.
  if (text.size() > kMaxJsonBytes || bytes_of(spirv).size() > kMaxShaderBytes)
    throw Error::could_not("its description or its shader is larger than a capture may hold");
  capture_from_json(parse_json(text, "capture.json"), "capture.json");
  write_file(folder_ / "shader.spv", bytes_of(spirv));
  write_file(folder_ / "capture.json", bytes_of(text));
}

}  // namespace vkr
