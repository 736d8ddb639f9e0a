#include <gtest/gtest.h>

#include <cmath>

#include "replay/compare/compare_set.h"
#include "replay/compare/prediction.h"
#include "replay/inspect/stats/limits.h"
#include "replay/model/json.h"
#include "replay/report/comparison_text.h"

namespace vkr {
namespace {

using measure::SpeedVerdict;

VariantResult timed_variant(SpeedVerdict verdict, double ratio, measure::Interval interval) {
  VariantResult variant;
  variant.label = "--spec 0=8";
  variant.check = {OutputVerdict::kBitExact, "", {}, 3};
  variant.speed = {verdict, ratio, interval};
  return variant;
}

template <typename T>
T read_back(const T& value) {
  return JsonDocument(to_json(value), "test").template as<T>();
}

std::string refusal_of(const std::string& text) {
  try {
    JsonDocument(text, "a.json").as<OutputCheck>();
  } catch (const Error& error) {
    return error.what();
  }
  return "it was read";
}

TEST(Results, SurviveWritingAndReading) {
  VariantResult variant = timed_variant(SpeedVerdict::kUnsure, 0.9, {0.8, 1.1});
  variant.unsure_cause = UnsureCause::kSamplingEnded;
  variant.compiled.statistics = NotMeasured{"no extension"};
  variant.check.mismatches.emplace_back().difference.nmse = INFINITY;
  const VariantResult back = read_back(variant);
  EXPECT_EQ(to_json(back), to_json(variant));
  EXPECT_EQ(back.unsure_cause, UnsureCause::kSamplingEnded);
  EXPECT_EQ(back.compiled.statistics.why_not, "no extension");
  EXPECT_FALSE(back.compiled.instruction_mix.was_asked_for());
  EXPECT_TRUE(std::isinf(back.check.mismatches.at(0).difference.nmse));
}

TEST(Results, NameTheKeyThatIsWrong) {
  EXPECT_EQ(refusal_of(R"({"verdict": "differs", "mismatches": []})"),
            "a.json: the top level lacks the key \"runs\"");
  EXPECT_EQ(refusal_of(R"({"verdict": "differs", "runs": 1, "mismatches": [7]})"),
            "a.json: mismatches[0] is not an object");
  EXPECT_TRUE(refusal_of(R"({"verdict": "fine"})").starts_with("a.json: verdict is \"fine\""));
  EXPECT_TRUE(refusal_of(R"({"verdict": "differs", "runs": -1})").starts_with("a.json: runs is"));
}

TEST(Results, HaveTheirTextRewrittenButNotTheirVerdicts) {
  OutputCheck check{OutputVerdict::kDiffers, "it differs"};
  rewrite_text(field_list(check), [](const std::string& text) { return "[" + text + "]"; });
  EXPECT_EQ(check.reason, "[it differs]");
  EXPECT_EQ(check.verdict, OutputVerdict::kDiffers);
}

TEST(SlowdownLimit, IsBrokenKeptOrUnknown) {
  VariantResult slower = timed_variant(SpeedVerdict::kSlower, 1.2, {1.15, 1.25});
  VariantResult same = timed_variant(SpeedVerdict::kSame, 1, {0.995, 1.005});
  VariantResult unsure = timed_variant(SpeedVerdict::kUnsure, 1.02, {0.9, 1.2});
  EXPECT_EQ(apply_slowdown_limit(slower, 0.05), kDiffers);
  EXPECT_EQ(apply_slowdown_limit(same, 0.05), kFine);
  EXPECT_EQ(apply_slowdown_limit(unsure, 0.05), kCouldNot);
  EXPECT_EQ(slower.within_limit.value, false);
  EXPECT_EQ(same.within_limit.value, true);
  EXPECT_FALSE(unsure.within_limit.value.has_value());
}

TEST(SlowdownLimit, IsNotKeptWhileTheIntervalReachesPastIt) {
  VariantResult variant = timed_variant(SpeedVerdict::kSlower, 1.04, {1.02, 1.09});
  EXPECT_EQ(apply_slowdown_limit(variant, 0.05), kCouldNot);
  EXPECT_EQ(apply_slowdown_limit(variant, 0.10), kFine);
}

TEST(Status, IsSuspectOnlyForFaultsThatTheCapturedShaderLacks) {
  const ReportedFinding stride{FindingKind::kAlignment, "a stride of 40 bytes", {"a.comp", 3}};
  const ReportedFinding moved{FindingKind::kAlignment, "a stride of 72 bytes", {"a.comp", 9}};
  const ReportedFinding other{FindingKind::kLayout, "shared memory overlaps"};
  EXPECT_EQ(new_findings({stride}, {}).size(), 1);
  EXPECT_TRUE(new_findings({moved}, {stride}).empty());
  EXPECT_EQ(new_findings({moved, other}, {stride}).size(), 1);
}

TEST(Predictions, WeighEachShapeOnceByItsShare) {
  Capture capture{{"matvec", "0123", {8, 1, 1}}};
  capture.in_application = {10, 5000, 0, 0.25, 0.4};
  const std::vector variants{timed_variant(SpeedVerdict::kFaster, 0.5, {0.5, 0.75})};
  Predictor predictor;
  predictor.add(capture, variants);
  predictor.add(capture, variants);
  const Prediction prediction = predictor.predictions(false).at(0);
  EXPECT_EQ(prediction.time_ratio.value, 0.875);
  EXPECT_EQ(prediction.interval->high, 0.9375);
  EXPECT_DOUBLE_EQ(*prediction.uncaptured_share, 0.15);
  EXPECT_FALSE(predictor.predictions(true).at(0).time_ratio);
}

TEST(StatsLimits, AreNotPassedWithoutTheStatistic) {
  StatsEntry before;
  before.compiled.statistics = Statistics{{{Statistic::kVgprs, 32}}};
  StatsEntry after;
  after.compiled.statistics = Statistics{{{Statistic::kVgprs, 48}}};
  EXPECT_EQ(apply_limits(after, &before, {.vgpr_gain = 8}, false), kDiffers);
  EXPECT_EQ(after.changes, std::vector<std::string>{"gained 16 VGPRs"});
  EXPECT_EQ(apply_limits(before, nullptr, {.spills = 0}, false), kCouldNot);
}

TEST(ComparisonText, SaysWhyAVerdictIsUnsure) {
  Comparison result;
  result.variants = {timed_variant(SpeedVerdict::kUnsure, 0.5, {0.4, 0.6})};
  result.variants[0].unsure_cause = UnsureCause::kOutputUnproved;
  EXPECT_EQ(report::comparison_details(result),
            "\n--spec 0=8\n  its output could not be shown to be right\n");
  result.variants[0].unsure_cause = UnsureCause::kSamplingEnded;
  EXPECT_TRUE(report::comparison_details(result).starts_with("\nSampling ended before"));
}

}  // namespace
}  // namespace vkr
