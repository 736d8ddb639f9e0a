// The functions of files.h that need only standard C++. The others are in each platform's folder.
#include "common/os/files.h"

#include "common/base/error.h"

namespace vkr {

Path path_inside(const Path& folder, const Path& relative) {
  Path path = folder;
  for (const Path& part : relative) {
    if (part == ".." || part.has_root_path() || part.string().find('\0') != std::string::npos)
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

Path absolute_path(const Path& path) {
  // ".." is kept, because after a symbolic link it cannot be resolved from the text alone.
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

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace vkr
