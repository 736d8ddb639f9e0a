#include "replay/sanitize/shader_check.h"

namespace vkr {

std::unique_ptr<InstrumentedRun> CheckContext::build(const InstrumentedShader& instrumented) {
  std::unique_lock lock(mutex_);
  return std::make_unique<InstrumentedRun>(replayer_, instrumented, &lock);
}

Words CheckContext::run(const InstrumentedRun& run) {
  const std::lock_guard lock(mutex_);
  return run.run();
}

void CheckContext::with_replayer(const std::function<void(Replayer&)>& work) {
  const std::lock_guard lock(mutex_);
  work(replayer_);
}

}  // namespace vkr
