// The part of std::filesystem that vkreplay uses, written for Windows. MinGW's own stops at paths
// of 260 characters, knows no links, and so removes what a junction leads to. Here a junction
// counts as a symbolic link.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <vector>

#include "common/os/windows/path.h"

namespace vkr::fs {

using std::filesystem::copy_options;
using std::filesystem::directory_options;
using std::filesystem::file_status;
using std::filesystem::file_type;
using std::filesystem::filesystem_error;

// The optional last argument of each function. A failure sets the code, or throws if there is none.
class OnFailure {
 public:
  OnFailure() = default;
  OnFailure(std::error_code& code) : code_(&code) { code.clear(); }  // NOLINT(*-explicit-*)

  void report(std::error_code cause, const char* action, const path& subject) const;

 private:
  std::error_code* code_ = nullptr;
};

file_status status(const path& file, OnFailure on_failure = {});
file_status symlink_status(const path& file, OnFailure on_failure = {});
inline bool exists(file_status status) { return std::filesystem::exists(status); }
inline bool is_directory(file_status status) { return status.type() == file_type::directory; }
inline bool is_regular_file(file_status status) { return status.type() == file_type::regular; }
inline bool is_symlink(file_status status) { return status.type() == file_type::symlink; }
bool exists(const path& file, OnFailure on_failure = {});
bool is_directory(const path& file, OnFailure on_failure = {});
bool is_regular_file(const path& file, OnFailure on_failure = {});
bool is_symlink(const path& file, OnFailure on_failure = {});
bool is_empty(const path& file, OnFailure on_failure = {});
uint64_t file_size(const path& file, OnFailure on_failure = {});
// In Windows' own unit, for comparisons.
uint64_t last_write_time(const path& file);
bool equivalent(const path& first, const path& second, OnFailure on_failure = {});

path current_path();
path absolute(const path& file);
path canonical(const path& file, OnFailure on_failure = {});
path weakly_canonical(const path& file, OnFailure on_failure = {});

void create_directories(const path& folder, OnFailure on_failure = {});
void create_hard_link(const path& existing, const path& link, OnFailure on_failure = {});
// Both of these try for a second, since a virus scanner opens each new file for a moment.
void rename(const path& from, const path& to, OnFailure on_failure = {});
bool remove(const path& file, OnFailure on_failure = {});
void remove_all(const path& file, OnFailure on_failure = {});
// It takes the options `recursive`, `copy_symlinks` and `skip_existing`. A link is never followed.
void copy(const path& from, const path& to, copy_options options = {}, OnFailure on_failure = {});

class directory_entry {
 public:
  explicit directory_entry(fs::path file) : path_(std::move(file)) {}

  const fs::path& path() const { return path_; }
  operator const fs::path&() const { return path_; }  // NOLINT(*-explicit-*)
  bool is_directory(OnFailure on_failure = {}) const { return fs::is_directory(path_, on_failure); }
  bool is_regular_file(OnFailure on_failure = {}) const {
    return fs::is_regular_file(path_, on_failure);
  }
  bool is_symlink(OnFailure on_failure = {}) const { return fs::is_symlink(path_, on_failure); }
  uint64_t file_size(OnFailure on_failure = {}) const { return fs::file_size(path_, on_failure); }
  uint64_t last_write_time() const { return fs::last_write_time(path_); }
  file_status symlink_status(OnFailure on_failure = {}) const {
    return fs::symlink_status(path_, on_failure);
  }

 private:
  fs::path path_;
};

// It reads a whole folder at once and holds no handle, which would keep that folder from being
// renamed.
template <bool kRecursive>
class FolderIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = directory_entry;
  using difference_type = std::ptrdiff_t;
  using pointer = const directory_entry*;
  using reference = const directory_entry&;

  FolderIterator() = default;
  explicit FolderIterator(const fs::path& folder, OnFailure on_failure = {})
      : FolderIterator(folder, directory_options::none, on_failure) {}
  FolderIterator(const fs::path& folder, directory_options options, OnFailure on_failure = {});

  reference operator*() const { return walk_->waiting.back().entry; }
  pointer operator->() const { return &**this; }
  FolderIterator& operator++() { return increment({}); }
  void operator++(int) { ++*this; }
  FolderIterator& increment(OnFailure on_failure);
  bool operator==(const FolderIterator& other) const { return is_at_end() == other.is_at_end(); }

  FolderIterator begin() const { return *this; }
  FolderIterator end() const { return {}; }

  int depth() const { return walk_->waiting.back().depth; }
  void disable_recursion_pending() { walk_->waiting.back().is_entered = false; }

 private:
  struct Item {
    directory_entry entry;
    int depth = 0;
    bool is_entered = false;
  };
  struct Walk {
    directory_options options = directory_options::none;
    std::vector<Item> waiting;  // The last is the current one.
  };

  bool is_at_end() const { return !walk_ || walk_->waiting.empty(); }
  void enter(const fs::path& folder, int depth, OnFailure on_failure);

  std::shared_ptr<Walk> walk_;
};

using directory_iterator = FolderIterator<false>;
using recursive_directory_iterator = FolderIterator<true>;

template <bool kRecursive>
FolderIterator<kRecursive> end(const FolderIterator<kRecursive>& /*iterator*/) {
  return {};
}

}  // namespace vkr::fs

template <bool kRecursive>
inline constexpr bool std::ranges::enable_borrowed_range<vkr::fs::FolderIterator<kRecursive>> =
    true;
