#include "replay/application/replacements.h"

#include <algorithm>
#include <cstring>

#include "common/base/error.h"
#include "replay/worker/captured_addresses.h"

namespace vkr {
namespace {

bool changes_grid(const VariantSpec& spec) {
  return spec.settings.groups || !spec.settings.groups_formula.empty();
}

ShaderRule rule_for(const Capture& capture, const Shader& rewritten, const VariantSpec& spec) {
  const Shader& variant = rewritten.before_rewrites();
  const VariantSettings& settings = spec.settings;
  ShaderRule made{capture.shader, {{capture.pipeline}, {variant.state}}};
  ReplaceRule& rule = made.rule;
  if (changes_grid(spec) || !settings.pushes.empty()) {
    rule.when.groups = shape_key(capture).groups;
    if (!capture.indirect) rule.then.groups = variant.groups;
  }
  if (!settings.pushes.empty()) {
    rule.when.push_constants = capture.push_constants;
    rule.then.push_constants = variant.push_constants;
  }
  if (!rule.when.groups && settings.specs.empty() && !settings.subgroup_size) rule = {};
  made.set_code(variant.spirv);
  add_rewrites(made, capture, rewritten);
  const bool is_only_rewritten =
      rewritten.is_rewritten() && spec.code == VariantCode() && settings.empty();
  rule.basis = is_only_rewritten ? Basis::kEquivalent : Basis::kVouched;
  return made;
}

uint64_t address_at(const Bytes& pushed, size_t offset) {
  uint64_t address = 0;
  std::memcpy(&address, &pushed[offset], sizeof address);
  return address;
}

ReplacedShader without_rules(const Capture& capture, const Shader& captured,
                             const Shader& variant) {
  ReplacedShader replaced{variant.before_rewrites().spirv,
                          {},
                          std::max(captured.interface.push_bytes, variant.interface.push_bytes)};
  replaced.names = spirv::names_in(variant.interface);
  replaced.names.bindings = spirv::names_in(captured.interface).bindings;
  if (!captured.interface.pushes_addresses) return replaced;
  for (const uint64_t at : CapturedAddresses::in_push_constants(capture, captured))
    if (at + 8 <= replaced.push_bytes) replaced.address_offsets.push_back(at);
  return replaced;
}

}  // namespace

Replacements::Replacements(const SetVariants& set, const VariantSpec& spec) {
  std::map<std::string, Path> first_captures;
  for (const Path& path : set.captures().captures) {
    const CaptureFolder source(path);
    const Capture& capture = source.capture();
    const auto maker = set.maker_for(source);
    const Shader variant = maker->make(spec);
    ReplacedShader& replaced = shaders_[capture.shader];
    if (first_captures.emplace(capture.shader, path).second)
      replaced = without_rules(capture, maker->captured(), variant);
    if (variant.before_rewrites().spirv != replaced.spirv)
      throw Error::bad_input(
          "{} gives different SPIR-V for {} and for {}, which have the same shader, and the "
          "application can run only one; give one of the captures",
          spec.label(), first_captures.at(capture.shader).string(), path.string());
    const ShaderRule rule = rule_for(capture, variant, spec);
    if (std::ranges::none_of(replaced.rules,
                             [&](const RuledVariant& one) { return one.rule.rule == rule.rule; }))
      replaced.rules.push_back({rule, spec.label(), variant.rewriting.steps});
  }
}

void Replacements::write(const Path& folder) const {
  std::vector<ShaderRule> all;
  for (const auto& [hash, replaced] : shaders_)
    for (const RuledVariant& one : replaced.rules) all.push_back(one.rule);
  make_folders(folder);
  write_rules(folder, all);
}

const RuledVariant* Replacements::find(const ShapeKey& shape, ByteView pushed) const {
  if (const auto found = shaders_.find(shape.pipeline.shader); found != shaders_.end())
    for (const RuledVariant& one : found->second.rules)
      if (one.rule.rule.applies_to(shape, pushed)) return &one;
  return nullptr;
}

Bytes Replacements::significant_bytes(const std::string& shader, ByteView pushed) const {
  // The alignment of the largest vector of 32-bit components.
  constexpr uint64_t kAlignment = 16;
  const ReplacedShader& replaced = shaders_.at(shader);
  Bytes bytes(pushed.begin(), pushed.end());
  bytes.resize(replaced.push_bytes);
  for (const size_t at : replaced.address_offsets) {
    const uint64_t address = address_at(bytes, at);
    const uint64_t kept = address == 0 ? 0 : kAlignment + address % kAlignment;
    std::memcpy(&bytes[at], &kept, sizeof kept);
  }
  return bytes;
}

void add_rewrites(ShaderRule& given, const Capture& capture, const Shader& variant) {
  if (!variant.is_rewritten()) return;
  const Rewriting& rewriting = variant.rewriting;
  ReplaceRule& rule = given.rule;
  given.set_code(variant.spirv);
  // A rewrite takes the specialization constants as they are.
  rule.when.pipeline = capture.pipeline;
  rule.then.pipeline = variant.state;

  std::vector<Expression> grid = rule.grid.empty() ? Expression::same_grid() : rule.grid;
  for (size_t axis = 0; axis < 3 && rule.grid.empty() && rule.then.groups; ++axis)
    grid[axis] = Expression::number((*rule.then.groups)[axis]);
  for (const Expression& condition : rewriting.conditions)
    rule.conditions.push_back(condition.with_groups(grid));
  for (const auto& [id, formula] : rewriting.constants)
    rule.constants[id] = formula.with_groups(grid);
  if (!rewriting.grid.empty()) {
    rule.then.groups.reset();
    rule.grid.clear();
    for (const Expression& count : rewriting.grid) rule.grid.push_back(count.with_groups(grid));
  }

  if (rewriting.push_mask.empty() || (rule.when.push_constants && rule.push_mask.empty())) return;
  Bytes values = rule.when.push_constants.value_or(Bytes());
  values.resize(std::max(values.size(), rewriting.push_mask.size()));
  rule.push_mask.resize(values.size());
  for (size_t i = 0; i < rewriting.push_mask.size(); ++i)
    if (rewriting.push_mask[i] != 0) {
      rule.push_mask[i] = 0xFF;
      values[i] = variant.push_constants[i];
    }
  rule.when.push_constants = values;
}

void expect_replaceable_grid(const CaptureFolder& folder, const VariantSpec& spec) {
  if (folder.capture().indirect && changes_grid(spec))
    throw Error::bad_input(
        "--groups cannot be tried on {}: it is an indirect dispatch, whose grid the application "
        "writes to a buffer; change the grid in the application",
        folder.path().string());
}

bool is_replacement_of(const Path& folder, const ShapeKey& original, const ShapeKey& replaced) {
  const PipelineKey& pipeline = original.pipeline;
  if (pipeline.name != replaced.pipeline.name) return false;
  return std::ranges::any_of(read_shader_rules(folder, pipeline.shader), [&](const auto& one) {
    const ReplaceRule& rule = one.rule;
    PipelineState state = rule.state_for(pipeline.state);
    for (const auto& [id, formula] : rule.constants)
      if (const auto own = replaced.pipeline.state.specialization.find(id);
          own != replaced.pipeline.state.specialization.end())
        state.specialization[id] = own->second;
    return replaced.pipeline.shader ==
               (one.code ? short_hash(bytes_of(*one.code)) : pipeline.shader) &&
           rule.matches_pipeline(pipeline.state) &&
           rule.when.groups.value_or(original.groups) == original.groups &&
           (!rule.grid.empty() || rule.then.groups.value_or(original.groups) == replaced.groups) &&
           specialization_key(state) == specialization_key(replaced.pipeline.state);
  });
}

}  // namespace vkr
