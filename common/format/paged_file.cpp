#include "common/format/paged_file.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr {
namespace {

constexpr size_t kFilePageBytes = 16 << 10;
constexpr size_t kCachedPages = 256;
constexpr size_t kTailBytes = 64 * kFilePageBytes;

}  // namespace

PagedFile::PagedFile(const Path& path)
    : name_(path.string()), file_(File::open(path)), cache_(kCachedPages) {
  const std::optional<uint64_t> size_bytes = file_->size_bytes();
  if (!size_bytes) throw Error::bad_input("cannot read {}: it is not a regular file", name_);
  stored_bytes_ = *size_bytes;
}

const Bytes& PagedFile::page(uint64_t number) const {
  Page& cached = cache_[number % kCachedPages];
  if (cached.number == number) return cached.bytes;
  const uint64_t begin = number * kFilePageBytes;
  cached.number = UINT64_MAX;
  cached.bytes.resize(std::min<uint64_t>(kFilePageBytes, stored_bytes_ - begin));
  file_->seek(begin);
  if (file_->read({reinterpret_cast<char*>(cached.bytes.data()), cached.bytes.size()}) !=
      cached.bytes.size())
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
  if (!file_) {
    file_ = File::temporary();
    cache_.resize(kCachedPages);
  }
  // Only whole pages are stored, so a cached page never goes out of date.
  file_->seek(stored_bytes_);
  file_->write(ByteView(tail_).first(kTailBytes));
  stored_bytes_ += kTailBytes;
  tail_.erase(tail_.begin(), tail_.begin() + kTailBytes);
}

}  // namespace vkr
