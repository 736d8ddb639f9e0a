// What a driver's compiler made of a shader: statistics and ISA.
#pragma once

#include "common/format/shader.h"
#include "replay/model/result.h"

namespace vkr {

// The statistics that we name alike for all drivers, in the order in which tables show them.
enum class Statistic {
  kVgprs,
  kSgprs,
  kLdsBytes,
  kSpilledVgprs,
  kSpilledSgprs,
  kScratchBytes,
  kWaves,
  kInstructions,
  kCodeBytes
};

inline EnumNames names_of(Statistic) {
  return {"vgprs",         "sgprs", "lds_bytes",    "spilled_vgprs", "spilled_sgprs",
          "scratch_bytes", "waves", "instructions", "code_bytes"};
}

std::vector<Statistic> all_statistics();
// Returns our name for a statistic of RADV, ANV, NVK or NVIDIA's driver, if we have one.
std::optional<Statistic> common_statistic(const std::string& driver_name);

struct Statistics {
  std::map<Statistic, uint64_t> common;  // Those that this driver gives.
  std::optional<uint32_t> subgroup_size;
  Named<Number> driver;  // All of the driver's statistics, under its own names.

  void fields(Fields& f);
};

struct CompiledShader {
  Measured<Statistics> statistics;
  // The driver's ISA and IR by their names. An IsaWriter turns them into the members below.
  std::optional<Named<std::string>> representations;
  Measured<Named<uint64_t>> instruction_mix;
  std::optional<std::string> isa_diff;  // Against the captured shader. Empty if they are the same.

  std::optional<uint64_t> statistic(Statistic which) const;
  void fields(Fields& f);
};

void fields_of(Fields& f, AppliedRewrite& rewrite);

}  // namespace vkr
