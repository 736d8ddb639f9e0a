#include "replay/store/optimized_folder.h"

#include "common/json/field.h"
#include "common/spirv/module.h"
#include "replay/results/json.h"

namespace vkr {
namespace {

constexpr const char* kOptimizedFile = "optimize.json";

}  // namespace

bool is_optimized_folder(const Path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / kOptimizedFile, ignored);
}

OptimizeResult read_optimized(const Path& folder) {
  const JsonDocument document(read_file_inside(folder, kOptimizedFile, kMaxJsonBytes),
                              (folder / kOptimizedFile).string());
  document.expect_format(OptimizeResult::kFormat, OptimizeResult::kVersion);
  auto result = document.as<OptimizeResult>();
  for (const ShapeChange& change : result.changes)
    if (change.capture.shader.size() != 16 || !from_hex(change.capture.shader))
      throw Error::bad_input("{}: \"{}\" is not a shader's hash",
                             (folder / kOptimizedFile).string(), change.capture.shader);
  return result;
}

void write_optimized(const Path& folder, const OptimizeResult& result) {
  replace_file(folder / kOptimizedFile, bytes_of(to_json(result, JsonLayout::kIndented)));
}

std::vector<ShapeChange> changes_for(const Path& capture_folder, const Capture& capture) {
  const Path folder = absolute_path(capture_folder).parent_path().parent_path();
  if (!is_optimized_folder(folder)) return {};
  std::vector<ShapeChange> changes = read_optimized(folder).changes;
  std::erase_if(changes, [&](const ShapeChange& change) {
    return change.capture.shader != capture.shader ||
           !change.rule.matches_pipeline(capture.pipeline) ||
           !change.rule.matches_dispatch(capture.groups, capture.indirect, capture.push_constants);
  });
  return changes;
}

ShaderRule rule_of(const Path& folder, const ShapeChange& change) {
  ShaderRule made{change.capture.shader, change.rule};
  if (!change.rule.code.empty()) {
    const Path file = rule_code_file(folder, change.rule);
    made.code = spirv::words_from(bytes_of(read_file(file, kMaxShaderBytes)), file.string());
  }
  return made;
}

void write_rules(const Path& folder, const std::vector<ShaderRule>& rules) {
  std::map<std::string, std::vector<ReplaceRule>> by_shader;
  for (const ShaderRule& one : rules) {
    by_shader[one.shader].push_back(one.rule);
    if (one.code.empty()) continue;
    make_folders(rule_code_file(folder, one.rule).parent_path());
    replace_file(rule_code_file(folder, one.rule), bytes_of(one.code));
  }
  for (const auto& [shader, own] : by_shader) write_replace_rules(folder / (shader + ".json"), own);
}

}  // namespace vkr
