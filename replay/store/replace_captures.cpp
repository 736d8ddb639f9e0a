#include "replay/store/replace_captures.h"

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/format/capture_folder.h"
#include "common/format/keys.h"

namespace vkr {
namespace {

// The relative paths of the captures. It is the empty path if `root` is itself a capture.
std::set<Path> capture_names(const Path& root) {
  if (is_capture(root)) return {Path()};
  std::set<Path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(root))
    if (is_capture(entry.path())) names.insert(entry.path().filename());
  return names;
}

// The names of everything in a capture's folder that is not the capture itself.
std::vector<Path> users_files(const Path& capture) {
  std::vector<Path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(capture))
    if (const std::string name = entry.path().filename().string();
        name != "capture.json" && name != "shader.spv" && name != "blobs" &&
        !name.starts_with(".vkreplay-"))
      names.emplace_back(name);
  return names;
}

// The shape of each capture that can be opened.
std::map<Path, ShapeKey> shapes_in(const Path& root) {
  std::map<Path, ShapeKey> shapes;
  for (const Path& name : capture_names(root)) {
    try {
      shapes.emplace(name, shape_key(CaptureFolder(root / name).capture()));
    } catch (const Error&) {
      // A damaged capture is paired with no other, so its files stay with it.
      continue;
    }
  }
  return shapes;
}

// Pairs old captures with new ones of the same shader, and those of the same shape first.
std::map<Path, Path> find_successors(const Path& staged, const Path& output) {
  std::map<Path, ShapeKey> unpaired = shapes_in(staged);
  const std::map<Path, ShapeKey> old = shapes_in(output);
  std::map<Path, Path> successors;
  for (const bool same_shape : {true, false})
    for (const auto& one : old) {
      if (successors.contains(one.first) || users_files(output / one.first).empty()) continue;
      const auto found = std::ranges::find_if(unpaired, [&](const auto& other) {
        return same_shape ? other.second == one.second
                          : other.second.pipeline.shader == one.second.pipeline.shader;
      });
      if (found == unpaired.end()) continue;
      successors[one.first] = found->first;
      unpaired.erase(found);
    }
  return successors;
}

// The files are copied, so that the old capture is whole until it is replaced. Returns false if one
// of them cannot be copied.
bool copy_users_files(const Path& from, const Path& to) {
  for (const Path& name : users_files(from)) {
    std::error_code error;
    fs::copy(from / name, to / name, fs::copy_options::recursive | fs::copy_options::copy_symlinks,
             error);
    if (!error) continue;
    for (const Path& copied : users_files(to)) fs::remove_all(to / copied);
    return false;
  }
  // The results of an unfinished search hold only for the old capture's inputs.
  if (fs::is_directory(fs::symlink_status(to / "history")))
    for (const Path& file : std::vector<Path>(fs::directory_iterator(to / "history"), {}))
      if (file.filename().string().starts_with("tune-") && file.extension() == ".json")
        fs::remove(file);
  return true;
}

}  // namespace

CarriedWork replace_captures(const Path& staged, const Path& output) {
  const std::map<Path, Path> successors = find_successors(staged, output);
  CarriedWork work;
  for (const Path& name : capture_names(output)) {
    if (users_files(output / name).empty()) continue;
    const bool carried =
        successors.contains(name) && copy_users_files(output / name, staged / successors.at(name));
    (carried ? work.carried : work.kept).push_back(name);
  }
  if (work.kept.empty()) {
    exchange_folders(staged, output);
    return work;
  }
  // The exchange itself gives the old captures their lasting name, so they are never hidden.
  work.kept_in = move_beside(staged, output, "old");
  try {
    exchange_folders(work.kept_in, output);
  } catch (const Error&) {
    move_if_vacant(work.kept_in, staged);
    throw;
  }
  make_folders(staged);
  for (const Path& name : capture_names(work.kept_in))
    if (std::ranges::count(work.kept, name) == 0) fs::rename(work.kept_in / name, staged / name);
  return work;
}

bool has_every_capture_of(const Path& staged, const Path& output) {
  return std::ranges::includes(capture_names(staged), capture_names(output));
}

Path move_beside(const Path& folder, const Path& output, const std::string& suffix) {
  for (int number = 1;; ++number) {
    Path place = output;
    place += number == 1 ? "." + suffix : strf(".{}-{}", suffix, number);
    if (move_if_vacant(folder, place)) return place;
  }
}

}  // namespace vkr
