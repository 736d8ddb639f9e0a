#include "replay/source/source_names.h"

#include "common/base/error.h"
#include "common/json/json.h"

namespace vkr {
namespace {

constexpr uint64_t kNamesVersion = 1;

SourceNames read_names(const Field& root) {
  SourceNames out{{}, root["built_as"].string()};
  for (const Field& item : root["bindings"].items()) {
    const std::vector<std::string> names = item["names"].strings();
    if (names.empty()) item["names"].fail("is empty");
    out.interface.bindings[{item["set"].u32(), item["binding"].u32()}] = names;
  }
  for (const Field& item : root["spec_constants"].items())
    out.interface.spec_constants[item["id"].u32()] = item["name"].string();
  for (const Field& item : root["push_constants"].items())
    out.interface.push_constants[item["offset"].number(UINT64_MAX)] = item["name"].string();
  return out;
}

}  // namespace

bool has_own_names(SourceOrigin origin) {
  return origin != SourceOrigin::kSpirvCross && origin != SourceOrigin::kAssembly;
}

void keep_names(CompileCall& call) {
  std::erase_if(call.flags, [](const std::string& flag) {
    return flag == "-O" || flag == "-Os" || flag == "-g0";
  });
}

spirv::Names compile_names(const CaptureFolder& folder, Recipe recipe, const SourceTree& files,
                           const Compiler* compiler) {
  keep_names(recipe.call);
  Shader shader{"the source", build_source(folder, recipe, files, compiler),
                folder.capture().pipeline};
  shader.read_interface();
  return spirv::names_in(shader.interface);
}

std::string names_file_text(const SourceNames& names, const std::string& shader) {
  Json bindings = Json::array();
  for (const auto& [place, list] : names.interface.bindings)
    bindings.push_back({{"set", place.first}, {"binding", place.second}, {"names", list}});
  Json specs = Json::array();
  for (const auto& [id, name] : names.interface.spec_constants)
    specs.push_back({{"id", id}, {"name", name}});
  Json pushes = Json::array();
  for (const auto& [offset, name] : names.interface.push_constants)
    pushes.push_back({{"offset", offset}, {"name", name}});
  return json_text({{"format", "vkreplay-names"},
                    {"version", kNamesVersion},
                    {"shader", shader},
                    {"built_as", names.built_as},
                    {"bindings", bindings},
                    {"spec_constants", specs},
                    {"push_constants", pushes}});
}

std::optional<SourceNames> load_names(const Path& capture, const std::string& shader,
                                      std::vector<std::string>& notes) {
  if (std::error_code absent; !fs::exists(capture / kNamesFile, absent)) return std::nullopt;
  try {
    const Field root = Field::parse(read_file_inside(capture, kNamesFile, kMaxJsonBytes),
                                    (capture / kNamesFile).string());
    root.expect_format("vkreplay-names", kNamesVersion);
    if (root["shader"].string() == shader) return read_names(root);
  } catch (const Error& error) {
    notes.push_back(strf(
        "the source's names are not used, until `vkreplay source` is run again: {}", error.what()));
  }
  return std::nullopt;
}

}  // namespace vkr
