#include "layer/capture/dispatch_copies.h"

#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {

void DispatchCopies::record(VkCommandBuffer cmd, Snapshot::Moment moment) const noexcept {
  if (staging_) device_.guarded([&] { plan_->snapshot.record(device_, cmd, *staging_, moment); });
}

Resolution DispatchCopies::late_descriptors() const {
  if (!staging_) throw Error::could_not("{}", refusal_);
  Resolution all;
  const std::lock_guard lock(device_.resource_mutex);
  for (const BoundResource& bound : plan_->late_bindings) {
    if (bound.set && bound.is_inline())
      all.descriptors.push_back(
          resolve_inline_block(bound, bound.set->read_inline(bound.declared.binding)));
    else if (bound.set)
      resolve(device_, plan_->addressed, bound, {}, all);
  }
  return all;
}

void DispatchCopies::release() {
  if (!runs_once_ || !settings().captures_many()) return;
  staging_.reset();
  reservation_.reset();
  refusal_ = "its command buffer was submitted twice, although it was begun for one submission";
}

}  // namespace vkr::layer
