#include "replay/store/optimized_folder.h"

#include "common/format/capture_folder.h"
#include "common/json/field.h"
#include "common/os/home.h"
#include "replay/model/json.h"
#include "replay/model/private_text.h"
#include "replay/process/progress.h"
#include "replay/source/source_tree.h"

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

// Returns nothing if the files cannot be read.
std::optional<std::vector<ShaderRule>> readable_rules(const Path& folder,
                                                      const std::string& shader) try {
  return read_shader_rules(folder, shader);
} catch (const Error&) {
  return std::nullopt;
}

void drop_output_values(OptimizeResult& result) {
  for (std::vector<ShapeChange>* list : {&result.changes, &result.rejected})
    for (ShapeChange& change : *list) change.check.mismatches = {};
  for (Suggestion& suggestion : result.suggestions) suggestion.check.mismatches = {};
  rewrite_text(field_list(result), without_output_values);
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

void expect_no_edited_rules(const Path& folder) {
  if (!is_optimized_folder(folder)) return;
  const std::vector<ShapeChange> changes = read_optimized(folder).changes;
  for (const std::string& shader : replaced_shaders(folder)) {
    const std::optional<std::vector<ShaderRule>> found = readable_rules(folder, shader);
    if (!found) continue;
    // The code of an edit is the same rule without its file of rules.
    const bool has_rules = fs::exists(rules_file(folder, shader));
    std::vector<ReplaceRule> written;
    std::vector<ReplaceRule> present;
    for (const ShapeChange& change : changes)
      if (change.capture.shader == shader)
        written.push_back(has_rules ? change.rule : ReplaceRule{.code = change.rule.code});
    for (const ShaderRule& one : *found)
      present.push_back(has_rules ? one.rule
                                  : ReplaceRule{.code = short_hash(bytes_of(*one.code))});
    if (written != present)
      throw Error::bad_input(
          "{} was edited or added by hand, and this command would lose that. Move the file out of "
          "the folder, or use a copy of the folder without it. `vkreplay try --keep` adds your own "
          "variant in a way that lasts",
          (has_rules ? rules_file(folder, shader) : folder / (shader + ".spv")).string());
  }
}

OptimizeResult open_optimized_for_writing(const Path& folder) {
  expect_no_edited_rules(folder);
  // An edit makes a rule unreadable too, if it leaves the checksum as it is.
  for (const std::string& shader : replaced_shaders(folder)) {
    if (readable_rules(folder, shader)) continue;
    for (const Path& file : {rules_file(folder, shader), folder / (shader + ".spv")}) {
      if (!fs::exists(file)) continue;
      replace_file(Path(file) += ".old", bytes_of(read_file(file, kMaxShaderBytes)));
      process::print_message(strf(
          "{0} cannot be used as it is, so it is written anew or removed. A copy is in {0}.old",
          file.string()));
    }
  }
  return read_optimized(folder);
}

void write_optimized(const Path& folder, OptimizeResult result) {
  drop_output_values(result);
  result.version = OptimizeResult::kStoredVersion;
  std::vector<ShaderRule> rules;
  std::set<Path> kept;
  for (const ShapeChange& change : result.changes) {
    rules.push_back(rule_of(folder, change));
    kept.insert(code_file(folder, change.capture.shader, change.rule));
  }
  // Without its rule, the file of an edit would still apply.
  for (const ShapeChange& old :
       is_optimized_folder(folder) ? read_optimized(folder).changes : std::vector<ShapeChange>())
    if (const Path file = code_file(folder, old.capture.shader, old.rule);
        file.stem() == old.capture.shader && !kept.contains(file))
      fs::remove(file);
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

void add_users_changes(const Path& folder,
                       const std::vector<std::pair<ShapeChange, ShaderRule>>& added,
                       OptimizeResult& result) {
  const auto competes = [&](const ShapeChange& old) {
    return std::ranges::any_of(added, [&](const auto& one) {
      const ShapeChange& change = one.first;
      const ReplaceRule::Side& when = change.rule.when;
      return is_for_same_dispatches(old, change) ||
             (!change.edit.empty() && old.capture.shader == change.capture.shader && !when.groups &&
              (!old.rule.when.pipeline || change.rule.matches_pipeline(*old.rule.when.pipeline)));
    });
  };
  for (const ShapeChange& old : result.changes) {
    if (!competes(old)) continue;
    result.rejected.emplace_back(old).reason = "a change that you made takes its place";
    result.notes.add(strf("{} for {} is removed, since the new change takes its place", old.id,
                          old.capture.name));
  }
  std::erase_if(result.changes, competes);
  std::erase_if(result.suggestions, competes);
  for (size_t i = 0; i < added.size(); ++i) {
    store_code(folder, added[i].second);
    result.changes.insert(result.changes.begin() + static_cast<ptrdiff_t>(i), added[i].first);
  }
  put_narrowest_first(result.changes);
  result.outcome.reset();
  result.gpu_time = result.running_time = std::nullopt;
  result.wall_time = NotMeasured{"the application has not run with all the changes"};
  result.rounds = 0;
}

void copy_edit(const Path& from, const Path& to, const ShapeChange& change) {
  const Path relative = edit_folder(change);
  if (change.edit == relative.generic_string() && fs::is_directory(from / relative))
    write_tree(read_tree(from, relative), to / relative);
}

void copy_changes(const Path& from, const Path& to) {
  expect_no_edited_rules(from);
  OptimizeResult result = read_optimized(from);
  result.output.clear();
  result.notes = {};
  result.suggestions = {};
  result.rejected = {};
  result.shapes = {};
  if (const std::optional<DeviceTie> tie = read_device_tie(from)) write_device_tie(to, *tie);
  for (ShapeChange& change : result.changes) {
    change.findings = {};
    change.capture.path.clear();
    store_code(to, rule_of(from, change));
    copy_edit(from, to, change);
  }
  write_optimized(to, result);
  if (fs::exists(from / kChangesFile))
    write_file(to / kChangesFile, bytes_of(read_file_inside(from, kChangesFile, kMaxJsonBytes)));
}

bool is_for_same_dispatches(const ShapeChange& a, const ShapeChange& b) {
  return a.capture.shader == b.capture.shader && a.rule.when == b.rule.when &&
         a.rule.push_mask == b.rule.push_mask &&
         ((!a.range && !b.range) || a.capture.groups == b.capture.groups);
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
