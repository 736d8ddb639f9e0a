#include "replay/source/known_compilers.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/home.h"
#include "common/os/process.h"

namespace vkr {
namespace {

// Returns the file that lists the remembered compilers, one path a line and the latest first. The
// path is empty if the user has no state folder.
Path store_path() { return os::state_folder().empty() ? Path() : os::state_folder() / "compilers"; }

std::vector<std::string> remembered() {
  std::error_code ignored;
  return fs::is_regular_file(store_path(), ignored) ? split(read_file(store_path()), "\n")
                                                    : std::vector<std::string>();
}

}  // namespace

std::optional<Compiler> find_compiler(Tool tool, const std::string& version,
                                      const std::string& given) {
  if (!given.empty()) {
    const std::optional<Path> program = os::find_program(given);
    if (!program) throw Error::bad_input("--compiler {} is not a program that can be run", given);
    if (tool_of(*program).value_or(tool) != tool) return std::nullopt;
    return Compiler{*program, compiler_version(*program)};
  }
  std::vector<std::string> names{tool_name(tool)};
  if (tool == Tool::kGlslang) names.emplace_back("glslang");
  for (const std::string& path : remembered())
    if (tool_of(path) == tool) names.push_back(path);
  std::optional<Compiler> first;
  for (const std::string& name : names) {
    const std::optional<Path> program = os::find_program(name);
    if (!program) continue;
    Compiler compiler{*program, compiler_version(*program)};
    if (version.empty() || compiler.version == version) return compiler;
    if (!first) first = compiler;
  }
  return first;
}

Compiler need_compiler(Tool tool, const std::string& version, const std::string& given) {
  const std::optional<Compiler> compiler = find_compiler(tool, version, given);
  if (compiler) return *compiler;
  if (!given.empty())
    throw Error::bad_input("this source needs {}, but --compiler {} is a different tool",
                           tool_name(tool), given);
  throw Error::could_not("{} is not on the PATH; install it, or name it with --compiler",
                         tool_name(tool));
}

bool remember_compiler(const Path& program) try {
  std::vector<std::string> paths = remembered();
  if (std::ranges::find(paths, program.string()) != paths.end() ||
      os::find_program(program.filename()) == program)
    return true;
  if (store_path().empty()) return false;
  paths.insert(paths.begin(), program.string());
  make_folders(store_path().parent_path());
  replace_file(store_path(), bytes_of(join(paths, "\n") + "\n"));
  return true;
} catch (const Error&) {
  return false;
}

std::vector<Path> find_companions(const std::string& name, const std::string& given) {
  std::vector<std::string> compilers = remembered();
  if (const auto program = os::find_program(given))
    compilers.insert(compilers.begin(), program->string());
  compilers.emplace_back();
  std::vector<Path> found;
  for (const std::string& compiler : compilers)
    if (const auto program = os::find_program(Path(compiler).parent_path() / name))
      found.push_back(*program);
  return found;
}

}  // namespace vkr
