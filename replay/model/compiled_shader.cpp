#include "replay/model/compiled_shader.h"

namespace vkr {

std::vector<Statistic> all_statistics() {
  std::vector<Statistic> all(names_of(Statistic{}).size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Statistic>(i);
  return all;
}

std::optional<Statistic> common_statistic(const std::string& driver_name) {
  // The names are in lower case, because NVK has changed the case of some.
  static const std::map<std::string, Statistic> kByName{
      // RADV. ANV and NVK have some of these names too.
      {"vgprs", Statistic::kVgprs},
      {"sgprs", Statistic::kSgprs},
      {"lds size", Statistic::kLdsBytes},
      {"spilled vgprs", Statistic::kSpilledVgprs},
      {"spilled sgprs", Statistic::kSpilledSgprs},
      {"scratch size", Statistic::kScratchBytes},
      {"subgroups per simd", Statistic::kWaves},
      {"instructions", Statistic::kInstructions},
      {"code size", Statistic::kCodeBytes},
      // NVIDIA's driver.
      {"register count", Statistic::kVgprs},
      {"shared memory size", Statistic::kLdsBytes},
      {"local memory size", Statistic::kScratchBytes},
      {"binary size", Statistic::kCodeBytes},
      // ANV. Older versions have the names that end in "count".
      {"grf registers", Statistic::kVgprs},
      {"workgroup memory size", Statistic::kLdsBytes},
      {"spills", Statistic::kSpilledVgprs},
      {"spill count", Statistic::kSpilledVgprs},
      {"scratch memory size", Statistic::kScratchBytes},
      {"instruction count", Statistic::kInstructions},
      // NVK. Its SLM is "shader local memory", and not shared memory as on Intel's GPUs.
      {"number of gprs", Statistic::kVgprs},
      {"shared size", Statistic::kLdsBytes},
      {"spills to memory", Statistic::kSpilledVgprs},
      {"slm size", Statistic::kScratchBytes},
      {"max warps/sm", Statistic::kWaves}};
  const auto found = kByName.find(lower_case(driver_name));
  return found != kByName.end() ? std::optional(found->second) : std::nullopt;
}

void Statistics::fields(Fields& f) {
  for (const Statistic which : all_statistics()) {
    std::optional<uint64_t> value;
    if (common.contains(which)) value = common.at(which);
    f.key_or_default(name_of(which).c_str(), value);
    if (value) common[which] = *value;
  }
  f.key_or_default("subgroup_size", subgroup_size);
  f.key_or_default("driver", driver);
}

std::optional<uint64_t> CompiledShader::statistic(Statistic which) const {
  if (!statistics || !statistics->common.contains(which)) return std::nullopt;
  return statistics->common.at(which);
}

void CompiledShader::fields(Fields& f) {
  f.key("statistics", statistics);
  f.key_if_set("representations", representations);
  f.key_if_asked_for("instruction_mix", instruction_mix);
  f.key_if_set("isa_diff", isa_diff);
}

void fields_of(Fields& f, AppliedRewrite& rewrite) {
  f.object();
  f.key("name", rewrite.name);
  f.key_or_null("value", rewrite.value);
  f.key("summary", rewrite.summary);
  f.key("hint", rewrite.hint);
}

}  // namespace vkr
