// Reading, writing and moving files. Each error names the path and the cause.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "common/base/bytes.h"
#include "platform.h"

namespace vkr {

using Path = fs::path;

constexpr uint64_t kMaxFileBytes = 1ULL << 30;

// An open file, for contents that are read or written piece by piece.
class File {
 public:
  static File open(const Path& path);
  // Creates the file, or empties it. Errors name `shown_as` if it is given, which is for a file
  // that will be renamed once it is complete.
  static File create(const Path& path, const Path& shown_as = {});
  // An empty file to write and read. It is gone once it is closed, even if the process is killed.
  static File temporary();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Returns the next bytes, or an empty string at the end. If another process then appends to the
  // file, a later call returns what it appended.
  std::string read_some(size_t max_bytes = 1 << 16);
  // Returns how many bytes it put in the buffer, which is 0 only at the end.
  size_t read(std::span<char> buffer);
  void write(ByteView bytes);
  // Sets where the next read or write starts.
  void seek(uint64_t offset);
  // Returns nullopt if it is not a regular file.
  std::optional<uint64_t> size_bytes() const;

 private:
  struct State;
  explicit File(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Reads regular files only, because a pipe or a device could block or never end.
std::string read_file(const Path& path, uint64_t max_bytes = kMaxFileBytes);
// For folders that came from someone else. Refuses a symbolic link or ".." anywhere in `relative`.
std::string read_file_inside(const Path& folder, const Path& relative, uint64_t max_bytes);
// Returns `folder / relative`. Throws if that leaves `folder` or passes through a symbolic link.
Path path_inside(const Path& folder, const Path& relative);

void write_file(const Path& path, ByteView bytes);
// The new contents appear whole or not at all. A symbolic link at `path` is replaced, not followed.
void replace_file(const Path& path, ByteView bytes);
// The same, for contents that `write` writes piece by piece.
void replace_file_with(const Path& path, const std::function<void(File&)>& write);
// Appends with a single write, so that the data of several processes do not interleave. Returns the
// cause of a failure instead of throwing. A missing file is a failure unless `create` is set.
std::error_code append_to_file(const Path& path, ByteView bytes, bool create) noexcept;
// Creates an empty file, or returns false if the name is taken. If several processes try the same
// name, exactly one succeeds.
bool create_new_file(const Path& path);
// Creates a folder and any missing parents.
void make_folders(const Path& path);

// Gives a file that is to replace another the permissions of that one.
void copy_permissions(const Path& from, const Path& to);

// Whether a file may have this name, without a folder, on this system.
bool is_possible_name(std::string_view name);

// Makes a path absolute, and removes its "." parts and any trailing slash.
Path absolute_path(const Path& path);
// The deepest folder that contains all of these absolute paths.
Path common_folder(const std::vector<Path>& files);
// Two paths have the same identity if they are hard links to one file.
using FileIdentity = std::pair<uint64_t, uint64_t>;
FileIdentity file_identity(const Path& path);

// True if `path` does not exist or is an empty folder.
bool is_vacant(const Path& path);
// Renames a folder in one step. Returns false, and changes nothing, if `to` is not vacant.
bool move_if_vacant(const Path& from, const Path& to);
// Swaps two existing folders, in one step if the file system can do that. Errors name `target`.
void exchange_folders(const Path& replacement, const Path& target);
// Returns false, and changes nothing, if the file system cannot do that.
bool exchange_in_one_step(const Path& first, const Path& second);

// A new temporary folder. The destructor removes it with all its contents.
class ScratchFolder {
 public:
  // In the system's temporary folder.
  ScratchFolder();
  // A hidden folder in `parent`, so that what is built in it can be renamed into place.
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace vkr
