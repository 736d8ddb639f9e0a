// How a capture is replayed, checked and timed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "replay/measure/differences.h"
#include "replay/process/isolate.h"

namespace vkr {

enum class MemoryChoice { kAuto, kApp, kDevice, kGtt, kHost };

enum class QueueChoice { kAuto, kGraphics, kCompute };

struct ReplayOptions {
  std::string device;
  process::Isolation isolation;
  MemoryChoice memory = MemoryChoice::kAuto;
  QueueChoice queue = QueueChoice::kAuto;
  // Extensions and features to enable too, where the device has them.
  std::set<std::string> extras;
  std::string compiler;  // For variants; empty to find one.
};

struct CheckOptions {
  bool enabled = true;
  measure::Tolerance tolerance;
  // Element types, by "BINDING", "SET.BINDING" or a binding's name; by "" for all others.
  std::map<std::string, Scalar> types;
};

struct IsaOptions {
  std::string file;
  bool with_ir = false;  // NIR and ACO IR go into the file too.
  bool diff = false;

  bool wanted() const { return !file.empty() || diff; }
};

enum class TimingMode { kSustained, kStateless };

enum class Caches { kAuto, kApp, kWarm, kCold };

struct TimingOptions {
  TimingMode mode = TimingMode::kSustained;
  std::optional<uint64_t> iterations;
  Caches caches = Caches::kAuto;
  std::optional<uint64_t> flush_mb;  // In place of `caches`.
  std::optional<double> budget_s;
};

}  // namespace vkr
