// The results of the commands that measure inside the application: `profile`, `diff` and `try`.
#pragma once

#include "replay/model/comparison.h"

namespace vkr {

// Exact: a barrier isolates each dispatch. Light: dispatches overlap as they do without the layer.
enum class ProfileMode { kExact, kLight, kCoarse };
inline EnumNames names_of(ProfileMode) { return {"exact", "light", "coarse"}; }

// The dispatches of one shape. With --split, a shape may have several rows.
struct ProfileRow {
  std::string name;
  std::string label;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;
  uint64_t timed = 0;
  uint64_t overlapped = 0;
  Measured<double> total_ns;
  Measured<double> share;
  Measured<double> median_ns;
  Measured<double> spread;
  Measured<double> min_ns;
  Measured<double> max_ns;
  std::optional<double> invocations;  // None if the grid or the workgroup size is not known.
  Measured<double> ns_per_invocation;
  std::string device;
  Specialization specialization;
  uint32_t required_subgroup_size = 0;
  uint64_t push_kinds = 0;                           // Distinct values of the push constants.
  std::optional<std::string> push_constants;         // In hex, with --split push.
  std::optional<std::vector<uint64_t>> sizes_bytes;  // Of the bound ranges, with --split sizes.
  uint64_t occurrence = 0;                           // Of a typical dispatch.
  std::string capture_command;                       // Empty if the SPIR-V is not known.
  uint64_t replaced = 0;                             // So many of its dispatches ran a replacement.

  void fields(Fields& f);
};

// Dispatches that follow and feed each other, and what one shader in their place would save.
struct ProfileChain {
  std::vector<std::string> names;
  uint64_t count = 0;
  // The next three are for each occurrence.
  uint64_t launches = 0;
  double barriers = 0;
  uint64_t bytes = 0;
  double share = 0;  // Of the GPU time. It is an estimate.
  std::string capture_command;

  void fields(Fields& f);
};

struct ProfiledApplication {
  ApplicationEnd end;
  std::vector<std::string> command;  // Only the program's name.

  void fields(Fields& f);
};

// This is also the stored format of `profile -o`.
struct ProfileResult : Result {
  static constexpr const char* kFormat = "vkreplay-profile";
  static constexpr uint64_t kVersion = 1;

  std::optional<ProfiledApplication> application;  // None if a log was read.
  ProfileMode mode = ProfileMode::kExact;
  std::vector<DeviceName> devices;
  uint64_t count = 0;
  Measured<double> total_ns;
  std::vector<ProfileRow> rows;      // The costliest first.
  std::vector<ProfileChain> chains;  // Those that are most worth fusing first.

  void fields(Fields& f);
};

struct DiffProfile {
  std::string path;
  ProfileMode mode = ProfileMode::kExact;
  double total_ns = 0;
  std::vector<DeviceName> devices;

  void fields(Fields& f);
};

// Rows of one profile, taken together.
struct DiffSide {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t rows = 0;
  uint64_t count = 0;
  double total_ns = 0;
  double dispatch_ns = 0;
  std::optional<double> invocation_ns;

  void fields(Fields& f);
};

// What rows of two profiles agree on, from the most to the least. Another build changes the shader,
// and another driver often changes the constants and the grid too.
enum class PairedBy { kPipeline, kNameAndGrid, kShaderAndGrid, kName, kShader };

inline EnumNames names_of(PairedBy) {
  return {"pipeline", "name and grid", "shader and grid", "name", "shader"};
}

// The times by which `diff` ranks.
enum class DiffMeasure { kTotal, kDispatch, kInvocation };
std::optional<double> time_ns(const DiffSide& side, DiffMeasure measure);

struct DiffPair {
  PairedBy paired_by = PairedBy::kPipeline;
  DiffSide a;
  DiffSide b;
  double ratio = 0;  // B over A.
  double change_ns = 0;

  void fields(Fields& f);
};

struct DiffResult : Result {
  DiffProfile a;
  DiffProfile b;
  uint64_t paired = 0;
  double threshold = 0;
  std::vector<DiffPair> by_total;
  std::vector<DiffPair> by_dispatch;
  std::vector<DiffPair> by_invocation;
  std::vector<DiffSide> only_in_a;
  std::vector<DiffSide> only_in_b;

  void fields(Fields& f);
};

// GPU time in the application, with the original shader and with the variant.
struct TriedTime {
  double original_ns = 0;
  double variant_ns = 0;
  TimeRatio speed;
  std::optional<double> predicted_ratio;  // By replay.

  void fields(Fields& f);
};

struct TriedWallTime {
  double original_s = 0;
  double variant_s = 0;
  TimeRatio speed;

  void fields(Fields& f);
};

// How far the variant's output was checked on one shape.
struct ShapeCoverage {
  uint64_t push_kinds = 0;  // Distinct values of the push constants that the variant reached.
  uint64_t push_kinds_checked = 0;
  std::string problem;  // Why a dispatch that was to be checked was not.

  bool is_whole() const { return problem.empty() && push_kinds_checked == push_kinds; }
};

// The variant's check on a dispatch that `try` captured itself.
struct FurtherCheck {
  std::string name;
  std::string shader;
  Groups groups{};
  Specialization specialization;
  std::string push_constants;  // In hex.
  uint64_t occurrence = 0;
  std::string capture_command;
  VariantResult variant;  // It has no times.

  void fields(Fields& f);
};

// A shape in which the variant ran.
struct TriedShape {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;
  bool overlaps = false;  // With other dispatches, where the layer adds no barrier.
  TriedTime time;
  bool checked = false;  // The variant passed on this shape, with all of its push constants.
  ShapeCoverage coverage;

  void fields(Fields& f);
};

struct TryResult : Result {
  std::string path;
  std::string variant;
  ProfileMode mode = ProfileMode::kExact;
  uint64_t rounds = 0;
  std::optional<bool> ran;  // Whether the variant ran in the application. None if that did not run.
  std::vector<TriedShape> shapes;
  std::optional<TriedTime> gpu_time;
  Measured<TriedWallTime> wall_time;
  CompareResult replay;
  std::vector<FurtherCheck> further_checks;
  // The variant did not pass on the last of `further_checks`, so there are no times.
  bool rejected = false;
  std::string unchecked_reason;  // If it is not empty, no verdict is `faster`.

  // The variant's results on every dispatch that it was checked on.
  std::vector<const VariantResult*> checks() const;
  // The worst outcome of each check among them.
  Judgement judgement() const;
  VariantStatus status() const { return judgement().status; }
  void fields(Fields& f);
};

}  // namespace vkr
