#include "replay/source/recipe.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/json/json.h"
#include "replay/source/edits.h"
#include "replay/source/line_diff.h"
#include "replay/source/user_command.h"
#include "replay/spirv/entry_point.h"
#include "replay/spirv/tools.h"

namespace vkr {
namespace {

constexpr uint64_t kRecipeVersion = 1;
const Path kRecipeFile = "source/.vkreplay/recipe.json";

Json recipe_json(const Recipe& recipe) {
  std::vector<std::string> additions;
  for (const Words& words : recipe.additions) additions.push_back(to_hex(bytes_of(words)));
  Json removals = Json::array();
  for (const spirv::Removal& removal : recipe.removals)
    removals.push_back({{"opcode", removal.opcode}, {"which", removal.which}});
  const std::vector<Path>& folders = recipe.call.include_folders;
  Json json = {{"format", "vkreplay-recipe"},
               {"version", kRecipeVersion},
               {"shader", recipe.shader},
               {"origin", name_of(recipe.origin)},
               {"match", name_of(recipe.match)},
               {"tool", tool_name(recipe.call.tool)},
               {"tool_version", recipe.compiler_version},
               {"flags", recipe.call.flags},
               {"include_folders", std::vector<std::string>(folders.begin(), folders.end())},
               {"main", recipe.call.main.string()},
               {"additions", additions},
               {"removals", removals},
               {"tree_prefix", recipe.tree_prefix},
               {"tree_root", recipe.tree_root}};
  if (recipe.call.tool == Tool::kCommand) json["command_key"] = recipe.command_key;
  return json;
}

// Reads a path, and refuses one that could lead out of the source folder.
std::string inner_path(const Field& field) {
  std::string text = field.string();
  const Path path(text);
  if (path.has_root_path() || std::find(path.begin(), path.end(), Path("..")) != path.end() ||
      text.find_first_of(std::string_view("\n\0", 2)) != std::string::npos)
    field.fail("leads out of the source folder");
  return text;
}

template <typename Enum>
Enum read_choice(const Field& field) {
  const std::optional<Enum> value = from_name<Enum>(field.string());
  if (!value) field.fail(strf("is none of: {}", join(names_of(Enum{}), ", ")));
  return *value;
}

Recipe read_recipe(const Field& root) {
  root.expect_format("vkreplay-recipe", kRecipeVersion);
  Recipe recipe{root["shader"].string(), read_choice<SourceOrigin>(root["origin"]),
                read_choice<SourceMatch>(root["match"])};
  const bool is_command = root["tool"].string() == tool_name(Tool::kCommand);
  const std::optional<Tool> tool = is_command ? Tool::kCommand : tool_of(root["tool"].string());
  if (!tool || tool_name(*tool) != root["tool"].string())
    root["tool"].fail("is not glslc, glslangValidator, spirv-as or command");
  if (is_command) {
    recipe.command_key = root["command_key"].string();
    if (!is_command_key(recipe.command_key))
      root["command_key"].fail("is not 32 hexadecimal digits");
    if (!root["flags"].strings().empty()) root["flags"].fail("is refused: a command takes none");
  }
  recipe.call = {*tool, root["flags"].strings(), {}, inner_path(root["main"])};
  try {
    expect_plain_flags(*tool, recipe.call.flags);
  } catch (const Error& error) {
    root["flags"].fail(strf("is refused: {}", error.what()));
  }
  for (const Field& folder : root["include_folders"].items()) {
    if (folder.string().empty()) folder.fail("is empty");
    recipe.call.include_folders.emplace_back(inner_path(folder));
  }
  recipe.compiler_version = root["tool_version"].string();
  for (const Field& addition : root["additions"].items()) {
    const Bytes bytes = addition.hex(1024);
    Words& words = recipe.additions.emplace_back();
    for (size_t at = 0; at + 4 <= bytes.size(); at += 4)
      words.push_back(bits_of(ByteView(bytes).subspan(at, 4)));
    if (!spirv::is_valid_addition(words))
      addition.fail("is not a capability, an extension or an execution mode");
  }
  if (const std::optional<Field> removals = root.find("removals"))
    for (const Field& item : removals->items()) {
      spirv::Removal removal{item["opcode"].u32()};
      for (const Field& word : item["which"].items()) removal.which.push_back(word.u32());
      recipe.removals.insert(std::move(removal));
    }
  recipe.tree_prefix = inner_path(root["tree_prefix"]);
  recipe.tree_root = inner_path(root["tree_root"]);
  return recipe;
}

std::string file_patch(const std::string& path, const std::string* before,
                       const std::string* after) {
  const std::vector<std::string> old_lines = measure::split_lines(before != nullptr ? *before : "");
  const std::vector<std::string> new_lines = measure::split_lines(after != nullptr ? *after : "");
  std::string text = strf("diff --git a/{0} b/{0}\n", path);
  if (before == nullptr || after == nullptr)
    text += strf("{} file mode 100644\n", before == nullptr ? "new" : "deleted");
  if (old_lines.empty() && new_lines.empty()) return text;
  return text +
         strf("--- {}\n+++ {}\n", before != nullptr ? "a/" + path : "/dev/null",
              after != nullptr ? "b/" + path : "/dev/null") +
         measure::unified_hunks(measure::diff_lines(old_lines, new_lines), old_lines, new_lines);
}

// Copies the files that is_ignored() skips. They do not count as edits, but they belong to the user
// and must not be lost.
void copy_ignored(const Path& capture, const Path& to) {
  const Path from = capture / "source";
  std::error_code absent;
  for (auto entry = fs::recursive_directory_iterator(from, absent); entry != fs::end(entry);
       ++entry) {
    const Path relative = entry->path().lexically_relative(from);
    if (!is_ignored(capture, relative)) continue;
    entry.disable_recursion_pending();
    if (relative == ".vkreplay") continue;
    make_folders((to / relative).parent_path());
    fs::copy(*entry, to / relative,
             fs::copy_options::recursive | fs::copy_options::copy_symlinks |
                 fs::copy_options::skip_existing);
  }
}

}  // namespace

std::string EditableSource::patch() const {
  SourceTree all = files;
  all.insert(originals.begin(), originals.end());
  std::string text;
  for (const auto& [path, ignored] : all) {
    const std::string* before = originals.contains(path) ? &originals.at(path) : nullptr;
    const std::string* after = files.contains(path) ? &files.at(path) : nullptr;
    if (before != nullptr && after != nullptr && *before == *after) continue;
    // A new binary file, such as SPIR-V that was compiled in the folder, is not part of the patch.
    if (before == nullptr && after->find('\0') != std::string::npos) continue;
    text += file_patch(path_in_tree(recipe, path), before, after);
  }
  return text;
}

bool has_source(const CaptureFolder& folder) { return fs::exists(folder.path() / kRecipeFile); }

void expect_source(const CaptureFolder& folder) {
  if (!has_source(folder))
    throw Error::bad_input("{0} has no editable source yet; run `vkreplay source {0}` first",
                           shell_word(folder.path().string()));
}

EditableSource load_source(const CaptureFolder& folder) {
  expect_source(folder);
  const std::string name = (folder.path() / kRecipeFile).string();
  const Field root =
      Field::parse(read_file_inside(folder.path(), kRecipeFile, kMaxJsonBytes), name);
  EditableSource source{folder.path() / "source", read_recipe(root),
                        read_tree(folder.path(), "source"), read_tree(folder.path(), kOriginals)};
  if (source.recipe.shader != folder.capture().shader)
    throw Error::bad_input(
        "{} is for another shader than the captured one; run `vkreplay source` again", name);
  return source;
}

void store_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files,
                  const SourceTree& records, const SourceTree* edited) {
  const Path target = path_inside(folder.path(), "source");
  const ScratchFolder scratch(folder.path());
  write_tree(edited != nullptr ? *edited : files, scratch.path() / "source");
  write_tree(files, scratch.path() / kOriginals);
  write_file(scratch.path() / kRecipeFile, bytes_of(json_text(recipe_json(recipe))));
  write_tree(records, scratch.path());
  copy_ignored(folder.path(), scratch.path() / "source");
  if (!move_if_vacant(scratch.path() / "source", target))
    exchange_folders(scratch.path() / "source", target);
}

Words as_at_run_time(const Words& compiled, const Recipe& recipe, const std::string& entry_point) {
  return spirv::apply_additions(spirv::apply_removals(compiled, recipe.removals), recipe.additions,
                                entry_point);
}

Words build_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files,
                   const Compiler* compiler) {
  const Path shown = folder.path() / "source";
  const std::string main = recipe.call.main.string();
  if (!files.contains(main)) throw Error::bad_input("{} is missing", (shown / main).string());
  CompileCall call = recipe.call;
  if (call.tool == Tool::kCommand && call.command.words.empty())
    call.command = recall_command(recipe, folder.path());
  Words words =
      compiler != nullptr || call.tool == Tool::kCommand
          ? compile_tree(compiler != nullptr ? compiler->program : Path(), call, files, shown)
          : spirv::assemble(std::string(without_byte_order_mark(files.at(main))), 0,
                            (shown / main).string());
  // Assembly text does not hold the module's header, so the version, the generator and the id bound
  // come from the captured shader.
  if (recipe.call.tool == Tool::kAssembler) {
    std::copy_n(folder.spirv().begin(), 3, words.begin());
    words[3] = std::max(words[3], folder.spirv()[3]);
  }
  const std::string& entry_point = folder.capture().pipeline.entry_point;
  return as_at_run_time(
      spirv::with_entry_point(spirv::Module(words, "the compiled shader"), entry_point), recipe,
      entry_point);
}

}  // namespace vkr
