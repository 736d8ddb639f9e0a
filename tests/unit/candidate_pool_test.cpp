#include "replay/search/candidate_pool.h"

#include <gtest/gtest.h>

#include "replay/search/final_round.h"
#include "tests/unit/stand_in_bench.h"

namespace vkr {
namespace {

// Its candidates are `--spec N=0`, `--spec N=1` and so on.
class Candidates : public testing::Test, public StandInBench {
 protected:
  static Labels numbered(const std::vector<int>& numbers) {
    Labels labels;
    for (const int number : numbers) labels.push_back(with_n(number).label());
    return labels;
  }

  std::vector<VariantSpec> make_up(const std::vector<Behaviour>& behaviours) {
    std::vector<VariantSpec> specs;
    for (const Behaviour& one : behaviours)
      by_label[specs.emplace_back(with_n(static_cast<int>(specs.size()))).label()] = one;
    return specs;
  }

  std::vector<TriedCandidate*> screen_all(const std::vector<Behaviour>& behaviours) {
    return pool_.screen(make_up(behaviours), {});
  }

  TuneState stored_state() const {
    return {CaptureFolder(scratch_.path(), {}, {}), {{}, {}, {}}, false};
  }

  const ScratchFolder scratch_;
  CandidatePool pool_{*this, {}};
};

TEST_F(Candidates, AreRankedByTimeWithTheWrongAndTheBrokenLast) {
  screen_all({{.time_ratio = 0.1, .wrong_from = kScreening},
              {1.2},
              {.why_not_built = "it does not compile"},
              {0.7}});
  EXPECT_EQ(labels_of(pool_.ranked()), numbered({3, 1, 0, 2}));
  EXPECT_EQ(labels_of(pool_.contenders()), numbered({3, 1}));
  EXPECT_EQ(pool_.best_score(), 0.7);
  pool_.best()->is_excluded = true;
  EXPECT_EQ(labels_of(pool_.contenders()), numbered({1}));
  EXPECT_EQ(pool_.best_score(), 1);
}

TEST_F(Candidates, WithTheSameContentAreMeasuredOnce) {
  const auto first = screen_all({{.content = "a"}, {.content = "a"}, {.content = "b"}});
  by_label[with_n(3).label()].content = "b";
  const auto later = pool_.screen({with_n(3), with_n(1), with_n(0)}, {});
  EXPECT_EQ(labels_of(first), numbered({0, 0, 2}));
  EXPECT_EQ(later, (std::vector{first[2], first[0], first[0]}));
  EXPECT_EQ(calls[kScreening], std::vector<Labels>{numbered({0, 2})});
  EXPECT_EQ(std::pair(pool_.size(), pool_.duplicates()), std::pair(uint64_t{2}, uint64_t{2}));
}

TEST_F(Candidates, DoNotIncludeAVariantThatIsScreenedOnlyForAReport) {
  const auto specs = make_up({{0.8}, {0.5}});
  pool_.screen({specs[0]}, {});
  EXPECT_EQ(pool_.screen_for_report(specs[0], {}).speed.ratio, 0.8);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(pool_.screen_for_report(specs[1], {}).speed.ratio, 0.5);
  EXPECT_EQ(calls[kScreening], (std::vector{numbered({0}), numbered({1})}));
  EXPECT_EQ(std::pair(pool_.size(), pool_.best_score()), std::pair(size_t{1}, 0.8));
}

TEST_F(Candidates, ThatCannotBeBuiltEachKeepTheirReason) {
  const auto specs = make_up({{.why_not_built = "too wide"}, {}, {.why_not_built = "too tall"}});
  Notes notes;
  EXPECT_EQ(pool_.buildable(specs, notes), std::vector{specs[1]});
  EXPECT_EQ(notes.all(), (Labels{"too wide", "too tall"}));
  EXPECT_EQ(pool_.screen(specs, {})[2]->result.error.value().message, "too tall");
}

TEST_F(Candidates, ThatAreNearlyAsFastAndPlainerWinOnlyAnAutomaticSearch) {
  const VariantSpec plain{.rewrites = {{"pad"}}};
  const VariantSpec rounding{.rewrites = {{"swizzle"}}};
  const VariantSpec combined{.settings = with_n(1).settings, .rewrites = {{"pad"}}};
  by_label = {{plain.label(), {0.800}},
              {rounding.label(), {.time_ratio = 0.795, .verdict = OutputVerdict::kWithinTolerance}},
              {combined.label(), {0.797}}};
  CandidatePool automatic(*this, {.prefers_plain = true});
  for (CandidatePool* pool : {&pool_, &automatic}) pool->screen({rounding, combined, plain}, {});
  EXPECT_EQ(pool_.best()->spec, rounding);
  EXPECT_EQ(automatic.best()->spec, plain);

  const VariantSpec faster{.rewrites = {{"pad"}, {"swizzle"}}};
  by_label[faster.label()] = {.time_ratio = 0.76, .verdict = OutputVerdict::kWithinTolerance};
  automatic.screen({faster}, {});
  EXPECT_EQ(automatic.best()->spec, faster);
}

TEST_F(Candidates, FarBehindTheBestAreGivenUpOnlyInAnAutomaticSearch) {
  screen_all({{0.4}});
  EXPECT_FALSE(last_give_up_above);
  pool_.screen({with_n(1)}, {.is_automatic = true});
  EXPECT_GT(last_give_up_above.value(), 0.4);
  EXPECT_LT(last_give_up_above.value(), 0.6);
}

TEST_F(Candidates, GetTheWholeCheckWhenTheyAreJudged) {
  TriedCandidate* one = pool_.screen(make_up({{0.5}}), {.is_brief = true})[0];
  EXPECT_TRUE(one->is_only_briefly_checked());
  pool_.judge({one});
  EXPECT_FALSE(one->is_only_briefly_checked());
  EXPECT_EQ(one->judged.value().status(), VariantStatus::kOk);
}

TEST_F(Candidates, ThatAreJudgedWrongAreNoLongerTheBest) {
  for (const bool is_brief : {false, true}) {
    CandidatePool pool(*this, {});
    const auto specs = make_up({{.time_ratio = 0.5, .wrong_from = kJudging}, {0.9}});
    pool.judge({pool.screen(specs, {.is_brief = is_brief})[0]});
    EXPECT_EQ(pool.best()->spec.label(), with_n(1).label()) << is_brief;
  }
}

TEST_F(Candidates, ResumeAfterALostGpuWithoutTheOneThatLostIt) {
  const auto specs = make_up({{0.9}, {0.8}, {.loses_gpu_from = kScreening}, {0.5}});
  CandidatePool first(*this, {.saves_state = true}, stored_state());
  first.screen({specs[0]}, {});
  EXPECT_THROW(first.screen(specs, {}), Error);
  EXPECT_TRUE(first.is_saved());

  CandidatePool second(*this, {.saves_state = true}, stored_state());
  EXPECT_EQ(second.screen(specs, {})[2]->result.status(), VariantStatus::kFailed);
  EXPECT_EQ(calls[kScreening].back(), numbered({1, 3}));
  EXPECT_EQ(second.resumed(), 2U);
  EXPECT_EQ(labels_of(second.contenders()), numbered({3, 1, 0}));
  second.discard_state();
  EXPECT_TRUE(stored_state().candidates.empty());
}

TEST_F(Candidates, ThatALostGpuCutShortAreNotTakenForMeasured) {
  EXPECT_THROW(screen_all({{.loses_gpu_from = kScreening}, {0.5}}), Error);
  const TriedCandidate* again = pool_.screen({with_n(1)}, {})[0];
  ASSERT_NE(again, nullptr);
  EXPECT_EQ(again->score, 0.5);
}

using FinalRounds = Candidates;

TEST_F(FinalRounds, TimeCloseRivalsAgainAndJudgeOnlyTheFastest) {
  screen_all({{.time_ratio = 0.6, .screened_ratio = 0.49}, {0.5}, {0.51}, {0.7}});
  const FinalRound round = run_final_round(pool_, {});
  EXPECT_EQ(calls[kTiming], std::vector<Labels>{numbered({0, 1, 2})});
  EXPECT_EQ(labels_of(round.judged), numbered({1}));
  EXPECT_EQ(round.last.variants.at(0).label, with_n(1).label());
}

TEST_F(FinalRounds, ReplaceASuspectOrWrongBestByTheNext) {
  screen_all({{.time_ratio = 0.1, .suspect_from = kScreening},
              {.time_ratio = 0.2, .suspect_from = kJudging},
              {.time_ratio = 0.3, .wrong_from = kJudging},
              {0.4},
              {0.5}});
  const FinalRound round = run_final_round(pool_, {});
  EXPECT_EQ(labels_of(round.judged), numbered({1, 2, 3}));
  EXPECT_EQ(labels_of(pool_.contenders()), numbered({3, 4}));
  EXPECT_TRUE(calls[kTiming].empty());
  EXPECT_FALSE(round.has_given_up);
}

TEST_F(FinalRounds, LetASuspectWinIfThatIsAllowedButNeverAWrongOne) {
  CandidatePool pool(*this, {.allow_suspect = true});
  pool.screen(make_up({{.time_ratio = 0.1, .wrong_from = kJudging},
                       {.time_ratio = 0.2, .suspect_from = kJudging},
                       {0.4}}),
              {});
  EXPECT_EQ(labels_of(run_final_round(pool, {}).judged), numbered({0, 1}));
}

TEST_F(FinalRounds, ShowABestThatGainsNothingButTakeNoSuchReplacement) {
  screen_all({{.time_ratio = 1.1, .suspect_from = kJudging}, {1.3}});
  EXPECT_EQ(labels_of(run_final_round(pool_, {}).judged), numbered({0}));
}

TEST_F(FinalRounds, KeepToTheirFilterAndTheirWorstScore) {
  screen_all({{0.5}, {0.8}});
  EXPECT_TRUE(run_final_round(pool_, {.worst_score = 0.5}).judged.empty());
  const auto is_not_first = [](const TriedCandidate& one) { return one.spec != with_n(0); };
  EXPECT_EQ(labels_of(run_final_round(pool_, {.filter = is_not_first}).judged), numbered({1}));
}

TEST_F(FinalRounds, JudgeSeveralFinalistsTogetherAndEndIfOneIsRight) {
  screen_all({{.time_ratio = 0.5, .suspect_from = kJudging}, {0.505}, {0.51}});
  run_final_round(pool_, {.finalists = 2});
  EXPECT_EQ(calls[kJudging], std::vector<Labels>{numbered({0, 1})});
}

TEST_F(FinalRounds, GiveUpAfterTheMostThatMayBeJudged) {
  screen_all(std::vector<Behaviour>(5, {.time_ratio = 0.5, .suspect_from = kJudging}));
  EXPECT_TRUE(run_final_round(pool_, {.most_judged = 3}).has_given_up);
  EXPECT_EQ(all_of(kJudging), numbered({0, 1, 2}));
  EXPECT_FALSE(run_final_round(pool_, {.most_judged = 2}).has_given_up);
  EXPECT_EQ(all_of(kJudging), numbered({0, 1, 2, 3, 4}));
}

TEST_F(FinalRounds, StopWhenTheGpuIsLostInTiming) {
  screen_all({{.time_ratio = 0.5, .loses_gpu_from = kTiming}, {0.5}});
  EXPECT_THROW(run_final_round(pool_, {}), Error);
  EXPECT_TRUE(calls[kJudging].empty());
}

TEST_F(FinalRounds, StopWhenAFinalistLosesTheGpuAndResumeWithoutIt) {
  const auto specs = make_up({{.time_ratio = 0.5, .loses_gpu_from = kJudging}, {0.8}});
  CandidatePool first(*this, {.saves_state = true}, stored_state());
  first.screen(specs, {});
  EXPECT_THROW(run_final_round(first, {}), Error);
  EXPECT_EQ(all_of(kJudging), numbered({0}));

  CandidatePool second(*this, {}, stored_state());
  second.screen(specs, {});
  EXPECT_EQ(labels_of(run_final_round(second, {}).judged), numbered({1}));
  EXPECT_EQ(calls[kScreening].size(), 1U);
}

}  // namespace
}  // namespace vkr
