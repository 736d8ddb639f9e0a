// `unroll` gives the driver's compiler hints for loops and branches. Its value lists them as
// KIND:BLOCK, where BLOCK is the id of the header. Branch weights add the taken share in
// thousandths. If two contradict each other, the earlier wins.
#include <algorithm>

#include "replay/spirv/hint_kind.h"
#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {
namespace {

struct BlockHint {
  HintKind kind = HintKind::kWeights;
  const spirv::Block* block = nullptr;
  uint32_t weight = 0;
};

BlockHint read_block_hint(const Analysis& analysis, const std::string& word) {
  const std::vector<std::string> parts = split(word, ":");
  const auto kind = parts.empty() ? std::nullopt : from_name<HintKind>(parts[0]);
  if (!kind || parts.size() != (kind == HintKind::kWeights ? 3 : 2))
    throw Error::bad_input(
        "\"{}\" is not a hint such as unroll:12, keep-loop:12, flatten:12, keep-branch:12 or "
        "weights:12:950",
        word);
  const uint32_t id = rewrite_number(parts[1], 1, UINT32_MAX);
  const bool is_for_loop = *kind >= HintKind::kUnroll;
  for (const spirv::Block& block : analysis.flow.blocks())
    if (block.id == id &&
        analysis.at(block.tail).op() == (is_for_loop ? spv::OpLoopMerge : spv::OpSelectionMerge) &&
        (is_for_loop || analysis.at(block.terminator).op() == spv::OpBranchConditional))
      return {*kind, &block, parts.size() > 2 ? rewrite_number(parts[2], 1, 999) : 0};
  throw Error::bad_input("%{} is not the header of a {}", id, is_for_loop ? "loop" : "branch");
}

void give_hint(Rewriter& out, const Analysis& analysis, const BlockHint& hint) {
  // SPIR-V does not allow Unroll or DontUnroll together with these loop controls. They have
  // operands at the end of the instruction, so a loop that has one is left unchanged.
  constexpr uint32_t kControlsWithCounts =
      uint32_t{spv::LoopControlPeelCountMask} | spv::LoopControlPartialCountMask;
  if (hint.kind == HintKind::kWeights) {
    const spirv::Instruction& branch = analysis.at(hint.block->terminator);
    return out.replace(
        hint.block->terminator,
        spirv::instruction(spv::OpBranchConditional,
                           {branch[1], branch[2], branch[3], hint.weight, 1000 - hint.weight}));
  }
  Words merge = analysis.at(hint.block->tail).copy();
  if (hint.kind < HintKind::kUnroll)
    merge.at(2) = hint.kind == HintKind::kFlatten ? spv::SelectionControlFlattenMask
                                                  : spv::SelectionControlDontFlattenMask;
  else if ((merge.at(3) & kControlsWithCounts) == 0)
    merge[3] = (merge[3] & ~3U) | (hint.kind == HintKind::kUnroll ? spv::LoopControlUnrollMask
                                                                  : spv::LoopControlDontUnrollMask);
  out.replace(hint.block->tail, merge);
}

std::vector<std::string> propose_profiled_hints(const RewriteInput& input) {
  if (!input.find_hints) throw Error::could_not("it needs a capture, for the branch profile");
  std::vector<std::string> hints = input.find_hints(input.analysis.shader);
  if (hints.empty()) throw Error::could_not("no loop or branch that runs is worth a hint");
  return hints;
}

Rewritten unroll(const RewriteInput& input, const std::string& value) {
  const Analysis& analysis = input.analysis;
  Rewriter out(input);
  std::set<std::pair<const spirv::Block*, bool>> done;
  std::vector<std::string> advice;
  for (const std::string& word : split(value, ", ")) {
    const BlockHint hint = read_block_hint(analysis, word);
    if (!done.emplace(hint.block, hint.kind == HintKind::kWeights).second) continue;
    give_hint(out, analysis, hint);
    if (hint.kind == HintKind::kWeights) continue;
    const uint32_t line = analysis.flow.line_at(hint.block->tail).line;
    advice.push_back(
        strf("write {} {}", hint_attribute(hint.kind),
             line != 0 ? strf("in line {}", line) : strf("at block %{}", hint.block->id)));
  }
  if (done.empty()) throw Error::bad_input("it names no hint");
  advice.erase(std::unique(advice.begin(), advice.end()), advice.end());
  return out.finish_rewrite(
      strf("gives the driver {} for loops and branches", count_text(done.size(), "hint")),
      advice.empty() ? "GLSL cannot state branch weights" : join(advice, "; "));
}

}  // namespace

RewriteKind unroll_rewrite() {
  return {"unroll", "HINTS", RewriteKind::kHints, propose_profiled_hints, unroll, true};
}

}  // namespace vkr
