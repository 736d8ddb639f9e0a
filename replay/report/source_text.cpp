#include "replay/report/source_text.h"

#include <algorithm>
#include <set>

#include "replay/report/optimize_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

using commands::SourceResult;

std::string one_source_text(const SourceResult& result) {
  if (result.patch) return *result.patch;
  Table table;
  table.add({"match", (result.recovered ? name_of(result.recovered->match) : "none") +
                          (result.reason.empty() ? "" : ": " + result.reason)});
  if (!result.recovered)
    return strf("{}\n{}`vkreplay source {}` alone gives source from the SPIR-V itself.\n",
                title(result.capture), table.text("  "), shell_word(result.capture.path));
  const commands::RecoveredSource& source = *result.recovered;
  table.add({"origin", strf("{}, {}", name_of(source.origin), source.variant)});
  table.add({"edit", strf("{} ({} in all)", source.main, count_text(source.files.size(), "file"))});
  if (!source.compiler_version.empty() || source.origin != SourceOrigin::kAssembly) {
    std::vector<std::string> words;
    for (const std::string& word : source.command) words.push_back(shell_word(word));
    table.add({"command", join(words, " ")});
  }
  if (!source.compiler_version.empty()) table.add({"compiler", source.compiler_version});
  if (source.additions != 0)
    table.add({"additions", strf("{} that the application adds at run time, as we now do",
                                 count_text(source.additions, "declaration"))});
  if (source.removals != 0)
    table.add(
        {"removals", strf("{} that the application removes at run time, as we now do",
                          count_text(source.removals, "kind") + " of instruction or operand")});
  return strf("{}\n{}{}", title(result.capture), table.text("  "), note_lines(result.notes));
}

// The application sets these in its own code, which a patch of the shader cannot reach. `git apply`
// ignores the text before a patch.
std::string constants_comment(const std::vector<const SourceResult*>& sources) {
  std::string text;
  for (const SourceResult* source : sources)
    for (const ShapeChange& change : source->changes)
      text += replace_all(strf("#   {}: {}", shape_text(change.capture), settings_text(change)),
                          "\n", " ") +
              "\n";
  return text.empty() ? "" : "# Make these changes in the application's own code:\n" + text;
}

}  // namespace

std::string joined_patches(const std::vector<std::string>& patches) {
  std::set<std::string> seen;
  std::string text;
  for (const std::string& patch : patches)
    for (std::string_view rest = patch; !rest.empty();) {
      const size_t size = std::min(rest.find("\ndiff --git "), rest.size() - 1) + 1;
      if (seen.emplace(rest.substr(0, size)).second) text += rest.substr(0, size);
      rest.remove_prefix(size);
    }
  return text;
}

std::string source_text(const PerCapture<SourceResult>& result) {
  const std::vector<const SourceResult*> sources = result.results();
  if (!result.has_errors() && sources.at(0)->patch) {
    std::vector<std::string> patches;
    patches.reserve(sources.size());
    for (const SourceResult* source : sources) patches.push_back(*source->patch);
    return constants_comment(sources) + joined_patches(patches);
  }
  const bool any_recovered = std::ranges::any_of(
      sources, [](const SourceResult* one) { return one->recovered.has_value(); });
  const bool is_from_spirv = std::ranges::any_of(sources, [](const SourceResult* one) {
    return one->recovered && one->recovered->origin >= SourceOrigin::kSpirvCross;
  });
  return each_capture(result, one_source_text) +
         (is_from_spirv
              ? "This source is made from the SPIR-V. For the project's own, add --build BUILD_DIR "
                "(llama.cpp and ggml) or --file FILE.\n"
              : "") +
         (any_recovered
              ? strf("Next: edit, then vkreplay compare {} --edited\n", shell_word(result.path))
              : "");
}

}  // namespace vkr::report
