#include "replay/engine/instrumented_run.h"

#include <algorithm>

namespace vkr {

InstrumentedRun::InstrumentedRun(Replayer& replayer, const InstrumentedShader& instrumented)
    : replayer_(replayer),
      host_report_(replayer.device(), 4 * instrumented.report.size(), gpu::Placement::for_host()),
      device_report_(replayer.device(), host_report_.size_bytes(), gpu::Placement::on_device()) {
  std::ranges::copy(bytes_of(instrumented.report), host_report_.bytes().begin());
  // Replayer::build() may run the shader to check its device addresses, so the report is
  // initialised both before and after it.
  copy(host_report_, device_report_);
  program_.emplace(replayer.build(instrumented.shader, false,
                                  gpu::Binding{0,
                                               instrumented.binding,
                                               VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                               {{{device_report_.handle(), 0, VK_WHOLE_SIZE}}}}));
  copy(host_report_, device_report_);
}

void InstrumentedRun::copy(const gpu::Buffer& from, const gpu::Buffer& to) const {
  replayer_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, from, to, RangeSet({0, from.size_bytes()}));
  });
}

Words InstrumentedRun::report() const {
  copy(device_report_, host_report_);
  Words words(host_report_.size_bytes() / 4);
  std::memcpy(words.data(), host_report_.bytes().data(), host_report_.size_bytes());
  return words;
}

}  // namespace vkr
