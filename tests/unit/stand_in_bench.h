// A Bench that runs nothing, and gives the results that a test has made up.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/search/candidate_pool.h"

namespace vkr {

class StandInBench : public Bench {
 public:
  enum Stage { kScreening, kTiming, kJudging, kNever };
  using Labels = std::vector<std::string>;

  // How one variant behaves.
  struct Behaviour {
    double time_ratio = 1;
    std::optional<double> screened_ratio;  // If noise makes its screening read another time.
    OutputVerdict verdict = OutputVerdict::kBitExact;
    // It is suspect, is wrong or loses the GPU from these stages on.
    Stage suspect_from = kNever;
    Stage wrong_from = kNever;
    Stage loses_gpu_from = kNever;
    std::string content;  // By default, its label.
    std::string why_not_built;
  };

  static constexpr const char* kLoss = "the device was lost";

  // A variant that is not in `by_label` gets its behaviour from `otherwise`.
  std::map<std::string, Behaviour> by_label;
  std::function<Behaviour(const VariantSpec&)> otherwise = [](const auto&) { return Behaviour(); };
  // For each stage, the variants of each call.
  std::map<Stage, std::vector<Labels>> calls;
  std::optional<double> last_give_up_above;

  Labels all_of(Stage stage) {
    Labels all;
    for (const Labels& call : calls[stage]) all.insert(all.end(), call.begin(), call.end());
    return all;
  }

  std::vector<Measured<std::string>> identify(const std::vector<VariantSpec>& specs) override {
    std::vector<Measured<std::string>> ids;
    for (const VariantSpec& spec : specs)
      if (const Behaviour one = behaviour_of(spec); !one.why_not_built.empty())
        ids.emplace_back(NotMeasured{one.why_not_built});
      else
        ids.emplace_back(one.content.empty() ? spec.label() : one.content);
    return ids;
  }
  Comparison screen(const std::vector<VariantSpec>& specs, ScreeningOptions screening,
                    std::optional<double> give_up_above) override {
    last_give_up_above = give_up_above;
    return compare(specs, kScreening, screening.is_brief);
  }
  Comparison time(const std::vector<VariantSpec>& specs) override {
    return compare(specs, kTiming, false);
  }
  Comparison judge(const std::vector<VariantSpec>& specs) override {
    return compare(specs, kJudging, false);
  }

 private:
  Behaviour behaviour_of(const VariantSpec& spec) const {
    const auto found = by_label.find(spec.label());
    return found != by_label.end() ? found->second : otherwise(spec);
  }

  Comparison compare(const std::vector<VariantSpec>& specs, Stage stage, bool is_brief) {
    Comparison comparison;
    Labels& labels = calls[stage].emplace_back();
    for (const VariantSpec& spec : specs) {
      VariantResult& result = comparison.variants.emplace_back();
      result.label = labels.emplace_back(spec.label());
      const Behaviour one = behaviour_of(spec);
      if (comparison.stopped) continue;
      if (stage >= one.loses_gpu_from) comparison.stop_after(kLoss);
      if (comparison.stopped || !one.why_not_built.empty())
        result.fail({kCouldNot, comparison.stopped.value_or(one.why_not_built)});
      else
        fill_in(result, one, stage, is_brief);
    }
    return comparison;
  }

  static void fill_in(VariantResult& result, const Behaviour& one, Stage stage, bool is_brief) {
    result.check.verdict = stage >= one.wrong_from ? OutputVerdict::kDiffers : one.verdict;
    result.check.runs = is_brief ? 1 : 2;
    result.judgement = Judgement::of(result.check, std::nullopt);
    if (stage >= one.suspect_from)
      result.judgement.record({CheckName::kOtherInputs, Outcome::kFound, "it differs on others"});
    if (result.check.passed())
      result.speed.ratio =
          stage == kScreening ? one.screened_ratio.value_or(one.time_ratio) : one.time_ratio;
  }
};

// The variant `--spec N=value`.
inline VariantSpec with_n(int value) { return {.settings = {.specs = {{"N", strf("{}", value)}}}}; }

inline StandInBench::Labels labels_of(const std::vector<TriedCandidate*>& candidates) {
  StandInBench::Labels labels;
  for (const TriedCandidate* one : candidates) labels.push_back(one->spec.label());
  return labels;
}

}  // namespace vkr
