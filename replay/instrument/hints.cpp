#include "replay/instrument/hints.h"

#include <algorithm>
#include <cmath>

#include "common/base/text.h"

namespace vkr {
namespace {

// A side of a branch is rare if at most this share of invocations takes it.
constexpr double kRareShare = 0.1;
// A rare path is cold only if the subgroups that enter it do so with all their invocations. So a
// branch counts as uniform if its share of divergent visits is at most this fraction of its rarer
// side's share of invocations.
constexpr double kUniformShare = 0.05;
// A branch that diverges in at least this share of visits is a candidate for flattening.
constexpr double kDivergentShare = 0.1;
constexpr double kMaxUnrolledTrips = 64;
// A hint is dropped if its code runs less often than this fraction of the most executed hint's,
// because it cannot affect the time.
constexpr double kMinExecutionShare = 0.001;

// Sums counts by source line. Inlining makes several copies of one line's branch or loop. They all
// get the same attribute in the source, so they are judged together.
template <typename Counts>
struct CountsByLine {
  struct Entry {
    Hint hint;
    Counts counts{};
  };
  std::map<std::pair<spirv::SourceLine, size_t>, Entry> entries;

  Counts& add(const Analysis& analysis, size_t block, uint64_t executions) {
    const spirv::SourceLine& where = analysis.flow.line_at(analysis.flow.blocks()[block].tail);
    Entry& entry = entries[{where, where.line != 0 ? 0 : block}];
    entry.hint.where = where;
    entry.hint.blocks.push_back(block);
    entry.hint.executions += executions;
    return entry.counts;
  }
};

Hint make_hint(Hint hint, HintKind kind, std::string reason) {
  hint.kind = kind;
  hint.reason = std::move(reason);
  return hint;
}

void propose_for_branches(const Analysis& analysis, const BranchProfile& profile, Hints& hints) {
  struct Sums {
    double taken, visits, splits;
    uint32_t control;
  };
  CountsByLine<Sums> lines;
  for (size_t i = 0; i < profile.blocks.size(); ++i) {
    const spirv::Block& block = analysis.flow.blocks()[i];
    const spirv::Instruction& branch = analysis.at(block.terminator);
    const BlockCounts& counts = profile.blocks[i];
    if (analysis.at(block.tail).op() != spv::OpSelectionMerge ||
        branch.op() != spv::OpBranchConditional || counts.invocations == 0 ||
        analysis.types.value(branch[1]))
      continue;
    Sums& sums = lines.add(analysis, i, counts.invocations);
    sums.taken += static_cast<double>(counts.invocations_by_target[0]);
    sums.visits += static_cast<double>(counts.visits);
    sums.splits += static_cast<double>(counts.splits);
    sums.control = analysis.at(block.tail)[2];
  }
  for (auto& [line, entry] : lines.entries) {
    auto& [hint, sums] = entry;
    hint.taken = sums.taken / static_cast<double>(hint.executions);
    const double rare = std::min(hint.taken, 1 - hint.taken);
    const double divergent = sums.splits / sums.visits;
    const std::string facts =
        strf("{:.1f}% of invocations take the branch, and {:.1f}% of subgroup visits diverge",
             100 * hint.taken, 100 * divergent);
    const bool uniform = divergent <= kUniformShare * rare;
    if (rare <= kRareShare)
      (uniform ? hints.proposed : hints.withheld)
          .push_back(make_hint(hint, HintKind::kWeights, facts));
    if (uniform && (sums.control & spv::SelectionControlDontFlattenMask) == 0)
      hints.proposed.push_back(make_hint(hint, HintKind::kKeepBranch, facts));
    if ((divergent >= kDivergentShare || rare > kRareShare) &&
        (sums.control & spv::SelectionControlFlattenMask) == 0)
      hints.proposed.push_back(make_hint(hint, HintKind::kFlatten, facts));
  }
}

void propose_for_loops(const Analysis& analysis, const BranchProfile& profile, Hints& hints) {
  struct Sums {
    double entries;
    uint32_t control;
  };
  CountsByLine<Sums> lines;
  for (const LoopCounts& loop : profile.loops) {
    if (loop.iterations == 0) continue;
    Sums& sums = lines.add(analysis, loop.header, loop.iterations);
    sums.entries += static_cast<double>(loop.entries);
    sums.control = analysis.at(analysis.flow.blocks()[loop.header].tail)[3];
  }
  for (const auto& [line, entry] : lines.entries) {
    const auto& [hint, sums] = entry;
    const double trips = static_cast<double>(hint.executions) / sums.entries;
    const std::string facts = strf("{:.3g} trips on average", trips);
    if (trips <= kMaxUnrolledTrips && (sums.control & spv::LoopControlUnrollMask) == 0)
      hints.proposed.push_back(make_hint(hint, HintKind::kUnroll, facts));
    if (trips > 1 && (sums.control & spv::LoopControlDontUnrollMask) == 0)
      hints.proposed.push_back(make_hint(hint, HintKind::kKeepLoop, facts));
  }
}

}  // namespace

Hints propose_hints(const Analysis& analysis, const BranchProfile& profile) {
  Hints hints;
  propose_for_branches(analysis, profile, hints);
  propose_for_loops(analysis, profile, hints);
  std::ranges::stable_sort(hints.proposed, std::greater(), &Hint::executions);
  const double min_executions =
      hints.proposed.empty()
          ? 0
          : kMinExecutionShare * static_cast<double>(hints.proposed[0].executions);
  std::erase_if(hints.proposed, [&](const Hint& hint) {
    return static_cast<double>(hint.executions) < min_executions;
  });
  return hints;
}

std::string hint_value(const Analysis& analysis, const Hint& hint) {
  std::vector<std::string> words;
  for (const size_t index : hint.blocks) {
    words.push_back(strf("{}:{}", name_of(hint.kind), analysis.flow.blocks()[index].id));
    if (hint.kind == HintKind::kWeights)
      words.back() += strf(":{}", std::clamp(std::lround(1000 * hint.taken), 1L, 999L));
  }
  return join(words, ",");
}

}  // namespace vkr
