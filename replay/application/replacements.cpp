#include "replay/application/replacements.h"

#include <algorithm>
#include <cstring>

#include "common/base/error.h"
#include "replay/worker/captured_addresses.h"

namespace vkr {
namespace {

bool changes_grid(const VariantSpec& spec) { return spec.groups || !spec.groups_formula.empty(); }

ReplaceRule rule_for(const Capture& capture, const Shader& variant, const VariantSpec& spec) {
  ReplaceRule rule{{capture.pipeline}, {variant.state}};
  if (changes_grid(spec) || !spec.pushes.empty()) {
    rule.when.groups = shape_key(capture).groups;
    if (!capture.indirect) rule.then.groups = variant.groups;
  }
  if (!spec.pushes.empty()) {
    rule.when.push_constants = capture.push_constants;
    rule.then.push_constants = variant.push_constants;
  }
  if (!rule.when.groups && spec.specs.empty() && !spec.subgroup_size) rule = {};
  rule.code = short_hash(bytes_of(variant.spirv));
  rule.basis = Basis::kVouched;
  return rule;
}

uint64_t address_at(const Bytes& pushed, size_t offset) {
  uint64_t address = 0;
  std::memcpy(&address, &pushed[offset], sizeof address);
  return address;
}

ReplacedShader without_rules(const Capture& capture, const Shader& captured,
                             const Shader& variant) {
  ReplacedShader replaced{
      variant.spirv, {}, std::max(captured.interface.push_bytes, variant.interface.push_bytes)};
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
    if (variant.spirv != replaced.spirv)
      throw Error::bad_input(
          "{} gives different SPIR-V for {} and for {}, which have the same shader, and the "
          "application can run only one; give one of the captures",
          spec.label(), first_captures.at(capture.shader).string(), path.string());
    if (const ReplaceRule rule = rule_for(capture, variant, spec);
        std::ranges::count(replaced.rules, rule) == 0)
      replaced.rules.push_back(rule);
  }
}

void Replacements::write(const Path& folder) const {
  std::vector<ShaderRule> all;
  for (const auto& [hash, replaced] : shaders_)
    for (const ReplaceRule& rule : replaced.rules)
      all.push_back({hash, rule, std::make_shared<const Words>(replaced.spirv)});
  make_folders(folder);
  write_rules(folder, all);
}

Path Replacements::code_in(const Path& folder, const std::string& shader) const {
  return code_file(folder, shader, shaders_.at(shader).rules.at(0));
}

bool Replacements::applies_to(const ShapeKey& shape, ByteView pushed) const {
  const auto found = shaders_.find(shape.pipeline.shader);
  return found != shaders_.end() &&
         std::ranges::any_of(found->second.rules, [&](const ReplaceRule& rule) {
           return rule.applies_to(shape, pushed);
         });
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
    return replaced.pipeline.shader ==
               (one.code ? short_hash(bytes_of(*one.code)) : pipeline.shader) &&
           rule.matches_pipeline(pipeline.state) &&
           rule.when.groups.value_or(original.groups) == original.groups &&
           (!rule.grid.empty() || rule.then.groups.value_or(original.groups) == replaced.groups) &&
           specialization_key(rule.then.pipeline.value_or(pipeline.state)) ==
               specialization_key(replaced.pipeline.state);
  });
}

}  // namespace vkr
