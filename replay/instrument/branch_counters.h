// Instruments a shader to count how often each branch goes to each of its targets, and how often
// subgroups diverge there.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

// The counts for the branch at the end of one block.
struct BlockCounts {
  // How often an invocation ran the block.
  uint64_t invocations = 0;
  // How many of those invocations branched to each of Block::targets.
  std::vector<uint64_t> invocations_by_target;
  // How often a subgroup ran the block. This and the next two counts are known only for a block
  // that ends in a conditional branch or a switch, or that starts a function.
  uint64_t visits = 0;
  // The number of visits in which the subgroup diverged, by branching to more than one target.
  uint64_t splits = 0;
  // The number of inactive lanes, summed over all visits.
  uint64_t idle_lanes = 0;
};

struct LoopCounts {
  // The loop's header, as an index into Flow::blocks().
  size_t header = 0;
  // The index of the block that tests the loop's condition, if it was recognised.
  std::optional<size_t> test;
  // How often an invocation entered the loop.
  uint64_t entries = 0;
  // How often an invocation ran the loop's body.
  uint64_t iterations = 0;
};

struct BranchProfile {
  uint32_t subgroup_size = 0;
  // The counts, in the order of Flow::blocks(). Those of callbacks (see Flow::is_callback) stay 0.
  std::vector<BlockCounts> blocks;
  std::vector<LoopCounts> loops;
};

class BranchCounters {
 public:
  explicit BranchCounters(const Analysis& analysis);

  InstrumentedShader instrument(const std::string& compiler) const;
  // Turns the report buffer of a run into counts. Throws if they are inconsistent.
  BranchProfile read(const Words& report) const;

 private:
  // A block that has counters.
  struct Site {
    size_t block;
    uint32_t target_count;
    uint32_t first_counter;
    // True if the site counts in private memory instead of by atomic operations.
    bool counts_privately;
  };

  uint32_t make_counting_function(Instrumenter& instrumenter, uint32_t target_count) const;
  uint32_t make_private_counting_function(Instrumenter& instrumenter,
                                          uint32_t private_counters) const;
  void emit_private_counter_flush(Instrumenter& instrumenter, uint32_t private_counters) const;
  uint32_t emit_shard(Instrumenter& instrumenter) const;
  void propagate_counts(BranchProfile& profile) const;
  void find_loops(BranchProfile& profile) const;

  const Analysis& analysis_;
  std::vector<Site> sites_;
  uint32_t counter_count_ = 0;
  // The number of counters that are kept in private memory. They have the lowest indices.
  uint32_t private_counter_count_ = 0;
  uint32_t shards_ = 1;
};

}  // namespace vkr
