#include <gtest/gtest.h>

#include "common/format/unwritten_pattern.h"
#include "layer/trace/completion.h"
#include "layer/trace/host_writes.h"
#include "replay/find/unwritten_examiner.h"

namespace vkr {
namespace {

constexpr uint64_t kFirstQueue = 1;
constexpr uint64_t kSecondQueue = 2;
constexpr uint64_t kTimeline = 7;

// Returns what is known to have finished before the batch.
QueueProgress submit_to(layer::Completion& completion, uint64_t queue,
                        const std::vector<layer::SemaphoreValue>& waits = {},
                        const std::vector<layer::SemaphoreValue>& signals = {}) {
  TracedBatch batch{.queue = queue};
  completion.submit(batch, waits, signals);
  std::erase_if(batch.finished, [](const auto& entry) { return entry.second == 0; });
  return batch.finished;
}

TEST(Completion, APollCoversOnlyTheSignalsUpToTheValueThatItReturns) {
  layer::Completion completion;
  for (const uint64_t value : {5, 9}) submit_to(completion, kFirstQueue, {}, {{kTimeline, value}});
  completion.has_value({kTimeline, 0});
  EXPECT_FALSE(has_finished(completion.on_host(), kFirstQueue, 0));
  completion.has_value({kTimeline, 5});
  EXPECT_EQ(submit_to(completion, kFirstQueue), (QueueProgress{{kFirstQueue, 1}}));
  completion.has_reached({kTimeline, 6});
  EXPECT_EQ(completion.on_host(), (QueueProgress{{kFirstQueue, 2}}));
}

TEST(Completion, AFenceCoversWhatItsBatchHadWaitedFor) {
  layer::Completion completion;
  submit_to(completion, kFirstQueue, {}, {{8, 0}});
  submit_to(completion, kFirstQueue);
  EXPECT_EQ(submit_to(completion, kSecondQueue, {{8, 0}}), (QueueProgress{{kFirstQueue, 1}}));
  completion.will_signal(kSecondQueue, 3);
  submit_to(completion, kSecondQueue);
  completion.has_signalled(3);
  EXPECT_EQ(completion.on_host(), (QueueProgress{{kFirstQueue, 1}, {kSecondQueue, 1}}));
}

TEST(Completion, AWaitForAnUnknownSignalCountsForAll) {
  layer::Completion completion;
  submit_to(completion, kFirstQueue);
  EXPECT_EQ(submit_to(completion, kSecondQueue, {{kTimeline, 1}}),
            (QueueProgress{{kFirstQueue, 1}}));
}

// A dispatch reads the bytes 0 to 16 of an allocation, and may write those from 8 on.
TracedBatch batch_with_input() {
  DispatchOutline outline{.has_all_bindings = true};
  outline.bindings = {{.place = {1, {0, 16}}, .is_read = true, .is_host_visible = true},
                      {.place = {1, {8, 32}}, .is_written = true, .is_host_visible = true}};
  return {.queue = kFirstQueue,
          .commands = {TracedDispatch{std::make_shared<DispatchOutline>(outline), 0, 0, true}}};
}

TEST(HostWrites, OnlyBytesThatTheDeviceCannotWriteCount) {
  Bytes memory(32);
  layer::HostWrites writes;
  writes.map(1, memory.data(), {0, 32});
  writes.submit(batch_with_input());
  memory[5] = memory[12] = 1;
  EXPECT_TRUE(writes.finish({}).empty());
  const std::vector<HostWrite> found = writes.finish({{kFirstQueue, 1}});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].bytes, RangeSet({4, 8}));
}

TEST(HostWrites, MemoryMayBeMappedForEachWrite) {
  Bytes memory(32);
  layer::HostWrites writes;
  writes.submit(batch_with_input());
  writes.map(1, &memory[4], {4, 8});
  memory[4] = 1;
  EXPECT_EQ(writes.unmap(1).at(0).bytes, RangeSet({4, 8}));
}

TEST(HostWrites, AWriteBeforeTheHostLetsTheWorkStartIsInTime) {
  Bytes memory(32);
  layer::HostWrites writes;
  writes.map(1, memory.data(), {0, 32});
  writes.submit(batch_with_input());
  memory[0] = 1;
  writes.release_work();
  EXPECT_TRUE(writes.finish({{kFirstQueue, 1}}).empty());
}

TEST(UnwrittenPattern, IsFoundToTheWordAlsoAfterACopy) {
  Words memory(2000);
  write_unwritten_pattern(memory);
  std::fill_n(memory.begin() + 3, 900, 300);
  const ByteView bytes = bytes_of(memory);
  EXPECT_EQ(find_unwritten_pattern(bytes, 64), RangeSet({4 * 903, 8000}));
  EXPECT_EQ(find_unwritten_pattern(bytes.subspan(4, 4), 4), RangeSet({0, 4}));
  EXPECT_TRUE(find_unwritten_pattern(bytes.subspan(4, 4), 8).empty());
}

TEST(UnwrittenMemory, ShrinksWithEachPossibleWrite) {
  UnwrittenMemory memory;
  memory.add({1, {0, 64}});
  memory.apply({.kind = QueueCommand::kBarrier, .to = Place{1, {0, 64}}});
  memory.apply({.kind = QueueCommand::kFill, .to = Place{1, {0, 4}}});
  memory.apply(*std::get<TracedDispatch>(batch_with_input().commands[0]).outline);
  EXPECT_EQ(memory.bytes().at(1), RangeSet({4, 8}) | RangeSet({32, 64}));
  memory.apply(QueueCommand{QueueCommand::kDraw});
  EXPECT_TRUE(memory.bytes().empty());
}

}  // namespace
}  // namespace vkr
