#include "replay/search/tuner.h"

#include <algorithm>
#include <cmath>

#include "replay/compare/record_run.h"
#include "replay/search/final_round.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

Named<std::string> parameters_of(const VariantSpec& variant) {
  Named<std::string> parameters;
  for (const auto& [option, list] :
       {std::pair("-D", &variant.code.defines), std::pair("--spec", &variant.settings.specs),
        std::pair("--push", &variant.settings.pushes)})
    for (const Assignment& given : *list)
      parameters.emplace_back(strf("{} {}", option, given.name), given.value);
  if (variant.settings.subgroup_size)
    parameters.emplace_back("--subgroup-size", strf("{}", *variant.settings.subgroup_size));
  if (variant.settings.workgroup_size)
    parameters.emplace_back("--workgroup-size", groups_text(*variant.settings.workgroup_size));
  for (const Rewrite& rewrite : variant.rewrites)
    parameters.emplace_back("--rewrite " + rewrite.name, rewrite.value);
  return parameters;
}

VariantResult reported_result(const TriedCandidate& candidate) {
  VariantResult result = candidate.result;
  result.parameters = parameters_of(candidate.spec);
  if (!candidate.is_only_briefly_checked()) return result;
  result.check.reason =
      strf("one run was {}; only the finalists get the whole check", name_of(result.check.verdict));
  result.check.verdict = OutputVerdict::kNotChecked;
  result.judgement.record({CheckName::kOutput, Outcome::kFailed, result.check.reason});
  return result;
}

class Tuner {
 public:
  Tuner(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
        const TuneOptions& options)
      : set_(set),
        folder_(folder),
        options_(options),
        maker_(maker),
        search_(folder, maker, options, {.saves_state = set.pack == nullptr}),
        pool_(search_.pool()) {}

  TuneResult tune() {
    TuneResult result;
    result.capture = identity_of(folder_);
    std::optional<VariantSpec> best;
    try {
      screen_all();
      if (pool_.best() != nullptr)
        std::tie(best, result) = judge_the_best();
      else if (!options_.is_automatic())
        for (const TriedCandidate* one : pool_.ranked())
          result.raise(one->result.error ? one->result.error->status : kDiffers);
    } catch (const Error&) {
      const std::string gpu_loss = process::gpu_loss(options_.comparison.replay.isolation);
      if (gpu_loss.empty() || pool_.size() == 0) throw;
      result.stop_after(gpu_loss);
      if (pool_.is_saved())
        result.notes.add(
            "the same command resumes the search, and leaves out the candidates that failed");
    }
    result.exhaustive = search_.was_exhaustive() && !result.stopped;
    result.resumed = pool_.resumed();
    if (const Description* description = search_.description())
      result.notes.add("the space is that of " + description->title);
    result.notes.add(search_.notes());
    if (pool_.duplicates() > 0 && !options_.is_automatic())
      result.notes.add(strf("{} had the code and the settings of another, and {} not listed",
                            count_text(pool_.duplicates(), "candidate"),
                            pool_.duplicates() == 1 ? "is" : "are"));
    for (const TriedCandidate* one : pool_.ranked())
      result.candidates.push_back(reported_result(*one));
    if (best && options_.keep_history && result.baseline)
      record_run(set_, folder_, maker_, *best, result);
    if (!result.stopped) pool_.discard_state();
    return result;
  }

 private:
  void screen_all() {
    try {
      while (!search_.is_finished()) {
        search_.step();
        print_progress();
      }
    } catch (const Error&) {
      if (os::interruption() != 0 && pool_.is_saved())
        throw Error::could_not("interrupted; the same command resumes the search");
      if (os::interruption() != 0 && set_.pack != nullptr)
        throw Error::could_not(
            "interrupted; nothing is stored in a pack, so only a search of an unpacked capture "
            "can resume");
      throw;
    }
    if (pool_.size() > 0) return;
    if (!options_.is_automatic())
      throw Error::bad_input(
          "no candidate is left: each breaks --where, or has a formula that gives no whole number");
    std::vector<std::string> reasons = search_.notes().all();
    for (const std::string& refusal : search_.refusals().all()) reasons.push_back(refusal);
    reasons.insert(reasons.begin(), "no setting of this shader is known to change only its speed");
    throw Error::bad_input(
        "there is nothing to search: {}. Give values with --spec, -D or --subgroup-size, as in "
        "--spec 0=32..256:*2",
        join(reasons, "; "));
  }

  void print_progress() {
    if (pool_.size() == 0) return;
    const TriedCandidate* best = pool_.best();
    process::print_message(
        strf("{} of {} candidates; {}", pool_.size(), pool_.size() + search_.spaces().untaken(),
             best != nullptr
                 ? strf("best so far {:.3f}: {}", *best->result.speed.ratio, best->spec.label())
                 : "none is right so far"));
  }

  std::pair<VariantSpec, TuneResult> judge_the_best() {
    FinalRound round = run_final_round(pool_, {});
    // If all are suspect, the fastest is judged, so that the user sees why it cannot win.
    if (round.judged.empty()) round = {{pool_.best()}, pool_.judge({pool_.best()})};
    TuneResult result{round.last};
    const VariantResult& fresh = result.variants[0];
    if (pool_.may_win(fresh) && fresh.speed.is_faster()) result.winner = fresh.label;
    if (round.has_given_up)
      result.notes.add(strf("the {} fastest candidates all failed a check, so the search ended",
                            round.judged.size()));
    return {round.judged.back()->spec, result};
  }

  const CaptureSet& set_;
  const CaptureFolder& folder_;
  const TuneOptions& options_;
  VariantMaker& maker_;
  CaptureSearch search_;
  CandidatePool& pool_;
};

}  // namespace

TuneResult tune_capture(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                        const TuneOptions& options) {
  return Tuner(set, folder, maker, options).tune();
}

}  // namespace vkr
