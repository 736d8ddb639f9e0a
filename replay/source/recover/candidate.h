// Lists candidates for a capture's source. A candidate is one set of source files and compiler
// options that may have produced the captured SPIR-V.
#pragma once

#include <optional>

#include "common/format/shader.h"
#include "replay/source/known_compilers.h"
#include "replay/source/recipe.h"
#include "replay/source/source_tree.h"

namespace vkr {

struct Candidate {
  std::string name;
  // This is empty if the built-in assembler or the user's command is used.
  std::optional<Compiler> compiler;
  CompileCall call;
  // The source files, if they were extracted from the capture. The paths in `call` are then
  // relative to them. Otherwise this is empty, and `call` has absolute paths into the user's tree.
  SourceTree files;
};

struct Candidates {
  SourceOrigin origin = SourceOrigin::kFile;
  // The candidates, with the most likely first.
  std::vector<Candidate> list;
  // The root of the user's source tree. It is used for files that are not in a git repository.
  Path tree;
  // Explanations to show the user if no candidate matches.
  std::vector<std::string> notes;
};

// Gets candidates from the shader generator in a build folder of ggml or llama.cpp.
class GgmlBuild {
 public:
  GgmlBuild(const Path& build, const std::string& given_compiler);
  Candidates candidates(const std::string& pipeline_name, const Shader& captured) const;

 private:
  Path build_;
  Candidates all_;
};

// Runs a build command, and makes a candidate of each call of glslc or glslangValidator in it.
Candidates record_build(const std::vector<std::string>& command);
// Makes candidates of one file. Options that the user left out are guessed from the captured
// SPIR-V.
Candidates file_candidates(const Path& file, const std::optional<std::string>& flags,
                           const Shader& captured, const std::string& given_compiler);

// Makes a candidate of one file and the command that compiles it.
Candidates command_candidates(const Path& file, const UserCommand& command);
// Makes a candidate of source that came with a capture, and the command that compiles it.
Candidates command_candidates(SourceOrigin origin, Candidate source, const UserCommand& command);

// Returns the source that is embedded in the SPIR-V, with no compiler chosen.
std::optional<Candidate> embedded_source(const Shader& captured);

// These need only the captured SPIR-V: they use the source that is embedded in it, GLSL from
// spirv-cross, and its disassembly. If a method cannot be used, its list is empty, and a note names
// any program that is missing or failed.
Candidates embedded_candidates(const Shader& captured, const std::string& given_compiler);
Candidates decompiled_candidates(const Shader& captured, const std::string& given_compiler);
Candidates assembly_candidates(const Shader& captured, const std::string& given_compiler);

}  // namespace vkr
