#include "replay/engine/instrumented_run.h"

#include <algorithm>

namespace vkr {
namespace {

Program build_unlocked(Replayer& replayer, const Shader& shader, const gpu::Binding& report,
                       std::unique_lock<std::mutex>* lock) {
  // Replayer::build() runs a shader that follows device addresses, so that one keeps the lock.
  if (lock == nullptr || shader.interface.follows_device_addresses)
    return replayer.build(shader, false, report);
  lock->unlock();
  Program program = replayer.build(shader, false, report);
  lock->lock();
  return program;
}

}  // namespace

ReportBuffer::ReportBuffer(Replayer& replayer, const InstrumentedShader& instrumented)
    : replayer_(replayer),
      binding_(instrumented.binding),
      on_host_(replayer.device(), 4 * instrumented.report.size(), gpu::Placement::for_host()),
      on_device_(replayer.device(), on_host_.size_bytes(), gpu::Placement::on_device()) {
  std::ranges::copy(bytes_of(instrumented.report), on_host_.bytes().begin());
  reset();
}

gpu::Binding ReportBuffer::binding() const {
  return {
      0, binding_, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{{on_device_.handle(), 0, VK_WHOLE_SIZE}}}};
}

void ReportBuffer::copy(const gpu::Buffer& from, const gpu::Buffer& to) const {
  replayer_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, from, to, RangeSet({0, from.size_bytes()}));
  });
}

void ReportBuffer::set_start(const Words& words) {
  std::ranges::copy(bytes_of(words), on_host_.bytes().begin());
}

Words ReportBuffer::read() const {
  copy(on_device_, on_host_);
  Words words(on_host_.size_bytes() / 4);
  std::memcpy(words.data(), on_host_.bytes().data(), on_host_.size_bytes());
  return words;
}

InstrumentedRun::InstrumentedRun(Replayer& replayer, const InstrumentedShader& instrumented,
                                 std::unique_lock<std::mutex>* lock)
    : replayer_(replayer),
      report_(replayer, instrumented),
      program_(build_unlocked(replayer, instrumented.shader, report_.binding(), lock)) {
  // Replayer::build() may have run the shader to check its device addresses.
  report_.reset();
}

Words InstrumentedRun::run() const {
  report_.reset();
  replayer_.run([&](VkCommandBuffer cmd) {
    replayer_.record_restore(cmd);
    replayer_.record_dispatch(cmd, program_.pipeline, program_.sets, program_.sliced);
  });
  return report();
}

}  // namespace vkr
