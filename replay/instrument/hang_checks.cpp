#include "replay/instrument/hang_checks.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"

namespace vkr {
namespace {

// A split is stored as one more than the index of its vote.
enum HangReportWord : uint32_t { kTripLimitWord, kMostTripsWord, kSplitWord };
enum HangStateWord : uint32_t { kTripsLeft, kOwnSplit, kVotesSoFar, kOwnBallots, kHangStateWords };
// The choice of an invocation that has no trips left. It wins every vote.
constexpr uint32_t kWayOut = UINT32_MAX;

// The targets of a branch in the order of its operands. One may occur several times.
Words operand_targets(const spirv::Module& module, const spirv::Instruction& branch) {
  if (branch.op() == spv::OpBranchConditional) return {branch[2], branch[3]};
  Words targets{branch[2]};
  for (const spirv::SwitchCase& one : spirv::cases_of(module, branch))
    targets.push_back(one.target);
  return targets;
}

}  // namespace

HangChecks::HangChecks(Instrumenter& instrumenter, const Analysis& analysis, uint32_t trip_limit)
    : out_(instrumenter),
      analysis_(analysis),
      regions_(analysis),
      state_(out_.private_words(kHangStateWords)) {
  if (out_.reserve({trip_limit, 0, 0}) != kTripLimitWord)
    throw Error::could_not("the report buffer is in use already");
}

uint32_t HangChecks::is_zero(uint32_t value) {
  return out_.bool_op(spv::OpIEqual, {value, out_.constant(0)});
}

// Emits the greatest choice in the workgroup. The shader may use all of the shared memory, so the
// ballots are in the report buffer. A ballot has the vote's number above the choice, so nothing
// needs to be reset. Votes take turns in two words, so one barrier is enough for each.
uint32_t HangChecks::emit_workgroup_vote(uint32_t choice) {
  const uint32_t number =
      out_.minimum(out_.plus(get(kVotesSoFar), 1), out_.constant(UINT32_MAX >> 1));
  set(kVotesSoFar, number);
  const uint32_t numbered = out_.uint_op(
      spv::OpBitwiseOr,
      {out_.uint_op(spv::OpShiftLeftLogical, {number, out_.constant(choice_bits_)}), choice});
  const uint32_t has_room =
      out_.bool_op(spv::OpULessThan, {number, out_.constant(UINT32_MAX >> choice_bits_)});
  const uint32_t word = out_.uint_op(
      spv::OpIAdd, {get(kOwnBallots), out_.uint_op(spv::OpBitwiseAnd, {number, out_.constant(1)})});
  out_.atomic(spv::OpAtomicUMax, word, out_.select(has_room, numbered, out_.constant(kWayOut)));
  const uint32_t scope = out_.constant(spv::ScopeWorkgroup);
  out_.statement(spv::OpControlBarrier,
                 {scope, scope,
                  out_.constant(uint32_t{spv::MemorySemanticsAcquireReleaseMask} |
                                spv::MemorySemanticsUniformMemoryMask)});
  const uint32_t ballot = out_.load(word);
  return out_.select(
      out_.bool_op(spv::OpIEqual, {ballot, out_.constant(kWayOut)}), ballot,
      out_.uint_op(spv::OpBitwiseAnd, {ballot, out_.constant((1U << choice_bits_) - 1)}));
}

// The function takes the invocation's choice, the choice that leads out, and the value of a split
// at this vote. It returns the choice that all take.
uint32_t HangChecks::vote_function(Together among) {
  uint32_t& function = vote_functions_[among];
  if (function != 0) return function;
  if (among == Together::kSubgroup) {
    out_.require(spv::CapabilityGroupNonUniformArithmetic);
  } else {
    const Groups& grid = analysis_.shader.groups;
    // reserve() refuses a grid that is anywhere near this size.
    const double words = std::min(2.0 * grid[0] * grid[1] * grid[2], 4e7);
    ballots_word_ = out_.reserve(Words(static_cast<size_t>(words)));
  }
  const uint32_t uint = out_.uint_type();
  return function = out_.function(uint, {uint, uint, uint}, [&](const Words& parameters) {
    const uint32_t left = get(kTripsLeft);
    const uint32_t own = out_.select(is_zero(left), out_.constant(kWayOut), parameters[0]);
    const uint32_t winner =
        among == Together::kWorkgroup
            ? emit_workgroup_vote(own)
            : out_.uint_op(spv::OpGroupNonUniformUMax,
                           {out_.constant(spv::ScopeSubgroup), spv::GroupOperationReduce, own});
    const uint32_t ends = out_.bool_op(spv::OpIEqual, {winner, out_.constant(kWayOut)});
    const uint32_t agrees = out_.bool_op(spv::OpIEqual, {winner, parameters[0]});
    set(kOwnSplit,
        out_.select(out_.bool_op(spv::OpLogicalOr, {ends, agrees}), get(kOwnSplit), parameters[2]));
    set(kTripsLeft, out_.select(agrees, left, out_.constant(0)));
    return out_.select(ends, parameters[1], winner);
  });
}

void HangChecks::steer(size_t block, Together among) {
  const spirv::Block& at = analysis_.flow.blocks()[block];
  const spirv::Instruction& branch = analysis_.at(at.terminator);
  const Words targets = operand_targets(analysis_.module, branch);
  const uint32_t way_out =
      out_.constant(std::ranges::find(targets, regions_.way_out(block)) - targets.begin());
  uint32_t choice = out_.branch_choice(branch, targets);
  if (among == Together::kNobody) {
    choice = out_.select(is_zero(get(kTripsLeft)), way_out, choice);
  } else {
    votes_.push_back({block, among, analysis_.flow.line_at(at.terminator)});
    choice = out_.uint_op(spv::OpFunctionCall,
                          {vote_function(among), choice, way_out, out_.constant(votes_.size())});
  }
  Words operands{branch.op() == spv::OpSwitch ? choice : is_zero(choice), targets[0]};
  for (uint32_t i = 1; i < targets.size(); ++i) {
    if (branch.op() == spv::OpSwitch) operands.push_back(i);
    operands.push_back(targets[i]);
  }
  out_.replace(at.terminator, spirv::instruction(branch.op(), operands));
}

uint32_t HangChecks::emit_is_cut_short() { return is_zero(get(kTripsLeft)); }

void HangChecks::wrap_entry(uint32_t entry) {
  out_.wrap_entry(out_.procedure({}, [&](const Words&) {
    const Shader& shader = analysis_.shader;
    const uint32_t most_word = out_.constant(kMostTripsWord);
    const uint32_t limit = out_.load(out_.constant(kTripLimitWord));
    const uint32_t most = out_.load(most_word);
    // Once one invocation has been cut short, the workgroups that start later end at once.
    set(kTripsLeft,
        out_.select(out_.bool_op(spv::OpULessThan, {most, limit}), limit, out_.constant(0)));
    if (ballots_word_ != 0) {
      const uint32_t group =
          out_.position_in(spv::BuiltInWorkgroupId, shader.base_group, shader.groups);
      set(kOwnBallots, out_.plus(out_.uint_op(spv::OpIAdd, {group, group}), ballots_word_));
    }
    out_.call(entry, {});
    const uint32_t split = get(kOwnSplit);
    out_.if_then(out_.bool_op(spv::OpINotEqual, {split, out_.constant(0)}),
                 [&] { out_.atomic(spv::OpAtomicUMax, out_.constant(kSplitWord), split); });
    const uint32_t trips = out_.uint_op(spv::OpISub, {limit, get(kTripsLeft)});
    out_.if_then(out_.bool_op(spv::OpUGreaterThan, {trips, most}),
                 [&] { out_.atomic(spv::OpAtomicUMax, most_word, trips); });
  }));
}

void HangChecks::instrument(const std::set<size_t>& may_split, uint32_t entry) {
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  std::set<size_t> without_vote;
  for (const size_t block : may_split)
    if (!without_vote.contains(block)) without_vote.merge(regions_.split_by(block));
  for (const spirv::Block& block : blocks)
    if (const spirv::Instruction& last = analysis_.at(block.terminator); last.op() == spv::OpSwitch)
      choice_bits_ = std::max<uint32_t>(choice_bits_, std::bit_width(last.size() / 2));
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (!regions_.is_reachable(i)) continue;
    if (analysis_.at(blocks[i].tail).op() == spv::OpLoopMerge)
      set(kTripsLeft, out_.plus(out_.maximum(get(kTripsLeft), out_.constant(1)), UINT32_MAX));
    if (regions_.branches(i)) {
      const Together among = without_vote.contains(i) ? Together::kNobody : regions_.decides(i);
      if (among != Together::kNobody || regions_.can_end_loop(i)) steer(i, among);
    }
    out_.insert_before(blocks[i].tail, out_.take_code());
  }
  wrap_entry(entry != 0 ? entry : out_.entry());
}

HangChecks::Outcome HangChecks::read(const Words& report) const {
  Outcome outcome{report[kMostTripsWord]};
  if (const uint32_t split = report[kSplitWord]; split != 0 && split <= votes_.size())
    outcome.split = votes_[split - 1];
  return outcome;
}

}  // namespace vkr
