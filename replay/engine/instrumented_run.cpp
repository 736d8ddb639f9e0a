#include "replay/engine/instrumented_run.h"

#include <algorithm>

namespace vkr {

InstrumentedRun::InstrumentedRun(Replayer& replayer, const InstrumentedShader& probed)
    : replayer_(replayer),
      host_(replayer.device(), 4 * probed.report.size(), gpu::Placement::for_host()),
      device_(replayer.device(), host_.size_bytes(), gpu::Placement::on_device()) {
  std::ranges::copy(bytes_of(probed.report), host_.bytes().begin());
  // Building may run it, to check its addresses.
  copy(host_, device_);
  program_.emplace(replayer.build(probed.shader, false,
                                  gpu::Binding{0,
                                               probed.binding,
                                               VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                               {{{device_.handle(), 0, VK_WHOLE_SIZE}}}}));
  copy(host_, device_);
}

void InstrumentedRun::copy(const gpu::Buffer& from, const gpu::Buffer& to) const {
  replayer_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, from, to, RangeSet({0, from.size_bytes()}));
  });
}

Words InstrumentedRun::report() const {
  copy(device_, host_);
  Words words(host_.size_bytes() / 4);
  std::memcpy(words.data(), host_.bytes().data(), host_.size_bytes());
  return words;
}

}  // namespace vkr
