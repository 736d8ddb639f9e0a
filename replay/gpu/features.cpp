#include "replay/gpu/features.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::gpu {
namespace {

constexpr std::string_view kVersionPrefix = "VK_VERSION_1_";

bool is_extension_or_version(const std::string& name) { return name.starts_with("VK_"); }

// The canonical name of a feature that was promoted to core Vulkan is its name in
// VkPhysicalDeviceVulkan1xFeatures.
std::string canonical_name(const std::string& feature) {
  const size_t dot = feature.find('.');
  const FeatureStruct* table = find_feature_struct(feature.substr(0, dot));
  if (table == nullptr || dot == std::string::npos || table->core_minor < 1) return feature;
  const FeatureStruct* core =
      find_feature_struct(strf("VkPhysicalDeviceVulkan1{}Features", table->core_minor));
  const std::string member = feature.substr(dot + 1);
  if (core == nullptr || strf(" {} ", core->members).find(" " + member + " ") == std::string::npos)
    return feature;
  return strf("{}.{}", core->name, member);
}

}  // namespace

Features::Storage::Storage(const FeatureStruct& table)
    : words(3 + split(table.members, " ").size() / 2) {
  static_assert(sizeof(VkBaseOutStructure) == 2 * sizeof(uint64_t));
  words[0] = table.structure_type;
}

Features::Features(const PhysicalDevice& device) : device_(device) {
  for (const FeatureStruct& table : feature_structs()) {
    const auto offered = [&](const std::string& name) { return device.extensions.contains(name); };
    if (!is_core(table) && !std::ranges::any_of(split(table.extensions, " "), offered)) continue;
    Storage storage(table);
    VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                   table.core_minor == 0 ? nullptr : storage.words.data()};
    vk.GetPhysicalDeviceFeatures2(device.handle, &head);
    if (table.core_minor == 0) std::memcpy(storage.members(), &head.features, sizeof head.features);
    const std::vector<std::string> members = split(table.members, " ");
    for (size_t i = 0; i < members.size(); ++i) {
      if (storage.members()[i] == VK_FALSE) continue;
      const std::string name = strf("{}.{}", table.name, members[i]);
      const std::string canonical = canonical_name(name);
      // Vulkan forbids chaining VkPhysicalDeviceVulkan1xFeatures together with the structs that
      // were promoted into it, so the core struct takes precedence.
      if (name == canonical || !supported_.contains(canonical)) supported_[canonical] = {&table, i};
    }
  }
}

bool Features::is_core(const FeatureStruct& table) const {
  return table.core_minor >= 0 && table.core_minor <= device_.minor;
}

bool Features::enabled(const std::string& name) const {
  if (!is_extension_or_version(name)) return features_.contains(canonical_name(name));
  if (name.starts_with(kVersionPrefix))
    return parse_unsigned(name.substr(kVersionPrefix.size())).value_or(UINT64_MAX) <=
           static_cast<uint64_t>(device_.minor);
  const Extension* known = find_extension(name);
  return extensions_.contains(name) || device_.instance_extensions.contains(name) ||
         (known != nullptr && known->core_minor >= 0 && known->core_minor <= device_.minor);
}

bool Features::enable(const std::string& name) {
  if (enabled(name)) return true;
  return is_extension_or_version(name) ? enable_extension(name)
                                       : enable_feature(canonical_name(name));
}

bool Features::enable_extension(const std::string& name) {
  const Extension* known = find_extension(name);
  if (!device_.extensions.contains(name) || (known != nullptr && !known->of_device)) return false;
  const std::vector<std::string> alternatives = split(known != nullptr ? known->needs : "", " ");
  const auto can_enable = [&](const std::string& needs) {
    const std::set<std::string> before = extensions_;
    if (std::ranges::all_of(split(needs, "+"),
                            [&](const std::string& need) { return enable(need); }))
      return true;
    extensions_ = before;
    return false;
  };
  // An extension that depends on a window system's instance extension fails here. No compute
  // dispatch needs such an extension.
  if (!alternatives.empty() && !std::ranges::any_of(alternatives, can_enable)) return false;
  extensions_.insert(name);
  return true;
}

bool Features::enable_feature(const std::string& canonical) {
  const auto found = supported_.find(canonical);
  if (found == supported_.end()) return false;
  const auto [table, member] = found->second;
  const std::vector<std::string> providers = split(table->extensions, " ");
  if (!is_core(*table) &&
      !std::ranges::any_of(providers,
                           [&](const std::string& name) { return extensions_.contains(name); }) &&
      !std::ranges::any_of(providers, [&](const std::string& name) { return enable(name); }))
    return false;
  structs_.try_emplace(table, *table).first->second.members()[member] = VK_TRUE;
  features_.insert(canonical);
  return true;
}

const void* Features::chain() {
  const void* next = nullptr;
  for (auto& [table, storage] : structs_) {
    storage.words[1] = reinterpret_cast<uint64_t>(next);
    next = storage.words.data();
  }
  return next;
}

std::vector<const char*> Features::extensions() const {
  std::vector<const char*> names;
  for (const std::string& name : extensions_) names.push_back(name.c_str());
  return names;
}

std::vector<std::pair<const FeatureStruct*, std::vector<size_t>>> Features::by_struct() const {
  std::map<const FeatureStruct*, std::vector<size_t>> members;
  for (const std::string& name : features_)
    members[supported_.at(name).table].push_back(supported_.at(name).member);
  for (auto& [table, indices] : members) std::ranges::sort(indices);
  return {members.begin(), members.end()};
}

}  // namespace vkr::gpu
