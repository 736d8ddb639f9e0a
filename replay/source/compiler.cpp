#include "replay/source/compiler.h"

#include <algorithm>
#include <cstring>

#include "common/base/error.h"
#include "common/os/process.h"
#include "common/os/system.h"
#include "common/spirv/module.h"
#include "replay/source/compiler_messages.h"

namespace vkr {
namespace {

// The options of one compiler that vkreplay knows. Each field is a list of globs, separated by
// spaces. Kept options are passed on, and dropped ones only control the output. An option "with
// value" takes the next argument too.
struct KnownOptions {
  const char* kept;
  const char* kept_with_value;
  const char* dropped;
  const char* dropped_with_value;
};

constexpr KnownOptions kGlslc{
    "-D?* -U?* -O -O[0s] -g -w -Werror -std=* --target-env=* --target-spv=* -xglsl -xhlsl "
    "-fshader-stage=* "
    "-fentry-point=* -fauto-* -fhlsl-* -fhlsl_* -fnan-clamp -finvert-y -fpreserve-bindings "
    "-fmax-id-bound=*",
    "-x -flimit", "-c -S -MD -MMD -mfmt=* -o?* -MF?* -MT?*", "-o -MF -MT"};
constexpr KnownOptions kGlslang{
    "-D -D?* -U?* -V -V[0-9]* -g -g0 -gV -gVS -Od -Os -l -w -R --amb --aml --auto-map-bindings "
    "--auto-map-locations "
    "--nan-clamp --keep-uncalled --ku --relaxed-errors --suppress-warnings --hlsl-* --spirv-val "
    "--enhanced-msgs --error-column",
    "-S -e --entry-point --source-entrypoint --sep --target-env --client --glsl-version "
    "--define-macro --D --undef-macro --U",
    "-x -H -t -s -C --quiet --spirv-dis", "-o --vn --variable-name --depfile"};
constexpr KnownOptions kOnlyMacros{"-D?*", "", "", ""};
constexpr KnownOptions kNone{"", "", "", ""};

bool matches_any(const std::string& word, const char* globs) {
  return std::ranges::any_of(split(globs, " "),
                             [&](const std::string& glob) { return os::matches_glob(glob, word); });
}

// Reads a dependency file of the form "target: a b". glslang escapes spaces in file names, but
// glslc does not, so pieces are joined until they name a file.
std::vector<Path> read_dependencies(const Path& file, const Path& directory) {
  const std::string text = read_file(file);
  std::vector<Path> files;
  std::string pending;
  for (std::string piece : split(text.substr(text.find(": ") + 1), " \r\n")) {
    const bool continues = piece.ends_with('\\');
    // On Windows a backslash also separates folders. glslang doubles those, which does no harm.
    for (size_t at = piece.find('\\'); at != std::string::npos; at = piece.find('\\', at + 1))
      if (os::kBackslashEscapes || at + 1 == piece.size() ||
          std::strchr(":#$", piece[at + 1]) != nullptr)
        piece.erase(at, 1);
    pending += piece;
    std::error_code ignored;
    if (!continues && fs::is_regular_file(directory / pending, ignored))
      files.emplace_back(std::exchange(pending, ""));
    else if (!pending.empty())
      pending += ' ';
  }
  return files;
}

}  // namespace

std::string tool_name(Tool tool) {
  if (tool == Tool::kGlslc) return "glslc";
  if (tool == Tool::kCommand) return "command";
  return tool == Tool::kGlslang ? "glslangValidator" : "spirv-as";
}

std::optional<Tool> tool_of(const Path& program) {
  const std::string name = program.filename().string();
  if (name.starts_with("glslc")) return Tool::kGlslc;
  if (name.starts_with("glslang")) return Tool::kGlslang;
  return name.starts_with("spirv-as") ? std::optional(Tool::kAssembler) : std::nullopt;
}

std::vector<CompileCall> read_compiler_arguments(Tool tool,
                                                 const std::vector<std::string>& arguments,
                                                 const Path& directory) {
  const KnownOptions& glsl = tool == Tool::kGlslc ? kGlslc : kGlslang;
  const KnownOptions& other = tool == Tool::kCommand ? kOnlyMacros : kNone;
  const KnownOptions& known = tool == Tool::kGlslc || tool == Tool::kGlslang ? glsl : other;
  CompileCall call{tool};
  std::vector<Path> sources;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto next = [&] {
      // A line break in a macro definition could start another preprocessor directive.
      if (i >= arguments.size() ||
          arguments[i].find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos)
        throw Error::bad_input("the {} options \"{}\" lack a value or hold a line break",
                               tool_name(tool), join(arguments, " "));
      return arguments[i];
    };
    const std::string word = next();
    const auto value = [&] { return ++i, next(); };
    if (word.starts_with("-I")) {
      call.include_folders.push_back(
          (directory / (word == "-I" ? value() : word.substr(2))).lexically_normal());
    } else if (word == "--define-macro" || word == "--D" ||
               (word == "-D" && tool == Tool::kGlslc)) {
      call.flags.push_back("-D" + value());
    } else if (matches_any(word, known.kept)) {
      call.flags.push_back(word);
    } else if (matches_any(word, known.kept_with_value)) {
      call.flags.insert(call.flags.end(), {word, value()});
      if (call.flags.back().starts_with('-') || call.flags.back().starts_with('@'))
        throw Error::bad_input("the {} option {} lacks a value", tool_name(tool), word);
    } else if (matches_any(word, known.dropped_with_value)) {
      value();
    } else if (!word.starts_with('-') && !word.starts_with('@')) {
      sources.push_back((directory / word).lexically_normal());
    } else if (!matches_any(word, known.dropped)) {
      throw Error::bad_input(
          "the {} option {} is not one that vkreplay knows to be safe to pass to the compiler",
          tool_name(tool), word);
    }
  }
  std::vector<CompileCall> calls(sources.size(), call);
  for (size_t i = 0; i < calls.size(); ++i) calls[i].main = sources[i];
  return calls;
}

void expect_plain_flags(Tool tool, const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = flags;
  arguments.emplace_back("main");
  const std::vector<CompileCall> calls = read_compiler_arguments(tool, arguments, "/");
  if (calls.size() != 1 || calls[0].flags != flags)
    throw Error::bad_input("the {} options \"{}\" name a file or choose an output", tool_name(tool),
                           join(flags, " "));
}

std::vector<std::string> default_flags(Tool tool, uint32_t spirv_version) {
  const uint32_t minor = std::min(spirv_version >> 8 & 0xFF, 6U);
  const std::string vulkan = strf("vulkan1.{}", "0111123"[minor]);
  if (tool == Tool::kGlslc)
    return {"-fshader-stage=compute", "--target-env=" + vulkan,
            strf("--target-spv=spv1.{}", minor)};
  return {"-V", "-S", "comp", "--target-env", vulkan, "--target-env", strf("spirv1.{}", minor)};
}

Words run_compiler(const std::vector<std::string>& arguments, const Path& directory,
                   const Path& output) {
  const os::Finished done = os::run_to_end({arguments, {}, directory});
  if (done.exit.ok() && fs::exists(output))
    return spirv::words_from(bytes_of(read_file(output)), "the output of " + arguments[0]);
  const std::string messages = first_errors(done.errors + done.out);
  const std::string failure = strf("{} {} and wrote no SPIR-V", arguments[0], done.exit.describe());
  if (trim(messages).empty()) throw Error::bad_input("{}", failure);
  throw Error::bad_input("{}{}", done.exit.ok() ? failure + ":\n" : "", trim(messages));
}

Compiled compile(const Path& program, const CompileCall& call, const Path& directory) {
  const ScratchFolder scratch;
  const Path output = scratch.path() / "out.spv";
  const Path dependencies = scratch.path() / "out.d";
  std::vector<std::string> arguments{program.string()};
  arguments.insert(arguments.end(), call.flags.begin(), call.flags.end());
  for (const Path& folder : call.include_folders) arguments.push_back("-I" + folder.string());
  if (call.tool == Tool::kGlslc)
    arguments.insert(arguments.end(), {"-MD", "-MF", dependencies.string()});
  if (call.tool == Tool::kGlslang)
    arguments.insert(arguments.end(), {"--quiet", "--depfile", dependencies.string()});
  if (call.tool == Tool::kAssembler) arguments.emplace_back("--preserve-numeric-ids");
  const std::string main = call.main.string();
  arguments.insert(
      arguments.end(),
      {"-o", output.string(), main.starts_with('-') || main.starts_with('@') ? "./" + main : main});
  return {run_compiler(arguments, directory, output),
          fs::exists(dependencies) ? read_dependencies(dependencies, directory)
                                   : std::vector<Path>{call.main}};
}

std::string compiler_version(const Path& program) {
  const os::Finished done = os::run_to_end({{program.string(), "--version"}});
  // The first lines name the compiler and the libraries that determine its output.
  std::vector<std::string> lines = split(done.out, "\r\n");
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Target") || line.starts_with(' ');
  });
  lines.resize(std::min<size_t>(lines.size(), tool_of(program) == Tool::kGlslang ? 1 : 3));
  return join(lines, "; ");
}

}  // namespace vkr
