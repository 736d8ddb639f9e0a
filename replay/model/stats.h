// The result of `stats`.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/process/radv.h"

namespace vkr {

// A GPU under a driver.
struct StatsTarget {
  std::string chip;  // Empty for the device that is here.
  std::string gfx;
  std::string driver;                       // Its manifest. Empty for the system's choice.
  std::optional<process::RouteKind> route;  // None if this driver cannot compile for the chip.
  std::optional<DeviceName> device;

  void fields(Fields& f) {
    f.key_or_null("target", chip);
    f.key_or_null("gfx", gfx);
    f.key_or_null("driver", driver);
    f.key("route", route);
    f.key("device", device);
  }
};

// One shader, compiled for one target.
struct StatsEntry {
  std::string label;
  std::optional<DeviceName> device;
  CompiledShader compiled;
  std::optional<Failure> error;
  Notes notes;
  std::vector<std::string> changes;        // What got worse, in words.
  std::vector<std::string> broken_limits;  // The options whose limits it breaks.
  std::vector<AppliedRewrite> rewrites;

  void fields(Fields& f) {
    f.key("label", label);
    compiled.fields(f);
    f.key_if_set("device", device);
    f.key_if_set("error", error);
    notes.fields(f);
    f.key_or_default("rewrites", rewrites);
    f.key_or_default("changes", changes);
    f.key_or_default("broken_limits", broken_limits);
  }
};

struct TargetStats {
  StatsTarget target;
  StatsEntry baseline;
  std::vector<StatsEntry> variants;

  // The shader that the user asked about: the first variant, or else the captured one.
  const StatsEntry& main_entry() const { return variants.empty() ? baseline : variants[0]; }
  void fields(Fields& f) {
    target.fields(f);
    f.derived_key("statistics", main_entry().compiled.statistics.value);
    f.key("baseline", baseline);
    f.key("variants", variants);
  }
};

// A capture or a SPIR-V file, on each target.
struct ShaderStats {
  CaptureIdentity capture;
  std::string key;  // Its path below the folder, by which it is found in a baseline.
  std::optional<Failure> error;
  std::vector<TargetStats> targets;

  void fields(Fields& f) {
    capture.fields(f);
    f.key("key", key);
    f.key_if_set("error", error);
    if (!error) f.key("targets", targets);
  }
};

struct StatsResult : Result {
  bool is_set = false;
  std::vector<ShaderStats> shaders;
  std::optional<std::string> isa_file;

  void fields(Fields& f) {
    if (f.reads()) is_set = f.has("captures");
    if (is_set) {
      f.key("captures", shaders);
    } else {
      shaders.resize(1);
      shaders[0].fields(f);
    }
    notes.fields(f);
    f.key_if_set("isa_file", isa_file);
  }
};

// The result of `stats --list`.
struct TargetList : Result {
  std::vector<StatsTarget> available;

  void fields(Fields& f) { f.key("available", available); }
};

}  // namespace vkr
