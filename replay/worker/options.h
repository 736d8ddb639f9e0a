// The options that say how a capture is replayed, checked and timed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "replay/model/differences.h"
#include "replay/model/timing.h"
#include "replay/worker/protocol/client.h"

namespace vkr {

enum class MemoryChoice { kAuto, kApp, kDevice, kGtt, kHost };
inline EnumNames names_of(MemoryChoice) { return {"auto", "app", "device", "gtt", "host"}; }

enum class QueueChoice { kAuto, kGraphics, kCompute };
inline EnumNames names_of(QueueChoice) { return {"auto", "graphics", "compute"}; }

struct ReplayOptions {
  std::string device;
  process::Isolation isolation;
  MemoryChoice memory = MemoryChoice::kAuto;
  QueueChoice queue = QueueChoice::kAuto;
  // Further extensions and features to enable, where the device supports them.
  std::set<std::string> extras;
  std::string compiler;  // The shader compiler for variants. If it is empty, one is searched for.
  Path pipeline_caches;  // A folder through which workers share compiled pipelines, or empty.
  // The id of a derived input to run on. If it is empty, the captured input is used.
  std::string input;
  // The captured shader is given with other constants or another grid than it was captured with.
  // Its output is then the expected one.
  bool is_resized = false;
  // Every shader runs with subgroups of this size, and building one throws if the device cannot
  // give it. With 0, the capture's size is used where the device can give it.
  uint32_t subgroup_size = 0;
  // Where lavapipe lacks the capture's size, that size is emulated if the shader allows it. This is
  // for a replay of which only the output matters.
  bool emulates_subgroups = false;
};

struct CheckOptions {
  bool enabled = true;
  measure::Tolerance tolerance;
  // The element types of outputs. A key is "BINDING", "SET.BINDING" or a binding's name. The empty
  // key applies to all other bindings.
  std::map<std::string, Scalar> types;
  // The bindings that are compared as multisets, with the size in bytes of their elements. The keys
  // are those of `types`. A size of 0 stands for the size that the shader declares.
  std::map<std::string, uint32_t> unordered;
};

struct IsaOptions {
  std::string file;
  bool with_ir = false;  // Also write the driver's NIR and ACO IR to the file.
  bool diff = false;

  bool wanted() const { return !file.empty() || diff; }
};

enum class Caches { kAuto, kApp, kWarm, kCold };
inline EnumNames names_of(Caches) { return {"auto", "app", "warm", "cold"}; }

// A GPU that was idle takes a while to raise its clocks. A search mostly keeps it busy, and so
// waits only if the dispatch is far slower than in the application.
enum class WarmUp { kFull, kIfSlow, kNone };

struct TimingOptions {
  TimingMode mode = TimingMode::kSustained;
  std::optional<uint64_t> iterations;
  Caches caches = Caches::kAuto;
  std::optional<uint64_t> flush_mb;  // MiB to read before each dispatch. This overrides `caches`.
  std::optional<double> budget_s;
  WarmUp warm_up = WarmUp::kFull;
};

}  // namespace vkr
