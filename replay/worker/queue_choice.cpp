#include "replay/worker/queue_choice.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/gpu/counters.h"

namespace vkr {
namespace {

// Vulkan allows copies between a buffer and a depth or stencil image only on a graphics queue.
bool has_depth_or_stencil(const Capture& capture) {
  return std::ranges::any_of(capture.regions, [](const Region& region) {
    return region.image && region.image->aspect != VK_IMAGE_ASPECT_COLOR_BIT;
  });
}

}  // namespace

ChosenQueue choose_queue(const Capture& capture, const gpu::PhysicalDevice& device,
                         QueueChoice choice, bool wants_counters) {
  const bool needs_graphics = has_depth_or_stencil(capture);
  if (needs_graphics && choice == QueueChoice::kCompute)
    throw Error::could_not(
        "--queue compute: the capture has a depth or stencil image, which only a graphics queue "
        "can copy");
  std::vector<uint32_t> usable;
  for (uint32_t i = 0; i < device.families.size(); ++i)
    if ((device.families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 &&
        (device.draws(i) ? choice != QueueChoice::kCompute
                         : choice != QueueChoice::kGraphics && !needs_graphics))
      usable.push_back(i);
  if (usable.empty())
    throw Error::could_not("{} has no {}queue for this dispatch", device.name(),
                           choice == QueueChoice::kCompute                      ? "compute-only "
                           : choice == QueueChoice::kGraphics || needs_graphics ? "graphics "
                                                                                : "");

  const QueueInfo wanted = capture.queue.value_or(QueueInfo());
  ChosenQueue chosen{std::ranges::max(usable, {}, [&](uint32_t family) {
    return std::tuple(device.families[family].timestampValidBits > 0,
                      wants_counters && gpu::count_counters(device, family) > 0,
                      device.draws(family) == wanted.graphics, family == wanted.family);
  })};
  if (choice == QueueChoice::kAuto && capture.queue &&
      device.draws(chosen.family) != wanted.graphics)
    chosen.note =
        strf("the application uses a {} queue and this replay a {} one{}, which can change times",
             name_of(queue_kind(wanted.graphics)), name_of(queue_kind(!wanted.graphics)),
             wants_counters && gpu::count_counters(device, chosen.family) > 0 ? ", for its counters"
                                                                              : "");
  return chosen;
}

}  // namespace vkr
