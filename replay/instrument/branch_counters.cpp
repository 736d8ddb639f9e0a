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
enum Counter { kIdle, kSplits, kFirstWay };
// The counters exist in up to kMaxShards copies, called shards, so that workgroups do not all
// contend for one address. There are fewer shards if they would hold more than kShardedCounters
// counters in all.
constexpr uint32_t kMaxShards = 256;
constexpr uint32_t kShardedCounters = 1 << 20;
// A counter takes two words, because not every device has 64-bit atomics. The low word starts just
// below overflow, so that ordinary runs exercise the carry into the high word.
constexpr uint32_t kStart = UINT32_MAX - 99;
// The counters start at this word of the report buffer. Word 0 holds the subgroup size.
constexpr uint32_t kHeadWords = 2;

// Inside a loop, even one atomic operation for each visit is slow. There each invocation counts in
// private memory, and its subgroup adds up the counts when the shader ends. Such a site counts
// visits in place of idle lanes. This limit bounds the private memory.
constexpr uint32_t kMaxTallies = 512;

// Emits code that adds `amount` to a two-word counter.
void emit_add(Probe& probe, uint32_t low_word, uint32_t amount) {
  probe.when(probe.test(spv::OpINotEqual, {amount, probe.constant(0)}), [&] {
    const uint32_t old = probe.atomic(spv::OpAtomicIAdd, low_word, amount);
    probe.when(probe.test(spv::OpULessThan, {probe.number(spv::OpIAdd, {old, amount}), old}), [&] {
      probe.atomic(spv::OpAtomicIAdd, probe.plus(low_word, 1), probe.constant(1));
    });
  });
}

uint32_t emit_elect(Probe& probe) {
  return probe.test(spv::OpGroupNonUniformElect, {probe.constant(spv::ScopeSubgroup)});
}

uint32_t emit_tally(Probe& probe, uint32_t tallies, uint32_t index) {
  return probe.value(spv::OpAccessChain,
                     probe.pointer_type(spv::StorageClassPrivate, probe.uint_type()),
                     {tallies, index});
}

// Returns how many loops each block may be nested in. Every function but the entry point counts as
// one level deeper, because it may be called from a loop.
std::vector<int> loop_depths(const Analysis& analysis) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  const uint32_t entry = analysis.module.entry_point(analysis.shader.state.entry_point)[2];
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
  const std::vector<bool> reachable = analysis.flow.reachable(analysis.types);
  const std::vector<int> depths = loop_depths(analysis);
  for (size_t i = 0; i < blocks.size(); ++i)
    if ((blocks[i].chooses || blocks[i].is_entry) && reachable[i] &&
        !analysis.flow.is_callback(blocks[i].function))
      sites_.push_back(
          {i, static_cast<uint32_t>(blocks[i].chooses ? blocks[i].targets.size() : 1)});
  std::ranges::stable_sort(sites_, std::greater(),
                           [&](const Site& site) { return depths[site.block]; });
  for (Site& site : sites_) {
    site.first_counter = std::exchange(counters_, counters_ + kFirstWay + site.ways);
    site.tallied = depths[site.block] > 0 && counters_ <= kMaxTallies;
    if (site.tallied) tallied_counters_ = counters_;
  }
  shards_ = std::clamp(kShardedCounters / std::max(counters_, 1U), 1U, kMaxShards);
}

// Emits code that computes which of the block's targets this invocation branches to.
uint32_t BranchCounters::way_of(Probe& probe, const spirv::Block& block) const {
  const spirv::Instruction& last = analysis_.at(block.terminator);
  uint32_t way = probe.constant(0);
  if (!block.chooses) return way;
  if (last.op() == spv::OpBranchConditional)
    return probe.number(spv::OpSelect, {last[1], way, probe.constant(1)});
  const uint32_t type = analysis_.type_of(last[1]);
  for (const spirv::SwitchCase& one : spirv::cases_of(analysis_.module, last)) {
    const uint32_t literal = probe.constant_of(type != 0 ? type : probe.uint_type(), one.literal);
    const uint32_t index = std::ranges::find(block.targets, one.target) - block.targets.begin();
    way = probe.number(spv::OpSelect,
                       {probe.test(spv::OpIEqual, {last[1], literal}), probe.constant(index), way});
  }
  return way;
}

// Adds a function that counts one visit by atomic operations. Its parameters are the index of the
// site's first counter and the index of the target that this invocation branches to.
uint32_t BranchCounters::make_counting_function(Probe& probe, uint32_t ways) const {
  const uint32_t uint = probe.uint_type();
  return probe.function(probe.type(spv::OpTypeVoid), {uint, uint}, [&](const Words& given) {
    const uint32_t scope = probe.constant(spv::ScopeSubgroup);
    const uint32_t zero = probe.constant(0);
    const uint32_t one = probe.constant(1);
    const uint32_t size = probe.builtin(spv::BuiltInSubgroupSize);
    Words amounts{size, zero};
    uint32_t ways_taken = zero;
    for (uint32_t way = 0; way < ways; ++way) {
      const uint32_t ballot =
          probe.value(spv::OpGroupNonUniformBallot, probe.uvec_type(4),
                      {scope, probe.test(spv::OpIEqual, {given[1], probe.constant(way)})});
      const uint32_t lanes = probe.number(spv::OpGroupNonUniformBallotBitCount,
                                          {scope, spv::GroupOperationReduce, ballot});
      amounts.push_back(lanes);
      amounts[kIdle] = probe.number(spv::OpISub, {amounts[kIdle], lanes});
      ways_taken = probe.number(spv::OpIAdd, {ways_taken, probe.least(lanes, one)});
    }
    amounts[kSplits] = probe.least(probe.number(spv::OpISub, {ways_taken, one}), one);
    probe.when(emit_elect(probe), [&] {
      const uint32_t shard = emit_shard(probe);
      probe.for_each(amounts, [&](uint32_t i, uint32_t amount) {
        const uint32_t counter = probe.number(spv::OpIAdd, {given[0], i});
        emit_add(probe,
                 probe.number(spv::OpIAdd, {shard, probe.number(spv::OpIAdd, {counter, counter})}),
                 amount);
      });
    });
    return 0U;
  });
}

// Emits code that computes where this workgroup's shard starts in the report buffer.
uint32_t BranchCounters::emit_shard(Probe& probe) const {
  uint32_t group = probe.constant(0);
  for (const uint32_t axis : {2, 1, 0})
    group = probe.number(spv::OpIAdd, {probe.number(spv::OpIMul, {group, probe.constant(113)}),
                                       probe.builtin(spv::BuiltInWorkgroupId, axis)});
  const uint32_t shard = probe.number(spv::OpUMod, {group, probe.constant(shards_)});
  return probe.plus(probe.number(spv::OpIMul, {shard, probe.constant(2 * counters_)}), kHeadWords);
}

// Adds a function with the same parameters as make_counting_function(), which counts in private
// memory.
uint32_t BranchCounters::make_tallying_function(Probe& probe, uint32_t tallies) const {
  const uint32_t uint = probe.uint_type();
  return probe.function(probe.type(spv::OpTypeVoid), {uint, uint}, [&](const Words& given) {
    const uint32_t zero = probe.constant(0);
    const uint32_t one = probe.constant(1);
    const uint32_t visits = probe.number(spv::OpSelect, {emit_elect(probe), one, zero});
    const uint32_t together =
        probe.test(spv::OpGroupNonUniformAllEqual, {probe.constant(spv::ScopeSubgroup), given[1]});
    const std::pair<uint32_t, uint32_t> amounts[] = {
        {probe.constant(kIdle), visits},
        {probe.constant(kSplits), probe.number(spv::OpSelect, {together, zero, visits})},
        {probe.plus(given[1], kFirstWay), one}};
    for (const auto& [counter, amount] : amounts) {
      const uint32_t tally =
          emit_tally(probe, tallies, probe.number(spv::OpIAdd, {given[0], counter}));
      probe.statement(
          spv::OpStore,
          {tally, probe.number(spv::OpIAdd, {probe.number(spv::OpLoad, {tally}), amount})});
    }
    return 0U;
  });
}

// Emits code that adds the private counters to the report buffer. Each is summed over the subgroup
// in two 16-bit halves, so that neither sum can overflow a word.
void BranchCounters::emit_sending_of_tallies(Probe& probe, uint32_t tallies) const {
  const uint32_t shard = emit_shard(probe);
  const uint32_t half = probe.constant(16);
  const auto sum = [&](uint32_t value) {
    return probe.number(spv::OpGroupNonUniformIAdd,
                        {probe.constant(spv::ScopeSubgroup), spv::GroupOperationReduce, value});
  };
  probe.repeat(tallied_counters_, [&](uint32_t counter) {
    const uint32_t tally = probe.number(spv::OpLoad, {emit_tally(probe, tallies, counter)});
    const uint32_t low = sum(probe.number(spv::OpBitwiseAnd, {tally, probe.constant(0xFFFF)}));
    const uint32_t high = sum(probe.number(spv::OpShiftRightLogical, {tally, half}));
    const uint32_t any = probe.test(
        spv::OpINotEqual, {probe.number(spv::OpBitwiseOr, {low, high}), probe.constant(0)});
    probe.when(probe.test(spv::OpLogicalAnd, {any, emit_elect(probe)}), [&] {
      const uint32_t word =
          probe.number(spv::OpIAdd, {shard, probe.number(spv::OpIAdd, {counter, counter})});
      emit_add(probe, word, low);
      emit_add(probe, word, probe.number(spv::OpShiftLeftLogical, {high, half}));
      probe.atomic(spv::OpAtomicIAdd, probe.plus(word, 1),
                   probe.number(spv::OpShiftRightLogical, {high, half}));
    });
  });
}

InstrumentedShader BranchCounters::instrument(const std::string& compiler) const {
  Probe probe(analysis_);
  for (const spv::Capability capability :
       {spv::CapabilityGroupNonUniform, spv::CapabilityGroupNonUniformBallot,
        spv::CapabilityGroupNonUniformVote, spv::CapabilityGroupNonUniformArithmetic})
    probe.require(capability);
  Words initial(kHeadWords + size_t{2} * counters_ * shards_);
  for (size_t i = kHeadWords; i < initial.size(); i += 2) initial[i] = kStart;
  probe.reserve(initial);
  const uint32_t tallies = tallied_counters_ > 0 ? probe.private_words(tallied_counters_) : 0;
  probe.wrap_entry(probe.function(probe.type(spv::OpTypeVoid), {}, [&](const Words&) {
    probe.call(probe.entry(), {});
    if (tallies != 0) emit_sending_of_tallies(probe, tallies);
    const uint32_t zero = probe.constant(0);
    const uint32_t size = probe.builtin(spv::BuiltInSubgroupSize);
    probe.when(emit_elect(probe), [&] {
      probe.when(probe.test(spv::OpIEqual, {probe.load(zero), zero}),
                 [&] { probe.store(zero, size); });
    });
    return 0U;
  }));
  // The counting functions, by the number of targets. The one that counts in private memory has key
  // 0.
  std::map<uint32_t, uint32_t> functions;
  for (const Site& site : sites_) {
    const spirv::Block& block = analysis_.flow.blocks()[site.block];
    uint32_t& function = functions[site.tallied ? 0 : site.ways];
    if (function == 0)
      function = site.tallied ? make_tallying_function(probe, tallies)
                              : make_counting_function(probe, site.ways);
    probe.call(function, {probe.constant(site.first_counter), way_of(probe, block)});
    probe.insert_before(block.tail, probe.take_code());
  }
  return probe.done(compiler);
}

BranchProfile BranchCounters::read(const Words& report) const {
  BranchProfile profile{report[0], std::vector<BlockCounts>(analysis_.flow.blocks().size())};
  const auto total = [&](uint32_t counter) {
    uint64_t sum = 0;
    for (size_t shard = 0; shard < shards_; ++shard)
      sum += bits_of(bytes_at(&report[kHeadWords + 2 * (shard * counters_ + counter)], 8)) - kStart;
    return sum;
  };
  for (const Site& site : sites_) {
    BlockCounts& counts = profile.blocks[site.block];
    for (uint32_t way = 0; way < site.ways; ++way)
      counts.ways.push_back(total(site.first_counter + kFirstWay + way));
    counts.invocations = std::reduce(counts.ways.begin(), counts.ways.end());
    counts.splits = total(site.first_counter + kSplits);
    const uint64_t size = std::max(profile.subgroup_size, 1U);
    const uint64_t first = total(site.first_counter + kIdle);
    const uint64_t lanes = site.tallied ? first * size : first + counts.invocations;
    counts.idle_lanes = lanes - counts.invocations;
    if (lanes % size != 0 || lanes < counts.invocations)
      throw Error::could_not(
          "the counts do not add up to whole subgroups of {}: the shader may store out of bounds, "
          "which `vkreplay sanitize` shows",
          size);
    counts.visits = lanes / size;
  }
  spread(profile);
  find_loops(profile);
  return profile;
}

// Derives the counts of blocks that have no counters: each runs as often as the edges into it are
// taken. SPIR-V puts a block after those that dominate it, but a merge block may come before its
// predecessors. So a block is processed only when all of its predecessors are known.
void BranchCounters::spread(BranchProfile& profile) const {
  const spirv::Flow& flow = analysis_.flow;
  std::vector<size_t> waiting(flow.blocks().size());
  for (const spirv::Block& block : flow.blocks())
    for (const uint32_t target : block.targets) ++waiting[flow.index_of(target)];
  std::vector<bool> counted(waiting.size());
  // Blocks that constant conditions make unreachable are not instrumented, and keep the count 0.
  const std::vector<bool> reachable = flow.reachable(analysis_.types);
  for (size_t i = 0; i < counted.size(); ++i) counted[i] = !reachable[i];
  for (const Site& site : sites_) counted[site.block] = true;
  std::vector<size_t> known;
  for (size_t i = 0; i < waiting.size(); ++i)
    if (counted[i] || waiting[i] == 0) known.push_back(i);
  for (size_t i = 0; i < waiting.size(); ++i)
    profile.blocks[i].ways.resize(flow.blocks()[i].targets.size());
  while (!known.empty()) {
    const spirv::Block& block = flow.blocks()[known.back()];
    BlockCounts& counts = profile.blocks[known.back()];
    known.pop_back();
    if (block.targets.size() == 1) counts.ways[0] = counts.invocations;
    for (size_t way = 0; way < block.targets.size(); ++way) {
      const size_t next = flow.index_of(block.targets[way]);
      if (counted[next]) continue;
      profile.blocks[next].invocations += counts.ways[way];
      if (--waiting[next] == 0) known.push_back(next);
    }
  }
}

void BranchCounters::find_loops(BranchProfile& profile) const {
  const spirv::Flow& flow = analysis_.flow;
  const std::vector<spirv::Block>& blocks = flow.blocks();
  // For each loop header, this holds the block that branches back to it and how often it did.
  std::map<size_t, std::pair<size_t, uint64_t>>
      back_edges;  // By header: from where, and how often.
  for (size_t i = 0; i < blocks.size(); ++i)
    for (size_t way = 0; way < blocks[i].targets.size(); ++way)
      if (const size_t to = flow.index_of(blocks[i].targets[way]); to <= i)
        back_edges[to] = {i, profile.blocks[i].ways[way]};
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
    const auto leaves = [&](size_t block) {
      return std::ranges::find(blocks[block].targets, merge[1]) - blocks[block].targets.begin();
    };
    if (blocks[last].chooses) {
      loop.test = last;
    } else if (blocks[top].targets.size() == 2 && leaves(top) < 2) {
      loop.test = top;
      loop.iterations = profile.blocks[top].ways[1 - leaves(top)];
    }
    profile.loops.push_back(loop);
  }
}

}  // namespace vkr
