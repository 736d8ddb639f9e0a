#include "replay/worker/timing/cache_state.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/timing/reuse.h"

namespace vkr {
namespace {

// Returns how many bytes must be read to evict everything from the caches. An integrated GPU gets a
// smaller amount, because its largest cache has 32 MiB and its memory is slow to read.
uint64_t evicting_bytes(const gpu::PhysicalDevice& device) {
  return device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? kEvictingBytes
                                                                              : kEvictingBytes / 4;
}

void set_up_as_application(CacheFlusher& flusher, Replayer& replayer) {
  const Capture& capture = replayer.capture();
  for (const auto& [touch, offset] : measure::plan_cache_steps(
           *capture.cache_history, evicting_bytes(replayer.replay_device().physical()))) {
    if (!touch.view) {
      flusher.add_other_memory(touch.size_bytes, touch.written);
      continue;
    }
    const View& view = capture.views[*touch.view];
    const RegionMemory& region = replayer.regions()[*view.region];
    const uint64_t start = region.start_offset() + view.range.begin;
    // Images are skipped, because the flusher uses buffer descriptors and cannot reach their
    // texels.
    if (!capture.regions[*view.region].image)
      flusher.add(region.work().buffer(),
                  {start + std::min(offset, view.range.size()),
                   start + std::min(offset + touch.size_bytes, view.range.size())},
                  touch.written);
  }
}

}  // namespace

CacheState set_up_caches(CacheFlusher& flusher, Replayer& replayer, const TimingOptions& options) {
  const gpu::PhysicalDevice& device = replayer.replay_device().physical();
  if (options.flush_mb || options.caches == Caches::kCold) {
    flusher.add_other_memory(options.flush_mb ? *options.flush_mb << 20 : evicting_bytes(device),
                             false);
    if (flusher.other_bytes() == 0) return CacheState::kWarm;
    return options.flush_mb ? CacheState::kFlushed : CacheState::kCold;
  }
  const bool has_history = replayer.capture().cache_history.has_value();
  if (options.caches == Caches::kApp && !has_history)
    throw Error::bad_input(
        "--caches app: the capture does not say how cold the application's caches were; capture "
        "the dispatch again with "
        "`vkreplay capture`");
  // On a CPU device, evicting the caches takes far longer than most dispatches, and the result says
  // nothing about a GPU.
  if (!has_history || options.caches == Caches::kWarm ||
      (options.caches == Caches::kAuto &&
       device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU))
    return CacheState::kWarm;
  set_up_as_application(flusher, replayer);
  return CacheState::kAsInApplication;
}

}  // namespace vkr
