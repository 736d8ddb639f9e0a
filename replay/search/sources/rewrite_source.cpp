#include "replay/search/sources/rewrite_source.h"

#include <algorithm>

#include "common/os/signals.h"

namespace vkr {
namespace {

constexpr size_t kMostHintsTried = 6;
constexpr size_t kMostLeadingSettings = 3;
constexpr double kWorstLeadingScore = 1.05;

std::vector<Rewrite> proposed_rewrites(const Shader& captured, const RewriteContext& context,
                                       const std::function<bool(const RewriteKind&)>& is_wanted,
                                       Notes& refusals) {
  const Analysis analysis(captured);
  std::vector<Rewrite> all;
  for (const RewriteKind& kind : rewrite_kinds()) {
    if (!is_wanted(kind)) continue;
    try {
      std::vector<std::string> values = kind.propose({context, analysis});
      if (kind.stage == RewriteKind::kHints)
        values.resize(std::min(values.size(), kMostHintsTried));
      for (const std::string& value : values) all.push_back({kind.name, value});
    } catch (const Error& error) {
      os::throw_if_interrupted();
      refusals.add(strf("{} does not apply: {}", kind.name, error.what()));
    }
  }
  return all;
}

bool folds_values(const Rewrite& rewrite) {
  return rewrite_kind(rewrite.name).stage == RewriteKind::kValues;
}

bool changes_launch(const Rewrite& rewrite) {
  return rewrite_kind(rewrite.name).stage >= RewriteKind::kWorkOfWorkgroup;
}

void add_each_left_out(const VariantSpec& all, std::vector<VariantSpec>& specs) {
  for (const Rewrite& left_out : all.rewrites)
    std::erase(specs.emplace_back(all).rewrites, left_out);
}

const TriedCandidate* best_that_may_win(CandidatePool& pool) {
  return pool.best([&](const TriedCandidate& one) { return pool.may_win(one.result); });
}

}  // namespace

std::string folding_of(const Bytes& push_mask) {
  RangeSet bytes;
  for (uint64_t i = 0; i < push_mask.size(); ++i)
    if (push_mask[i] != 0) bytes.add({i, i + 1});
  std::vector<std::string> parts;
  for (const Range& range : bytes) parts.push_back(strf("push:{}-{}", range.begin, range.end - 1));
  return join(parts, ",");
}

std::vector<std::string> foldings_of_shape(const Bytes& push_mask) {
  std::string pushed = std::ranges::count(push_mask, 0) == 0 ? "push" : folding_of(push_mask);
  if (!pushed.empty()) pushed += ",";
  return {pushed + "grid", pushed + "grid,sizes,uniforms"};
}

std::vector<RewriteSource::Batch> usual_rewrites(const Shader& base, const RewriteContext& context,
                                                 const std::vector<std::string>& foldings,
                                                 Notes& refusals) {
  const auto batch = [&base, context, &refusals](bool (*is_wanted)(const RewriteKind&)) {
    return [&base, context, &refusals, is_wanted] {
      return proposed_rewrites(base, context, is_wanted, refusals);
    };
  };
  std::vector<Rewrite> folded;
  for (const std::string& value : foldings) folded.push_back({"specialize", value});
  return {[folded] { return folded; },
          batch([](const RewriteKind& kind) { return kind.stage > RewriteKind::kValues; }),
          batch([](const RewriteKind& kind) { return kind.stage == RewriteKind::kHints; })};
}

RewriteSource::RewriteSource(VariantSpec base, std::vector<Batch> batches,
                             ScreeningOptions screening, bool builds_on_settings, Notes& refusals)
    : base_(std::move(base)),
      batches_(batches.begin(), batches.end()),
      screening_(screening),
      builds_on_settings_(builds_on_settings),
      refusals_(refusals) {}

// A rewrite changes which settings are the fastest, so those that are a little behind come too.
std::vector<VariantSettings> RewriteSource::leading_settings(CandidatePool& pool) const {
  std::vector<VariantSettings> all;
  if (!builds_on_settings_) return all;
  for (const TriedCandidate* one :
       pool.contenders([](const TriedCandidate& any) { return any.spec.rewrites.empty(); }))
    if (all.size() < kMostLeadingSettings && one->score < kWorstLeadingScore)
      all.push_back(one->spec.settings);
  return all;
}

VariantSettings RewriteSource::best_settings(CandidatePool& pool) const {
  if (!builds_on_settings_) return base_.settings;
  const TriedCandidate* best = best_that_may_win(pool);
  if (best != nullptr && best->spec.settings.empty())
    best = pool.best([&](const TriedCandidate& one) {
      return one.spec.rewrites.empty() && pool.may_win(one.result);
    });
  return best != nullptr && best->score < kPromisingScore ? best->spec.settings : base_.settings;
}

// The best value of each rewrite that has helped: all together, and all but one, since two may gain
// the same thing. Folding values may be all that helps with other settings, so it is also tried
// alone. Folding fewer values serves more sizes, so each way of folding is combined with the rest.
std::vector<VariantSpec> RewriteSource::combinations(CandidatePool& pool) const {
  std::vector<TriedCandidate*> singles = singles_;
  std::ranges::stable_sort(singles, {}, &TriedCandidate::score);
  VariantSpec all = base_;
  all.settings = best_settings(pool);
  std::vector<Rewrite> other_foldings;
  for (const TriedCandidate* single : singles) {
    if (single->score >= score_to_beat_ || !pool.may_win(single->result)) continue;
    const Rewrite& added = single->spec.rewrites.at(0);
    const auto known = std::ranges::find(all.rewrites, added.name, &Rewrite::name);
    if (known == all.rewrites.end())
      all.rewrites = with_rewrite(all.rewrites, added);
    else if (rewrite_kind(added.name).adds_up_values)
      known->value += "," + added.value;
    else if (folds_values(added))
      other_foldings.push_back(added);
  }
  std::vector<VariantSpec> specs(2, all);
  std::erase_if(specs[1].rewrites, std::not_fn(folds_values));
  for (const VariantSettings& settings : leading_settings(pool))
    if (settings != all.settings) specs.emplace_back(VariantSpec(specs[1])).settings = settings;
  add_each_left_out(all, specs);
  for (const Rewrite& folding : other_foldings)
    specs.emplace_back(all).rewrites = with_rewrite(all.rewrites, folding);
  return untried(specs);
}

// The rewrites of the launch depend on each other: one that gains nothing alone may gain once
// another has removed the bottleneck. So each is tried again in the best candidate, for as long as
// that gets clearly better.
std::vector<VariantSpec> RewriteSource::refinements(CandidatePool& pool) const {
  const TriedCandidate* best = best_that_may_win(pool);
  if (best == nullptr || best->score >= kPromisingScore * refined_score_ ||
      std::ranges::none_of(best->spec.rewrites, changes_launch))
    return {};
  std::vector<VariantSpec> specs;
  for (const TriedCandidate* single : singles_)
    if (const Rewrite& added = single->spec.rewrites.at(0);
        (changes_launch(added) || folds_values(added)) && single->result.is_right_and_timed() &&
        pool.may_win(single->result))
      specs.emplace_back(best->spec).rewrites = with_rewrite(best->spec.rewrites, added);
  add_each_left_out(best->spec, specs);
  return untried(specs);
}

std::vector<VariantSpec> RewriteSource::untried(std::vector<VariantSpec> specs) const {
  std::erase_if(specs, [&](const VariantSpec& spec) {
    return spec.rewrites.empty() || combined_.contains(spec.label()) ||
           std::ranges::count(singles_, spec, &TriedCandidate::spec) > 0;
  });
  return specs;
}

bool RewriteSource::has_more(CandidatePool& pool) const {
  return !batches_.empty() || !combinations(pool).empty() || !refinements(pool).empty();
}

void RewriteSource::step(CandidatePool& pool) {
  std::vector<VariantSpec> specs = combinations(pool);
  if (specs.empty()) {
    specs = refinements(pool);
    if (!specs.empty()) refined_score_ = best_that_may_win(pool)->score;
  }
  if (!specs.empty()) {
    for (const VariantSpec& spec : specs) combined_.insert(spec.label());
    Notes unsuitable;
    pool.screen(pool.buildable(specs, unsuitable), screening_);
    return;
  }
  for (const Rewrite& rewrite : batches_.front()()) specs.emplace_back(base_).rewrites = {rewrite};
  batches_.pop_front();
  Notes reasons;
  specs = pool.buildable(specs, reasons);
  if (specs.empty()) return refusals_.add(reasons);
  // Compiling the source again may change the time by itself, and no rewrite is to get the credit.
  // The base is first, so that a rewrite that changes nothing shares its candidate.
  if (!base_.empty()) specs.insert(specs.begin(), base_);
  for (TriedCandidate* one : pool.screen(specs, screening_))
    if (one->spec == base_) {
      one->is_excluded = true;
      score_to_beat_ = kPromisingScore * std::min(one->score, 1.0);
    } else if (!one->spec.rewrites.empty() && std::ranges::count(singles_, one) == 0) {
      singles_.push_back(one);
    }
}

}  // namespace vkr
