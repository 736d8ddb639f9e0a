#include "common/format/paged_file.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr {
namespace {

constexpr size_t kFilePageBytes = 16 << 10;
constexpr size_t kCachedPages = 256;
constexpr size_t kTailBytes = 64 * kFilePageBytes;

}  // namespace

PagedFile::PagedFile(const Path& path) {
  if (std::error_code ignored; fs::is_regular_file(path, ignored)) open(path, std::ios::in);
  const std::streamoff end = file_.pubseekoff(0, std::ios::end);
  if (end < 0)
    throw Error::bad_input("cannot read {}: it is not a regular file that can be opened",
                           path.string());
  stored_bytes_ = end;
}

void PagedFile::open(const Path& path, std::ios::openmode mode) {
  name_ = path.string();
  cache_.resize(kCachedPages);
  file_.pubsetbuf(nullptr, 0);
  file_.open(path, mode | std::ios::binary);
}

const Bytes& PagedFile::page(uint64_t number) const {
  Page& cached = cache_[number % kCachedPages];
  if (cached.number == number) return cached.bytes;
  const uint64_t begin = number * kFilePageBytes;
  cached.number = UINT64_MAX;
  cached.bytes.resize(std::min<uint64_t>(kFilePageBytes, stored_bytes_ - begin));
  const auto count = static_cast<std::streamsize>(cached.bytes.size());
  file_.pubseekpos(static_cast<std::streamoff>(begin));
  if (file_.sgetn(reinterpret_cast<char*>(cached.bytes.data()), count) != count)
    throw Error::could_not("{} became shorter while it was read", name_);
  cached.number = number;
  return cached.bytes;
}

void PagedFile::read(uint64_t offset, void* out, size_t count) const {
  if (offset > size_bytes() || count > size_bytes() - offset)
    throw Error::could_not("{} changed while it was read", name_);
  for (auto* to = static_cast<uint8_t*>(out); count > 0;) {
    const bool is_stored = offset < stored_bytes_;
    const Bytes& from = is_stored ? page(offset / kFilePageBytes) : tail_;
    const size_t start = is_stored ? offset % kFilePageBytes : offset - stored_bytes_;
    const size_t piece = std::min(count, from.size() - start);
    std::memcpy(to, from.data() + start, piece);
    to += piece;
    offset += piece;
    count -= piece;
  }
}

void PagedFile::append(ByteView bytes) {
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
  if (tail_.size() < kTailBytes) return;
  if (!file_.is_open()) {
    // The folder is removed at once, so nothing is left behind if the process is killed.
    const ScratchFolder scratch;
    open(scratch.path() / "index", std::ios::in | std::ios::out | std::ios::trunc);
  }
  // Only whole pages are stored, so a cached page never goes out of date.
  constexpr auto kCount = static_cast<std::streamsize>(kTailBytes);
  file_.pubseekpos(static_cast<std::streamoff>(stored_bytes_));
  if (file_.sputn(reinterpret_cast<const char*>(tail_.data()), kCount) != kCount)
    throw Error::could_not("cannot write {}; set TMPDIR to a folder with free space", name_);
  stored_bytes_ += kTailBytes;
  tail_.erase(tail_.begin(), tail_.begin() + kCount);
}

}  // namespace vkr
