#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "replay/check/sanitize/races/search.h"

namespace vkr::races {
namespace {

// A log of two workgroups of four invocations, which a test writes event by event.
class RaceLogs : public testing::Test {
 protected:
  using SitePairs = std::set<std::array<uint32_t, 2>>;

  uint32_t site(const Site& added) {
    sites_.push_back(added);
    return sites_.size() - 1;
  }
  uint32_t load(MemoryClass memory) { return site({.memory = memory, .size_bytes = 4}); }
  uint32_t store(MemoryClass memory, uint32_t size_bytes = 4) {
    return site({.memory = memory, .written = true, .has_value = true, .size_bytes = size_bytes});
  }
  uint32_t atomic(Scope scope) {
    return site({.scope = scope,
                 .memory = kBuffer,
                 .written = true,
                 .atomic = true,
                 .observes = true,
                 .size_bytes = 4});
  }
  uint32_t barrier(MemoryClass memory, Scope scope = kWorkgroup) {
    return site({Site::kBarrier, 0, scope, scope, bit_of(memory), bit_of(memory)});
  }

  // By default, each store has a value of its own.
  void run(uint32_t at, uint32_t invocation, uint32_t address = 0,
           std::optional<uint32_t> value = {}) {
    log_.events.push_back({at, invocation, address, value.value_or(log_.events.size() + 1)});
  }
  void meet(uint32_t at, const Words& invocations = {0, 1, 2, 3}, uint32_t way = 0) {
    for (const uint32_t invocation : invocations) run(at, invocation, 0, way);
  }

  // These three end the log, and start a new one.
  std::vector<Race> races(const std::vector<bool>& ignored = {false, false}) {
    return find_races(sites_, std::exchange(log_, empty_), true, ignored);
  }
  SitePairs racing_sites() {
    SitePairs pairs;
    for (const Race& race : races()) pairs.insert(race.sites);
    return pairs;
  }
  std::vector<DivergentBarrier> divergent() {
    return find_divergent_barriers(sites_, std::exchange(log_, empty_));
  }

  std::vector<Site> sites_;
  const EventLog empty_{.groups = 2, .group_size = 4};
  EventLog log_ = empty_;
};

TEST_F(RaceLogs, NameTheStoreFirstAndTheLowestInvocations) {
  const uint32_t reads = load(kShared);
  const uint32_t writes = store(kShared);
  for (const uint32_t invocation : {3, 2, 1}) {
    run(reads, invocation - 1, 4 * invocation);
    run(writes, invocation, 4 * invocation);
  }
  const std::vector<Race> found = races();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].sites, (std::array{writes, reads}));
  EXPECT_EQ(found[0].invocations, (std::array{1U, 0U}));
  EXPECT_EQ(found[0].count, 3U);
  EXPECT_FALSE(found[0].between_groups || found[0].same_value);
}

TEST_F(RaceLogs, NeedABarrierThatCoversTheStoredMemory) {
  const uint32_t writes = store(kBuffer);
  const uint32_t reads = load(kBuffer);
  for (const MemoryClass covered : {kShared, kBuffer}) {
    run(writes, 0);
    meet(barrier(covered));
    run(reads, 1);
    EXPECT_EQ(races().size(), covered == kBuffer ? 0U : 1U);
    // A load has nothing to make available, so any barrier orders it before a store.
    run(reads, 1);
    meet(barrier(covered));
    run(writes, 0);
    EXPECT_TRUE(races().empty());
  }
}

TEST_F(RaceLogs, ShareBuffersBetweenWorkgroupsButNotSharedMemory) {
  const auto races_in = [&](MemoryClass memory, const std::vector<bool>& ignored) {
    run(store(memory), 0);
    meet(barrier(memory), {0, 1, 2, 3, 4, 5, 6, 7});
    run(load(memory), 4);
    return races(ignored);
  };
  EXPECT_TRUE(races_in(kBuffer, {false, false}).at(0).between_groups);
  EXPECT_TRUE(races_in(kBuffer, {false, true}).empty());
  EXPECT_TRUE(races_in(kShared, {false, false}).empty());
}

TEST_F(RaceLogs, AreOrderedByASubgroupBarrierOnlyWithinTheSubgroup) {
  const uint32_t start = site({Site::kStart});
  for (const uint32_t reader : {1, 2}) {
    for (uint32_t invocation = 0; invocation < 4; ++invocation)
      run(start, invocation, invocation / 2);
    run(store(kShared), 0);
    meet(barrier(kShared, kSubgroup));
    run(load(kShared), reader);
    EXPECT_EQ(races().size(), reader / 2);
  }
}

TEST_F(RaceLogs, AreOrderedByASplitBarrierOnlyIfReleasedBeforeItsArrival) {
  const uint32_t start = site({Site::kStart});
  const uint32_t fence = site({Site::kFence, 0, kInvocation, kWorkgroup, bit_of(kShared)});
  for (const Scope scope : {kSubgroup, kWorkgroup})
    for (const bool is_late : {false, true}) {
      meet(start);
      run(store(kShared), 0);
      if (!is_late) run(fence, 0);
      meet(site({Site::kArrive, 0, scope}));
      if (is_late) run(fence, 0);
      meet(site({Site::kWait, 0, scope, scope, 0, bit_of(kShared)}));
      run(load(kShared), 1);
      EXPECT_EQ(races().size(), is_late ? 1U : 0U);
    }
}

TEST_F(RaceLogs, NeedAtomicsWhoseScopeHoldsBothInvocations) {
  const auto count_between = [&](uint32_t first, uint32_t second, uint32_t invocation) {
    run(first, 0);
    run(second, invocation);
    return races().size();
  };
  EXPECT_EQ(count_between(atomic(kWorkgroup), atomic(kWorkgroup), 1), 0U);
  EXPECT_EQ(count_between(atomic(kDevice), atomic(kDevice), 4), 0U);
  EXPECT_EQ(count_between(atomic(kDevice), atomic(kWorkgroup), 4), 1U);
  EXPECT_EQ(count_between(atomic(kDevice), load(kBuffer), 1), 1U);
}

TEST_F(RaceLogs, PassDataBetweenWorkgroupsOnlyWithAFenceAFlagAndCoherence) {
  const uint32_t writes = store(kBuffer);
  const uint32_t reads = load(kBuffer);
  const uint32_t flag = atomic(kDevice);
  const uint32_t fence =
      site({Site::kFence, 0, kInvocation, kDevice, bit_of(kBuffer), bit_of(kBuffer)});
  const auto races_with = [&](bool has_fence, bool is_coherent) {
    sites_[writes].coherent = sites_[reads].coherent = is_coherent;
    run(writes, 0);
    if (has_fence) run(fence, 0);
    run(flag, 0, 64);
    run(flag, 4, 64);
    run(reads, 4);
    return races();
  };
  EXPECT_TRUE(races_with(true, true).empty());
  EXPECT_TRUE(races_with(true, false).at(0).lacks_coherence);
  EXPECT_FALSE(races_with(false, true).at(0).lacks_coherence);
}

TEST_F(RaceLogs, TellStoresOfOneValueFromStoresOfSeveral) {
  const uint32_t writes = store(kShared);
  for (const uint32_t last_value : {7, 8}) {
    run(writes, 0, 0, 7);
    run(writes, 1, 0, 7);
    run(writes, 2, 0, last_value);
    const std::vector<Race> found = races();
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].same_value, last_value == 7);
  }
}

TEST_F(RaceLogs, HaveOnlyTheLinesOfAMatrixAndNotTheGapsBetweenThem) {
  const uint32_t stride = site({Site::kStride});
  const uint32_t matrix =
      site({.execution = kWorkgroup, .written = true, .size_bytes = 16, .lines = 3});
  for (const uint32_t address : {64, 76, 80, 96}) {
    for (uint32_t invocation = 0; invocation < 4; ++invocation) {
      run(stride, invocation, 32);
      run(matrix, invocation);
    }
    run(load(kShared), 1, address);
    EXPECT_EQ(races().size(), address < 80 ? 1U : 0U) << address;
  }
}

TEST_F(RaceLogs, GiveTheSitesThatComparingAllPairsGives) {
  const Words accesses{load(kBuffer), load(kBuffer), store(kBuffer, 2), store(kBuffer, 8)};
  const uint32_t between = barrier(kBuffer);
  std::mt19937 random(1);
  int with_races = 0;
  for (int round = 0; round < 500; ++round) {
    std::vector<std::pair<Event, int>> earlier;
    SitePairs expected;
    for (int phase = 0; phase < 3; ++phase) {
      for (size_t left = random() % 5; left > 0; --left) {
        run(accesses[random() % 4], random() % 8, 2 * (random() % 16));
        const Event b = log_.events.back();
        for (const auto& [a, its_phase] : earlier) {
          const bool overlap = a.address < b.address + sites_[b.site].size_bytes &&
                               b.address < a.address + sites_[a.site].size_bytes;
          const bool ordered = a.invocation == b.invocation ||
                               (a.invocation / 4 == b.invocation / 4 && its_phase != phase);
          const auto [low, high] = std::minmax(a.site, b.site);
          if (overlap && !ordered && sites_[high].written)
            expected.insert(sites_[low].written ? std::array{low, high} : std::array{high, low});
        }
        earlier.emplace_back(b, phase);
      }
      meet(between, {0, 1, 2, 3, 4, 5, 6, 7});
    }
    with_races += expected.empty() ? 0 : 1;
    ASSERT_EQ(racing_sites(), expected) << "in round " << round;
  }
  EXPECT_GT(with_races, 100);
  EXPECT_LT(with_races, 450);
}

TEST_F(RaceLogs, BlameTheBarrierThatAnInvocationSkips) {
  const uint32_t skipped = barrier(kShared);
  const uint32_t last = barrier(kShared);
  meet(skipped, {0, 1, 2, 3, 5, 6, 7});
  meet(last, {0, 1, 2, 3, 4, 5, 6, 7});
  const std::vector<DivergentBarrier> found = divergent();
  ASSERT_EQ(found.size(), 1U);
  const auto& [at, invocation, absent, times, times_of_absent] = found[0];
  EXPECT_EQ((Words{at, invocation, absent, times, times_of_absent}), (Words{skipped, 5, 4, 1, 0}));
}

TEST_F(RaceLogs, TellOneBarrierThatIsReachedInTwoWays) {
  const uint32_t in_function = barrier(kShared);
  meet(in_function, {0, 1}, 1);
  meet(in_function, {2, 3}, 2);
  EXPECT_EQ(divergent().at(0).absent, 2U);
}

TEST_F(RaceLogs, ThatAreCutShortMayEndWhileSomeInvocationsWait) {
  for (const bool is_cut_short : {false, true}) {
    meet(barrier(kShared), {0, 1});
    log_.is_cut_short = is_cut_short;
    EXPECT_EQ(divergent().empty(), is_cut_short);
  }
}

}  // namespace
}  // namespace vkr::races
