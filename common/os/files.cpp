// The functions of files.h that need only standard C++. The others are in each platform's folder.
#include "common/os/files.h"

#include "common/base/error.h"
#include "common/os/process.h"

namespace vkr {

std::string File::read_some(size_t max_bytes) {
  std::string bytes(max_bytes, 0);
  bytes.resize(read(bytes));
  return bytes;
}

std::string read_file(const Path& path, uint64_t max_bytes) {
  File file = File::open(path);
  const std::optional<uint64_t> size_bytes = file.size_bytes();
  if (!size_bytes) throw Error::bad_input("{} is not a regular file", path.string());
  if (*size_bytes > max_bytes)
    throw Error::bad_input("{} has {} bytes, and at most {} are possible", path.string(),
                           *size_bytes, max_bytes);
  std::string text(*size_bytes, 0);
  for (size_t done = 0; done < text.size();) {
    const size_t count = file.read(std::span(text).subspan(done));
    if (count == 0) text.resize(done);
    done += count;
  }
  return text;
}

Path path_inside(const Path& folder, const Path& relative) {
  Path path = folder;
  for (const Path& part : relative) {
    if (part == ".." || part.has_root_path() || part.string().find('\0') != std::string::npos)
      throw Error::bad_input("the path {} leads out of {}", relative.string(), folder.string());
    if (!is_possible_name(part.string()))
      throw Error::bad_input("no file can have the name {} on this system", part.string());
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

void write_file(const Path& path, ByteView bytes) { File::create(path).write(bytes); }

void replace_file(const Path& path, ByteView bytes) {
  replace_file_with(path, [&](File& file) { file.write(bytes); });
}

void replace_file_with(const Path& path, const std::function<void(File&)>& write) {
  const ScratchFolder scratch(absolute_path(path).parent_path());
  {
    File file = File::create(scratch.path() / path.filename());
    write(file);
  }
  std::error_code error;
  fs::rename(scratch.path() / path.filename(), path, error);
  if (error) throw Error::could_not("cannot write {}: {}", path.string(), error.message());
}

void make_folders(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw Error::could_not("cannot create the folder {}: {}", path.string(), error.message());
}

Path common_folder(const std::vector<Path>& files) {
  Path folder = files.at(0).parent_path();
  for (const Path& file : files)
    for (Path way;
         (way = file.parent_path().lexically_relative(folder)).empty() || *way.begin() == "..";
         folder = folder.parent_path())
      if (!folder.has_relative_path())
        throw Error::could_not("{} and {} must be on the same drive", files[0].string(),
                               file.string());
  return folder;
}

bool is_vacant(const Path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || (fs::is_directory(status) && fs::is_empty(path, ignored));
}

void exchange_folders(const Path& replacement, const Path& target) {
  if (exchange_in_one_step(replacement, target)) return;
  // Windows and NFS cannot exchange, so there the target is briefly absent. If this process is
  // killed just then, the user finds the old contents beside it.
  const Path old = absolute_path(target) += strf(".old-{}", os::this_process_id());
  const auto move = [&](const Path& from, const Path& to) {
    if (!move_if_vacant(from, to))
      throw Error::could_not("cannot replace {}: {} is in the way", target.string(), to.string());
  };
  move(target, old);
  try {
    move(replacement, target);
  } catch (const Error&) {
    move(old, target);
    throw;
  }
  move(old, replacement);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace vkr
