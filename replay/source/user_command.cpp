#include "replay/source/user_command.h"

#include <algorithm>
#include <mutex>
#include <random>

#include "common/base/error.h"
#include "common/os/home.h"
#include "common/os/process.h"
#include "replay/spirv/editor.h"

namespace vkr {
namespace {

constexpr size_t kCommandKeyBytes = 16;

bool has_placeholder(const std::vector<std::string>& words, const char* placeholder) {
  return std::any_of(words.begin() + 1, words.end(), [&](const std::string& word) {
    return word.find(placeholder) != std::string::npos;
  });
}

// Whether `definition`, which is NAME or NAME=VALUE, defines a macro that one of `flags` does.
bool is_redefined(const std::string& definition, const std::vector<std::string>& flags) {
  const std::string start = "-D" + definition.substr(0, definition.find('=')) + "=";
  return std::ranges::any_of(flags,
                             [&](const std::string& flag) { return flag.starts_with(start); });
}

std::vector<std::string> command_arguments(const CompileCall& call, const Path& root,
                                           const Path& output) {
  const std::vector<std::string>& words = call.command.words;
  std::vector<std::string> quoted_defines;
  quoted_defines.reserve(call.flags.size());
  for (const std::string& flag : call.flags) quoted_defines.push_back(shell_word(flag));
  std::vector<std::string> arguments{words[0]};
  bool has_copied_folders = root.empty();
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    // The editable copies of included files must be found before the user's own.
    if (word.starts_with("-I") && !std::exchange(has_copied_folders, true))
      for (const Path& folder : call.include_folders)
        arguments.push_back("-I" + (root / folder).lexically_normal().string());
    if (word == "-D" && i + 1 < words.size() && is_redefined(words[i + 1], call.flags)) {
      ++i;
    } else if (word == "{defines}") {
      arguments.insert(arguments.end(), call.flags.begin(), call.flags.end());
    } else if (!word.starts_with("-D") || !is_redefined(word.substr(2), call.flags)) {
      arguments.push_back(replace_all(replace_all(replace_all(word, "{out}", output.string()),
                                                  "{defines}", join(quoted_defines, " ")),
                                      "{in}", (root / call.main).string()));
    }
  }
  if (!has_placeholder(words, "{defines}"))
    arguments.insert(arguments.end(), call.flags.begin(), call.flags.end());
  return arguments;
}

// Debug information names files by their paths in a temporary folder. Without that folder's name,
// the same source always gives the same SPIR-V.
Words with_relative_names(const Words& words, const std::string& folder) {
  const spirv::Module module(words, "the output of the command");
  spirv::Editor editor(module);
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const spirv::Instruction& old = module.instructions()[place];
    if (old.op() != spv::OpString || !old.string(2).starts_with(folder)) continue;
    Words operands = spirv::string_words(old.string(2).substr(folder.size()));
    operands.insert(operands.begin(), old[1]);
    editor.replace(place, spirv::instruction(spv::OpString, operands));
  }
  return editor.finish();
}

Path command_file(const Recipe& recipe) {
  const Path state = os::state_folder();
  return state.empty() ? state : state / "commands" / recipe.command_key;
}

}  // namespace

UserCommand parse_command(const std::string& text) {
  UserCommand command{split_words(text, os::kBackslashEscapes), fs::current_path()};
  if (command.words.empty() || !has_placeholder(command.words, "{in}") ||
      !has_placeholder(command.words, "{out}"))
    throw Error::bad_input(
        "--compile needs a program, and then {{in}} for the source file and {{out}} for the SPIR-V "
        "file, as in 'slangc {{in}} -target spirv -o {{out}}'");
  const std::optional<Path> program = os::find_program(command.words[0]);
  if (!program)
    throw Error::bad_input("--compile: {} is not a program that can be run", command.words[0]);
  command.words[0] = absolute_path(*program).string();
  return command;
}

std::vector<Path> include_folders_of(const UserCommand& command) {
  std::vector<Path> folders;
  const std::vector<std::string>& words = command.words;
  for (size_t i = 1; i < words.size(); ++i)
    if (words[i].starts_with("-I"))
      folders.push_back(absolute_path(command.directory / (words[i] == "-I" && i + 1 < words.size()
                                                               ? words[i + 1]
                                                               : words[i].substr(2))));
  return folders;
}

Words run_command(const CompileCall& call, const Path& root) {
  // A script may use a temporary file with a fixed name, so two runs must not overlap.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const ScratchFolder scratch;
  const Path output = scratch.path() / "out.spv";
  std::error_code absent;
  const Path& directory = call.command.directory;
  const Words words = run_compiler(command_arguments(call, root, output),
                                   fs::is_directory(directory, absent) ? directory : root, output);
  return with_relative_names(words, (root.empty() ? call.main.parent_path() : root).string() + "/");
}

std::string new_command_key() {
  std::random_device random;
  Bytes bytes(kCommandKeyBytes);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return to_hex(bytes);
}

bool is_command_key(const std::string& text) {
  return text.size() == 2 * kCommandKeyBytes &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// The file has the shader, the main file, the directory and the words, each ending in a zero byte.
void remember_command(const Recipe& recipe) {
  const Path file = command_file(recipe);
  if (file.empty())
    throw Error::could_not("the command cannot be remembered; set HOME or XDG_STATE_HOME");
  const UserCommand& command = recipe.call.command;
  std::vector<std::string> fields{recipe.shader, recipe.call.main.string(),
                                  command.directory.string()};
  fields.insert(fields.end(), command.words.begin(), command.words.end());
  make_folders(file.parent_path());
  replace_file(file, bytes_of(join(fields, std::string_view("\0", 1)) + '\0'));
}

UserCommand recall_command(const Recipe& recipe, const Path& capture) {
  const Path file = command_file(recipe);
  std::error_code absent;
  const std::string text = fs::is_regular_file(file, absent) ? read_file(file) : "";
  std::vector<std::string> fields;
  for (size_t at = 0, end = 0; (end = text.find('\0', at)) != std::string::npos; at = end + 1)
    fields.push_back(text.substr(at, end - at));
  if (fields.size() < 4 || fields[0] != recipe.shader || fields[1] != recipe.call.main.string())
    throw Error::could_not(
        "its source is compiled by a command that was not given on this machine; give it with "
        "`vkreplay source {} --compile 'PROGRAM {{in}} {{out}}'`, which keeps the edits",
        shell_word(capture.string()));
  return {{fields.begin() + 3, fields.end()}, fields[2]};
}

}  // namespace vkr
