// Ways in which the captured SPIR-V may have been compiled.
#pragma once

#include <optional>

#include "common/format/shader.h"
#include "replay/variant/known_compilers.h"
#include "replay/variant/source_tree.h"

namespace vkr {

struct Candidate {
  std::string name;
  std::optional<Compiler> compiler;  // None for the built-in assembler.
  CompileCall call;
  // The source, if it came out of the capture; `call` is then relative to it. Else `call` has
  // absolute paths into the user's tree.
  SourceTree files;
};

struct Candidates {
  std::string origin;
  std::vector<Candidate> list;     // The likeliest first.
  Path tree;                       // The user's tree, for files that are in no git repository.
  std::vector<std::string> notes;  // For when none matches.
};

// From the generator in a ggml or llama.cpp build folder.
class GgmlBuild {
 public:
  GgmlBuild(const Path& build, const std::string& given_compiler);
  Candidates candidates(const std::string& pipeline_name, const Shader& captured) const;

 private:
  Path build_;
  Candidates all_;
};

// Runs a build command, and notes each run of glslc or glslangValidator under it.
Candidates record_build(const std::vector<std::string>& command);
Candidates file_candidates(const Path& file, const std::optional<std::string>& flags,
                           const Shader& captured, const std::string& given_compiler);

// From the SPIR-V alone. Each list is empty, with a note, where its way is closed.
Candidates embedded_candidates(const Shader& captured, const std::string& given_compiler);
Candidates decompiled_candidates(const Shader& captured, const std::string& given_compiler);
Candidates assembly_candidates(const Shader& captured, const std::string& given_compiler);

}  // namespace vkr
