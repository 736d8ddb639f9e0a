#include "replay/source/edits.h"

#include "common/base/error.h"

namespace vkr {
namespace {

std::optional<std::string> text_in(const SourceTree& tree, const std::string& file) {
  const auto found = tree.find(file);
  return found != tree.end() ? std::optional(found->second) : std::nullopt;
}

// A file that is edited, new or deleted.
struct FileChange {
  const EditableSource* source = nullptr;
  std::string file;
  std::optional<std::string> before;
  std::optional<std::string> after;

  // Each capture's source/ starts at the deepest folder that holds all of its own files. A file
  // that two shaders include can therefore have a different path in each.
  bool has_path_of(const EditableSource& other, const std::string& other_file) const {
    return path_in_tree(source->recipe, file) == path_in_tree(other.recipe, other_file);
  }
  bool is_edit_of(const EditableSource& other, const std::string& other_file) const {
    return before && (file == other_file || has_path_of(other, other_file)) &&
           before == text_in(other.originals, other_file);
  }
};

std::vector<FileChange> changes_in(const SetSources& sources) {
  std::vector<FileChange> changes;
  for (const auto& [capture, source] : sources) {
    for (const auto& [file, text] : source.files)
      if (text_in(source.originals, file) != text)
        changes.push_back({&source, file, text_in(source.originals, file), text});
    for (const auto& [file, text] : source.originals)
      if (!source.files.contains(file)) changes.push_back({&source, file, text, std::nullopt});
  }
  return changes;
}

void expect_same_result(const FileChange& a, const FileChange& b) {
  if (a.after != b.after)
    throw Error::bad_input(
        "{} is edited in one way in {} and in another in {}; keep one edit, or give one capture",
        a.file, a.source->folder.parent_path().string(), b.source->folder.parent_path().string());
}

bool is_written_by_hand(const EditableSource& source) {
  return source.recipe.origin != SourceOrigin::kAssembly &&
         source.recipe.origin != SourceOrigin::kSpirvCross;
}

// Where `file` lies if its tree is moved so that the file `from` becomes `to`.
Path moved_along(const Path& file, const Path& from, const Path& to) {
  return (to.parent_path() / ("/" / file).lexically_relative("/" / from.parent_path()))
      .lexically_normal();
}

}  // namespace

std::string path_in_tree(const Recipe& recipe, const std::string& file) {
  return (Path(recipe.tree_prefix) / Path(file).lexically_relative(recipe.tree_root))
      .lexically_normal()
      .string();
}

void share_edits(SetSources& sources) {
  const SetSources unshared = sources;
  const std::vector<FileChange> changes = changes_in(unshared);
  for (auto& [capture, source] : sources)
    for (const auto& [file, original] : source.originals) {
      const FileChange* first = nullptr;
      for (const FileChange& change : changes) {
        if (!change.after || !change.is_edit_of(source, file)) continue;
        if (first == nullptr) first = &change;
        expect_same_result(*first, change);
        source.files[file] = *change.after;
        // It may include files that are new.
        for (const auto& [added, text] : change.source->files)
          if (const std::string place = moved_along(added, change.file, file).string();
              !change.source->originals.contains(added) && !place.starts_with(".."))
            source.files.emplace(place, text);
      }
    }
}

void expect_compatible_patches(const SetSources& sources) {
  std::vector<FileChange> changes = changes_in(sources);
  // A new binary file is no part of a patch.
  std::erase_if(changes, [](const FileChange& change) {
    return !change.before && change.after && change.after->find('\0') != std::string::npos;
  });
  for (auto a = changes.begin(); a != changes.end(); ++a)
    for (auto b = a + 1; b != changes.end(); ++b) {
      // Generated source has the same file name for every shader.
      const bool has_tree = is_written_by_hand(*a->source) && is_written_by_hand(*b->source);
      if (a->is_edit_of(*b->source, b->file) || (has_tree && a->has_path_of(*b->source, b->file)))
        expect_same_result(*a, *b);
    }
}

bool applies_to_glsl_files(const EditableSource* source) {
  return source != nullptr && is_written_by_hand(*source) &&
         source->recipe.call.tool != Tool::kCommand;
}

GlslIncludes find_includes(const Path& file, const EditableSource* source) {
  GlslIncludes includes;
  std::error_code absent;
  if (applies_to_glsl_files(source)) {
    const CompileCall& call = source->recipe.call;
    for (const Path& folder : call.include_folders)
      if (const Path own = moved_along(folder, call.main, file); fs::is_directory(own, absent))
        includes.folders.push_back(own);
    for (const auto& [name, original] : source->originals) {
      // The compiler finds the files beside the --glsl file by itself.
      if (Path(name).parent_path() == call.main.parent_path()) continue;
      const Path own = moved_along(name, call.main, file);
      if (fs::is_regular_file(own, absent) && read_file(own) != original)
        includes.changed[name] = own;
    }
  }
  std::vector<Path> searched = includes.folders;
  searched.push_back(file.parent_path());
  includes.files = read_with_includes(file, searched);
  for (const auto& [name, own] : includes.changed)
    includes.files.merge(read_with_includes(own, searched));
  return includes;
}

SourceTree with_changes(const EditableSource& source, const GlslIncludes& includes) {
  SourceTree files = source.files;
  for (const auto& [name, own] : includes.changed) {
    const std::string& text = includes.files.at(own.string());
    if (files.contains(name) && files[name] != source.originals.at(name) && files[name] != text)
      throw Error::bad_input("{} and {} are edited in different ways; keep one edit", own.string(),
                             (source.folder / name).string());
    files[name] = text;
  }
  return files;
}

}  // namespace vkr
