// The result of `run`.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/model/output_check.h"
#include "replay/model/timing.h"

namespace vkr {

struct RunTime {
  measure::Summary summary;
  bool settled = false;  // The median had stopped moving when sampling ended.

  void fields(Fields& f) {
    fields_of(f, summary);
    f.key("settled", settled);
  }
};

struct Counter {
  std::string name;
  std::optional<double> value;
  std::string unit;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("value", value);
    f.key("unit", unit);
  }
};

struct Counters {
  std::optional<double> gpu_cycles;
  std::optional<double> clock_mhz;
  std::array<std::optional<double>, 3> hit_percent;  // Of the L0, L1 and L2 caches.
  std::vector<Counter> all;

  void fields(Fields& f) {
    f.key("gpu_cycles", gpu_cycles);
    f.key("clock_mhz", clock_mhz);
    f.key("l0_hit_percent", hit_percent[0]);
    f.key("l1_hit_percent", hit_percent[1]);
    f.key("l2_hit_percent", hit_percent[2]);
    f.key("all", all);
  }
};

struct Frames {
  uint64_t count = 0;
  std::string marked_by;  // The extension that marked the end of each frame.

  void fields(Fields& f) {
    f.key("count", count);
    f.key("marked_by", marked_by);
  }
};

// The median time in each of several allocations of the capture's memory.
struct Placements {
  std::vector<double> medians_ns;
  double range = 0;  // From the least to the greatest, as a share of their median.

  void fields(Fields& f) {
    f.key("medians_ns", medians_ns);
    f.key("range", range);
  }
};

struct StepRun {
  uint32_t step = 0;
  std::string name;
  Groups groups{};
  std::optional<double> time_ns;  // The median, with a barrier before and after the step.

  void fields(Fields& f) {
    f.key("step", step);
    f.key("name", name);
    f.key("groups", groups);
    f.key("time_ns", time_ns);
  }
};

struct CaptureRun : Result {
  CaptureIdentity capture;
  std::string variant;  // Its label. Empty for the captured shader.
  DeviceName device;
  OutputCheck check;
  std::optional<std::vector<std::string>> outputs;  // The files of --dump-outputs.
  Measured<RunTime> time;
  std::optional<std::vector<StepRun>> steps;  // Set if several steps ran.
  TimingContext timing;
  Measured<double> gflops;
  Measured<double> gb_per_s;
  Measured<measure::Bounds> bounds;
  CompiledShader compiled;
  std::optional<std::vector<std::string>> counter_names;  // Set if --counters was given.
  Measured<Counters> counters;
  std::optional<Frames> frames;
  std::optional<Placements> placements;
  bool has_source = false;
  Measured<std::string> rgp;  // The file of the trace.

  void fields(Fields& f) {
    capture.fields(f);
    f.key_or_null("variant", variant);
    f.key("device", device);
    notes.fields(f);
    f.key("check", check);
    f.key_if_set("outputs", outputs);
    f.key("time_ns", time);
    f.key_if_set("steps", steps);
    timing.fields(f);
    f.key_if_asked_for("gflops", gflops);
    f.key_if_asked_for("gb_per_s", gb_per_s);
    f.key_if_asked_for("bounds", bounds);
    compiled.fields(f);
    f.key_if_set("counter_names", counter_names);
    f.key("counters", counters);
    f.key_if_set("frames", frames);
    f.key_if_set("placements", placements);
    f.key_or_default("has_source", has_source);
    f.key_if_asked_for("rgp", rgp);
  }
};

struct RunResult : PerCapture<CaptureRun> {
  std::optional<std::string> isa_file;

  void fields(Fields& f) {
    PerCapture::fields(f);
    f.key_if_set("isa_file", isa_file);
  }
};

}  // namespace vkr
