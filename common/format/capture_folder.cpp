#include "common/format/capture_folder.h"

#include <zstd.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/json/json.h"
#include "common/spirv/module.h"

namespace vkr {
namespace {

bool is_there(const Path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

CaptureFolder::CaptureFolder(const Path& path) : path_(path) {
  const std::string source = (path_ / "capture.json").string();
  const std::string text = read_file_inside(path_, "capture.json", kMaxJsonBytes);
  capture_ = capture_from_json(parse_json(text, source), source);

  const std::string shader_source = (path_ / "shader.spv").string();
  const std::string shader = read_file_inside(path_, "shader.spv", kMaxShaderBytes);
  if (short_hash(bytes_of(shader)) != capture_.shader)
    throw Error::bad_input(
        "{} does not have the hash that capture.json gives: it is damaged or was replaced. Pass "
        "an edited shader with --spirv instead",
        shader_source);
  spirv_ = spirv::words_from(bytes_of(shader), shader_source);

  size_on_disk_bytes_ = text.size() + shader.size();
  for (const auto& [blob, size_bytes] : blobs_of(capture_)) {
    const Path file = path_inside(path_, blob_path(blob));
    std::error_code error;
    size_on_disk_bytes_ += fs::file_size(file, error);
    if (error)
      throw Error::bad_input("cannot read {}: {}. The capture is incomplete; copy it again",
                             file.string(), error.message());
  }
}

void CaptureFolder::read_blob(const std::string& blob, std::span<uint8_t> out) const {
  const std::string packed =
      read_file_inside(path_, blob_path(blob), ZSTD_compressBound(kMaxExtentBytes));
  const size_t size = ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size());
  std::string problem;
  if (ZSTD_isError(size) != 0)
    problem = strf("zstd says \"{}\"", ZSTD_getErrorName(size));
  else if (size != out.size())
    problem = strf("it holds {} bytes instead of {}", size, out.size());
  else if (long_hash(out) != blob)
    problem = "its checksum is wrong";
  if (!problem.empty())
    throw Error::bad_input("{} is damaged: {}. Copy or capture it again",
                           (path_ / blob_path(blob)).string(), problem);
}

void CaptureFolder::verify() const {
  const auto distinct = blobs_of(capture_);
  const std::vector blobs(distinct.begin(), distinct.end());
  parallel_for(blobs.size(), [&](size_t i) {
    Bytes bytes(blobs[i].second);
    read_blob(blobs[i].first, bytes);
  });
}

std::set<std::pair<std::string, uint64_t>> blobs_of(const Capture& capture) {
  std::set<std::pair<std::string, uint64_t>> blobs;
  for (const Region& region : capture.regions)
    for (const auto* extents :
         {&region.before, capture.outputs_hashed ? &region.before : &region.after})
      for (const Extent& extent : *extents) blobs.emplace(extent.blob, extent.range.size());
  return blobs;
}

Path blob_path(const std::string& blob) { return Path("blobs") / (blob + ".zst"); }

bool is_capture(const Path& path) {
  // One that has lost its capture.json still counts, or a set would pass without it.
  return is_there(path / "capture.json") || is_there(path / "shader.spv") ||
         is_there(path / "blobs");
}

}  // namespace vkr
