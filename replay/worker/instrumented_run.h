// Runs an instrumented shader and reads back the report that it writes.
#pragma once

#include "replay/instrument/instrumenter.h"
#include "replay/worker/replayer.h"

namespace vkr {

// The report buffer of an instrumented shader, with its initial contents.
class ReportBuffer {
 public:
  ReportBuffer(Replayer& replayer, const InstrumentedShader& instrumented);

  gpu::Binding binding() const;
  // Gives the buffer its initial contents again. This must come before any call of read().
  void reset() const { copy(on_host_, on_device_); }
  Words read() const;
  // Replaces the first words of the initial contents.
  void set_start(const Words& words);

 private:
  void copy(const gpu::Buffer& from, const gpu::Buffer& to) const;

  Replayer& replayer_;
  uint32_t binding_;
  gpu::Buffer on_host_;
  gpu::Buffer on_device_;
};

// An instrumented shader, built for a replayer and bound to a report buffer that is initialised for
// one dispatch. Several threads may each build and run one on the same replayer.
class InstrumentedRun {
 public:
  InstrumentedRun(Replayer& replayer, const InstrumentedShader& instrumented);

  const Program& program() const { return program_; }
  Program& program() { return program_; }
  Words report() const { return report_.read(); }
  // Restores the inputs, runs the program once, and returns the report.
  Words run() const;
  // Replaces the first words that the report buffer has at the start of the next run. The others
  // are then as report() last read them.
  void set_report_start(const Words& words) { report_.set_start(words); }

 private:
  Replayer& replayer_;
  ReportBuffer report_;
  Program program_;
};

// An instrumented shader, and the shaders that the check of its output needs. The driver may take
// seconds to compile each, so it gets them all at once.
struct InstrumentedAndPlain {
  // `plain_shader` may be null.
  InstrumentedAndPlain(Replayer& replayer, const InstrumentedShader& instrumented,
                       const Shader* plain_shader);
  InstrumentedAndPlain(const InstrumentedAndPlain&) = delete;
  InstrumentedAndPlain& operator=(const InstrumentedAndPlain&) = delete;

  // These two are always set.
  std::optional<InstrumentedRun> run;
  std::optional<Program> captured;
  std::optional<Program> variant;
  const Program* plain = nullptr;  // One of the last two, unless `plain_shader` was null.
};

}  // namespace vkr
