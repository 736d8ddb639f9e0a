#include "replay/search/sources/space_inference.h"

#include <algorithm>

#include "replay/instrument/constant_roles.h"
#include "replay/search/sources/automatic_variant.h"

namespace vkr {
namespace {

constexpr uint64_t kMaxWorkgroupSide = 1024;
// A constant that is not a workgroup size is multiplied and divided by up to this.
constexpr uint64_t kMaxFactor = 16;

std::string values_text(const std::vector<uint64_t>& values) {
  std::vector<std::string> texts;
  for (const uint64_t value : values) texts.push_back(strf("{}", value));
  return join(texts, ",");
}

}  // namespace

SpaceInference::SpaceInference(const Capture& capture, const Shader& captured, bool tries_switches,
                               Notes& notes)
    : capture_(capture), captured_(captured), notes_(notes) {
  add_constants(tries_switches);
  add_subgroup_size();
}

void SpaceInference::add_constants(bool tries_switches) {
  const std::map<uint32_t, ConstantRole> roles = find_constant_roles(captured_);
  std::vector<std::string> left_alone;
  for (const spirv::SpecConstant& constant : captured_.interface.spec_constants) {
    const ConstantRole& role = roles.at(constant.id);
    const uint64_t value = constant.bits;
    Setting setting{SpaceSpec::kSpec, strf("{}", constant.id), strf("spec{}", constant.id),
                    constant.name.empty() ? strf("constant {}", constant.id) : constant.name,
                    value};
    const bool is_small = scalar_bytes(constant.type) >= 4 && value < 1 << 20;
    if (role.kind == ConstantRole::kDividesWork && is_small && value > 0) {
      add_dividing(setting, role.workgroup_axis);
      continue;
    }
    setting.must_be_exact = true;
    if (role.kind == ConstantRole::kPadding && is_small) {
      // A shorter array could be too short for other inputs.
      setting.values = {value, value + 1, value + 2, value + 4, value + 8};
      setting.probed_values = {value + 1};
    } else if (role.kind == ConstantRole::kSwitch && tries_switches) {
      setting.values = {0, 1};
      setting.probed_values = {value == 0 ? 1U : 0U};
    } else {
      left_alone.push_back(setting.title);
      continue;
    }
    settings_.push_back(setting);
  }
  if (!left_alone.empty())
    notes_.add(strf("left alone, because other values may change what the shader computes: {}",
                    join(left_alone, ", ")));
}

void SpaceInference::add_dividing(Setting setting, std::optional<size_t> workgroup_axis) {
  const uint64_t captured = setting.captured;
  // A workgroup that is 1 wide in an axis that the grid does not use has no work to share there.
  if (workgroup_axis && *workgroup_axis > 0 && captured * captured_.groups[*workgroup_axis] == 1)
    return;
  uint64_t value = captured;
  while (value % 2 == 0 && (workgroup_axis || value * kMaxFactor > captured)) value /= 2;
  for (; value <= std::max(workgroup_axis ? kMaxWorkgroupSide : captured * kMaxFactor, captured);
       value *= 2) {
    setting.values.push_back(value);
    if (value == 2 * captured || 2 * value == captured) setting.probed_values.push_back(value);
  }
  // The grid of an indirect dispatch is the application's, and a base group would have to move.
  const bool has_own_grid = !capture_.indirect && capture_.base_group == Groups{};
  for (size_t axis = 0; axis < 3 && has_own_grid; ++axis)
    if (workgroup_axis ? axis == *workgroup_axis : axis == 0 || captured_.groups[axis] > 1)
      setting.grids.insert(setting.grids.end() - 1, axis);
  settings_.push_back(std::move(setting));
}

void SpaceInference::add_subgroup_size() {
  const bool may_require_size = std::ranges::any_of(
      capture_.device.features,
      [](const std::string& feature) { return feature.ends_with(".subgroupSizeControl"); });
  const uint64_t required = captured_.state.required_subgroup_size;
  const uint64_t size = required != 0 ? required : capture_.device.subgroup_size;
  if (!may_require_size || size < 8 || !captured_.interface.matrices.empty()) return;
  settings_.push_back({.kind = SpaceSpec::kSubgroupSize,
                       .name = "subgroup_size",
                       .title = "the subgroup size",
                       .captured = required,
                       .values = {required},
                       .probed_values = {size / 2, std::min<uint64_t>(2 * size, 128)}});
}

std::vector<SpaceInference::Probe> SpaceInference::make_probes() const {
  std::vector<Probe> probes;
  for (size_t i = 0; i < settings_.size(); ++i) {
    const Setting& setting = settings_[i];
    for (const uint64_t value : setting.probed_values)
      for (const size_t grid : setting.grids) {
        VariantSpec spec =
            Space({.parameters = {{setting.kind, {setting.name, strf("{}", value)}}}}, captured_)
                .variant({0})
                .value();
        spec.settings.groups = captured_.groups;
        if (grid != kSameGrid)
          (*spec.settings.groups)[grid] =
              (captured_.groups[grid] * setting.captured + value - 1) / value;
        if (const auto probe = normalized(spec, captured_); probe && !probe->empty())
          probes.push_back({i, grid, *probe});
      }
  }
  return probes;
}

bool SpaceInference::passed(const Probe& probe) const {
  const VariantResult& result = probe.candidate->result;
  return result.is_right_and_timed() && (!settings_[probe.setting].must_be_exact ||
                                         result.check.verdict == OutputVerdict::kBitExact);
}

// A grid that covers too little is right by chance if the rest has no work in this dispatch. So a
// scaled grid is taken if it is right as often as the same grid, or if it is right although it has
// fewer workgroups.
std::optional<size_t> SpaceInference::choose_grid(size_t setting,
                                                  const std::vector<Probe>& probes) const {
  std::optional<size_t> chosen;
  std::pair<bool, int> best{false, 0};
  for (const size_t grid : settings_[setting].grids) {
    std::pair<bool, int> merit{false, 0};
    for (const Probe& probe : probes) {
      if (probe.setting != setting || probe.grid != grid || !passed(probe)) continue;
      merit.first = merit.first || (grid != kSameGrid && probe.spec.settings.groups &&
                                    (*probe.spec.settings.groups)[grid] < captured_.groups[grid]);
      ++merit.second;
    }
    if (merit > best) {
      best = merit;
      chosen = grid;
    }
  }
  return chosen;
}

std::optional<SpaceSpec> SpaceInference::experiment(CandidatePool& pool) {
  std::vector<Probe> probes = make_probes();
  std::vector<VariantSpec> specs;
  for (const Probe& probe : probes) specs.push_back(probe.spec);
  const std::vector<TriedCandidate*> candidates = pool.screen(specs, {.is_automatic = true});
  for (size_t i = 0; i < probes.size(); ++i) probes[i].candidate = candidates[i];

  SpaceSpec space;
  std::set<const TriedCandidate*> kept;
  std::vector<std::string> counts{"groups_x", "groups_y", "groups_z"};
  for (size_t i = 0; i < settings_.size(); ++i) {
    Setting& setting = settings_[i];
    const std::optional<size_t> grid = choose_grid(i, probes);
    TriedCandidate* fastest = nullptr;
    for (const Probe& probe : probes) {
      if (probe.setting != i || probe.grid != grid || !passed(probe)) continue;
      if (fastest == nullptr || probe.candidate->score < fastest->score) fastest = probe.candidate;
      if (probe.spec.settings.subgroup_size)
        setting.values.push_back(*probe.spec.settings.subgroup_size);
    }
    // A setting that gains by skipping work would otherwise be in all the best candidates.
    const bool is_suspect = fastest != nullptr && (fastest->score < 1 || setting.must_be_exact) &&
                            !pool.may_win(pool.judge({fastest}).variants[0]);
    if (!grid || is_suspect) {
      if (setting.kind != SpaceSpec::kSubgroupSize)
        notes_.add(strf(
            "{} is left alone, because another value {}", setting.title,
            is_suspect ? "is right only on the captured inputs" : "does not give the same output"));
      continue;
    }
    for (const Probe& probe : probes)
      if (probe.setting == i && probe.grid == grid && passed(probe)) kept.insert(probe.candidate);
    space.parameters.push_back({setting.kind, {setting.name, values_text(setting.values)}});
    if (*grid != kSameGrid) counts[*grid] += grid_factor(setting.variable);
  }
  // A probe on another grid has only served to find the right one, however fast it was.
  for (const Probe& probe : probes)
    if (!kept.contains(probe.candidate)) probe.candidate->is_excluded = true;
  if (space.parameters.empty()) return std::nullopt;
  for (std::string& count : counts)
    if (count.find('/') != std::string::npos) count = "ceil(" + count + ")";
  space.groups = join(counts, ", ");
  return space;
}

}  // namespace vkr
