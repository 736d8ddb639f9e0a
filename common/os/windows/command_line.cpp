// A Windows program gets one line of text, which it splits into arguments itself.
#include "common/base/error.h"
#include "common/os/windows/internal.h"
// It needs <windows.h> first.
#include <shellapi.h>

namespace vkr::os {
namespace {

const std::vector<std::string> kShellOptions = {"/d", "/s", "/c"};

// By the rules of "Parsing C command-line arguments" in Microsoft's documentation. Backslashes are
// doubled only before a quote.
std::string quoted(const std::string& argument) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

std::string quoted_if_it_has(const std::string& argument, const char* characters) {
  const bool is_plain =
      !argument.empty() && argument.find_first_of(characters) == std::string::npos;
  return is_plain ? argument : quoted(argument);
}

// With /s, cmd.exe removes the outer quotes and runs the rest as it is.
std::string shell_line(const std::string& line) {
  return strf("cmd.exe {} \"{}\"", join(kShellOptions, " "), line);
}

// cmd.exe reads these arguments. No quoting keeps it from acting on some characters.
std::string batch_line(const Path& file, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = arguments;
  words[0] = windows::to_utf8(file.native());
  for (std::string& word : words) {
    if (word.find_first_of("\"%\r\n") != std::string::npos)
      throw Error::bad_input(
          "{} is a batch file, so cmd.exe would act on the quote, % or line break in an argument",
          arguments[0]);
    word = quoted_if_it_has(word, " \t&|<>^(),;=!");
  }
  return shell_line(join(words, " "));
}

}  // namespace

bool windows::is_batch_file(const Path& program) {
  const std::string extension = lower_case(program.extension().string());
  return extension == ".bat" || extension == ".cmd";
}

Path windows::shell_program() { return Path(filled_by(GetSystemDirectoryW)) / "cmd.exe"; }

Command shell_command(const std::string& line) {
  Command command{kShellOptions};
  command.arguments.insert(command.arguments.begin(), windows::shell_program().string());
  command.arguments.push_back(line);
  return command;
}

std::wstring windows::command_line_for(const Path& program,
                                       const std::vector<std::string>& arguments) {
  if (is_batch_file(program)) return to_wide(batch_line(program, arguments));
  // Left to itself, cmd.exe exits with 1 for an unknown command, and not with its 9009.
  if (arguments == shell_command(arguments.back()).arguments)
    return to_wide(shell_line(arguments.back() + "&call exit %^errorlevel%"));
  std::vector<std::string> words;
  for (const std::string& argument : arguments)
    words.push_back(quoted_if_it_has(argument, " \t\n\v\""));
  return to_wide(join(words, " "));
}

std::vector<std::string> windows::split_command_line(const std::wstring& line) {
  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> words(
      CommandLineToArgvW(line.c_str(), &count), LocalFree);
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span(words.get(), count)) arguments.push_back(to_utf8(word));
  return arguments;
}

// main() gets its arguments in the system's code page, which cannot hold every name.
std::vector<std::string> own_arguments(int /*count*/, char** /*arguments*/) {
  return windows::split_command_line(GetCommandLineW());
}

}  // namespace vkr::os
