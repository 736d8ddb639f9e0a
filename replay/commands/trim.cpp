#include "replay/commands/trim.h"

#include "common/os/lock.h"
#include "replay/store/archive.h"

namespace vkr::commands {
namespace {

// What trimming `path` changes: the pack that it leads into, or else its folder.
Path changed_by_trimming(const Path& path) {
  std::error_code ignored;
  Path file = path;
  while (file.has_relative_path() && !fs::exists(file, ignored)) file = file.parent_path();
  if (!fs::is_regular_file(file, ignored)) return path;
  return file.filename() == "capture.json" ? file.parent_path() : file;
}

}  // namespace

TrimResult trim_captures(const TrimRequest& request, CaptureStore& store) {
  // A pack is locked before it is read, or writing it back could undo the work of another command.
  const os::WriteLock lock(changed_by_trimming(request.path));
  const CaptureSet set = store.open(request.path);
  std::vector<uint64_t> sizes_bytes;
  for (const Path& path : set.captures)
    sizes_bytes.push_back(CaptureFolder(path).size_on_disk_bytes());
  TrimResult result;
  result.path = request.path.string();
  result.is_pack = set.pack != nullptr;
  for (const ProvedCapture& proof : prove_and_trim(set.captures, request.replay, request.options)) {
    result.captures.push_back({proof, sizes_bytes[result.captures.size()]});
    result.raise(proof.exit_status);
    if (request.options.hash_outputs && proof.outputs_hashed != true) result.raise(kCouldNot);
  }
  if (set.pack != nullptr) write_pack(set.pack->root(), set.pack->file());
  return result;
}

}  // namespace vkr::commands
