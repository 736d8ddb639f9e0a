#include <algorithm>
#include <set>

#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string one_source(const Json& source) {
  if (source.contains("patch")) return source["patch"];

  Table table;
  table.add({"match", plain(source["match"]) +
                          (source["reason"].is_null() ? "" : ": " + plain(source["reason"]))});

  if (source["match"] == "none")
    return strf("{}\n{}`vkreplay source {}` alone gives source from the SPIR-V itself.\n",
                title(source), table.text("  "), shell_word(plain(source["path"])));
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
  return strf("{}\n{}{}", title(source), table.text("  "), note_lines(source));
}

// The same edit in two captures of a set would not apply twice.
std::string patches(const std::vector<Json>& sources) {
  std::set<std::string> seen;
  std::string text;
  for (const Json& source : sources)
    if (seen.insert(source["patch"]).second) text += source["patch"];
  return text;
}

}  // namespace

std::string source_text(const Json& result) {
  const std::vector<Json> sources = result.value("captures", Json::array({result}));
  const auto has = [&](const char* key) {
    return std::ranges::any_of(sources, [&](const Json& one) { return one.contains(key); });
  };
  if (has("patch") && !has("error")) return patches(sources);
  return each_capture(result, one_source) +
         (has("main") ? strf("Next: edit, then vkreplay compare {} --edited\n",
                             shell_word(plain(result["path"])))
                      : "");
}

}  // namespace vkr::report
