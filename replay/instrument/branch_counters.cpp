#include "replay/instrument/branch_counters.h"

#include <algorithm>
#include <numeric>

#include "common/error.h"

namespace vkr {
namespace {

// A site's counters: idle lanes, splits, and invocations for each way. Visits follow from those, so
// a full subgroup that stays together costs one atomic.
enum Counter { kIdle, kSplits, kFirstWay };
// Workgroups share this many copies of the counters, or they would queue for one address.
constexpr uint32_t kMaxShards = 256;
constexpr uint32_t kShardedCounters = 1 << 20;
// A counter is two words, since not every device has 64-bit atomics. It starts just below the
// carry, so that the carry is no rare path.
constexpr uint32_t kStart = UINT32_MAX - 99;
// The report's first word is the subgroup size.
constexpr uint32_t kHeadWords = 2;

}  // namespace

BranchCounters::BranchCounters(const Analysis& analysis) : analysis_(analysis) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  for (size_t i = 0; i < blocks.size(); ++i) {
    if ((!blocks[i].chooses && !blocks[i].is_entry) ||
        analysis.flow.is_callback(blocks[i].function))
      continue;
    sites_.push_back(
        {i, static_cast<uint32_t>(blocks[i].chooses ? blocks[i].targets.size() : 1), counters_});
    counters_ += kFirstWay + sites_.back().ways;
  }
  shards_ = std::clamp(kShardedCounters / std::max(counters_, 1U), 1U, kMaxShards);
}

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

// Of a site's first word, and the way that this invocation goes.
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
    probe.when(probe.test(spv::OpGroupNonUniformElect, {scope}), [&] {
      uint32_t group = zero;
      for (const uint32_t axis : {2, 1, 0})
        group = probe.number(spv::OpIAdd, {probe.number(spv::OpIMul, {group, probe.constant(113)}),
                                           probe.builtin(spv::BuiltInWorkgroupId, axis)});
      const uint32_t shard = probe.number(spv::OpUMod, {group, probe.constant(shards_)});
      const uint32_t first = probe.number(
          spv::OpIAdd,
          {given[0], probe.number(spv::OpIMul, {shard, probe.constant(2 * counters_)})});
      probe.for_each(amounts, [&](uint32_t i, uint32_t amount) {
        probe.when(probe.test(spv::OpINotEqual, {amount, zero}), [&] {
          const uint32_t low =
              probe.number(spv::OpIAdd, {first, probe.number(spv::OpIAdd, {i, i})});
          const uint32_t old = probe.atomic(spv::OpAtomicIAdd, low, amount);
          probe.when(probe.test(spv::OpULessThan, {probe.number(spv::OpIAdd, {old, amount}), old}),
                     [&] { probe.atomic(spv::OpAtomicIAdd, probe.plus(low, 1), one); });
        });
      });
    });
    return 0U;
  });
}

Probed BranchCounters::instrument(const std::string& compiler) const {
  Probe probe(analysis_);
  probe.require(spv::CapabilityGroupNonUniform);
  probe.require(spv::CapabilityGroupNonUniformBallot);
  Words initial(kHeadWords + size_t{2} * counters_ * shards_);
  for (size_t i = kHeadWords; i < initial.size(); i += 2) initial[i] = kStart;
  probe.reserve(initial);
  const uint32_t note_size = probe.function(probe.type(spv::OpTypeVoid), {}, [&](const Words&) {
    const uint32_t zero = probe.constant(0);
    const uint32_t size = probe.builtin(spv::BuiltInSubgroupSize);
    probe.when(probe.test(spv::OpGroupNonUniformElect, {probe.constant(spv::ScopeSubgroup)}), [&] {
      probe.when(probe.test(spv::OpIEqual, {probe.load(zero), zero}),
                 [&] { probe.store(zero, size); });
    });
    return 0U;
  });
  const uint32_t entry = analysis_.module.entry_point(analysis_.shader.state.entry_point)[2];
  std::map<uint32_t, uint32_t> functions;
  for (const Site& site : sites_) {
    const spirv::Block& block = analysis_.flow.blocks()[site.block];
    if (!functions.contains(site.ways))
      functions[site.ways] = make_counting_function(probe, site.ways);
    if (block.is_entry && block.function == entry) probe.call(note_size, {});
    probe.call(functions[site.ways],
               {probe.constant(kHeadWords + 2 * site.first_counter), way_of(probe, block)});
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
    counts.idle_lanes = total(site.first_counter + kIdle);
    const uint64_t lanes = counts.invocations + counts.idle_lanes;
    const uint64_t size = std::max(profile.subgroup_size, 1U);
    if (lanes % size != 0)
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

// A block that is not counted has what comes in. Blocks follow those that dominate them, but a
// merge block may stand before what leads to it, so each waits for all of its sources.
void BranchCounters::spread(BranchProfile& profile) const {
  const spirv::Flow& flow = analysis_.flow;
  std::vector<size_t> waiting(flow.blocks().size());
  for (const spirv::Block& block : flow.blocks())
    for (const uint32_t target : block.targets) ++waiting[flow.index_of(target)];
  std::vector<bool> counted(waiting.size());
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
    // The test at the top comes after straight code, or after the branches of `&&` and `||`.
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
