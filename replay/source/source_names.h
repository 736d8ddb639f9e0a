// What a capture's source calls its bindings and constants, for SPIR-V that has been stripped.
// `source` finds the names once and stores them beside the recipe, so no other command needs a
// compiler to show them.
#pragma once

#include "common/format/shader.h"
#include "replay/source/recipe.h"

namespace vkr {

constexpr const char* kNamesFile = "source/.vkreplay/names.json";

struct SourceNames {
  spirv::Names interface;
  // What the application's build calls the SPIR-V file, without ".spv". Empty if it is not known.
  std::string built_as;
};

// Whether the source can have names that the SPIR-V lacks. Source made from the SPIR-V cannot.
bool has_own_names(SourceOrigin origin);
// Removes the options with which a compiler drops names, and with them unused declarations.
void keep_names(CompileCall& call);
// Compiles `files` with their names kept. A null `compiler` means the built-in assembler.
spirv::Names compile_names(const CaptureFolder& folder, Recipe recipe, const SourceTree& files,
                           const Compiler* compiler);

// The contents of kNamesFile for the shader with this hash.
std::string names_file_text(const SourceNames& names, const std::string& shader);
// Returns nothing if the capture has no names for the shader with this hash. Names are not needed
// to replay, so a damaged file only adds a note.
std::optional<SourceNames> load_names(const Path& capture, const std::string& shader,
                                      std::vector<std::string>& notes);

}  // namespace vkr
