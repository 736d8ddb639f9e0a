#include "replay/tuning/tuner.h"

#include <algorithm>
#include <cmath>

#include "replay/compare/record_run.h"
#include "replay/jobs/each_capture.h"
#include "replay/store/tune_state.h"
#include "replay/variant/edits.h"

namespace vkr {
namespace {

constexpr size_t kBatchSize = 12;
constexpr size_t kMaxFinalists = 4;
constexpr size_t kMaxJudged = 16;
constexpr double kFinalistMargin = 1.05;
constexpr double kScreeningBudgetS = 1;

Named<std::string> parameters_of(const VariantSpec& variant) {
  Named<std::string> parameters;
  for (const auto& [option, list] :
       {std::pair("-D", &variant.defines), std::pair("--spec", &variant.specs),
        std::pair("--push", &variant.pushes)})
    for (const Assignment& given : *list)
      parameters.emplace_back(strf("{} {}", option, given.name), given.value);
  if (variant.subgroup_size)
    parameters.emplace_back("--subgroup-size", strf("{}", *variant.subgroup_size));
  return parameters;
}

// Lower is better.
double score_of(const VariantResult& result) {
  return result.is_right_and_timed() ? *result.speed.ratio : HUGE_VAL;
}

SourceTree included_files(const VariantSpec& base, VariantMaker& maker) {
  if (base.source != VariantSpec::kGlsl) return {};
  SourceTree files = find_includes(base.file, maker.source()).files;
  files.erase(base.file.string());
  return files;
}

class Tuner {
 public:
  Tuner(const CaptureFolder& folder, VariantMaker& maker, const TuneOptions& options)
      : folder_(folder),
        options_(options),
        maker_(maker),
        space_(options.space, shader_with_names()),
        search_(
            space_.sizes(),
            [this](const measure::Point& point) { return space_.variant(point).has_value(); },
            options.max_candidates, space_.start()),
        state_(folder,
               {options.comparison.replay, options.comparison.timing, options.comparison.check,
                options.space.base.file,
                maker.source() != nullptr ? maker.source()->files : SourceTree(),
                included_files(options.space.base, maker)},
               options.restart) {}

  TuneResult tune(const CaptureSet& set) {
    in_pack_ = set.pack != nullptr;
    TuneResult result;
    result.capture = identity_of(folder_);
    std::optional<VariantSpec> best;
    try {
      screen_all();
      if (screened_[0].result.is_right_and_timed())
        std::tie(best, result) = judge_the_best();
      else
        for (const Screened& one : screened_)
          result.raise(one.result.error ? one.result.error->status : kDiffers);
    } catch (const Error&) {
      if (gpu_loss().empty() || screened_.empty()) throw;
      std::ranges::stable_sort(screened_, {}, &Screened::score);
      result.stop_after(gpu_loss());
      if (saved_)
        result.notes.add(
            "the same command resumes the search, and leaves out the candidates that failed");
    }
    result.exhaustive = search_.exhaustive() && !result.stopped;
    result.resumed = resumed_;
    for (const Screened& one : screened_)
      result.candidates.emplace_back(one.result).parameters = parameters_of(one.spec);
    if (best && options_.keep_history && result.baseline)
      record_run(set, folder_, maker_, *best, result);
    if (!result.stopped) state_.discard();
    return result;
  }

 private:
  struct Screened {
    VariantSpec spec;
    VariantResult result;

    double score() const { return score_of(result); }
  };

  std::string gpu_loss() const { return process::gpu_loss(options_.comparison.replay.isolation); }

  // The shader from which the space takes the names and values of constants. The source may have
  // constants that the captured shader lacks, and may not compile without its macros.
  Shader shader_with_names() {
    VariantSpec first = options_.space.base;
    for (const auto& [kind, given] : options_.space.parameters)
      if (kind == SpaceSpec::kDefine && !given.value.starts_with('{'))
        first.defines.push_back({given.name, expand_values(given.value)[0]});
    try {
      return maker_.make(first, true);
    } catch (const Error&) {
      if (first.defines.empty() && first.source == VariantSpec::kSpirv) throw;
      return maker_.captured();
    }
  }

  // Checks and briefly times each candidate that the search chooses, and sorts them, best first.
  void screen_all() {
    try {
      for (auto batch = search_.next(kBatchSize); !batch.empty(); batch = search_.next(kBatchSize))
        screen(batch);
    } catch (const Error&) {
      if (os::interruption() != 0 && saved_)
        throw Error::could_not("interrupted; the same command resumes the search");
      if (os::interruption() != 0 && in_pack_)
        throw Error::could_not(
            "interrupted; nothing is stored in a pack, so only a search of an unpacked capture "
            "can resume");
      throw;
    }
    if (screened_.empty())
      throw Error::bad_input(
          "no candidate is left: each breaks --where, or has a formula that gives no whole number");
    std::ranges::stable_sort(screened_, {}, &Screened::score);
  }

  void screen(const std::vector<measure::Point>& points) {
    std::vector<VariantSpec> unmeasured;
    for (const measure::Point& point : points) {
      const VariantSpec spec = *space_.variant(point);
      if (state_.candidates.contains(spec.label()))
        resumed_ += labels_.contains(spec.label()) ? 0 : 1;
      else if (std::ranges::find(unmeasured, spec) == unmeasured.end())
        unmeasured.push_back(spec);
    }
    if (!unmeasured.empty()) {
      ComparisonOptions brief = options_.comparison;
      brief.timing.budget_s =
          std::min(brief.timing.budget_s.value_or(kScreeningBudgetS), kScreeningBudgetS);
      std::vector<VariantResult> results =
          screen_variants(folder_, maker_, unmeasured, brief).variants;
      // A candidate that a loss of the GPU cut short is left for a resumed search.
      if (!gpu_loss().empty())
        std::erase_if(results, [](const auto& one) { return one.status() < VariantStatus::kFailed; });
      for (const VariantResult& one : results) state_.candidates[one.label] = one;
      saved_ = !in_pack_ && state_.save(results);
    }
    for (const measure::Point& point : points) {
      const VariantSpec spec = *space_.variant(point);
      if (!state_.candidates.contains(spec.label())) continue;
      const VariantResult& result = state_.candidates.at(spec.label());
      if (result.is_right_and_timed()) search_.record(point, score_of(result));
      if (labels_.insert(spec.label()).second) screened_.push_back({spec, result});
      if (screened_.back().score() < screened_[best_so_far_].score())
        best_so_far_ = screened_.size() - 1;
    }
    if (!gpu_loss().empty()) throw Error(kCouldNot, gpu_loss());
    const Screened& best = screened_[best_so_far_];
    process::print_message(
        strf("{} of {} candidates; {}", screened_.size(), search_.planned(),
             best.result.is_right_and_timed()
                 ? strf("best so far {:.3f}: {}", best.score(), best.spec.label())
                 : "none is right so far"));
  }

  // The best of many noisy measurements is too good, so the best candidate is measured again alone,
  // and only then checked on other inputs. If that rules it out, the next best takes its place.
  std::pair<VariantSpec, TuneResult> judge_the_best() {
    for (size_t judged = 1;; ++judged) {
      Screened& best = pick_among_finalists();
      TuneResult result{compare_variants(folder_, maker_, {best.spec}, options_.comparison)};
      const VariantResult& fresh = result.variants[0];
      if (result.stopped) {
        best.result.fail({kCouldNot, *result.stopped});
        best.result.speed = {};
        best.result.notes.add(fresh.notes);
        state_.candidates[best.result.label] = best.result;
        saved_ = !in_pack_ && state_.save({best.result});
        throw Error(kCouldNot, *result.stopped);
      }
      best.result.judgement = fresh.judgement;
      best.result.findings = fresh.findings;
      if (may_win(fresh, options_.allow_suspect)) {
        if (fresh.speed.is_faster()) result.winner = fresh.label;
        return {best.spec, result};
      }
      const std::vector<Screened*> left = contenders();
      if (fresh.status() != VariantStatus::kSuspect || left.empty() || left[0]->score() >= 1)
        return {best.spec, result};
      if (judged == kMaxJudged) {
        result.notes.add(
            strf("the {} fastest candidates are all suspect, so the search ended", judged));
        return {best.spec, result};
      }
      process::print_message(strf("{} is suspect; going on to the next best", fresh.label));
    }
  }

  // The candidates that may still win, the fastest first.
  std::vector<Screened*> contenders() {
    std::vector<Screened*> all;
    for (Screened& one : screened_)
      if (one.result.is_right_and_timed() && may_win(one.result, options_.allow_suspect))
        all.push_back(&one);
    return all;
  }

  // The fastest candidates were screened at different times, so they are timed against each other.
  // If all are suspect, the fastest of them is returned, so that the user sees why it cannot win.
  Screened& pick_among_finalists() {
    const std::vector<Screened*> all = contenders();
    if (all.empty()) return screened_[0];
    std::vector<VariantSpec> finalists;
    for (const Screened* one : all)
      if (finalists.size() < kMaxFinalists && one->score() <= kFinalistMargin * all[0]->score())
        finalists.push_back(one->spec);
    if (finalists.size() == 1) return *all[0];
    process::print_message(strf("measuring the best {} again", finalists.size()));
    const std::vector<VariantResult> results =
        screen_variants(folder_, maker_, finalists, options_.comparison).variants;
    return *all[std::ranges::min_element(results, {}, score_of) - results.begin()];
  }

  const CaptureFolder& folder_;
  const TuneOptions& options_;
  VariantMaker& maker_;
  Space space_;
  measure::Search search_;
  TuneState state_;
  std::vector<Screened> screened_;
  std::set<std::string> labels_;  // Of `screened_`. Several points may give the same variant.
  size_t best_so_far_ = 0;        // An index into `screened_`, until that is sorted.
  size_t resumed_ = 0;
  bool saved_ = false;
  bool in_pack_ = false;  // The capture's folder is temporary.
};

}  // namespace

TuneResult tune_capture(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                        const TuneOptions& options) {
  return Tuner(folder, maker, options).tune(set);
}

}  // namespace vkr
