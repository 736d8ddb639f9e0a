#include <gtest/gtest.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/format/sequence.h"
#include "replay/application/captures/blob_sources.h"
#include "replay/application/captures/shared_regions.h"
#include "replay/compare/plan_file.h"

namespace vkr {
namespace {

// Three steps in one region. Step N reads the N-th 100 bytes, and writes the next 100.
Capture chain_of_three_steps() {
  Capture sequence;
  sequence.regions = {
      {.size_bytes = 400, .allocation_offset = 1000, .before = {{{0, 400}, "old"}}}};
  for (uint64_t number = 0; number < 3; ++number) {
    const Range read{100 * number, 100 * number + 100};
    const Range written{read.end, read.end + 100};
    Step& step = sequence.steps.emplace_back();
    step.views = {{.region = 0, .range = read}, {.binding = 1, .region = 0, .range = written}};
    step.reads[0] = RangeSet(read);
    step.outputs[0] = {{written, strf("step{}", number)}};
  }
  return sequence;
}

std::string extents_text(const std::vector<Extent>& extents) {
  std::vector<std::string> parts;
  for (const Extent& one : extents)
    parts.push_back(strf("{}-{} {}", one.range.begin, one.range.end, one.blob));
  return join(parts, ", ");
}

QueueCommand copy_of(Range from, Range to) {
  return {.kind = QueueCommand::kCopy,
          .from = Place{0, from},
          .to = Place{0, to},
          .data = {{to, "copied"}}};
}

TEST(StepRanges, AreOneStepOrAnAscendingPair) {
  EXPECT_EQ(parse_steps("3").text(), "3");
  EXPECT_EQ(parse_steps(" 3 - 5"), (StepRange{3, 5}));
  for (const char* text : {"", "5-3", "-1", "1-", "1-2-3", "4294967296"})
    EXPECT_THROW(parse_steps(text), Error) << text;
}

TEST(SequenceInputs, AreWhatIsReadBeforeItIsWritten) {
  Capture sequence = chain_of_three_steps();
  EXPECT_EQ(inputs_of(sequence, {0, 2}), Coverage{RangeSet({0, 100})});
  EXPECT_EQ(inputs_of(sequence, {1, 2}), Coverage{RangeSet({100, 200})});
  sequence.steps[1].commands = {copy_of({350, 360}, {100, 110})};
  EXPECT_EQ(inputs_of(sequence, {0, 2}), Coverage{RangeSet({0, 100}) | RangeSet({350, 360})});
  EXPECT_EQ(inputs_of(sequence, {1, 2}), Coverage{RangeSet({100, 200})});
}

TEST(SequenceCuts, StartWithWhatTheEarlierStepsLeft) {
  Capture sequence = chain_of_three_steps();
  sequence.steps[1].commands = {copy_of({0, 10}, {100, 110})};
  const Capture cut = SequenceCut(sequence, {1, 1}).capture_of(sequence.steps[1]);
  ASSERT_EQ(cut.regions.size(), 1U);
  EXPECT_EQ(cut.regions[0].allocation_offset, 1100U);
  EXPECT_EQ(extents_text(cut.regions[0].before), "0-10 copied, 10-100 step0, 100-200 old");
  EXPECT_EQ(extents_text(cut.regions[0].after), "100-200 step1");
  EXPECT_EQ(cut.views.at(1).range, (Range{100, 200}));
}

TEST(SequenceCuts, ReplayTheCopiesBetweenTheirStepsOnTheirOwnRegions) {
  Capture sequence = chain_of_three_steps();
  sequence.steps[1].commands = {copy_of({50, 60}, {100, 110})};
  sequence.steps[2].commands = {copy_of({0, 10}, {200, 210})};
  const std::vector<PassCapture> passes = SequenceCut(sequence, {1, 2}).passes();
  EXPECT_TRUE(passes.at(0).commands.empty());
  const QueueCommand& copy = passes.at(1).commands.at(0);
  EXPECT_EQ(std::pair(copy.from.value().memory, copy.from->range),
            std::pair(uint64_t{0}, Range{0, 10}));
  EXPECT_EQ(std::pair(copy.to.value().memory, copy.to->range),
            std::pair(uint64_t{1}, Range{100, 110}));
  EXPECT_EQ(extents_text(copy.data), "100-110 copied");
  EXPECT_EQ(passes[1].written.at(1), RangeSet({200, 300}));
}

TEST(SequenceCuts, NeitherExpectScratchMemoryNorStartWithItsOldContents) {
  const Capture sequence = chain_of_three_steps();
  SequenceCut cut(sequence, {0, 1});
  // The first half is an input too, so the steps still need it.
  cut.set_scratch({RangeSet({0, 200})});
  const Capture whole = cut.whole();
  EXPECT_EQ(extents_text(whole.regions.at(0).before), "0-100 old, 200-300 old");
  EXPECT_EQ(extents_text(whole.regions[0].after), "200-300 step1");
  EXPECT_NE(whole.views.at(0).set, whole.views.at(2).set);
}

Capture step_that_binds(uint64_t allocation, Range range) {
  Capture step;
  step.position.emplace();
  step.regions = {{.size_bytes = range.size(),
                   .allocation_offset = range.begin,
                   .heap_size_bytes = 1 << 20,
                   .allocation = allocation}};
  return step;
}

TEST(JoinedSteps, ShareTheBytesThatTheyHadInCommon) {
  const Capture first = step_that_binds(1, {100, 300});
  const Capture second = step_that_binds(1, {200, 500});
  const Capture apart = step_that_binds(2, {200, 500});
  const SharedRegions shared({&first, &second, &apart});
  ASSERT_EQ(shared.regions().size(), 2U);
  EXPECT_EQ(shared.regions()[0].size_bytes, 400U);
  const View view{.region = 0, .range = {10, 20}};
  EXPECT_EQ(shared.moved(second, view).range, (Range{110, 120}));
  EXPECT_EQ(shared.moved(apart, view).region, 1U);
  EXPECT_EQ(shared.moved(second, Coverage{RangeSet({0, 4})}).at(0), RangeSet({100, 104}));
}

TEST(JoinedSteps, GainTheTargetOfACopyOfTheirMemory) {
  const Capture first = step_that_binds(1, {100, 300});
  Capture second = step_that_binds(1, {100, 300});
  for (const uint64_t source : {1, 7})
    second.position->commands.push_back({.kind = QueueCommand::kCopy,
                                         .from = Place{source, {0, 150}},
                                         .to = Place{source + 1, {1000, 1150}}});
  const std::vector<Region> regions = SharedRegions({&first, &second}).regions();
  ASSERT_EQ(regions.size(), 2U);
  EXPECT_EQ(std::pair(regions[1].allocation_offset, regions[1].size_bytes),
            std::pair(uint64_t{1100}, uint64_t{50}));
}

TEST(JoinedSteps, CompareFilledMemoryByItsBytes) {
  BlobSources blobs;
  const std::vector<Extent> filled = blobs.filled({0, 16}, 0x11223344);
  EXPECT_TRUE(blobs.differing(filled, blobs.filled({4, 32}, 0x11223344)).empty());
  EXPECT_EQ(blobs.differing(filled, blobs.filled({8, 32}, 0x11220044)),
            RangeSet({9, 10}) | RangeSet({13, 14}));
}

Plan plan_with(const std::string& members) {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "plan.json";
  write_file(file, bytes_of(R"({"format": "vkreplay-plan", "version": 1, )" + members + "}"));
  return read_plan(file);
}

TEST(Plans, GiveTheVariantThatTheOptionsWould) {
  const Plan plan = plan_with(R"("steps": "1-2", "scratch": [3, "1:b"], "shaders": [
      {"edited": true, "spec": {"N": 4}, "groups": [2, 3]}, {"like_step": 2}])");
  EXPECT_EQ(plan.steps, (StepRange{1, 2}));
  EXPECT_EQ(plan.scratch, (std::vector<std::string>{"3", "1:b"}));
  EXPECT_EQ(plan.variant.label(), "--edited --spec N=4 --groups 2,3,1 --then --like-step 2");
}

TEST(Plans, AreRefusedForWhatTheyCannotMean) {
  for (const char* members :
       {R"("shaders": [])", R"("shaders": [{}], "step": 1)", R"("shaders": [{"specs": {}}])",
        R"("shaders": [{"glsl": "a.comp", "edited": true}])"})
    EXPECT_THROW(plan_with(members), Error) << members;
}

}  // namespace
}  // namespace vkr
