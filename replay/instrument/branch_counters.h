// Counts where invocations go.
#pragma once

#include "replay/instrument/probe.h"

namespace vkr {

// What happened at the end of one block.
struct BlockCounts {
  uint64_t invocations = 0;
  std::vector<uint64_t> ways;  // Invocations, for each of Block::targets.
  // Only where the block chooses, or starts a function.
  uint64_t visits = 0;  // By subgroups.
  uint64_t splits = 0;  // Visits whose invocations went more than one way.
  uint64_t idle_lanes = 0;
};

struct LoopCounts {
  size_t header = 0;  // Indices into Flow::blocks().
  std::optional<size_t> test;
  uint64_t entries = 0;
  uint64_t iterations = 0;
};

struct BranchProfile {
  uint32_t subgroup_size = 0;
  std::vector<BlockCounts> blocks;  // As Flow::blocks(). Those of callbacks stay empty.
  std::vector<LoopCounts> loops;
};

class BranchCounters {
 public:
  explicit BranchCounters(const Analysis& analysis);

  InstrumentedShader instrument(const std::string& compiler) const;
  BranchProfile read(const Words& report) const;

 private:
  struct Site {
    size_t block;
    uint32_t ways;
    uint32_t first_counter;
    bool tallied;
  };

  uint32_t way_of(Probe& probe, const spirv::Block& block) const;
  uint32_t make_counting_function(Probe& probe, uint32_t ways) const;
  uint32_t make_tallying_function(Probe& probe, uint32_t tallies) const;
  void emit_sending_of_tallies(Probe& probe, uint32_t tallies) const;
  uint32_t emit_shard(Probe& probe) const;
  void spread(BranchProfile& profile) const;
  void find_loops(BranchProfile& profile) const;

  const Analysis& analysis_;
  std::vector<Site> sites_;
  uint32_t counters_ = 0;
  uint32_t tallied_counters_ = 0;  // They come first.
  uint32_t shards_ = 1;
};

}  // namespace vkr
