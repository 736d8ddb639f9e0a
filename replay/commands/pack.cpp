#include "replay/commands/pack.h"

#include "common/os/lock.h"
#include "replay/find/export/held_data.h"
#include "replay/store/archive.h"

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
    store.resolve(file);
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

}  // namespace

PackResult pack(const PackRequest& request, CaptureStore& store) {
  const CaptureSet set = store.open(request.path);
  const os::WriteLock source_lock(set.root);
  for (const Path& folder : set.captures) CaptureFolder(folder).verify();
  const Path output = request.output.empty()
                          ? Path(absolute_path(set.root).filename().string() + ".vkr")
                          : request.output;
  if (fs::exists(fs::symlink_status(output)) && (!request.force || !fs::is_regular_file(output)))
    throw Error::bad_input("{} already exists; name another file with -o{}", output.string(),
                           request.force ? "" : ", or pass --force to replace it");
  if (*fs::weakly_canonical(absolute_path(output))
           .lexically_relative(fs::canonical(set.root))
           .begin() != "..")
    throw Error::bad_input("{} would lie in the folder that it packs; name another file with -o",
                           output.string());
  const os::WriteLock output_lock(output);
  if (fs::exists(output) && !is_replaceable_pack(output))
    throw Error::bad_input("{} is not a pack, so --force will not replace it", output.string());
  write_pack(set.root, output);
  return {{},
          output.string(),
          set.captures.size(),
          fs::file_size(output),
          data_in_pack(set.root, set.captures)};
}

PackResult unpack(const PackRequest& request, CaptureStore& store) {
  const CaptureSet set = store.open(request.path);
  if (set.pack == nullptr || set.pack->file() != request.path)
    throw Error::bad_input("{} is not a pack", request.path.string());
  const Path output = request.output.empty() ? default_unpack_folder(request.path) : request.output;
  unpack_to(request.path, output);
  return {{}, output.string(), set.captures.size()};
}

}  // namespace vkr::commands
