#include "replay/tuning/descriptions.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/json/field.h"
#include "replay/process/application.h"

namespace vkr {
namespace {

constexpr uint64_t kDescriptionsVersion = 1;
constexpr uint64_t kMaxDescriptionBytes = 1 << 20;

// A misspelt key would otherwise drop a constraint without a word.
void expect_only_keys(const Field& object, const std::vector<std::string>& keys) {
  for (const auto& [key, value] : object.members())
    if (key != "comment" && std::ranges::count(keys, key) == 0)
      value.fail(strf("is not a key that may stand here. Those are: {}", join(keys, ", ")));
}

std::vector<std::string> optional_strings(const Field& object, const char* key) {
  const std::optional<Field> found = object.find(key);
  return found ? found->strings() : std::vector<std::string>();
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
    else
      values.fail("is neither one of the description's constants nor subgroup_size");
  }
  if (space.parameters.empty()) field["values"].fail("is empty");
  for (const std::string& formula : optional_strings(field, "where"))
    space.constraints.push_back(formula);
  return space;
}

Description read_description(const Field& field) {
  expect_only_keys(field, {"title", "names", "shaders", "with_extensions", "without_extensions",
                           "constants", "push_constants", "where", "groups", "spaces"});
  Description description{.title = field["title"].string(),
                          .pipeline_names = optional_strings(field, "names"),
                          .with_extensions = optional_strings(field, "with_extensions"),
                          .without_extensions = optional_strings(field, "without_extensions")};
  for (const std::string& hash : optional_strings(field, "shaders"))
    description.hashes.push_back(parse_hash_prefix(hash));
  for (const auto& [name, id] : field["constants"].members())
    if (!description.names.spec_constants.emplace(id.u32(), name).second)
      id.fail("has the id of another constant");
  if (const auto pushed = field.find("push_constants"))
    for (const auto& [name, offset] : pushed->members())
      description.names.push_constants[offset.u32()] = name;
  SpaceSpec shared{.constraints = optional_strings(field, "where"), .names = description.names};
  if (const auto groups = field.find("groups")) shared.groups = groups->string();
  for (const Field& space : field["spaces"].items())
    description.spaces.push_back(read_space(space, shared));
  return description;
}

void add_descriptions(const Path& file, bool is_built_in, std::vector<Description>& all) {
  const Field root = Field::parse(read_file(file, kMaxDescriptionBytes), file.string());
  root.expect_format("vkreplay-descriptions", kDescriptionsVersion);
  expect_only_keys(root, {"format", "version", "descriptions"});
  for (const Field& field : root["descriptions"].items()) {
    all.push_back(read_description(field));
    all.back().file = file;
    all.back().is_built_in = is_built_in;
  }
}

}  // namespace

bool Description::describes(const Capture& capture, const Shader& shader) const {
  const spirv::Interface& interface = shader.interface;
  const auto has_name = [&](const std::string& glob) {
    return Selector{glob}.matches(shape_key(capture), capture.labels);
  };
  const auto has_hash = [&](const std::string& hash) { return capture.shader.starts_with(hash); };
  const auto has_extension = [&](const std::string& name) {
    return std::ranges::count(interface.extensions, name) > 0;
  };
  const auto has_constant = [&](const auto& named) {
    return std::ranges::count(interface.spec_constants, named.first, &spirv::SpecConstant::id) > 0;
  };
  const auto has_push_constant = [&](const auto& named) {
    return std::ranges::count(interface.push_constants, named.first, &spirv::PushConstant::offset) >
           0;
  };
  return (pipeline_names.empty() || std::ranges::any_of(pipeline_names, has_name)) &&
         (hashes.empty() || std::ranges::any_of(hashes, has_hash)) &&
         std::ranges::all_of(with_extensions, has_extension) &&
         std::ranges::none_of(without_extensions, has_extension) &&
         std::ranges::all_of(names.spec_constants, has_constant) &&
         std::ranges::all_of(names.push_constants, has_push_constant);
}

std::vector<Description> load_descriptions(const std::vector<Path>& files) {
  std::vector<Description> all;
  for (const Path& file : files) add_descriptions(file, false, all);
  const Path folder = process::data_folder() / "descriptions";
  if (!fs::is_directory(folder))
    throw Error::could_not("{} is missing; build or install vkreplay again", folder.string());
  for (const Path& file : std::set<Path>(fs::directory_iterator(folder), {}))
    if (file.extension() == ".json") add_descriptions(file, true, all);
  return all;
}

const Description* find_description(const std::vector<Description>& descriptions,
                                    const Capture& capture, const Shader& shader) {
  for (const Description& description : descriptions)
    if (description.describes(capture, shader)) return &description;
  return nullptr;
}

}  // namespace vkr
