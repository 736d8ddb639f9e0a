// Files, with errors that name the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "common/base/bytes.h"

namespace vkr {

namespace fs = std::filesystem;
using Path = fs::path;

// Owns a file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();
  int get() const { return fd_; }

 private:
  int fd_;
};

constexpr uint64_t kMaxFileBytes = 1ULL << 30;

std::string errno_text();

// Regular files only: a pipe or a device could block or never end.
std::string read_file(const Path& path, uint64_t max_bytes = kMaxFileBytes);
// For folders that came from someone else. Refuses a link or ".." anywhere in `relative`.
std::string read_file_inside(const Path& folder, const Path& relative, uint64_t max_bytes);
// Throws unless `folder / relative` stays inside `folder` without passing a link.
Path path_inside(const Path& folder, const Path& relative);

// False, with errno set, if not all was written.
bool write_all(int fd, ByteView bytes);
// False, with errno set, if growing the file by so much would have the process sent SIGXFSZ.
bool fits_size_limit(int fd, uint64_t more_bytes);
void write_file(const Path& path, ByteView bytes);
// Appears whole or not at all, and replaces a link rather than follow it.
void replace_file(const Path& path, ByteView bytes);
void make_folders(const Path& path);

// Absolute, and without "." parts or a trailing slash.
Path absolute_path(const Path& path);
// The deepest folder that holds all of these absolute paths.
Path common_folder(const std::vector<Path>& files);
// True if nothing is at `path`, or an empty folder.
bool is_vacant(const Path& path);
// Renames a folder unless `to` is taken, which returns false.
bool move_if_vacant(const Path& from, const Path& to);

// A fresh folder, removed with all in it on destruction.
class ScratchFolder {
 public:
  // In the system's temporary folder.
  ScratchFolder();
  // Hidden in `parent`, so that what is built in it can be renamed into place.
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace vkr
