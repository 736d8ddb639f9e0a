// A command of the program, as data. Only parser.cpp knows the library that parses it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "replay/commands/result.h"

namespace vkr::cli {

using Value = const std::string&;

struct Option {
  std::string names;       // "-o,--output", or a positional argument's name in capitals.
  std::string value_name;  // Empty for a flag.
  std::string help;
  std::function<void(Value)> take;  // Called in the order of the command line.
  bool repeats = false;
  bool required = false;
  std::string group;
};

// What surrounds a command's own options.
struct Invocation {
  std::string command;
  bool json = false;
  std::vector<std::string> application;  // What follows "--".
};

struct Command {
  std::string name;
  std::string summary;  // Empty for one that only vkreplay itself runs.
  std::string example;
  std::vector<Option> options;
  bool takes_application = false;
  std::function<Result(const Invocation&)> execute;
  std::function<std::string(const Json&)> text;  // Empty for one that prints nothing.
  // For a command whose text is a file's contents, which must arrive unchanged.
  std::function<bool()> text_is_raw;
  std::string group = "Options";  // Of the options that are added next.

  Option& option(std::string names, std::string value_name, std::string help,
                 std::function<void(Value)> take);
  void flag(std::string names, std::string help, bool& target, bool value = true);
};

// Prints a result as JSON or as text.
void print_result(const Command& command, const Invocation& invocation, Result result);
void print_text(const std::string& text);
// A line on stderr.
void print_progress(const std::string& line);
void print_error(const Invocation& invocation, Result result);

// Null after --help or --version.
const Command* parse(const std::vector<Command>& commands, std::vector<std::string> arguments,
                     Invocation& invocation);

Command profile_command();
Command diff_command();
Command try_command();
Command capture_command();
Command info_command();
Command run_command();
Command check_command();
Command doctor_command();
Command stats_command();
Command compile_job_command();
Command source_command();
Command compare_command();
Command tune_command();
Command history_command();
Command branches_command();
Command sanitize_command();
Command pgo_command();
Command trim_command();
Command pack_command();
Command unpack_command();
Command report_command();
Command mcp_command();
// These describe the others.
Command man_page_command(const std::vector<Command>& commands);
Command completion_command(const std::vector<Command>& commands);

}  // namespace vkr::cli
