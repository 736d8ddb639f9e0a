#include "layer/probe.h"

#include "layer/device.h"

namespace vkr::layer {

void Probe::record(VkCommandBuffer cmd, Snapshot::Moment moment) const noexcept {
  if (staging_) device_.guarded([&] { plan_.snapshot.record(device_, cmd, *staging_, moment); });
}

std::vector<Source> Probe::sources_at_submission() const {
  if (!staging_) throw Error::could_not("{}", refusal_);
  std::vector<Source> sources;
  const std::lock_guard lock(device_.buffer_mutex);
  for (const BoundResource& bound : plan_.late) {
    if (bound.set && bound.is_inline())
      sources.push_back(inline_source(bound, bound.set->read_inline(bound.declared.binding)));
    else if (bound.set)
      resolve(device_, plan_.addressed, bound, bound.set->read(bound.declared.binding), sources);
  }
  return sources;
}

}  // namespace vkr::layer
