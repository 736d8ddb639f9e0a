// Reads and collects data that may be too large for memory. Only a few megabytes are held at a
// time.
#pragma once

#include <optional>
#include <vector>

#include "common/os/files.h"

namespace vkr {

// Bytes in a file, behind a cache of pages. Only one thread may use it at a time.
class PagedFile {
 public:
  // Starts empty. What is appended moves to a temporary file once there is a megabyte of it.
  PagedFile() = default;
  // Reads the file as it is now. It stays readable if its name is removed.
  explicit PagedFile(const Path& path);

  uint64_t size_bytes() const { return stored_bytes_ + tail_.size(); }
  void read(uint64_t offset, void* out, size_t count) const;
  // Only for a file that started empty.
  void append(ByteView bytes);

  template <typename T>
  T read(uint64_t offset) const {
    T value;
    read(offset, &value, sizeof value);
    return value;
  }

 private:
  struct Page {
    uint64_t number = UINT64_MAX;
    Bytes bytes;
  };

  const Bytes& page(uint64_t number) const;

  std::string name_ = "a temporary file";
  mutable std::optional<File> file_;
  mutable std::vector<Page> cache_;
  uint64_t stored_bytes_ = 0;
  Bytes tail_;  // The appended bytes that are not in the file yet.
};

// An array of plain values that only grows.
template <typename T>
class PagedArray {
 public:
  size_t size() const { return file_.size_bytes() / sizeof(T); }
  T operator[](size_t index) const { return file_.read<T>(index * sizeof(T)); }
  void push_back(const T& value) { file_.append(bytes_at(&value, sizeof value)); }

 private:
  PagedFile file_;
};

}  // namespace vkr
