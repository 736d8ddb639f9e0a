#include "replay/commands/pack.h"

#include "common/os/lock.h"
#include "replay/find/export/held_data.h"
#include "replay/store/archive.h"
#include "replay/store/optimized_folder.h"

namespace vkr::commands {
namespace {

// Any tar or zip file starts like a pack, so its contents decide. If they are damaged, its name
// does.
bool is_replaceable_pack(const Path& file) {
  if (fs::is_empty(file)) return true;
  if (!is_pack(file)) return false;
  const bool has_our_name = file.extension() == ".vkr";
  CaptureStore store;
  try {
    if (is_optimized_folder(store.resolve(file))) return true;
  } catch (const Error& error) {
    if (error.status() != kBadInput) throw;
    return has_our_name;
  }
  try {
    const CaptureSet set = store.open(file);
    return set.pack != nullptr && (has_our_name || holds_only_captures(set.root));
  } catch (const Error&) {
    return false;
  }
}

Path pack_file(const PackRequest& request, const Path& root) {
  Path output = request.output.empty() ? Path(absolute_path(root).filename().string() + ".vkr")
                                       : request.output;
  if (fs::exists(fs::symlink_status(output)) && (!request.force || !fs::is_regular_file(output)))
    throw Error::bad_input("{} already exists; name another file with -o{}", output.string(),
                           request.force ? "" : ", or pass --force to replace it");
  if (*fs::weakly_canonical(absolute_path(output))
           .lexically_relative(fs::canonical(root))
           .begin() != "..")
    throw Error::bad_input("{} would lie in the folder that it packs; name another file with -o",
                           output.string());
  return output;
}

void write_or_replace_pack(const Path& root, const Path& output) {
  const os::WriteLock output_lock(output);
  if (fs::exists(output) && !is_replaceable_pack(output))
    throw Error::bad_input("{} is not a pack, so --force will not replace it", output.string());
  write_pack(root, output);
}

PackResult pack_changes(const PackRequest& request, const Path& folder) {
  const Path output = pack_file(request, folder);
  const ScratchFolder scratch;
  {
    const os::WriteLock source_lock(folder);
    copy_changes(folder, scratch.path());
  }
  const std::vector<ShapeChange> changes = read_optimized(scratch.path()).changes;
  if (changes.empty())
    throw Error::bad_input("{} has no changes to pack. Its captures are in {}",
                           request.path.string(), optimized_captures(folder).string());
  write_or_replace_pack(scratch.path(), output);
  std::vector<HeldData> holds{
      {HeldData::kConstants, std::nullopt, "the constants and grids to which the changes apply"},
      {HeldData::kShaders, std::nullopt, "the changed SPIR-V of the application's shaders"},
      {HeldData::kNames, std::nullopt, "the names of the program, its pipelines and the device"}};
  if (fs::exists(scratch.path() / edit_folder({})))
    holds.push_back({HeldData::kSource, std::nullopt, "the source of your edits"});
  return {{}, output.string(), 0, fs::file_size(output), holds, changes.size()};
}

}  // namespace

PackResult pack(const PackRequest& request, CaptureStore& store) {
  if (const Path folder = store.resolve(request.path); is_optimized_folder(folder))
    return pack_changes(request, folder);
  const CaptureSet set = store.open(request.path);
  const os::WriteLock source_lock(set.root);
  for (const Path& folder : set.captures) CaptureFolder(folder).verify();
  const Path output = pack_file(request, set.root);
  write_or_replace_pack(set.root, output);
  return {{},
          output.string(),
          set.captures.size(),
          fs::file_size(output),
          data_in_pack(set.root, set.captures)};
}

PackResult unpack(const PackRequest& request, CaptureStore& store) {
  PackResult result;
  if (const Path folder = store.resolve(request.path); is_optimized_folder(folder))
    result.changes = read_optimized(folder).changes.size();
  else
    result.count = store.open(request.path).captures.size();
  if (!is_pack(request.path)) throw Error::bad_input("{} is not a pack", request.path.string());
  const Path output = request.output.empty() ? default_unpack_folder(request.path) : request.output;
  unpack_to(request.path, output);
  result.output = output.string();
  return result;
}

}  // namespace vkr::commands
