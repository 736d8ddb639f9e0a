#include "common/os/files.h"

#include <algorithm>
#include <random>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/os/windows/internal.h"

namespace vkr {
namespace {

namespace win = os::windows;

// These take the cause from the last error.
Error read_error(const Path& path) {
  const std::string cause = win::last_error_text();
  return Error::bad_input("cannot read {}: {}", path.string(), cause);
}
Error write_error(const Path& path) {
  const std::string cause = win::last_error_text();
  return Error::could_not("cannot write {}: {}", path.string(), cause);
}

win::Handle open_for_reading(const Path& path) {
  win::Handle file = win::open_file(path, GENERIC_READ, OPEN_EXISTING);
  if (!file) throw read_error(path);
  return file;
}

Path temporary_folder() {
  return absolute_path(
      win::filled_by([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }));
}

std::string scratch_name() { return strf(".vkreplay-{:06x}", std::random_device()() & 0xFFFFFF); }

}  // namespace

struct File::State {
  win::Handle handle;
  Path shown_as;
};

File::File(std::unique_ptr<State> state) : state_(std::move(state)) {}
File::File(File&& other) noexcept = default;
File& File::operator=(File&& other) noexcept = default;
File::~File() = default;

File File::open(const Path& path) {
  return File(std::make_unique<State>(State{open_for_reading(path), path}));
}

File File::create(const Path& path, const Path& shown_as) {
  const Path& shown = shown_as.empty() ? path : shown_as;
  win::Handle file = win::open_file(path, GENERIC_WRITE, CREATE_ALWAYS);
  if (!file) throw write_error(shown);
  return File(std::make_unique<State>(State{std::move(file), shown}));
}

File File::temporary() {
  for (;;) {
    const Path path = temporary_folder() / scratch_name();
    if (win::Handle file = win::open_file(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                                          FILE_FLAG_DELETE_ON_CLOSE))
      return File(std::make_unique<State>(State{std::move(file), path}));
    if (GetLastError() != ERROR_FILE_EXISTS) throw write_error(path);
  }
}

void File::seek(uint64_t offset) {
  if (!SetFilePointerEx(state_->handle.get(), {.QuadPart = static_cast<LONGLONG>(offset)}, nullptr,
                        FILE_BEGIN))
    throw read_error(state_->shown_as);
}

size_t File::read(std::span<char> buffer) {
  DWORD count = 0;
  const auto size = static_cast<DWORD>(std::min<size_t>(buffer.size(), 1 << 24));
  if (!ReadFile(state_->handle.get(), buffer.data(), size, &count, nullptr))
    throw read_error(state_->shown_as);
  return count;
}

std::optional<uint64_t> File::size_bytes() const {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(state_->handle.get()) != FILE_TYPE_DISK) return std::nullopt;
  if (!GetFileInformationByHandle(state_->handle.get(), &facts)) throw read_error(state_->shown_as);
  if ((facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return std::nullopt;
  return uint64_t{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow;
}

void File::write(ByteView bytes) {
  if (!win::write_all(state_->handle.get(), bytes)) throw write_error(state_->shown_as);
}

// With no other right to write, each write goes to the end of the file in one piece.
std::error_code append_to_file(const Path& path, ByteView bytes, bool create) noexcept try {
  const win::Handle file =
      win::open_file(path, FILE_APPEND_DATA, create ? OPEN_ALWAYS : OPEN_EXISTING);
  return file && win::write_all(file.get(), bytes) ? std::error_code() : win::last_error();
} catch (const std::bad_alloc&) {
  return std::make_error_code(std::errc::not_enough_memory);
}

bool create_new_file(const Path& path) {
  const win::Handle file = win::open_file(path, GENERIC_WRITE, CREATE_NEW);
  if (!file && GetLastError() != ERROR_FILE_EXISTS) throw write_error(path);
  return static_cast<bool>(file);
}

// Windows resolves ".." from the text alone.
Path absolute_path(const Path& path) {
  const Path full = fs::absolute(path.empty() ? "." : path);
  return full.has_filename() ? full : full.parent_path();
}

FileIdentity file_identity(const Path& path) {
  const win::Handle file =
      win::open_file(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!file || !GetFileInformationByHandle(file.get(), &facts)) throw read_error(path);
  // Some network drives give every file the same index, but they report no hard links.
  if (facts.nNumberOfLinks <= 1)
    return {UINT64_MAX, std::hash<std::wstring>()(win::long_form(path))};
  // On ReFS, only the longer id is unique.
  if (FILE_ID_INFO id{}; GetFileInformationByHandleEx(file.get(), FileIdInfo, &id, sizeof id))
    return {id.VolumeSerialNumber, hash_of(ByteView(id.FileId.Identifier))};
  return {facts.dwVolumeSerialNumber, uint64_t{facts.nFileIndexHigh} << 32 | facts.nFileIndexLow};
}

bool is_possible_name(std::string_view name) { return is_portable_name(name); }

// A new file gets the permissions of its folder.
void copy_permissions(const Path& /*from*/, const Path& /*to*/) {}

bool move_if_vacant(const Path& from, const Path& to) {
  if (!is_vacant(to)) return false;
  std::error_code error;
  fs::rename(from, to, error);
  if (error && is_vacant(to))
    throw Error::could_not(
        "cannot move {} to {}: {}. Close any program that has a file in it open, or works in it",
        from.string(), to.string(), error.message());
  return !error;
}

bool exchange_in_one_step(const Path& /*first*/, const Path& /*second*/) { return false; }

ScratchFolder::ScratchFolder() : ScratchFolder(temporary_folder()) {}

ScratchFolder::ScratchFolder(const Path& parent) {
  for (;;) {
    path_ = parent / scratch_name();
    if (CreateDirectoryW(win::long_form(path_).c_str(), nullptr)) return;
    if (GetLastError() == ERROR_ALREADY_EXISTS) continue;
    const std::string cause = win::last_error_text();
    throw Error::could_not("cannot write in {}: {}", parent.string(), cause);
  }
}

}  // namespace vkr
