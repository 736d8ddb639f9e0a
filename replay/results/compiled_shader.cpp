#include "replay/results/compiled_shader.h"

namespace vkr {

std::vector<Statistic> all_statistics() {
  std::vector<Statistic> all(names_of(Statistic{}).size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Statistic>(i);
  return all;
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

}  // namespace vkr
