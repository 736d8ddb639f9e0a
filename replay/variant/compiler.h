// Shader compilers, run as programs: only the user's own gives the same bytes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/os/files.h"

namespace vkr {

enum class Tool { kGlslc, kGlslang, kAssembler };

// "glslc", "glslangValidator" or "spirv-as".
std::string tool_name(Tool tool);
// By a program's file name.
std::optional<Tool> tool_of(const Path& program);

// One compile, without its output.
struct CompileCall {
  Tool tool = Tool::kGlslc;
  std::vector<std::string> flags;  // Only such as name no file.
  std::vector<Path> include_folders;
  Path main;
};

// One for each source file among a compiler's arguments, with paths made absolute from `directory`.
// Options for the output are dropped. Throws for one that we do not know to be harmless.
std::vector<CompileCall> read_compiler_arguments(Tool tool,
                                                 const std::vector<std::string>& arguments,
                                                 const Path& directory);
// Throws unless that function would keep them all as flags.
void expect_plain_flags(Tool tool, const std::vector<std::string>& flags);
// The flags that ask for this version of SPIR-V.
std::vector<std::string> default_flags(Tool tool, uint32_t spirv_version);

struct Compiled {
  Words spirv;
  std::vector<Path> files;  // All that were read, as the compiler names them.
};

// Throws the compiler's own words if it fails. `directory` is where relative paths start.
Compiled compile(const Path& program, const CompileCall& call, const Path& directory = {});

std::string compiler_version(const Path& program);

}  // namespace vkr
