// Runs shader compilers as programs. Only the compiler that built the application can reproduce its
// SPIR-V byte for byte, so none is linked in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/os/files.h"

namespace vkr {

// kCommand is the user's own command, from `source --compile`.
enum class Tool { kGlslc, kGlslang, kAssembler, kCommand };

// Returns "glslc", "glslangValidator", "spirv-as" or "command".
std::string tool_name(Tool tool);
// Recognises a tool by the file name of its program.
std::optional<Tool> tool_of(const Path& program);

// A command line with the placeholders {in}, {out} and {defines}, and the folder that it runs in.
struct UserCommand {
  std::vector<std::string> words;
  Path directory;
};

// One run of a compiler, without the options that choose its output.
struct CompileCall {
  Tool tool = Tool::kGlslc;
  // The compiler's options. None of them names a file.
  std::vector<std::string> flags;
  std::vector<Path> include_folders;
  // The source file that is compiled.
  Path main;
  // For Tool::kCommand. It is never stored in a capture.
  UserCommand command;
};

// Parses a compiler's command line into one call for each source file. Paths are made absolute from
// `directory`, and options that control the output are dropped. Throws for an option that is not
// known to be harmless.
std::vector<CompileCall> read_compiler_arguments(Tool tool,
                                                 const std::vector<std::string>& arguments,
                                                 const Path& directory);
// Throws unless read_compiler_arguments() would keep every one of `flags` unchanged.
void expect_plain_flags(Tool tool, const std::vector<std::string>& flags);
// Returns the options that compile a compute shader to this version of SPIR-V.
std::vector<std::string> default_flags(Tool tool, uint32_t spirv_version);

struct Compiled {
  Words spirv;
  // Every file that the compiler read, under the name that the compiler gave it.
  std::vector<Path> files;
};

// Runs a program that writes SPIR-V to `output`, and returns the SPIR-V. If it fails, the error
// holds the program's first few errors.
Words run_compiler(const std::vector<std::string>& arguments, const Path& directory,
                   const Path& output);
// Runs one of the compilers that vkreplay knows. Relative paths start at `directory`.
Compiled compile(const Path& program, const CompileCall& call, const Path& directory = {});

std::string compiler_version(const Path& program);

}  // namespace vkr
