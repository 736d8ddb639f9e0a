#include "replay/commands/show.h"

#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<ShowResult> show(const ShowRequest& request, CaptureStore& store) {
  const SetVariants set(store.open_each_step(request.path), {request.variant}, {}, request.replay);
  return for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    ShowOptions options = static_cast<const ShowOptions&>(request);
    if (!options.npy.empty() && set.captures().is_set)
      options.npy /= folder.path() == folder.root()
                         ? folder.path().filename()
                         : folder.root().filename() / folder.path().filename();
    return show_values(folder, maker, options);
  });
}

}  // namespace vkr::commands
