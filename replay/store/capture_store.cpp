#include "replay/store/capture_store.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/store/archive.h"
#include "replay/store/optimized_folder.h"

namespace vkr {
namespace {

// Returns the folder of the capture or the set. An archive usually wraps it in one top folder.
Path unpack_into(const Path& file, const Path& folder) {
  read_pack(file, folder);
  const std::vector<Path> top(fs::directory_iterator(folder), {});
  return top.size() == 1 && fs::is_directory(top[0]) ? top[0] : folder;
}

bool has_captures_below(const Path& folder) {
  std::error_code ignored;
  for (auto entry = fs::recursive_directory_iterator(folder, ignored); entry != fs::end(entry);
       entry.increment(ignored))
    if (entry->path().filename() == "capture.json" || entry->path().extension() == ".vkr")
      return true;
  return false;
}

std::vector<Path> captures_of_set(const Path& folder) {
  std::error_code error;
  if (fs::is_regular_file(folder, error))
    throw Error::bad_input("{} is a file, but neither a capture.json nor a pack", folder.string());
  std::vector<Path> captures;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const Path name = entry.path().filename();
    if (name.string().starts_with('.')) continue;
    if (is_capture(entry.path()))
      captures.push_back(path_inside(folder, name));
    else if (name.extension() == ".vkr" || has_captures_below(entry.path()))
      throw Error::bad_input(
          "{} is a pack or a set of its own, and so no part of the set {}. Name it by itself, or "
          "move it away; `vkreplay check` takes several paths",
          entry.path().string(), folder.string());
  }
  if (error)
    throw Error::bad_input("cannot open the capture {}: {}", folder.string(), error.message());
  if (captures.empty())
    throw Error::bad_input(
        "{} is neither a capture nor a set: there is no capture.json in it or in a folder directly "
        "below it",
        folder.string());
  std::ranges::sort(captures);
  return captures;
}

}  // namespace

OpenedPack::OpenedPack(const Path& file) : file_(file), root_(unpack_into(file, scratch_.path())) {}

const OpenedPack* CaptureStore::pack_along(const Path& path) {
  std::error_code ignored;
  Path file = path;
  while (file.has_relative_path() && !fs::exists(file, ignored)) file = file.parent_path();
  if (!fs::is_regular_file(file, ignored) || file.filename() == "capture.json") return nullptr;
  const auto known = std::ranges::find(packs_, file, &OpenedPack::file);
  if (known != packs_.end()) return &*known;
  return is_pack(file) ? &packs_.emplace_back(file) : nullptr;
}

Path CaptureStore::resolve(const Path& path) {
  Path folder = path;
  if (const OpenedPack* pack = pack_along(path)) {
    const Path rest = path.lexically_relative(pack->file());
    folder = rest == "." ? pack->root() : pack->root() / rest;
  }
  std::error_code ignored;
  if (folder.filename() == "capture.json" && !fs::is_directory(folder, ignored))
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  return folder.has_filename() || folder == "/" ? folder : folder.parent_path();
}

CaptureSet CaptureStore::open(const Path& path) {
  CaptureSet set{path, resolve(path), pack_along(path)};
  if (is_optimized_folder(set.root)) {
    set.root = optimized_captures(set.root);
    if (is_vacant(set.root))
      throw Error::bad_input("{} has no captures here: `optimize` keeps them in {}", path.string(),
                             set.root.string());
  }
  set.is_set = !is_capture(set.root);
  set.captures = set.is_set ? captures_of_set(set.root) : std::vector{set.root};
  if (steps_ && set.is_set)
    throw Error::bad_input("--steps takes one capture, and {} is a set", path.string());
  if (steps_) {
    const CaptureFolder folder(set.root);
    set.captures = {CaptureFolder(folder, *steps_).path()};
    set.root = set.captures[0];
  }
  return set;
}

CaptureSet CaptureStore::open_each_step(const Path& path) {
  CaptureSet set = open(path);
  for (const Path& one : std::exchange(set.captures, {})) {
    try {
      const CaptureFolder folder(one);
      const StepRange steps = folder.steps();
      for (uint32_t i = steps.first; i <= steps.last; ++i)
        set.captures.push_back(steps.size() > 1 ? steps_path(folder, {i, i}) : one);
      set.is_set = set.is_set || steps.size() > 1;
    } catch (const Error&) {
      // The command reports the damage when it opens the capture.
      set.captures.push_back(one);
    }
  }
  return set;
}

std::string CaptureStore::with_pack_names(std::string text) const {
  for (const OpenedPack& pack : packs_)
    text = replace_all(std::move(text), pack.root().string(), pack.file().string());
  return text;
}

Path default_unpack_folder(const Path& file) {
  Path folder = Path(file).replace_extension();
  return folder.extension() == ".tar" ? folder.replace_extension() : folder;
}

void unpack_to(const Path& file, const Path& output) {
  const ScratchFolder scratch(absolute_path(output).parent_path());
  const Path staged = scratch.path() / "all";
  make_folders(staged);
  if (!is_vacant(output) || !move_if_vacant(unpack_into(file, staged), output))
    throw Error::bad_input(
        "{} already exists; work there, or name another folder with `vkreplay unpack {} -o DIR`",
        output.string(), shell_word(file.string()));
}

bool holds_only_captures(const Path& folder) {
  const auto is_ours = [](const Path& path) {
    return fs::exists(path / "capture.json") &&
           (fs::exists(path / "shader.spv") || fs::exists(path / "blobs"));
  };
  if (!fs::is_directory(fs::symlink_status(folder))) return false;
  return is_ours(folder) ||
         std::ranges::all_of(fs::directory_iterator(folder), [&](const fs::directory_entry& entry) {
           return is_ours(entry.path()) ||
                  entry.path().filename().string().starts_with(".vkreplay-");
         });
}

}  // namespace vkr
