#include "common/os/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "common/base/error.h"

namespace vkr {
namespace {

Path system_temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return absolute_path(folder != nullptr && *folder != 0 ? folder : "/tmp");
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

std::string errno_text() { return std::generic_category().message(errno); }

std::string read_file(const Path& path, uint64_t max_bytes) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0)
    throw Error::bad_input("cannot read {}: {}", path.string(), errno_text());
  if (!S_ISREG(status.st_mode)) throw Error::bad_input("{} is not a regular file", path.string());
  const auto size_bytes = static_cast<uint64_t>(status.st_size);
  if (size_bytes > max_bytes)
    throw Error::bad_input("{} has {} bytes, and at most {} are possible", path.string(),
                           size_bytes, max_bytes);
  std::string text(size_bytes, 0);
  for (size_t done = 0; done < text.size();) {
    const ssize_t count = read(file.get(), text.data() + done, text.size() - done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw Error::bad_input("cannot read {}: {}", path.string(), errno_text());
    if (count == 0) text.resize(done);
    done += count;
  }
  return text;
}

Path path_inside(const Path& folder, const Path& relative) {
  Path path = folder;
  for (const Path& part : relative) {
    if (part == ".." || part.has_root_directory() || part.native().find('\0') != std::string::npos)
      throw Error::bad_input("the path {} leads out of {}", relative.string(), folder.string());
    path /= part;
    std::error_code ignored;
    if (fs::is_symlink(path, ignored))
      throw Error::bad_input("{} is a symbolic link, which is never followed inside a capture",
                             path.string());
  }
  return path;
}

std::string read_file_inside(const Path& folder, const Path& relative, uint64_t max_bytes) {
  return read_file(path_inside(folder, relative), max_bytes);
}

bool fits_size_limit(int fd, uint64_t more_bytes) {
  rlimit limit{};
  struct stat status {};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
      fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size + more_bytes <= limit.rlim_cur)
    return true;
  errno = EFBIG;
  return false;
}

bool write_all(int fd, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

void write_file(const Path& path, ByteView bytes) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0 || !fits_size_limit(file.get(), bytes.size()) || !write_all(file.get(), bytes))
    throw Error::could_not("cannot write {}: {}", path.string(), errno_text());
}

void replace_file(const Path& path, ByteView bytes) {
  const ScratchFolder scratch(absolute_path(path).parent_path());
  write_file(scratch.path() / path.filename(), bytes);
  if (std::rename((scratch.path() / path.filename()).c_str(), path.c_str()) != 0)
    throw Error::could_not("cannot write {}: {}", path.string(), errno_text());
}

void make_folders(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw Error::could_not("cannot create the folder {}: {}", path.string(), error.message());
}

Path absolute_path(const Path& path) {
  // ".." stays: after a symbolic link it cannot be resolved from the text alone.
  Path result;
  for (const Path& part : path.empty() ? fs::current_path() : fs::absolute(path))
    if (!part.empty() && part != ".") result /= part;
  return result;
}

Path common_folder(const std::vector<Path>& files) {
  Path folder = files.at(0).parent_path();
  for (const Path& file : files)
    while (*file.parent_path().lexically_relative(folder).begin() == "..")
      folder = folder.parent_path();
  return folder;
}

bool is_vacant(const Path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || (fs::is_directory(status) && fs::is_empty(path, ignored));
}

bool move_if_vacant(const Path& from, const Path& to) {
  // rename(2) replaces an empty folder and no other thing, in one step.
  if (std::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR) return false;
  throw Error::could_not("cannot create {}: {}", to.string(), errno_text());
}

ScratchFolder::ScratchFolder() : ScratchFolder(system_temporary_folder()) {}

ScratchFolder::ScratchFolder(const Path& parent) {
  std::string name = (parent / ".vkreplay-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw Error::could_not("cannot write in {}: {}", parent.string(), errno_text());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace vkr
