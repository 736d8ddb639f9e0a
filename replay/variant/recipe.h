// DIR/source/: the files to edit, and in .vkreplay/ how to compile them and what they were at
// first.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/spirv/additions.h"
#include "replay/variant/known_compilers.h"
#include "replay/variant/source_tree.h"

namespace vkr {

struct Recipe {
  std::string shader;            // The hash of the SPIR-V that it was made for.
  std::string origin;            // ggml, build, file, embedded, spirv-cross or assembly.
  std::string match;             // identical or equivalent.
  CompileCall call;              // With paths relative to DIR/source/.
  std::string compiler_version;  // Empty for the assembler that is built in.
  spirv::Additions additions;
  // A file's path in the user's tree is tree_prefix, then its path here less tree_root.
  std::string tree_prefix;
  std::string tree_root;
};

struct EditableSource {
  Path folder;
  Recipe recipe;
  SourceTree files;
  SourceTree originals;

  // The edits, as `git apply` takes them; empty if there are none.
  std::string patch() const;
  bool is_edited() const { return files != originals; }
};

bool has_source(const CaptureFolder& folder);
void expect_source(const CaptureFolder& folder);

EditableSource load_source(const CaptureFolder& folder);
// Replaces what is there.
void store_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files);

// `compiler` is null for the built-in assembler.
Words build_source(const CaptureFolder& folder, const Recipe& recipe, const SourceTree& files,
                   const Compiler* compiler);

}  // namespace vkr
