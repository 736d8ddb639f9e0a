#include "replay/front/mcp/workspace.h"

#include <algorithm>

#include "common/os/lock.h"
#include "replay/front/mcp/results.h"
#include "replay/model/result.h"
#include "replay/model/stored_parts.h"
#include "replay/source/recipe.h"
#include "replay/store/capture_store.h"

namespace vkr::mcp {
namespace {

struct ListedCapture {
  CaptureIdentity capture;
  std::optional<Failure> error;
  std::string device;
  bool has_source = false;
  std::optional<InApplication> in_application;

  static ListedCapture of(const Path& path, const std::string& shown_path) {
    try {
      const CaptureFolder folder(path);
      const Capture& capture = folder.capture();
      return {identity_of(shown_path, capture), std::nullopt, capture.device.name,
              vkr::has_source(folder), capture.in_application};
    } catch (const Error& error) {
      return {{shown_path}, Failure::of(error)};
    }
  }

  void fields(Fields& f) {
    capture.fields(f);
    f.key_if_set("error", error);
    if (error) return;
    f.key("device", device);
    f.key("has_source", has_source);
    f.key("in_application", in_application);
  }
};

Path editable_file(const Path& source, const std::string& name) {
  const Path relative = Path(name).lexically_normal();
  if (!relative.has_filename() || std::ranges::any_of(relative, [](const Path& part) {
        return part.string().starts_with('.');
      }))
    throw Error::bad_input("{} is not an editable file; read_source lists them", name);
  return path_inside(source, relative);
}

}  // namespace

Workspace::Workspace(const Path& root) {
  make_folders(root);
  root_ = fs::canonical(root);
}

Path Workspace::relative(const std::string& path) const {
  Path inside = absolute_path(root_ / path).lexically_relative(root_);
  if (inside.empty() || inside == "." || *inside.begin() == "..")
    throw Error::bad_input("\"{}\" is not a path inside the workspace, {}", path, root_.string());
  path_inside(root_, inside);
  return inside;
}

Json Workspace::list_captures(const Json&) const {
  constexpr int kMaxDepth = 3;
  std::set<Path> paths;
  std::set<std::string> packs;
  for (auto entry =
           fs::recursive_directory_iterator(root_, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    std::error_code ignored;
    const bool hidden = entry->path().filename().string().starts_with('.') || entry->is_symlink();
    if (!hidden && entry->path().extension() == ".vkr")
      packs.insert(entry->path().lexically_relative(root_));
    const bool found = !hidden && fs::exists(entry->path() / "capture.json", ignored);
    if (found) paths.insert(entry->path());
    if (found || hidden || entry.depth() == kMaxDepth) entry.disable_recursion_pending();
  }
  Json captures = Json::array();
  for (const Path& path : paths) {
    ListedCapture listed = ListedCapture::of(path, path.lexically_relative(root_).string());
    captures.push_back(as_json(field_list(listed)));
  }
  return {{"workspace", root_.string()}, {"captures", captures}, {"packs", packs}};
}

Path Workspace::source_folder(const Json& arguments) const {
  const Path capture = root_ / relative(arguments["capture"]);
  if (!is_capture(capture))
    throw Error::bad_input("{} is not one capture's folder; list_captures gives them",
                           arguments["capture"].dump());
  if (!has_source(CaptureFolder(capture)))
    throw Error::bad_input("it has no source yet; recover_source gives it");
  return path_inside(capture, "source");
}

Json Workspace::read_source(const Json& arguments) const {
  const Path source = source_folder(arguments);
  if (!arguments.contains("file")) {
    const EditableSource all = load_source(CaptureFolder(source.parent_path()));
    Json files = Json::array();
    for (const auto& [name, text] : all.files)
      files.push_back(
          {{"file", name},
           {"lines", std::ranges::count(text, '\n')},
           {"edited", !all.originals.contains(name) || all.originals.at(name) != text}});
    return {{"main", all.recipe.call.main.string()}, {"files", files}};
  }
  const std::string text = read_file(editable_file(source, arguments["file"]));
  const auto next_line = [&](size_t at) {
    return std::min(text.find('\n', at), text.size() - 1) + 1;
  };
  const uint64_t first = std::max<uint64_t>(arguments.value("first_line", uint64_t{1}), 1);
  uint64_t line = 1;
  size_t begin = 0;
  for (; line < first && begin < text.size(); ++line) begin = next_line(begin);
  size_t end = begin;
  for (; end < text.size() && (end == begin || next_line(end) - begin <= kPageBytes); ++line)
    end = next_line(end);
  return {{"file", arguments["file"]},
          {"first_line", first},
          {"next_line", end < text.size() ? Json(line) : Json()},
          {"text", text.substr(begin, end - begin)}};
}

Json Workspace::edit_source(const Json& arguments) const {
  const os::WriteLock lock(root_ / relative(arguments["capture"]));
  const Path file = editable_file(source_folder(arguments), arguments["file"]);
  std::string text = arguments["new_text"];
  if (arguments.contains("old_text")) {
    const std::string old = arguments["old_text"];
    std::string whole = read_file(file);
    const size_t at = whole.find(old);
    if (at == std::string::npos || whole.find(old, at + 1) != std::string::npos)
      throw Error::bad_input("old_text is {} the file, so nothing is changed",
                             at == std::string::npos ? "not in" : "more than once in");
    text = whole.replace(at, old.size(), text);
  }
  make_folders(file.parent_path());
  replace_file(file, bytes_of(text));
  return {{"file", arguments["file"]}, {"lines", std::ranges::count(text, '\n')}};
}

Json Workspace::delete_capture(const Json& arguments) const {
  const Path path = relative(arguments["capture"]);
  const bool is_pack = path.extension() == ".vkr" && fs::is_regular_file(root_ / path);
  if (!is_pack && !holds_only_captures(root_ / path))
    throw Error::bad_input("{} is not a capture or a set, so it is not deleted", path.string());
  const os::WriteLock lock(root_ / path);
  // It disappears in one step, so that a set never holds half a capture.
  const ScratchFolder scratch((root_ / path).parent_path());
  fs::rename(root_ / path, scratch.path() / "deleted");
  return {{"deleted", path.string()}};
}

}  // namespace vkr::mcp
