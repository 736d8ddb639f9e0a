#include "replay/report/branches_text.h"

#include "replay/report/annotation.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string source_listing(const SourceCounts& source, const std::vector<BranchCount>& branches) {
  Table table({">line", ">invocations", ">heat", "branch", source.file});
  for (const AnnotatedLine& line : annotate(source, branches))
    if (line.invocations)
      table.add({whole_text(line.number), line.invocations_text(), line.share_text(), line.branches,
                 line.text});
  return table.text() + "\n";
}

// For a shader without line information.
std::string block_listing(const BranchesResult& result) {
  const auto work_of = [](const BlockCount& block) {
    return static_cast<double>(block.invocations) * static_cast<double>(block.instructions);
  };
  double total = 0;
  for (const BlockCount& block : result.blocks) total += work_of(block);
  std::map<uint32_t, const BranchCount*> branches;
  for (const BranchCount& branch : result.branches) branches[branch.place.block] = &branch;
  Table table({"function", ">block", ">invocations", ">heat", "kind", "branch"});
  for (const BlockCount& block : result.blocks) {
    const BranchCount* branch = branches[block.place.block];
    if (branch == nullptr && block.instructions == 0) continue;
    const AnnotatedLine counts{.invocations = block.invocations,
                               .share = total > 0 ? work_of(block) / total : 0};
    table.add({block.place.function, strf("%{}", block.place.block), counts.invocations_text(),
               counts.share_text(), branch != nullptr ? name_of(branch->kind) : "",
               branch != nullptr ? branch_text({branch}) : ""});
  }
  return table.text() +
         strf("\nFor lines of source: vkreplay source {}\n", shell_word(result.capture.path));
}

}  // namespace

std::string one_branches_text(const BranchesResult& result) {
  std::string text = instrumented_heading(result);
  for (const SourceCounts& source : result.sources) text += source_listing(source, result.branches);
  if (result.sources.empty()) text += block_listing(result);
  return text +
         strf("Heat is the share of executed SPIR-V instructions. A subgroup has {} lanes here.\n",
              result.subgroup_size) +
         note_lines(result.notes);
}

std::string branches_text(const PerCapture<BranchesResult>& result) {
  return each_capture(result, one_branches_text) + next_line("pgo", result.path);
}

}  // namespace vkr::report
