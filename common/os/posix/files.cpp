#include "common/os/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "common/base/error.h"
#include "common/os/environment.h"
#include "common/os/posix/internal.h"

namespace vkr {
namespace {

using os::posix::errno_text;
using os::posix::FileDescriptor;

// These take the cause from errno.
Error read_error(const Path& path) {
  const std::string cause = errno_text();
  return Error::bad_input("cannot read {}: {}", path.string(), cause);
}
Error write_error(const Path& path) {
  const std::string cause = errno_text();
  return Error::could_not("cannot write {}: {}", path.string(), cause);
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
FileDescriptor open_for_reading(const Path& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0) throw read_error(path);
  return file;
}

// A write past the file size limit (ulimit -f) would kill the process with SIGXFSZ, so it is
// refused beforehand. Returns false, with errno set, on any failure.
bool write_within_size_limit(int fd, ByteView bytes) {
  rlimit limit{};
  struct stat status {};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
      fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  return os::posix::write_all(fd, bytes);
}

Path system_temporary_folder() {
  const std::string folder = os::variable("TMPDIR");
  return absolute_path(folder.empty() ? "/tmp" : folder);
}

}  // namespace

struct File::State {
  FileDescriptor descriptor;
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
  FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) throw write_error(shown);
  return File(std::make_unique<State>(State{std::move(file), shown}));
}

File File::temporary() {
  // The folder is removed at once, and the open file lives on without a name.
  const ScratchFolder scratch;
  const Path path = scratch.path() / "data";
  FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0) throw write_error(path);
  return File(std::make_unique<State>(State{std::move(file), path}));
}

void File::seek(uint64_t offset) {
  if (lseek(state_->descriptor.get(), static_cast<off_t>(offset), SEEK_SET) < 0)
    throw read_error(state_->shown_as);
}

size_t File::read(std::span<char> buffer) {
  for (;;) {
    const ssize_t count = ::read(state_->descriptor.get(), buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (errno != EINTR) throw read_error(state_->shown_as);
  }
}

void File::write(ByteView bytes) {
  if (!write_within_size_limit(state_->descriptor.get(), bytes))
    throw write_error(state_->shown_as);
}

std::optional<uint64_t> File::size_bytes() const {
  struct stat status {};
  if (fstat(state_->descriptor.get(), &status) != 0) throw read_error(state_->shown_as);
  return S_ISREG(status.st_mode) ? std::optional<uint64_t>(status.st_size) : std::nullopt;
}

// The file is opened for each call, since an application that has the layer loaded may close
// descriptors that are not its own.
std::error_code append_to_file(const Path& path, ByteView bytes, bool create) noexcept {
  const FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (create ? O_CREAT : 0), 0666));
  if (file.get() >= 0 && write_within_size_limit(file.get(), bytes)) return {};
  return {errno, std::generic_category()};
}

bool create_new_file(const Path& path) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0 && errno != EEXIST) throw write_error(path);
  return file.get() >= 0;
}

Path absolute_path(const Path& path) {
  // ".." is kept, because after a symbolic link it cannot be resolved from the text alone.
  Path result;
  for (const Path& part : path.empty() ? fs::current_path() : fs::absolute(path))
    if (!part.empty() && part != ".") result /= part;
  return result;
}

bool is_possible_name(std::string_view name) { return name.find('\0') == std::string_view::npos; }

void copy_permissions(const Path& from, const Path& to) {
  fs::permissions(to, fs::status(from).permissions());
}

FileIdentity file_identity(const Path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) throw read_error(path);
  return {status.st_dev, status.st_ino};
}

bool move_if_vacant(const Path& from, const Path& to) {
  // When rename(2) moves a folder, it replaces an empty folder and nothing else.
  if (std::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR) return false;
  throw Error::could_not("cannot create {}: {}", to.string(), errno_text());
}

bool exchange_in_one_step(const Path& first, const Path& second) {
  return renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0;
}

ScratchFolder::ScratchFolder() : ScratchFolder(system_temporary_folder()) {}

ScratchFolder::ScratchFolder(const Path& parent) {
  std::string name = (parent / ".vkreplay-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw Error::could_not("cannot write in {}: {}", parent.string(), errno_text());
  path_ = name;
}

}  // namespace vkr
