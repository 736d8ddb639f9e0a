// The man page and the completion for bash, from the table of commands.
#include "replay/cli/command.h"

namespace vkr::cli {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"),
                                         "'", "\\(aq"),
                             "\n  ", "\n\\&");
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = ".TH VKREPLAY 1 \"\" \"vkreplay " VKREPLAY_VERSION R"("
.SH NAME
vkreplay \- capture a Vulkan compute dispatch; replay, check, time and tune it
.SH SYNOPSIS
.B vkreplay
.IR COMMAND " [" OPTION "...] [\-\- " APPLICATION ...]
.SH DESCRIPTION
A Vulkan layer captures one compute dispatch from an unmodified application.
vkreplay replays it alone, compiles edited variants, checks them against the application's own output, and times them.
DIR is a capture, a set of them, or a pack.
With \fB\-\-json\fR, a command prints one JSON object and nothing else.
.SH COMMANDS
)";
  for (const Command& command : commands) {
    if (command.summary.empty()) continue;
    page += strf(".SS {}\n{}.\n.PP\n.nf\n{}\n.fi\n", command.name, roff(command.summary),
                 roff(command.example));
    for (const Option& option : command.options)
      page += strf(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(replace_all(option.names, ",", ", ")),
                   roff(option.value_name), roff(option.help));
  }
  return page + R"(.SH EXIT STATUS
0 fine; 1 outputs differ or a limit is broken; 2 a wrong call, or bad or damaged input;
3 the device, the driver or the application could not do it.
.SH SEE ALSO
The manual in share/doc/vkreplay, which also lists the layer's environment variables.
)";
}

std::string completion(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    if (command.summary.empty()) continue;
    names.push_back(command.name);
    std::vector<std::string> options{"--help", "--json"};
    for (const Option& option : command.options)
      if (option.names.starts_with('-')) options.push_back(replace_all(option.names, ",", " "));
    cases += strf("    {}) words='{}' ;;\n", command.name, join(options, " "));
  }
  return strf(R"(# Completion of vkreplay's commands and options. All else is a file.
_vkreplay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _vkreplay vkreplay
)",
              join(names, " "), cases);
}

Command printing(const char* name, const std::function<std::string()>& text) {
  Command command{name};
  command.execute = [](const Invocation&) { return Result(); };
  command.text = [text](const Json&) { return text(); };
  return command;
}

}  // namespace

Command man_page_command(const std::vector<Command>& commands) {
  return printing("man-page", [&commands] { return man_page(commands); });
}

Command completion_command(const std::vector<Command>& commands) {
  return printing("bash-completion", [&commands] { return completion(commands); });
}

}  // namespace vkr::cli
