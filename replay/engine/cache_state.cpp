#include "replay/engine/cache_state.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/measure/reuse.h"

namespace vkr {
namespace {

// An APU's largest cache has 32 MiB, and its memory is slow to read.
uint64_t evicting_bytes(const gpu::PhysicalDevice& device) {
  return device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? kEvictingBytes
                                                                              : kEvictingBytes / 4;
}

void set_up_as_application(CacheFlusher& flusher, Replayer& replayer) {
  const Capture& capture = replayer.capture();
  for (const auto& [touch, offset] : measure::plan_cache_steps(
           *capture.cache_history, evicting_bytes(replayer.host().physical()))) {
    if (!touch.view) {
      flusher.add_other_memory(touch.size_bytes, touch.written);
      continue;
    }
    const View& view = capture.views[*touch.view];
    const RegionMemory& region = replayer.regions()[*view.region];
    const uint64_t start = region.lead() + view.range.begin;
    // An image's texels are not where a buffer could reach them.
    if (!capture.regions[*view.region].image)
      flusher.add(region.work().buffer(),
                  {start + std::min(offset, view.range.size()),
                   start + std::min(offset + touch.size_bytes, view.range.size())},
                  touch.written);
  }
}

}  // namespace

std::string set_up_caches(CacheFlusher& flusher, Replayer& replayer, const TimingOptions& options) {
  const gpu::PhysicalDevice& device = replayer.host().physical();
  if (options.flush_mb || options.caches == Caches::kCold) {
    flusher.add_other_memory(options.flush_mb ? *options.flush_mb << 20 : evicting_bytes(device),
                             false);
    if (flusher.other_bytes() == 0) return "warm";
    return options.flush_mb ? "flushed" : "cold";
  }
  const bool known = replayer.capture().cache_history.has_value();
  if (options.caches == Caches::kApp && !known)
    throw Error::bad_input(
        "--caches app: the capture does not say how cold the application's were; make it with "
        "`vkreplay capture`");
  // On a CPU, evicting takes far longer than most dispatches, and teaches nothing of a GPU.
  if (!known || options.caches == Caches::kWarm ||
      (options.caches == Caches::kAuto &&
       device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU))
    return "warm";
  set_up_as_application(flusher, replayer);
  return "app";
}

}  // namespace vkr
