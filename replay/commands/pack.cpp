#include "replay/commands/pack.h"

#include "common/format/pack.h"

namespace vkr {
namespace {

Result summary(const Path& output, size_t captures) {
  return {{{"output", output.string()}, {"count", captures}}};
}

}  // namespace

Result pack(const PackRequest& request) {
  const Path folder = capture_path(request.path);
  const std::vector<Path> captures = list_captures(folder);
  for (const Path& capture : captures) CaptureFolder(capture).verify();
  const Path output = request.output.empty()
                          ? Path(absolute_path(folder).filename().string() + ".vkr")
                          : request.output;
  if (fs::exists(fs::symlink_status(output)) && (!request.force || !fs::is_regular_file(output)))
    throw Error::bad_input("{} already exists; name another file with -o{}", output.string(),
                           request.force ? "" : ", or pass --force to replace it");
  if (*fs::weakly_canonical(absolute_path(output))
           .lexically_relative(fs::canonical(folder))
           .begin() != "..")
    throw Error::bad_input("{} would lie in the folder that it packs; name another file with -o",
                           output.string());
  write_pack(folder, output);
  Result result = summary(output, captures.size());
  result.json["size_bytes"] = fs::file_size(output);
  return result;
}

Result unpack(const PackRequest& request) {
  const size_t captures = list_captures(request.path).size();
  if (pack_of(capture_path(request.path)) != request.path)
    throw Error::bad_input("{} is not a pack", request.path.string());
  const Path output =
      request.output.empty() ? Path(request.path).replace_extension() : request.output;
  const ScratchFolder scratch(absolute_path(output).parent_path());
  Path root = scratch.path() / "all";
  make_folders(root);
  read_pack(request.path, root);
  if (const std::vector<Path> top(fs::directory_iterator(root), {}); top.size() == 1) root = top[0];
  if (!is_vacant(output) || !move_if_vacant(root, output))
    throw Error::bad_input(
        "{} already exists; work there, or name another folder with `vkreplay unpack {} -o DIR`",
        output.string(), shell_word(request.path.string()));
  return summary(output, captures);
}

Path unpacked_for_editing(const Path& path) {
  const Path file = pack_of(capture_path(path));
  if (file.empty()) return path;
  const Path folder = unpack({file}).json["output"].get<std::string>();
  const Path rest = path.lexically_relative(file);
  return rest == "." ? folder : folder / rest;
}

}  // namespace vkr
