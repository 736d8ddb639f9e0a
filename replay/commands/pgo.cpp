#include "replay/commands/pgo.h"

#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<PgoResult> pgo(const PgoRequest& request, CaptureStore& store) {
  const CaptureSet set = store.open_each_step(request.path);
  if (!request.output.empty() && set.is_set)
    throw Error::bad_input(
        "-o takes one capture, and {} is none; in a set each gets its own pgo.spv",
        request.path.string());
  return for_each_capture(set, [&](const CaptureFolder& folder) {
    // A pack's folder is temporary, so its result goes to the current folder.
    const Path usual = set.pack == nullptr ? folder.path() / "pgo.spv"
                                           : Path(folder.path().filename().string() + ".pgo.spv");
    return search_hints(folder, request, request.output.empty() ? usual : request.output);
  });
}

}  // namespace vkr::commands
