// Runs an instrumented shader and reads back the report that it writes.
#pragma once

#include "replay/engine/replayer.h"
#include "replay/instrument/instrumenter.h"

namespace vkr {

// An instrumented shader, built for a replayer and bound to a report buffer that is initialised for
// one dispatch.
class InstrumentedRun {
 public:
  InstrumentedRun(Replayer& replayer, const InstrumentedShader& instrumented);

  const Program& program() const { return *program_; }
  Words report() const;

 private:
  void copy(const gpu::Buffer& from, const gpu::Buffer& to) const;

  Replayer& replayer_;
  gpu::Buffer host_report_;
  gpu::Buffer device_report_;
  std::optional<Program> program_;
};

}  // namespace vkr
