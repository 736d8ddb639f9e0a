// Makes source candidates from what the user names: a build command, or a file and its options.
#include <algorithm>

#include "common/base/error.h"
#include "common/os/signals.h"
#include "replay/process/installation.h"
#include "replay/source/recover/candidate.h"
#include "replay/source/user_command.h"

namespace vkr {
namespace {

// Reads one record of the compile log library, which writes a file for each run of a compiler. The
// record holds the program, its working folder and its arguments, each ending in a zero byte.
void add_logged_call(const std::string& record, std::map<Path, Compiler>& compilers,
                     Candidates& out) {
  const std::vector<std::string> words = split(record, std::string_view("\0", 1));
  const std::optional<Tool> tool = words.size() > 3 ? tool_of(words[0]) : std::nullopt;
  if (!tool) return;
  if (!compilers.contains(words[0])) compilers[words[0]] = {words[0], compiler_version(words[0])};
  try {
    for (const CompileCall& call :
         read_compiler_arguments(*tool, {words.begin() + 3, words.end()}, words[1]))
      out.list.push_back({call.main.filename(), compilers[words[0]], call});
  } catch (const Error& error) {
    if (std::ranges::find(out.notes, error.what()) == out.notes.end())
      out.notes.emplace_back(error.what());
  }
}

}  // namespace

Candidates record_build(const std::vector<std::string>& command) {
  const ScratchFolder scratch;
  const Path log = scratch.path() / "log";
  make_folders(log);
  // A preloaded library also sees a compiler that is called by its full path, as CMake does. The
  // library is loaded through a symbolic link because a path in LD_PRELOAD cannot contain a space.
  fs::create_symlink(process::layer_library().parent_path() / "libvkreplay_compile_log.so",
                     scratch.path() / "log.so");
  const std::string preload =
      strf("{} {}", (scratch.path() / "log.so").string(), os::variable("LD_PRELOAD"));
  os::Child build({command, {{"LD_PRELOAD", preload}, {"VKREPLAY_COMPILE_LOG", log}}},
                  {.stdout_to_stderr = true});
  os::Exit exit;
  {
    const os::SignalForwarding forwarding(build);
    exit = build.wait();
    forwarding.share_interruption();
  }
  os::throw_if_interrupted();

  Candidates out{SourceOrigin::kBuild, {}, fs::current_path()};
  std::map<Path, Compiler> compilers;
  for (const Path& file : std::set<Path>(fs::directory_iterator(log), {}))
    add_logged_call(read_file(file), compilers, out);
  if (!exit.ok()) out.notes.push_back(strf("{} {}", command[0], exit.describe()));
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
    std::vector<std::string> arguments = split_words(flags.value_or(""));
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
  const std::string main = source.call.main.string();
  if (main.find_first_of("\"'`$&|;<>()\\\n") != std::string::npos)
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
