// What the checks of `sanitize` share. Each check instruments the shader in its own way, runs it on
// the captured inputs, and reads findings from the report buffer. The checks run on several
// threads, so that the driver compiles their shaders at the same time.
#pragma once

#include <memory>

#include "replay/engine/instrumented_run.h"
#include "replay/instrument/rules.h"

namespace vkr {

enum class CheckDepth {
  kVariant,  // What `compare` runs on each variant. A check may examine less, to save time.
  kFull
};

struct CheckOutcome {
  std::vector<Finding> findings;
  // What the check could not examine or left out, and why. Each is a sentence without a full stop.
  std::vector<std::string> not_checked;
  uint64_t places = 0;  // How many places in the shader were checked.
};

// A shader and a device that holds the capture's memory. All threads may use it at once.
class CheckContext {
 public:
  CheckContext(Replayer& replayer, const Analysis& given, CheckDepth how_deep,
               std::string compiler_path)
      : analysis(given), depth(how_deep), compiler(std::move(compiler_path)), replayer_(replayer) {}

  const Capture& capture() const { return replayer_.capture(); }
  const gpu::PhysicalDevice& physical() const { return replayer_.replay_device().physical(); }
  // The instrumented shader must need no device feature that the plain one does not.
  std::unique_ptr<InstrumentedRun> build(const InstrumentedShader& instrumented);
  // Runs the shader once on the captured inputs, and returns its report buffer.
  Words run(const InstrumentedRun& run);
  // Calls `work` while no other check uses the device.
  void with_replayer(const std::function<void(Replayer&)>& work);

  const Analysis& analysis;
  const CheckDepth depth;
  const std::string compiler;  // For Instrumenter::finish_shader().

 private:
  Replayer& replayer_;
  std::mutex mutex_;
};

struct ShaderCheck {
  const char* subject;  // What it looks for, as in "data races were not checked".
  // If it throws, the subject is listed as not checked.
  std::function<CheckOutcome(CheckContext&)> run;
};

}  // namespace vkr
