// Makes source candidates from what the user names: a build command, or a file and its options.
#include <algorithm>

#include "common/base/error.h"
#include "common/os/watched_build.h"
#include "replay/process/installation.h"
#include "replay/source/recover/candidate.h"
#include "replay/source/user_command.h"

namespace vkr {
namespace {

void add_call(const os::StartedProgram& started, std::map<Path, Compiler>& compilers,
              Candidates& out) {
  const Path& program = started.program;
  const std::optional<Tool> tool = tool_of(program);
  if (!tool) return;
  if (!compilers.contains(program)) compilers[program] = {program, compiler_version(program)};
  try {
    for (const CompileCall& call :
         read_compiler_arguments(*tool, started.arguments, started.directory))
      out.list.push_back({call.main.filename(), compilers[program], call});
  } catch (const Error& error) {
    if (std::ranges::find(out.notes, error.what()) == out.notes.end())
      out.notes.emplace_back(error.what());
  }
}

}  // namespace

Candidates record_build(const std::vector<std::string>& command) {
  const os::WatchedBuild build = os::watch_build(command, process::layer_library().parent_path());
  Candidates out{SourceOrigin::kBuild, {}, fs::current_path()};
  std::map<Path, Compiler> compilers;
  for (const os::StartedProgram& started : build.compilers) add_call(started, compilers, out);
  if (!build.exit.ok()) out.notes.push_back(strf("{} {}", command[0], build.exit.describe()));
  if (out.list.empty())
    throw Error::could_not(
        "{} compiled no shader with glslc or glslangValidator{}. If its outputs are up to date, "
        "make it rebuild them, or use --file",
        command[0], out.notes.empty() ? "" : strf(" ({})", join(out.notes, "; ")));
  return out;
}

Candidates file_candidates(const Path& file, const std::optional<std::string>& flags,
                           const Shader& captured, const std::string& given_compiler) {
  read_file(file);
  Candidates out{SourceOrigin::kFile, {}, fs::current_path()};
  std::optional<Error> refusal;
  for (const Tool tool : {Tool::kGlslc, Tool::kGlslang}) {
    const std::optional<Compiler> compiler = find_compiler(tool, "", given_compiler);
    if (!compiler) continue;
    std::vector<std::string> arguments = split_words(flags.value_or(""), os::kBackslashEscapes);
    arguments.push_back(absolute_path(file));
    try {
      const CompileCall given = read_compiler_arguments(tool, arguments, fs::current_path()).back();
      // The user may have left out options that the captured SPIR-V implies, such as its version.
      std::vector<std::vector<std::string>> completions{
          {}, default_flags(tool, captured.interface.version)};
      if (!flags)
        completions.emplace_back(completions[1]).emplace_back(tool == Tool::kGlslc ? "-O" : "-Os");
      for (const std::vector<std::string>& more : completions) {
        CompileCall call = given;
        call.flags.insert(call.flags.begin(), more.begin(), more.end());
        out.list.push_back({file.filename(), compiler, call});
      }
    } catch (const Error& error) {
      if (!refusal) refusal = error;
    }
  }
  if (out.list.empty() && refusal) throw Error(*refusal);
  if (out.list.empty()) need_compiler(Tool::kGlslc, "", given_compiler);
  return out;
}

Candidates command_candidates(const Path& file, const UserCommand& command) {
  read_file(file);
  const CompileCall call{
      Tool::kCommand, {}, include_folders_of(command), absolute_path(file), command};
  return {SourceOrigin::kFile, {{file.filename(), std::nullopt, call}}, fs::current_path()};
}

Candidates command_candidates(SourceOrigin origin, Candidate source, const UserCommand& command) {
  // The command may hand {in} to a shell, and this name may come from someone else.
  const std::string main = source.call.main.generic_string();
  if (main.find_first_of("\"'`$%^&|;<>()\\\n") != std::string::npos)
    throw Error::bad_input(
        "the name of the capture's source file, {}, has characters that a shell acts on; give the "
        "source with --file",
        printable(main));
  source.call.tool = Tool::kCommand;
  source.call.flags.clear();
  source.call.command = command;
  return {origin, {std::move(source)}};
}

}  // namespace vkr
