#include "replay/worker/instrumented_run.h"

#include <algorithm>

#include "common/base/parallel.h"
#include "replay/source/fit.h"
#include "replay/worker/footprint.h"

namespace vkr {

ReportBuffer::ReportBuffer(Replayer& replayer, const InstrumentedShader& instrumented)
    : replayer_(replayer),
      binding_(instrumented.binding),
      on_host_(replayer.device(), 4 * instrumented.report.size(), gpu::Placement::for_host()),
      on_device_(replayer.device(), on_host_.size_bytes(), gpu::Placement::on_device()) {
  copy_bytes(bytes_of(instrumented.report), on_host_.bytes().data());
  reset();
}

gpu::Binding ReportBuffer::binding() const {
  return {
      0, binding_, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{{on_device_.handle(), 0, VK_WHOLE_SIZE}}}};
}

void ReportBuffer::copy(const gpu::Buffer& from, const gpu::Buffer& to) const {
  const std::unique_lock lock = replayer_.lock_device();
  replayer_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, from, to, RangeSet({0, from.size_bytes()}));
  });
}

void ReportBuffer::set_start(const Words& words) {
  copy_bytes(bytes_of(words), on_host_.bytes().data());
}

Words ReportBuffer::read() const {
  copy(on_device_, on_host_);
  Words words(on_host_.size_bytes() / 4);
  std::memcpy(words.data(), on_host_.bytes().data(), on_host_.size_bytes());
  return words;
}

InstrumentedRun::InstrumentedRun(Replayer& replayer, const InstrumentedShader& instrumented)
    : replayer_(replayer),
      report_(replayer, instrumented),
      program_(replayer.build(instrumented.shader, false, report_.binding())) {
  // Replayer::build() may have run the shader to check its device addresses.
  report_.reset();
}

Words InstrumentedRun::run() const {
  const std::unique_lock lock = replayer_.lock_device();
  report_.reset();
  replayer_.run([&](VkCommandBuffer cmd) {
    replayer_.record_restore(cmd);
    replayer_.record_dispatch(cmd, program_.pipeline, program_.sets, program_.sliced);
  });
  return report();
}

InstrumentedAndPlain::InstrumentedAndPlain(Replayer& replayer,
                                           const InstrumentedShader& instrumented,
                                           const Shader* plain_shader) {
  const Shader captured_one = captured_shader(replayer.folder());
  const bool is_variant = plain_shader != nullptr && !is_same_dispatch(*plain_shader, captured_one);
  parallel_for(is_variant ? 4 : 2, [&](size_t i) {
    if (i == 0) run.emplace(replayer, instrumented);
    if (i == 1) captured.emplace(replayer.build(captured_one));
    if (i == 2) variant.emplace(replayer.build(*plain_shader));
    if (i == 3) precompile_store_check(replayer, *plain_shader);
  });
  if (plain_shader != nullptr) plain = is_variant ? &*variant : &*captured;
}

}  // namespace vkr
