// A capture's editable source, in its folder source/. That holds the files to edit. Its subfolder
// .vkreplay/ holds the recipe that compiles them, and the files as they were before any edit.
#pragma once

#include "common/base/enum_names.h"
#include "common/format/capture_folder.h"
#include "replay/source/known_compilers.h"
#include "replay/source/source_tree.h"
#include "replay/spirv/additions.h"
#include "replay/spirv/removals.h"

namespace vkr {

// Where the source came from.
enum class SourceOrigin { kGgml, kBuild, kFile, kEmbedded, kSpirvCross, kAssembly };

inline EnumNames names_of(SourceOrigin) {
  return {"ggml", "build", "file", "embedded", "spirv-cross", "assembly"};
}

// What the unedited source compiles to: the captured SPIR-V byte for byte, or other SPIR-V whose
// replay is bit-exact.
enum class SourceMatch { kIdentical, kEquivalent };
inline EnumNames names_of(SourceMatch) { return {"identical", "equivalent"}; }

// How to compile the editable source.
struct Recipe {
  // The hash of the captured SPIR-V that this recipe was made for.
  std::string shader;
  SourceOrigin origin = SourceOrigin::kFile;
  SourceMatch match = SourceMatch::kIdentical;
  // The compiler's arguments, with paths relative to the folder source/.
  CompileCall call;
  // This is empty if the built-in assembler or the user's command is used.
  std::string compiler_version;
  // The instructions that the application adds to the compiled SPIR-V at run time.
  spirv::Additions additions;
  // These map a path in source/ to the same file in the user's tree: remove `tree_root` from its
  // start, and put `tree_prefix` there instead.
  std::string tree_prefix;
  std::string tree_root;
  // What the application removes from the compiled SPIR-V at run time.
  spirv::Removals removals;
  // For Tool::kCommand, the key under which this machine has the user's command.
  std::string command_key;
};

struct EditableSource {
  Path folder;
  Recipe recipe;
  SourceTree files;
  SourceTree originals;

  // Returns the edits as a patch for `git apply`. It is empty if there are none.
  std::string patch() const;
  bool is_edited() const { return files != originals; }
};

bool has_source(const CaptureFolder& folder);
void expect_source(const CaptureFolder& folder);

EditableSource load_source(const CaptureFolder& folder);
// Writes the recipe and the files, and replaces any editable source that the capture has. `records`
// has further files for .vkreplay/, by their paths in the capture. If `edited` is given, `files`
// are only the originals.
void store_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files,
                  const SourceTree& records, const SourceTree* edited = nullptr);

// Changes compiled SPIR-V as the application does at run time.
Words as_at_run_time(const Words& compiled, const Recipe& recipe, const std::string& entry_point);

// Compiles `files`, gives the entry point the captured name, and applies the recipe's removals and
// additions. A null `compiler` means the built-in assembler or the user's command.
Words build_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files,
                   const Compiler* compiler);

}  // namespace vkr
