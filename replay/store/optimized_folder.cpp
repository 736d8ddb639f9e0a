#include "replay/store/optimized_folder.h"

#include "common/format/capture_folder.h"
#include "common/json/field.h"
#include "common/os/home.h"
#include "replay/model/json.h"

namespace vkr {
namespace {

constexpr const char* kCapturesSuffix = ".captures";
constexpr const char* kInnerCaptures = "captures";

Path captures_beside(const Path& folder) {
  Path own = folder.has_filename() ? folder : folder.parent_path();
  if (own.filename() == "." || own.filename() == ".." || fs::is_symlink(own))
    own = fs::weakly_canonical(own);
  return own += kCapturesSuffix;
}

void remove_all_but(const Path& folder, const std::set<Path>& kept) {
  std::error_code ignored;
  for (const Path& file : std::set<Path>(fs::directory_iterator(folder, ignored), {}))
    if (!kept.contains(file)) fs::remove(file, ignored);
}

}  // namespace

bool is_optimized_folder(const Path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / kOptimizedFile, ignored);
}

Path optimized_captures(const Path& folder) {
  return fs::is_directory(folder / kInnerCaptures) ? folder / kInnerCaptures
                                                   : captures_beside(folder);
}

void move_captures_out(const Path& folder) {
  const Path inner = folder / kInnerCaptures;
  if (fs::is_directory(inner) && !move_if_vacant(inner, captures_beside(folder)))
    throw Error::bad_input("{} must become {}, which exists already; remove one of the two",
                           inner.string(), captures_beside(folder).string());
}

OptimizeResult read_optimized(const Path& folder) {
  const JsonDocument document(read_file_inside(folder, kOptimizedFile, kMaxJsonBytes),
                              (folder / kOptimizedFile).string());
  document.expect_format(OptimizeResult::kFormat, OptimizeResult::kStoredVersion);
  auto result = document.as<OptimizeResult>();
  // Both of these become the names of files.
  const auto expect_hashes = [&](const ShapeChange& change) {
    if (change.capture.shader.size() != 16 || !from_hex(change.capture.shader))
      throw Error::bad_input("{}: \"{}\" is not a shader's hash",
                             (folder / kOptimizedFile).string(), change.capture.shader);
    if (!from_hex(change.id))
      throw Error::bad_input("{}: \"{}\" is not an id", (folder / kOptimizedFile).string(),
                             change.id);
  };
  for (const ShapeChange& change : result.changes) expect_hashes(change);
  for (const Suggestion& suggestion : result.suggestions) expect_hashes(suggestion);
  return result;
}

void write_optimized(const Path& folder, OptimizeResult result) {
  result.version = OptimizeResult::kStoredVersion;
  std::vector<ShaderRule> rules;
  std::set<Path> kept;
  for (const ShapeChange& change : result.changes) {
    rules.push_back(rule_of(folder, change));
    kept.insert(code_file(folder, change.capture.shader, change.rule));
  }
  write_rules(folder, rules);
  for (const Suggestion& one : result.suggestions) {
    kept.insert(code_file(folder, one.capture.shader, one.rule));
    // The user may have begun to edit a draft.
    if (!one.draft || fs::exists(draft_file(folder, one))) continue;
    make_folders(draft_file(folder, one).parent_path());
    replace_file(draft_file(folder, one), bytes_of(to_json(*one.draft, JsonLayout::kIndented)));
  }
  replace_file(folder / kOptimizedFile,
               bytes_of(os::without_home(to_json(result, JsonLayout::kIndented))));
  remove_all_but(code_file(folder, "", {}).parent_path(), kept);
}

std::vector<ShapeChange> changes_for(const Path& capture_folder, const Capture& capture) {
  const Path set = absolute_path(capture_folder).parent_path();
  const Path folder =
      set.extension() == kCapturesSuffix ? Path(set).replace_extension() : set.parent_path();
  if (!is_optimized_folder(folder)) return {};
  std::vector<ShapeChange> changes = read_optimized(folder).changes;
  std::erase_if(changes, [&](const ShapeChange& change) {
    return change.capture.shader != capture.shader ||
           !change.rule.applies_to(shape_key(capture), capture.push_constants);
  });
  return changes;
}

}  // namespace vkr
