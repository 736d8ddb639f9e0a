#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string one_source(const Json& source) {
  if (source.contains("patch")) return source["patch"];
  Table table;
  table.add({"match", plain(source["match"]) +
                          (source["reason"].is_null() ? "" : ": " + plain(source["reason"]))});
  const std::string path = shell_word(plain(source["path"]));
  if (source["match"] == "none")
    return strf("{}\n{}`vkreplay source {}` alone gives source from the SPIR-V itself.\n",
                title(source), table.text("  "), path);
  std::vector<std::string> command;
  for (const Json& word : source["command"]) command.push_back(shell_word(plain(word)));
  table.add({"origin", strf("{}, {}", plain(source["origin"]), plain(source["variant"]))});
  table.add({"edit", strf("{} ({} in all)", plain(source["main"]),
                          count_text(source["files"].size(), "file"))});
  if (!source["compiler_version"].is_null()) {
    table.add({"command", join(command, " ")});
    table.add({"compiler", source["compiler_version"]});
  }
  if (source["additions"] != 0)
    table.add({"additions", strf("{} that the application adds at run time, as we now do",
                                 count_text(source["additions"], "declaration"))});
  return strf("{}\n{}{}Next: edit, then vkreplay compare {} --edited\n", title(source),
              table.text("  "), note_lines(source), path);
}

}  // namespace

std::string source_text(const Json& result) { return each_capture(result, one_source); }

}  // namespace vkr::report
