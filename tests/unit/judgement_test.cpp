#include "replay/model/judgement.h"

#include <gtest/gtest.h>

namespace vkr {
namespace {

Judgement right_but(CheckName name, Outcome outcome) {
  Judgement judgement = Judgement::of({OutputVerdict::kBitExact}, std::nullopt);
  judgement.record({name, outcome, "why"});
  return judgement;
}

TEST(Judgement, TakesItsStatusFromTheOutcomes) {
  EXPECT_EQ(right_but(CheckName::kSanitize, Outcome::kPartial).status, VariantStatus::kOk);
  EXPECT_EQ(right_but(CheckName::kSanitize, Outcome::kNotApplicable).status, VariantStatus::kOk);
  EXPECT_EQ(right_but(CheckName::kSanitize, Outcome::kFound).status, VariantStatus::kSuspect);
  EXPECT_EQ(right_but(CheckName::kSanitize, Outcome::kFailed).status, VariantStatus::kNotChecked);
  EXPECT_EQ(right_but(CheckName::kOutput, Outcome::kFound).status, VariantStatus::kWrong);
  EXPECT_EQ(right_but(CheckName::kRun, Outcome::kFound).status, VariantStatus::kFailed);
}

TEST(Judgement, KeepsTheWorstOutcomeOfEachCheckOverSeveralDispatches) {
  Judgement all = right_but(CheckName::kSanitize, Outcome::kFailed);
  all.merge(right_but(CheckName::kSanitize, Outcome::kPassed));
  EXPECT_EQ(all.status, VariantStatus::kNotChecked);
  EXPECT_EQ(all.why_not_checked(), "why");
  all.merge({VariantStatus::kWrong});  // As a release without checks stored it.
  EXPECT_EQ(all.status, VariantStatus::kWrong);
}

}  // namespace
}  // namespace vkr
