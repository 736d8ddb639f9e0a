#include "common/format/capture_writer.h"

#include <zstd.h>

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/json/json.h"

namespace vkr {
namespace {

// Extents are small enough that several threads can share the work, and that a region's contents
// after the dispatch share most of their blobs with those before it.
constexpr uint64_t kExtentBytes = 4 << 20;

Bytes compressed(ByteView bytes, int level) {
  Bytes packed(ZSTD_compressBound(bytes.size()));
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0)
    throw Error::could_not("cannot compress: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

// Chooses the zstd level. Model weights and other floats shrink by only a few percent, and
// compressing them takes several times as long as copying. If three samples show such data, the
// lowest level is used, which does little more than copy.
int compression_level(ByteView bytes) {
  constexpr size_t kSampleBytes = 16 << 10;
  if (bytes.size() < 16 * kSampleBytes) return 1;
  for (const size_t at : {size_t{0}, bytes.size() / 2, bytes.size() - kSampleBytes})
    if (compressed(bytes.subspan(at, kSampleBytes), 1).size() < kSampleBytes / 8 * 7) return 1;
  return -1000;
}

// The blobs that this process has published. The object is never destroyed, because the layer may
// still be writing a capture when the application exits.
struct Published {
  std::mutex mutex;
  // The path of each blob's file, by the blob's name.
  std::map<std::string, Path> files;
};
Published& published() {
  static auto* const kAll = new Published();
  return *kAll;
}

// Indentation would make the description of a sequence three times as large.
std::string description_text(const Capture& capture) {
  return (capture.steps.empty() ? json_text : json_line)(capture_to_json(capture));
}

bool try_hard_link(const Path& existing, const Path& link) {
  std::error_code error;
  fs::create_hard_link(existing, link, error);
  return !error;
}

bool link_published(const std::string& blob, const Path& to) {
  const std::lock_guard lock(published().mutex);
  const auto found = published().files.find(blob);
  return found != published().files.end() && try_hard_link(found->second, to);
}

}  // namespace

CaptureWriter::CaptureWriter(const Path& parent)
    : scratch_(parent), folder_(scratch_.path() / "capture") {
  make_folders(folder_ / "blobs");
}

bool CaptureWriter::is_new(const std::string& blob) {
  const std::lock_guard lock(mutex_);
  return stored_.insert(blob).second && !link_published(blob, folder_ / blob_path(blob));
}

void CaptureWriter::store_blob(const std::string& blob, ByteView bytes) {
  if (is_new(blob))
    write_file(folder_ / blob_path(blob), compressed(bytes, compression_level(bytes)));
}

std::vector<Extent> CaptureWriter::store(ByteView contents) {
  std::vector<Extent> extents((contents.size() + kExtentBytes - 1) / kExtentBytes);
  parallel_for(extents.size(), [&](size_t i) {
    const Range range{i * kExtentBytes,
                      std::min<uint64_t>((i + 1) * kExtentBytes, contents.size())};
    const ByteView bytes = contents.subspan(range.begin, range.size());
    extents[i] = {range, long_hash(bytes)};
    store_blob(extents[i].blob, bytes);
  });
  return extents;
}

std::vector<Extent> CaptureWriter::store_part(const CaptureFolder& from,
                                              const std::vector<Extent>& contents,
                                              const RangeSet& kept, bool only_hashes) {
  std::vector<std::vector<Extent>> parts(contents.size());
  parallel_for(contents.size(), [&](size_t i) {
    const Extent& whole = contents[i];
    const RangeSet ranges = kept & RangeSet(whole.range);
    if (ranges == RangeSet(whole.range) && whole.blob_bytes == 0) {
      parts[i] = {whole};
      const Path file = folder_ / blob_path(whole.blob);
      const Path old = path_inside(from.root(), blob_path(whole.blob));
      if (!only_hashes && is_new(whole.blob) && !try_hard_link(old, file))
        write_file(file, bytes_of(read_file(old)));
      return;
    }
    if (ranges.empty()) return;
    Bytes bytes(whole.range.size());
    from.read(whole, bytes);
    for (const Range& range : ranges) {
      const ByteView part = ByteView(bytes).subspan(range.begin - whole.range.begin, range.size());
      parts[i].push_back({range, long_hash(part)});
      if (!only_hashes) store_blob(parts[i].back().blob, part);
    }
  });
  std::vector<Extent> extents;
  for (const std::vector<Extent>& some : parts)
    extents.insert(extents.end(), some.begin(), some.end());
  return extents;
}

void CaptureWriter::note_published(const Path& destination) const {
  const std::lock_guard lock(published().mutex);
  for (const std::string& blob : stored_) published().files[blob] = destination / blob_path(blob);
}

bool CaptureWriter::publish(const Path& destination) const {
  if (!move_if_vacant(folder_, destination)) return false;
  note_published(destination);
  return true;
}

void CaptureWriter::replace(const CaptureFolder& old) const {
  std::error_code error;
  const auto move = [&](const Path& file) {
    fs::rename(folder_ / file, path_inside(old.path(), file), error);
    if (error)
      throw Error::could_not("cannot write {}: {}", (old.path() / file).string(), error.message());
  };
  for (const std::string& blob : stored_) move(blob_path(blob));
  move("capture.json");
  for (const auto& [blob, size_bytes] : blobs_of(old.stored()))
    if (!stored_.contains(blob)) fs::remove(old.path() / blob_path(blob), error);
  note_published(old.path());
}

void CaptureWriter::describe(const Capture& capture, const Words& spirv) {
  const std::string text = description_text(capture);
  // Apply the reader's limits before writing, because a capture that cannot be opened is worse than
  // none.
  if (text.size() > kMaxJsonBytes || bytes_of(spirv).size() > kMaxShaderBytes)
    throw Error::could_not("its description or its shader is larger than a capture may hold");
  capture_from_json(parse_json(text, "capture.json"), "capture.json");
  write_file(folder_ / "shader.spv", bytes_of(spirv));
  write_file(folder_ / "capture.json", bytes_of(text));
}

void rewrite_description(const Path& folder, const Capture& capture) {
  replace_file(folder / "capture.json", bytes_of(description_text(capture)));
}

std::string name_in_set(const Capture& capture, int number) {
  return strf("{}-{}x{}x{}{}", file_name_part(display_name(capture)), capture.groups[0],
              capture.groups[1], capture.groups[2], number == 1 ? "" : strf("-{}", number));
}

}  // namespace vkr
