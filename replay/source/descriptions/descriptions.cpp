#include "replay/source/descriptions/descriptions.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/json/field.h"
#include "replay/model/optimize.h"
#include "replay/process/installation.h"

namespace vkr {
namespace {

constexpr uint64_t kMaxDescriptionBytes = 1 << 20;

// A misspelt key would otherwise drop a constraint without a word.
void expect_only_keys(const Field& object, const std::vector<std::string>& keys) {
  for (const auto& [key, value] : object.members())
    if (key != "comment" && std::ranges::count(keys, key) == 0)
      value.fail(strf("is not a key that may stand here. Those are: {}", join(keys, ", ")));
}

SpaceSpec read_space(const Field& field, SpaceSpec space) {
  expect_only_keys(field, {"values", "where"});
  for (const auto& [name, values] : field["values"].members()) {
    const auto& constants = space.names.spec_constants;
    const auto constant =
        std::ranges::find(constants, name, [](const auto& one) { return one.second; });
    if (constant != constants.end())
      space.parameters.push_back(
          {SpaceSpec::kSpec, {strf("{}", constant->first), values.string()}});
    else if (name == "subgroup_size")
      space.parameters.push_back({SpaceSpec::kSubgroupSize, {name, values.string()}});
    else if (name == workgroup_variable(0) || name == workgroup_variable(1) ||
             name == workgroup_variable(2))
      space.parameters.push_back({SpaceSpec::kWorkgroupSize, {name, values.string()}});
    else
      values.fail(
          "is neither one of the description's constants, nor subgroup_size, nor workgroup_x, "
          "workgroup_y or workgroup_z");
  }
  if (space.parameters.empty()) field["values"].fail("is empty");
  for (const std::string& formula : field.optional_strings("where"))
    space.constraints.push_back(formula);
  return space;
}

template <typename Key>
uint32_t number_named(const Field& field, const std::map<Key, std::string>& names,
                      const char* list) {
  for (const auto& [number, name] : names)
    if (name == field.string()) return number;
  field.fail(strf("is not one of the description's {}", list));
}

DescribedSize read_size(const Field& field, const spirv::Names& names) {
  expect_only_keys(field, {"name", "axis", "tile"});
  const std::string axis = field["axis"].string();
  if (axis != "x" && axis != "y" && axis != "z") field["axis"].fail("is none of x, y and z");
  return {number_named(field["name"], names.push_constants, "push_constants"),
          static_cast<uint32_t>(axis[0] - 'x'),
          number_named(field["tile"], names.spec_constants, "constants")};
}

Description read_description(const Field& field) {
  std::vector<std::string> keys = ShaderIdentity::keys();
  keys.insert(keys.end(),
              {"title", "constants", "push_constants", "where", "groups", "size", "spaces"});
  expect_only_keys(field, keys);
  Description description{.title = field["title"].string()};
  if (const auto constants = field.find("constants"))
    for (const auto& [name, id] : constants->members())
      if (!description.names.spec_constants.emplace(id.u32(), name).second)
        id.fail("has the id of another constant");
  if (const auto pushed = field.find("push_constants"))
    for (const auto& [name, offset] : pushed->members())
      description.names.push_constants[offset.u32()] = name;
  description.identity = ShaderIdentity::read(field, description.names);
  if (const auto size = field.find("size")) description.size = read_size(*size, description.names);
  SpaceSpec shared{.constraints = field.optional_strings("where"), .names = description.names};
  if (const auto groups = field.find("groups")) shared.groups = groups->string();
  for (const Field& space : field["spaces"].items())
    description.spaces.push_back(read_space(space, shared));
  return description;
}

void add_descriptions(const Path& file, bool is_built_in, std::vector<Description>& all) {
  const Field root = Field::parse(read_file(file, kMaxDescriptionBytes), file.string());
  root.expect_format(kDescriptionsFormat, kDescriptionsVersion);
  expect_only_keys(root, {"format", "version", "descriptions"});
  for (const Field& field : root["descriptions"].items()) {
    all.push_back(read_description(field));
    all.back().file = file;
    all.back().is_built_in = is_built_in;
  }
}

}  // namespace

const std::vector<Description>& built_in_descriptions() {
  static const std::vector<Description> descriptions = [] {
    const Path folder = process::data_folder() / "descriptions";
    if (!fs::is_directory(folder))
      throw Error::could_not("{} is missing; build or install vkreplay again", folder.string());
    std::vector<Description> all;
    for (const Path& file : std::set<Path>(fs::directory_iterator(folder), {}))
      if (file.extension() == ".json") add_descriptions(file, true, all);
    return all;
  }();
  return descriptions;
}

std::vector<Description> load_descriptions(const std::vector<Path>& files) {
  std::vector<Description> all;
  for (const Path& file : files) add_descriptions(file, false, all);
  all.insert(all.end(), built_in_descriptions().begin(), built_in_descriptions().end());
  return all;
}

const Description* find_description(const std::vector<Description>& descriptions,
                                    const Capture& capture, const Shader& shader) {
  for (const Description& description : descriptions)
    if (description.identity.matches(capture, shader)) return &description;
  return nullptr;
}

}  // namespace vkr
