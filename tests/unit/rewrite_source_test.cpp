#include "replay/search/sources/rewrite_source.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/unit/stand_in_bench.h"

namespace vkr {
namespace {

// A variant's time is the product of the factors of its rewrites and of its constant's value.
class RewriteSearches : public testing::Test, public StandInBench {
 protected:
  RewriteSearches() {
    otherwise = [this](const VariantSpec& spec) {
      Behaviour all{spec.code.uses_edits() ? recompiled_ratio_ : 1};
      for (const Assignment& given : spec.settings.specs)
        all.time_ratio *= factors_.at("N=" + given.value);
      for (const Rewrite& rewrite : spec.rewrites)
        for (const std::string& value : split(rewrite.value, ","))
          all.time_ratio *= factors_.at(Rewrite{rewrite.name, value}.text());
      return all;
    };
  }

  RewriteSource source_of(const std::vector<Labels>& batches, bool builds_on_settings = false,
                          const VariantSpec& base = {}) {
    std::vector<RewriteSource::Batch> lazy;
    for (const Labels& texts : batches)
      lazy.emplace_back([this, texts] {
        ++batches_asked_for_;
        std::vector<Rewrite> rewrites;
        for (const std::string& text : texts) rewrites.push_back(Rewrite::parse(text));
        return rewrites;
      });
    return {base, lazy, {}, builds_on_settings, refusals_};
  }

  // Returns the variants that were screened, with `--rewrite` left out of their labels.
  Labels finish(RewriteSource& source) {
    calls.clear();
    for (int steps = 0; source.has_more(pool_); source.step(pool_))
      if (++steps > 20) throw Error::could_not("the search does not end");
    Labels all;
    for (const std::string& label : all_of(kScreening)) {
      Labels words = split(label, " ");
      std::erase(words, "--rewrite");
      all.push_back(join(words, " "));
    }
    return all;
  }

  std::map<std::string, double> factors_{
      {"specialize=grid", 0.9}, {"regroup=64", 0.8},  {"regroup=128", 0.6}, {"coarsen=2", 0.9},
      {"coarsen=4", 1.3},       {"swizzle=4", 0.995}, {"unroll=a", 0.9},    {"unroll=b", 0.8},
      {"unroll=c", 1},          {"N=1", 0.9},         {"N=2", 0.5},         {"N=3", 1}};
  double recompiled_ratio_ = 1;
  int batches_asked_for_ = 0;
  Notes refusals_;
  CandidatePool pool_{*this, {}};
};

TEST_F(RewriteSearches, CombineTheBestValueOfEachRewriteThatHelps) {
  auto source = source_of({{"regroup=64", "regroup=128", "coarsen=2", "coarsen=4", "swizzle=4"}});
  source.step(pool_);
  source.step(pool_);
  EXPECT_EQ(all_of(kScreening),
            (Labels{"--rewrite regroup=64", "--rewrite regroup=128", "--rewrite coarsen=2",
                    "--rewrite coarsen=4", "--rewrite swizzle=4",
                    "--rewrite coarsen=2 --rewrite regroup=128"}));
  EXPECT_DOUBLE_EQ(pool_.best_score(), 0.54);
  EXPECT_EQ(finish(source), (Labels{"coarsen=2 regroup=64", "coarsen=4 regroup=128",
                                    "coarsen=2 regroup=128 swizzle=4"}));
}

TEST_F(RewriteSearches, AlsoLeaveEachRewriteOutOfTheCombination) {
  auto source = source_of({{"specialize=grid"}, {"regroup=64", "coarsen=2"}});
  EXPECT_EQ(finish(source), (Labels{"specialize=grid", "regroup=64", "coarsen=2",
                                    "specialize=grid coarsen=2 regroup=64", "coarsen=2 regroup=64",
                                    "specialize=grid regroup=64", "specialize=grid coarsen=2"}));
}

TEST_F(RewriteSearches, TryEachRewriteAgainInTheBestCombination) {
  factors_["split=z"] = 1;
  by_label["--rewrite regroup=128 --rewrite split=z"].time_ratio = 0.4;
  by_label["--rewrite regroup=64 --rewrite split=z"].time_ratio = 0.3;
  auto source = source_of({{"regroup=64", "regroup=128", "split=z"}});
  EXPECT_EQ(finish(source), (Labels{"regroup=64", "regroup=128", "split=z", "regroup=128 split=z",
                                    "regroup=64 split=z"}));
}

TEST_F(RewriteSearches, AddUpTheHintsThatHelp) {
  auto source = source_of({{"unroll=a", "unroll=b", "unroll=c"}});
  EXPECT_EQ(finish(source), (Labels{"unroll=a", "unroll=b", "unroll=c", "unroll=b,a"}));
}

TEST_F(RewriteSearches, CombineNothingThatIsWrongOrSuspect) {
  by_label = {{"--rewrite regroup=128", {.time_ratio = 0.1, .wrong_from = kScreening}},
              {"--rewrite swizzle=4", {.time_ratio = 0.1, .suspect_from = kScreening}}};
  auto source = source_of({{"regroup=64", "regroup=128", "coarsen=2", "swizzle=4"}});
  EXPECT_EQ(finish(source).back(), "coarsen=2 regroup=64");
}

TEST_F(RewriteSearches, CombineAgainEachTimeThatBetterSettingsAreFound) {
  auto source = source_of({{"specialize=grid", "regroup=64"}}, true);
  finish(source);
  pool_.screen({with_n(3)}, {});
  // It is no faster by itself, and may be once the values are folded.
  EXPECT_EQ(finish(source), Labels{with_n(3).label() + " specialize=grid"});
  for (const int value : {1, 2}) {
    pool_.screen({with_n(value)}, {});
    const std::string set = with_n(value).label();
    EXPECT_EQ(finish(source), (Labels{set + " specialize=grid regroup=64", set + " specialize=grid",
                                      set + " regroup=64"}));
  }
  EXPECT_DOUBLE_EQ(pool_.best_score(), 0.36);
}

TEST_F(RewriteSearches, BuildOnNoSuspectSettings) {
  by_label[with_n(2).label()] = {.time_ratio = 0.5, .suspect_from = kScreening};
  pool_.screen({with_n(1), with_n(2)}, {});
  auto source = source_of({{"regroup=64"}}, true);
  EXPECT_EQ(finish(source), (Labels{"regroup=64", "--spec N=1 regroup=64"}));
}

TEST_F(RewriteSearches, LeaveOtherSettingsAloneUnlessAskedToBuildOnThem) {
  pool_.screen({with_n(2)}, {});
  auto source = source_of({{"regroup=64"}});
  EXPECT_EQ(finish(source), Labels{"regroup=64"});
}

TEST_F(RewriteSearches, ExcludeNoSettingsThatARewriteHappensToEqual) {
  by_label[with_n(2).label()] =
      by_label["--rewrite regroup=64"] = {.time_ratio = 0.5, .content = "64 wide"};
  pool_.screen({with_n(2)}, {});
  auto source = source_of({{"regroup=64"}});
  finish(source);
  EXPECT_EQ(pool_.best_score(), 0.5);
}

TEST_F(RewriteSearches, AskForABatchOnlyWhenItIsDue) {
  auto source = source_of({{"regroup=64"}, {"unroll=a"}});
  EXPECT_TRUE(source.has_more(pool_));
  EXPECT_EQ(batches_asked_for_, 0);
  source.step(pool_);
  EXPECT_EQ(batches_asked_for_, 1);
}

TEST_F(RewriteSearches, SayWhyOnlyIfNothingOfABatchApplies) {
  by_label = {{"--rewrite specialize=grid", {.why_not_built = "it reads no grid"}},
              {"--rewrite regroup=128", {.why_not_built = "it is too wide"}},
              {"--rewrite coarsen=2 --rewrite regroup=64", {.why_not_built = "they conflict"}}};
  auto source = source_of({{"specialize=grid"}, {}, {"regroup=64", "regroup=128", "coarsen=2"}});
  EXPECT_EQ(finish(source), (Labels{"regroup=64", "coarsen=2"}));
  EXPECT_EQ(refusals_.all(), Labels{"it reads no grid"});
}

TEST_F(RewriteSearches, GiveNoRewriteTheCreditForCompilingAgain) {
  recompiled_ratio_ = 0.5;
  auto source = source_of({{"unroll=a", "unroll=b", "unroll=c"}}, false, {{VariantCode::kEdited}});
  EXPECT_EQ(finish(source).back(), "--edited unroll=b,a");
  EXPECT_EQ(std::ranges::count(labels_of(pool_.contenders()), "--edited"), 0);
}

TEST_F(RewriteSearches, LetNoRewriteWinThatLeavesTheRecompiledCodeAsItIs) {
  by_label["--edited"] =
      by_label["--edited --rewrite unroll=c"] = {.time_ratio = 0.5, .content = "recompiled"};
  auto source = source_of({{"unroll=c"}}, false, {{VariantCode::kEdited}});
  finish(source);
  EXPECT_EQ(labels_of(pool_.contenders()), Labels());
}

TEST_F(RewriteSearches, StopWhenTheGpuIsLost) {
  by_label["--rewrite regroup=64"].loses_gpu_from = kScreening;
  auto source = source_of({{"regroup=64"}, {"unroll=a"}});
  EXPECT_THROW(finish(source), Error);
  EXPECT_EQ(batches_asked_for_, 1);
}

}  // namespace
}  // namespace vkr
