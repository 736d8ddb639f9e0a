#include "replay/instrument/branch_counters.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/error.h"

namespace vkr {
namespace {

// Each site has a counter of idle lanes, a counter of divergent visits, and a counter of
// invocations for each branch target. The number of visits is derived from these, so a full
// subgroup that does not diverge costs only one atomic operation.
enum Counter { kIdle, kSplits, kFirstTarget };
// The counters exist in up to kMaxShards copies, called shards, so that workgroups do not all
// contend for one address. There are fewer shards if they would hold more than kShardedCounters
// counters in all.
constexpr uint32_t kMaxShards = 256;
constexpr uint32_t kShardedCounters = 1 << 20;
// A counter takes two words, because not every device has 64-bit atomics. The low word starts just
// below overflow, so that ordinary runs exercise the carry into the high word.
constexpr uint32_t kInitialLowWord = UINT32_MAX - 99;
// The counters start at this word of the report buffer. Word 0 holds the subgroup size.
constexpr uint32_t kHeaderWordCount = 2;

// Inside a loop, even one atomic operation for each visit is slow. There each invocation counts in
// private memory, and its subgroup adds up the counts when the shader ends. Such a site counts
// visits in place of idle lanes. This limit bounds the private memory.
constexpr uint32_t kMaxPrivateCounters = 512;

// Emits code that adds `amount` to a two-word counter.
void emit_add(Instrumenter& instrumenter, uint32_t low_word, uint32_t amount) {
  instrumenter.if_then(
      instrumenter.bool_op(spv::OpINotEqual, {amount, instrumenter.constant(0)}), [&] {
        const uint32_t old = instrumenter.atomic(spv::OpAtomicIAdd, low_word, amount);
        instrumenter.if_then(
            instrumenter.bool_op(spv::OpULessThan,
                                 {instrumenter.uint_op(spv::OpIAdd, {old, amount}), old}),
            [&] {
              instrumenter.atomic(spv::OpAtomicIAdd, instrumenter.plus(low_word, 1),
                                  instrumenter.constant(1));
            });
      });
}

uint32_t emit_elect(Instrumenter& instrumenter) {
  return instrumenter.bool_op(spv::OpGroupNonUniformElect,
                              {instrumenter.constant(spv::ScopeSubgroup)});
}

// Returns how many loops each block may be nested in. Every function but the entry point counts as
// one level deeper, because it may be called from a loop.
std::vector<int> loop_depths(const Analysis& analysis) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  const uint32_t entry = analysis.entry_function();
  std::vector<int> depths(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i)
    if (const spirv::Instruction& merge = analysis.at(blocks[i].tail);
        merge.op() == spv::OpLoopMerge) {
      ++depths[i];
      --depths[analysis.flow.index_of(merge[1])];
    }
  std::partial_sum(depths.begin(), depths.end(), depths.begin());
  for (size_t i = 0; i < blocks.size(); ++i) depths[i] += blocks[i].function != entry ? 1 : 0;
  return depths;
}

}  // namespace

BranchCounters::BranchCounters(const Analysis& analysis) : analysis_(analysis) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  const std::vector<int> depths = loop_depths(analysis);
  for (size_t i = 0; i < blocks.size(); ++i)
    if ((blocks[i].is_conditional || blocks[i].is_entry) && analysis.reachable[i] &&
        !analysis.flow.is_callback(blocks[i].function))
      sites_.push_back(
          {i, static_cast<uint32_t>(blocks[i].is_conditional ? blocks[i].targets.size() : 1)});
  std::ranges::stable_sort(sites_, std::greater(),
                           [&](const Site& site) { return depths[site.block]; });
  for (Site& site : sites_) {
    site.first_counter =
        std::exchange(counter_count_, counter_count_ + kFirstTarget + site.target_count);
    site.counts_privately = depths[site.block] > 0 && counter_count_ <= kMaxPrivateCounters;
    if (site.counts_privately) private_counter_count_ = counter_count_;
  }
  shards_ = std::clamp(kShardedCounters / std::max(counter_count_, 1U), 1U, kMaxShards);
}

// Adds a function that counts one visit by atomic operations. Its parameters are the index of the
// site's first counter and the index of the target that this invocation branches to.
uint32_t BranchCounters::make_counting_function(Instrumenter& instrumenter,
                                                uint32_t target_count) const {
  const uint32_t uint = instrumenter.uint_type();
  return instrumenter.procedure({uint, uint}, [&](const Words& parameters) {
    const uint32_t scope = instrumenter.constant(spv::ScopeSubgroup);
    const uint32_t zero = instrumenter.constant(0);
    const uint32_t one = instrumenter.constant(1);
    const uint32_t size = instrumenter.builtin(spv::BuiltInSubgroupSize);
    Words amounts{size, zero};
    uint32_t targets_taken = zero;
    for (uint32_t target_index = 0; target_index < target_count; ++target_index) {
      const uint32_t ballot = instrumenter.value(
          spv::OpGroupNonUniformBallot, instrumenter.uvec_type(4),
          {scope, instrumenter.bool_op(spv::OpIEqual,
                                       {parameters[1], instrumenter.constant(target_index)})});
      const uint32_t lanes = instrumenter.uint_op(spv::OpGroupNonUniformBallotBitCount,
                                                  {scope, spv::GroupOperationReduce, ballot});
      amounts.push_back(lanes);
      amounts[kIdle] = instrumenter.uint_op(spv::OpISub, {amounts[kIdle], lanes});
      targets_taken =
          instrumenter.uint_op(spv::OpIAdd, {targets_taken, instrumenter.minimum(lanes, one)});
    }
    amounts[kSplits] =
        instrumenter.minimum(instrumenter.uint_op(spv::OpISub, {targets_taken, one}), one);
    instrumenter.if_then(emit_elect(instrumenter), [&] {
      const uint32_t shard = emit_shard(instrumenter);
      instrumenter.for_each(amounts, [&](uint32_t i, uint32_t amount) {
        const uint32_t counter = instrumenter.uint_op(spv::OpIAdd, {parameters[0], i});
        emit_add(instrumenter,
                 instrumenter.uint_op(
                     spv::OpIAdd, {shard, instrumenter.uint_op(spv::OpIAdd, {counter, counter})}),
                 amount);
      });
    });
  });
}

// Emits code that computes where this workgroup's shard starts in the report buffer.
uint32_t BranchCounters::emit_shard(Instrumenter& instrumenter) const {
  uint32_t group = instrumenter.constant(0);
  for (const uint32_t axis : {2, 1, 0})
    group = instrumenter.uint_op(
        spv::OpIAdd,
        {instrumenter.times(group, 113), instrumenter.builtin(spv::BuiltInWorkgroupId, axis)});
  const uint32_t shard = instrumenter.uint_op(spv::OpUMod, {group, instrumenter.constant(shards_)});
  return instrumenter.plus(instrumenter.times(shard, 2 * counter_count_), kHeaderWordCount);
}

// Adds a function with the same parameters as make_counting_function(), which counts in private
// memory.
uint32_t BranchCounters::make_private_counting_function(Instrumenter& instrumenter,
                                                        uint32_t private_counters) const {
  const uint32_t uint = instrumenter.uint_type();
  return instrumenter.procedure({uint, uint}, [&](const Words& parameters) {
    const uint32_t zero = instrumenter.constant(0);
    const uint32_t one = instrumenter.constant(1);
    const uint32_t visits = instrumenter.select(emit_elect(instrumenter), one, zero);
    const uint32_t together = instrumenter.bool_op(
        spv::OpGroupNonUniformAllEqual, {instrumenter.constant(spv::ScopeSubgroup), parameters[1]});
    const std::pair<uint32_t, uint32_t> amounts[] = {
        {instrumenter.constant(kIdle), visits},
        {instrumenter.constant(kSplits), instrumenter.select(together, zero, visits)},
        {instrumenter.plus(parameters[1], kFirstTarget), one}};
    for (const auto& [counter, amount] : amounts) {
      const uint32_t index = instrumenter.uint_op(spv::OpIAdd, {parameters[0], counter});
      const uint32_t old = instrumenter.load_private(private_counters, index);
      instrumenter.store_private(private_counters, index,
                                 instrumenter.uint_op(spv::OpIAdd, {old, amount}));
    }
  });
}

// Emits code that adds the private counters to the report buffer. Each is summed over the subgroup
// in two 16-bit halves, so that neither sum can overflow a word.
void BranchCounters::emit_private_counter_flush(Instrumenter& instrumenter,
                                                uint32_t private_counters) const {
  const uint32_t shard = emit_shard(instrumenter);
  const uint32_t half = instrumenter.constant(16);
  const auto sum = [&](uint32_t value) {
    return instrumenter.uint_op(
        spv::OpGroupNonUniformIAdd,
        {instrumenter.constant(spv::ScopeSubgroup), spv::GroupOperationReduce, value});
  };
  instrumenter.repeat(private_counter_count_, [&](uint32_t counter) {
    const uint32_t private_count = instrumenter.load_private(private_counters, counter);
    const uint32_t low = sum(
        instrumenter.uint_op(spv::OpBitwiseAnd, {private_count, instrumenter.constant(0xFFFF)}));
    const uint32_t high =
        sum(instrumenter.uint_op(spv::OpShiftRightLogical, {private_count, half}));
    const uint32_t any = instrumenter.bool_op(
        spv::OpINotEqual,
        {instrumenter.uint_op(spv::OpBitwiseOr, {low, high}), instrumenter.constant(0)});
    instrumenter.if_then(
        instrumenter.bool_op(spv::OpLogicalAnd, {any, emit_elect(instrumenter)}), [&] {
          const uint32_t word = instrumenter.uint_op(
              spv::OpIAdd, {shard, instrumenter.uint_op(spv::OpIAdd, {counter, counter})});
          emit_add(instrumenter, word, low);
          emit_add(instrumenter, word, instrumenter.uint_op(spv::OpShiftLeftLogical, {high, half}));
          instrumenter.atomic(spv::OpAtomicIAdd, instrumenter.plus(word, 1),
                              instrumenter.uint_op(spv::OpShiftRightLogical, {high, half}));
        });
  });
}

InstrumentedShader BranchCounters::instrument(const std::string& compiler) const {
  Instrumenter instrumenter(analysis_);
  for (const spv::Capability capability :
       {spv::CapabilityGroupNonUniform, spv::CapabilityGroupNonUniformBallot,
        spv::CapabilityGroupNonUniformVote, spv::CapabilityGroupNonUniformArithmetic})
    instrumenter.require(capability);
  Words initial(kHeaderWordCount + size_t{2} * counter_count_ * shards_);
  for (size_t i = kHeaderWordCount; i < initial.size(); i += 2) initial[i] = kInitialLowWord;
  instrumenter.reserve(initial);
  const uint32_t private_counters =
      private_counter_count_ > 0 ? instrumenter.private_words(private_counter_count_) : 0;
  instrumenter.wrap_entry(instrumenter.procedure({}, [&](const Words&) {
    instrumenter.call(instrumenter.entry(), {});
    if (private_counters != 0) emit_private_counter_flush(instrumenter, private_counters);
    const uint32_t zero = instrumenter.constant(0);
    const uint32_t size = instrumenter.builtin(spv::BuiltInSubgroupSize);
    instrumenter.if_then(emit_elect(instrumenter), [&] {
      instrumenter.if_then(instrumenter.bool_op(spv::OpIEqual, {instrumenter.load(zero), zero}),
                           [&] { instrumenter.store(zero, size); });
    });
  }));
  // The counting functions, by the number of targets. The one that counts in private memory has key
  // 0.
  std::map<uint32_t, uint32_t> functions;
  for (const Site& site : sites_) {
    const spirv::Block& block = analysis_.flow.blocks()[site.block];
    uint32_t& function = functions[site.counts_privately ? 0 : site.target_count];
    if (function == 0)
      function = site.counts_privately
                     ? make_private_counting_function(instrumenter, private_counters)
                     : make_counting_function(instrumenter, site.target_count);
    const uint32_t target =
        block.is_conditional
            ? instrumenter.branch_choice(analysis_.at(block.terminator), block.targets)
            : instrumenter.constant(0);
    instrumenter.call(function, {instrumenter.constant(site.first_counter), target});
    instrumenter.insert_before(block.tail, instrumenter.take_code());
  }
  return instrumenter.finish_shader(compiler);
}

BranchProfile BranchCounters::read(const Words& report) const {
  BranchProfile profile{report[0], std::vector<BlockCounts>(analysis_.flow.blocks().size())};
  const auto total = [&](uint32_t counter) {
    uint64_t sum = 0;
    for (size_t shard = 0; shard < shards_; ++shard)
      sum +=
          bits_of(bytes_at(&report[kHeaderWordCount + 2 * (shard * counter_count_ + counter)], 8)) -
          kInitialLowWord;
    return sum;
  };
  for (const Site& site : sites_) {
    BlockCounts& counts = profile.blocks[site.block];
    for (uint32_t target_index = 0; target_index < site.target_count; ++target_index)
      counts.invocations_by_target.push_back(
          total(site.first_counter + kFirstTarget + target_index));
    counts.invocations =
        std::reduce(counts.invocations_by_target.begin(), counts.invocations_by_target.end());
    counts.splits = total(site.first_counter + kSplits);
    const uint64_t size = std::max(profile.subgroup_size, 1U);
    const uint64_t first = total(site.first_counter + kIdle);
    const uint64_t lanes = site.counts_privately ? first * size : first + counts.invocations;
    counts.idle_lanes = lanes - counts.invocations;
    if (lanes % size != 0 || lanes < counts.invocations)
      throw Error::could_not(
          "the counts do not add up to whole subgroups of {}: the shader may store out of bounds, "
          "which `vkreplay sanitize` shows",
          size);
    counts.visits = lanes / size;
  }
  propagate_counts(profile);
  find_loops(profile);
  return profile;
}

// Derives the counts of blocks that have no counters: each runs as often as the edges into it are
// taken. SPIR-V puts a block after those that dominate it, but a merge block may come before its
// predecessors. So a block is processed only when all of its predecessors are known.
void BranchCounters::propagate_counts(BranchProfile& profile) const {
  const spirv::Flow& flow = analysis_.flow;
  std::vector<size_t> waiting(flow.blocks().size());
  for (const spirv::Block& block : flow.blocks())
    for (const uint32_t target : block.targets) ++waiting[flow.index_of(target)];
  std::vector<bool> counted(waiting.size());
  // Blocks that constant conditions make unreachable are not instrumented, and keep the count 0.
  for (size_t i = 0; i < counted.size(); ++i) counted[i] = !analysis_.reachable[i];
  for (const Site& site : sites_) counted[site.block] = true;
  std::vector<size_t> known;
  for (size_t i = 0; i < waiting.size(); ++i)
    if (counted[i] || waiting[i] == 0) known.push_back(i);
  for (size_t i = 0; i < waiting.size(); ++i)
    profile.blocks[i].invocations_by_target.resize(flow.blocks()[i].targets.size());
  while (!known.empty()) {
    const spirv::Block& block = flow.blocks()[known.back()];
    BlockCounts& counts = profile.blocks[known.back()];
    known.pop_back();
    if (block.targets.size() == 1) counts.invocations_by_target[0] = counts.invocations;
    for (size_t target_index = 0; target_index < block.targets.size(); ++target_index) {
      const size_t next = flow.index_of(block.targets[target_index]);
      if (counted[next]) continue;
      profile.blocks[next].invocations += counts.invocations_by_target[target_index];
      if (--waiting[next] == 0) known.push_back(next);
    }
  }
}

void BranchCounters::find_loops(BranchProfile& profile) const {
  const spirv::Flow& flow = analysis_.flow;
  const std::vector<spirv::Block>& blocks = flow.blocks();
  // For each loop header, this holds the block that branches back to it and how often it did.
  std::map<size_t, std::pair<size_t, uint64_t>> back_edges;
  for (size_t i = 0; i < blocks.size(); ++i)
    for (size_t target_index = 0; target_index < blocks[i].targets.size(); ++target_index)
      if (const size_t to = flow.index_of(blocks[i].targets[target_index]); to <= i)
        back_edges[to] = {i, profile.blocks[i].invocations_by_target[target_index]};
  for (size_t i = 0; i < blocks.size(); ++i) {
    const spirv::Instruction& merge = analysis_.at(blocks[i].tail);
    if (merge.op() != spv::OpLoopMerge || flow.is_callback(blocks[i].function) ||
        !back_edges.contains(i))
      continue;
    const auto [last, repeats] = back_edges[i];
    const uint64_t starts = profile.blocks[i].invocations;
    LoopCounts loop{i, std::nullopt, starts - repeats, starts};
    // Find the exit test at the top of the loop. It follows straight-line code, or the selections
    // that `&&` and `||` compile to.
    size_t top = i;
    for (size_t steps = 0; steps < 64; ++steps) {
      const spirv::Instruction& tail = analysis_.at(blocks[top].tail);
      const bool joins = tail.op() == spv::OpSelectionMerge &&
                         analysis_.at(blocks[flow.index_of(tail[1])].label + 1).op() == spv::OpPhi;
      if (!joins && blocks[top].targets.size() != 1) break;
      top = flow.index_of(joins ? tail[1] : blocks[top].targets[0]);
    }
    const auto exit_target = [&](size_t block) {
      return std::ranges::find(blocks[block].targets, merge[1]) - blocks[block].targets.begin();
    };
    if (blocks[last].is_conditional) {
      loop.test = last;
    } else if (blocks[top].targets.size() == 2 && exit_target(top) < 2) {
      loop.test = top;
      loop.iterations = profile.blocks[top].invocations_by_target[1 - exit_target(top)];
    }
    profile.loops.push_back(loop);
  }
}

}  // namespace vkr
