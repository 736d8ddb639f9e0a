#include "common/os/windows/filesystem.h"

#include <algorithm>
#include <cstring>

#include "common/os/deadline.h"
#include "common/os/windows/internal.h"

namespace vkr::fs {
namespace {

using os::windows::filled_by;
using os::windows::Handle;
using os::windows::last_error;
using os::windows::long_form;
using os::windows::open_file;

bool was_absent() {
  const DWORD error = GetLastError();
  return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
         error == ERROR_INVALID_NAME || error == ERROR_DIRECTORY || error == ERROR_DELETE_PENDING;
}

// Other reparse points, such as OneDrive's, are ordinary files and folders.
bool is_link(DWORD attributes, DWORD reparse_tag) {
  return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(reparse_tag);
}

file_status status_with(const path& file, DWORD flags, OnFailure on_failure) {
  const Handle handle = open_file(file, FILE_READ_ATTRIBUTES, OPEN_EXISTING, flags);
  if (!handle) {
    if (was_absent()) return file_status(file_type::not_found);
    on_failure.report(last_error(), "cannot examine", file);
    return file_status(file_type::none);
  }
  FILE_ATTRIBUTE_TAG_INFO about{};
  if (GetFileType(handle.get()) != FILE_TYPE_DISK) return file_status(file_type::character);
  if (!GetFileInformationByHandleEx(handle.get(), FileAttributeTagInfo, &about, sizeof about))
    about.FileAttributes = GetFileAttributesW(long_form(file).c_str());  // FAT has no tags.
  if (is_link(about.FileAttributes, about.ReparseTag)) return file_status(file_type::symlink);
  const bool is_folder = (about.FileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return file_status(is_folder ? file_type::directory : file_type::regular);
}

BY_HANDLE_FILE_INFORMATION facts_of(const path& file, OnFailure on_failure) {
  BY_HANDLE_FILE_INFORMATION facts{};
  const Handle handle = open_file(file, FILE_READ_ATTRIBUTES, OPEN_EXISTING);
  if (!handle || !GetFileInformationByHandle(handle.get(), &facts))
    on_failure.report(last_error(), "cannot examine", file);
  return facts;
}

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

// Returns false, with the last error set, if the action still fails after that time.
template <typename Action>
bool despite_open_files(double seconds, const Action& action) {
  for (const Deadline deadline(seconds); !action(); Sleep(10)) {
    const DWORD error = GetLastError();
    const bool may_pass = error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED ||
                          error == ERROR_DIR_NOT_EMPTY;
    if (!may_pass || deadline.passed()) return false;
  }
  return true;
}

// Unlike MoveFileExW, this replaces a file that is being read. Not every file system can do it.
bool rename_as_posix(const path& from, const path& to) {
  constexpr DWORD kReplaceIfExists = 1;
  constexpr DWORD kPosixSemantics = 2;
  constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  const Handle file = open_file(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  const std::wstring name = long_form(to);
  std::vector<FILE_RENAME_INFO> request(2 +
                                        sizeof(wchar_t) * name.size() / sizeof(FILE_RENAME_INFO));
  // The flags take the place of ReplaceIfExists.
  const DWORD flags = kReplaceIfExists | kPosixSemantics;
  std::memcpy(request.data(), &flags, sizeof flags);
  request[0].FileNameLength = static_cast<DWORD>(sizeof(wchar_t) * name.size());
  std::memcpy(reinterpret_cast<char*>(request.data()) + offsetof(FILE_RENAME_INFO, FileName),
              name.data(), request[0].FileNameLength);
  return file && SetFileInformationByHandle(file.get(), kFileRenameInfoEx, request.data(),
                                            static_cast<DWORD>(std::span(request).size_bytes()));
}

}  // namespace

void OnFailure::report(std::error_code cause, const char* action, const path& subject) const {
  if (code_ == nullptr) throw filesystem_error(action + (" " + subject.string()), cause);
  *code_ = cause;
}

file_status status(const path& file, OnFailure on_failure) {
  return status_with(file, 0, on_failure);
}

file_status symlink_status(const path& file, OnFailure on_failure) {
  return status_with(file, FILE_FLAG_OPEN_REPARSE_POINT, on_failure);
}

bool exists(const path& file, OnFailure on_failure) {
  return fs::exists(fs::status(file, on_failure));
}

bool is_directory(const path& file, OnFailure on_failure) {
  return fs::is_directory(fs::status(file, on_failure));
}

bool is_regular_file(const path& file, OnFailure on_failure) {
  return fs::is_regular_file(fs::status(file, on_failure));
}

bool is_symlink(const path& file, OnFailure on_failure) {
  return fs::is_symlink(fs::symlink_status(file, on_failure));
}

bool is_empty(const path& file, OnFailure on_failure) {
  if (!fs::is_directory(file, on_failure)) return fs::file_size(file, on_failure) == 0;
  std::error_code error;
  const bool has_entries = directory_iterator(file, error) != directory_iterator();
  if (error) on_failure.report(error, "cannot list", file);
  return !error && !has_entries;
}

uint64_t file_size(const path& file, OnFailure on_failure) {
  const BY_HANDLE_FILE_INFORMATION facts = facts_of(file, on_failure);
  return facts.nNumberOfLinks == 0 ? UINT64_MAX : joined(facts.nFileSizeHigh, facts.nFileSizeLow);
}

uint64_t last_write_time(const path& file) {
  const FILETIME time = facts_of(file, {}).ftLastWriteTime;
  return joined(time.dwHighDateTime, time.dwLowDateTime);
}

bool equivalent(const path& first, const path& second, OnFailure on_failure) {
  const auto identity = [&](const path& file) {
    const BY_HANDLE_FILE_INFORMATION facts = facts_of(file, on_failure);
    return std::pair(facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow));
  };
  return fs::exists(first, on_failure) && identity(first) == identity(second);
}

path current_path() {
  return filled_by([](wchar_t* text, DWORD size) { return GetCurrentDirectoryW(size, text); });
}

path absolute(const path& file) {
  return filled_by([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(file.c_str(), size, text, nullptr);
  });
}

path canonical(const path& file, OnFailure on_failure) {
  const Handle handle = open_file(file, FILE_READ_ATTRIBUTES, OPEN_EXISTING);
  if (!handle) {
    on_failure.report(last_error(), "cannot find", file);
    return {};
  }
  const std::wstring real = filled_by([&](wchar_t* text, DWORD size) {
    return GetFinalPathNameByHandleW(handle.get(), text, size, 0);
  });
  if (real.starts_with(LR"(\\?\UNC\)")) return L"\\" + real.substr(7);
  // Some drives, such as RAM disks, give no final path.
  return real.starts_with(LR"(\\?\)") ? path(real.substr(4)) : fs::absolute(file);
}

path weakly_canonical(const path& file, OnFailure on_failure) {
  path full = fs::absolute(file);
  if (std::error_code ignored; fs::exists(full, ignored)) return fs::canonical(full, on_failure);
  if (!full.has_relative_path()) return full;
  return fs::weakly_canonical(full.parent_path(), on_failure) / full.filename();
}

void create_directories(const path& folder, OnFailure on_failure) {
  const path full = fs::absolute(folder);
  std::error_code ignored;
  if (fs::is_directory(full, ignored)) return;
  if (full.has_relative_path()) fs::create_directories(full.parent_path(), ignored);
  if (CreateDirectoryW(long_form(full).c_str(), nullptr)) return;
  const std::error_code cause = last_error();
  if (!fs::is_directory(full, ignored)) on_failure.report(cause, "cannot create", folder);
}

void create_hard_link(const path& existing, const path& link, OnFailure on_failure) {
  if (!CreateHardLinkW(long_form(link).c_str(), long_form(existing).c_str(), nullptr))
    on_failure.report(last_error(), "cannot create", link);
}

void rename(const path& from, const path& to, OnFailure on_failure) {
  // A folder can take the place of an empty one.
  if (std::error_code ignored; fs::is_directory(fs::symlink_status(from, ignored)) &&
                               fs::is_directory(fs::symlink_status(to, ignored)) &&
                               !RemoveDirectoryW(long_form(to).c_str()))
    return on_failure.report(last_error(), "cannot replace", to);
  // A virus scanner may hold a new file for seconds.
  if (!despite_open_files(5, [&] {
        return rename_as_posix(from, to) ||
               MoveFileExW(long_form(from).c_str(), long_form(to).c_str(),
                           MOVEFILE_REPLACE_EXISTING);
      }))
    on_failure.report(last_error(), "cannot rename", from);
}

bool remove(const path& file, OnFailure on_failure) {
  const std::wstring name = long_form(file);
  const DWORD attributes = GetFileAttributesW(name.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES && was_absent()) return false;
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0)
    SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_NORMAL);
  // Either function removes a link, and not what it leads to.
  const auto remove_one =
      (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? RemoveDirectoryW : DeleteFileW;
  if (despite_open_files(1, [&] { return remove_one(name.c_str()); })) return true;
  if (!was_absent()) on_failure.report(last_error(), "cannot remove", file);
  return false;
}

void remove_all(const path& file, OnFailure on_failure) {
  if (fs::is_directory(fs::symlink_status(file, on_failure)))
    for (const directory_entry& entry : directory_iterator(file, on_failure))
      fs::remove_all(entry.path(), on_failure);
  fs::remove(file, on_failure);
}

void copy(const path& from, const path& to, copy_options options, OnFailure on_failure) {
  const auto has = [&](copy_options option) { return (options & option) != copy_options::none; };
  if (fs::is_directory(fs::symlink_status(from, on_failure))) {
    fs::create_directories(to, on_failure);
    if (has(copy_options::recursive))
      for (const directory_entry& entry : directory_iterator(from, on_failure))
        fs::copy(entry.path(), to / entry.path().filename(), options, on_failure);
  } else if (!CopyFileExW(long_form(from).c_str(), long_form(to).c_str(), nullptr, nullptr, nullptr,
                          COPY_FILE_FAIL_IF_EXISTS | COPY_FILE_COPY_SYMLINK) &&
             !(GetLastError() == ERROR_FILE_EXISTS && has(copy_options::skip_existing))) {
    on_failure.report(last_error(), "cannot copy", from);
  }
}

template <bool kRecursive>
FolderIterator<kRecursive>::FolderIterator(const path& folder, directory_options options,
                                           OnFailure on_failure)
    : walk_(std::make_shared<Walk>(Walk{options})) {
  enter(folder, 0, on_failure);
}

template <bool kRecursive>
FolderIterator<kRecursive>& FolderIterator<kRecursive>::increment(OnFailure on_failure) {
  const Item left = std::move(walk_->waiting.back());
  walk_->waiting.pop_back();
  if (left.is_entered) enter(left.entry.path(), left.depth + 1, on_failure);
  return *this;
}

template <bool kRecursive>
void FolderIterator<kRecursive>::enter(const path& folder, int depth, OnFailure on_failure) {
  std::wstring pattern = long_form(folder);
  if (!pattern.empty()) pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
  WIN32_FIND_DATAW found;
  const HANDLE search = FindFirstFileW(pattern.c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) {
    if (GetLastError() != ERROR_ACCESS_DENIED ||
        walk_->options != directory_options::skip_permission_denied)
      on_failure.report(last_error(), "cannot list", folder);
    return;
  }
  const std::unique_ptr<void, decltype(&FindClose)> closer(search, FindClose);
  const size_t known = walk_->waiting.size();
  do {
    const std::wstring_view name = found.cFileName;
    if (name == L"." || name == L"..") continue;
    walk_->waiting.push_back({directory_entry(folder / std::wstring(name)), depth,
                              kRecursive &&
                                  (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 &&
                                  !is_link(found.dwFileAttributes, found.dwReserved0)});
  } while (FindNextFileW(search, &found));
  if (GetLastError() != ERROR_NO_MORE_FILES) on_failure.report(last_error(), "cannot list", folder);
  std::reverse(walk_->waiting.begin() + static_cast<std::ptrdiff_t>(known), walk_->waiting.end());
}

template class FolderIterator<false>;
template class FolderIterator<true>;

}  // namespace vkr::fs
