// Relates the edits in the captures of a set to each other, and to the user's own source tree.
#pragma once

#include "replay/source/recipe.h"

namespace vkr {

// The editable sources of a set, by their captures' folders.
using SetSources = std::map<Path, EditableSource>;

// The path that a file of source/ has in the user's tree, and so in a patch.
std::string path_in_tree(const Recipe& recipe, const std::string& file);

// Applies each edit wherever the same file is compiled, as it will once it is a patch. Throws if
// one file is edited in two ways.
void share_edits(SetSources& sources);
// Throws if the sources' patches change, add or delete one file in different ways.
void expect_compatible_patches(const SetSources& sources);

// What a --glsl file may include.
struct GlslIncludes {
  // The recipe's include folders in the tree that the file lies in, as far as they exist there.
  std::vector<Path> folders;
  // The files of that tree that differ from the capture's originals: their paths there, by their
  // paths in source/.
  std::map<std::string, Path> changed;
  // The file itself, and each file outside the capture that it may include.
  SourceTree files;
};
// Whether --glsl files are compiled with this source's options and include folders. They are not if
// the source was generated from SPIR-V, or if the user's command compiles it. `source` may be null.
bool applies_to_glsl_files(const EditableSource* source);
// The file is taken to lie where the source's main file does in its tree. `source` may be null.
GlslIncludes find_includes(const Path& file, const EditableSource* source);
// The source's files, with the changed ones of the user's tree in their places. Throws if a file is
// edited differently in the two.
SourceTree with_changes(const EditableSource& source, const GlslIncludes& includes);

}  // namespace vkr
