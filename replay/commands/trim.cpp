#include "replay/commands/trim.h"

#include "replay/store/archive.h"

namespace vkr::commands {

TrimResult trim_captures(const TrimRequest& request, CaptureStore& store) {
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
