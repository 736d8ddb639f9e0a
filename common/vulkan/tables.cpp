#include "common/vulkan/tables.h"

#include "common/base/text.h"

namespace vkr {
namespace {

struct EnumName {
  const char* group;
  const char* name;
  int64_t value;
};

struct Capability {
  const char* name;
  uint32_t value;
};

#include "common/vulkan/generated/vulkan_tables.inc"

template <typename Row>
const Row* find_row(std::span<const Row> rows, std::string_view name) {
  for (const Row& row : rows)
    if (row.name == name) return &row;
  return nullptr;
}

}  // namespace

std::span<const FeatureStruct> feature_structs() { return kFeatureStructs; }

const FeatureStruct* find_feature_struct(std::string_view name) {
  return find_row(feature_structs(), name);
}

const Format* find_format(uint32_t format) {
  for (const Format& row : kFormats)
    if (row.value == format) return &row;
  return nullptr;
}

const Extension* find_extension(std::string_view name) {
  return find_row<Extension>(kExtensions, name);
}

std::vector<std::string> capability_names(uint32_t capability) {
  std::vector<std::string> names;
  for (const Capability& row : kCapabilities)
    if (row.value == capability) names.emplace_back(row.name);
  return names;
}

std::vector<SpirvRule> spirv_rules(std::string_view name) {
  std::vector<SpirvRule> rules;
  for (const SpirvRule& rule : kSpirvRules)
    if (rule.name == name) rules.push_back(rule);
  return rules;
}

std::string enum_name(std::string_view group, int64_t value) {
  for (const EnumName& row : kEnumNames)
    if (row.value == value && row.group == group) return row.name;
  return value < 0 ? strf("{}", value) : strf("{:#x}", value);
}

std::optional<int64_t> enum_value(std::string_view group, std::string_view name) {
  for (const EnumName& row : kEnumNames)
    if (row.name == name && row.group == group) return row.value;
  if (const auto number = parse_unsigned(name)) return static_cast<int64_t>(*number);
  return std::nullopt;
}

std::vector<std::string> flag_names(std::string_view group, uint64_t flags) {
  std::vector<std::string> names;
  for (int bit = 0; bit < 63; ++bit)
    if ((flags >> bit & 1) != 0) names.push_back(enum_name(group, int64_t{1} << bit));
  return names;
}

std::string version_text(uint32_t version) {
  return strf("{}.{}.{}", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
              VK_API_VERSION_PATCH(version));
}

}  // namespace vkr
