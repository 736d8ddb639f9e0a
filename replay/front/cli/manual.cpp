#include "replay/front/cli/manual.h"

namespace vkr::cli {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"),
                                         "'", "\\(aq"),
                             "\n  ", "\n\\&");
}

}  // namespace

std::string man_page(const std::vector<options::Command>& commands) {
  std::string page = ".TH VKREPLAY 1 \"\" \"vkreplay " VKREPLAY_VERSION R"("
.SH NAME
vkreplay \- tune and debug the Vulkan compute shaders of an unmodified application
.SH SYNOPSIS
.B vkreplay
.IR COMMAND " [" OPTION "...] [\-\- " APPLICATION ...]
.SH DESCRIPTION
\fBoptimize\fR and \fBapply\fR make an application faster, and \fBfind\fR finds why its output is wrong.
For work on one shader, a Vulkan layer captures one compute dispatch from an unmodified application.
vkreplay replays it alone, compiles edited variants, checks them against the application's own output, and times them.
DIR is a capture, a set of them, or a pack.
With \fB\-\-json\fR, a command prints one JSON object and nothing else.
.SH COMMANDS
)";
  for (const options::Command& command : commands) {
    if (command.summary.empty()) continue;
    page += strf(".SS {}\n{}.\n.PP\n.nf\n{}\n.fi\n", command.name, roff(command.summary),
                 roff(command.example));
    for (const options::Option& option : command.options)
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

std::string bash_completion(const std::vector<options::Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const options::Command& command : commands) {
    if (command.summary.empty()) continue;
    names.push_back(command.name);
    std::vector<std::string> words{"--help", "--help-all", "--json"};
    for (const options::Option& option : command.options)
      if (!option.is_positional()) words.push_back(replace_all(option.names, ",", " "));
    cases += strf("    {}) words='{}' ;;\n", command.name, join(words, " "));
  }
  return strf(
      R"(# Completion of vkreplay's commands and options. Everything else completes to a file.
_vkreplay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  if ((COMP_CWORD == 1)); then
    words='{} --help --help-all --version'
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

}  // namespace vkr::cli
