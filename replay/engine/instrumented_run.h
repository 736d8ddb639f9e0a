#pragma once

#include "replay/engine/replayer.h"
#include "replay/instrument/instrumenter.h"

namespace vkr {

// An instrumented shader on a device, with its report ready for one dispatch.
class InstrumentedRun {
 public:
  InstrumentedRun(Replayer& replayer, const InstrumentedShader& probed);

  const Program& program() const { return *program_; }
  Words report() const;

 private:
  void copy(const gpu::Buffer& from, const gpu::Buffer& to) const;

  Replayer& replayer_;
  gpu::Buffer host_;
  gpu::Buffer device_;
  std::optional<Program> program_;
};

}  // namespace vkr
