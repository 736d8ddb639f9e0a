// A command of the program, as data. The command line, the man page, shell completion and the MCP
// server's tools are all made from these descriptions, so an option is declared only once.
#pragma once

#include <memory>

#include "common/format/sequence.h"
#include "replay/front/options/invocation.h"
#include "replay/front/options/values.h"

namespace vkr::options {

enum class ValueKind {
  kFlag,
  kText,
  kInteger,
  kNumber,
  kAssignment,      // NAME=VALUE. Over MCP, an object gives several.
  kFileAssignment,  // The same, where the value may be a path that is read.
  kInputPath,       // Over MCP, it must lie in the workspace.
  kOutputPath,      // Likewise, and a read-only tool does not have the option.
};

struct Option {
  std::string names;       // "-o,--output", or the name of a positional argument in capitals.
  std::string value_name;  // Empty for a flag.
  std::string help;
  ValueKind kind = ValueKind::kText;
  std::function<void(Value)> take;  // Called for each use, in the order of the command line.
  std::string group;                // Its heading in --help.
  bool repeats = false;
  bool required = false;
  // The MCP parameters that give one value and a list of values. An empty name means that there is
  // no such parameter. The first is the long option with underscores, unless it is changed.
  std::string parameter;
  std::string list_parameter;
  bool describes_variant = false;  // Over MCP, it is a member of a variant object.

  bool is_positional() const { return !names.starts_with('-'); }
  // The last of its names: "--output".
  std::string long_name() const { return names.substr(names.rfind(',') + 1); }

  // These change the option and return it, so that they can be chained.
  Option& repeatable();
  Option& mandatory();
  Option& as_parameter(std::string name);
  Option& as_list_parameter(std::string name);
  Option& terminal_only() { return as_parameter(""); }
};

// An MCP tool that runs a command.
struct Tool {
  // How the server adapts the command's result to a model's context.
  enum class Answer { kAsItIs, kHottestFirst, kIsaPages, kPatchPages };

  std::string name;
  std::string description;
  bool read_only = false;
  bool is_listed = false;         // Otherwise only `more_tools` and --all-tools show it.
  bool several_variants = false;  // It has `variants` in place of `variant`.
  std::vector<std::string> fixed_arguments;
  // If this is not empty, the tool has only these of the command's parameters.
  std::vector<std::string> only;
  // Parameters that the tool requires, although the command line does not.
  std::vector<std::string> required;
  Answer answer = Answer::kAsItIs;
};

// What a user wants done. Commands are listed under these, in this order.
enum class Job { kFaster, kWrongOutput, kOneShader, kSharing, kSetup };

// Where a command is listed. Within a job, the order is that of a user's work.
struct Place {
  Job job;
  int rank;

  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
};

class Command {
 public:
  // A command with an empty summary is hidden, since only vkreplay itself or its build runs it.
  Command(Place place, std::string name, std::string summary = "", std::string example = "");

  // Makes an object for the options to fill in. It lives as long as the command.
  template <typename T>
  T& make() {
    return *static_cast<T*>(state_.emplace_back(std::make_shared<T>()).get());
  }

  // Each of these adds an option. The reference is valid until the next is added.
  Option& option(ValueKind kind, std::string names, std::string value_name, std::string help,
                 std::function<void(Value)> take);
  Option& flag(std::string names, std::string help, bool& target, bool value = true);
  Option& text(std::string names, std::string value_name, std::string help, std::string& target);
  Option& path(ValueKind kind, std::string names, std::string value_name, std::string help,
               Path& target);
  // A file to write. An existing one is replaced only if it has `mark` near its start.
  Option& output_file(std::string names, std::string help, Path& target, std::string mark);

  template <typename T>
  Option& integer(const char* names, const std::string& help, T& target, uint64_t min = 0,
                  uint64_t max = UINT32_MAX) {
    return option(ValueKind::kInteger, names, "N", help,
                  [&target, min, max](Value text) { target = whole_number(text, min, max); });
  }

  template <typename T>
  Option& number(const char* names, const char* value_name, const std::string& help, T& target,
                 double (*parse)(Value) = real_number) {
    return option(ValueKind::kNumber, names, value_name, help,
                  [&target, parse](Value text) { target = parse(text); });
  }

  template <typename Enum>
  Option& choice(const char* names, const char* value_name, const std::string& help, Enum& target) {
    return option(ValueKind::kText, names, value_name, help, [&target](Value text) {
      target = static_cast<Enum>(choice_index(text, names_of(Enum{})));
    });
  }

  // Whether most people need the option, so that --help and MCP's list of tools show it.
  bool is_common(const Option& option) const;

  Place place;
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  std::vector<std::string> common;  // Long names. Arguments and required options need not be here.
  std::string group = "Options";    // Of the options that are added next.
  // What the words after "--" are, for MCP's `application`. Empty if the command takes none.
  std::string application_help;
  std::vector<Tool> tools;
  // The value of --steps, which goes to the CaptureStore. It is null if the command lacks that
  // option.
  std::optional<StepRange>* steps = nullptr;
  // Runs the command with the options that were given, and prints its result.
  std::function<ExitStatus(Invocation&)> execute;

 private:
  std::vector<std::shared_ptr<void>> state_;
};

// One command for each file in replay/front/options/commands/, sorted by place.
std::vector<Command> make_commands();

}  // namespace vkr::options
