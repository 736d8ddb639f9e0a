#include "replay/search/hint_search.h"

#include <algorithm>
#include <cmath>

#include "replay/check/sanitize/instrumented_replay.h"
#include "replay/instrument/findings.h"
#include "replay/instrument/hints.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

// The shader with some hints, and how it did in the latest comparison.
struct HintedShader {
  std::vector<Hint> hints;
  VariantResult result;
};

std::string label_of(const std::vector<ReportedHint>& hints) {
  std::vector<std::string> parts;
  for (const ReportedHint& hint : hints)
    parts.push_back(hint.place.line
                        ? strf("{} {}:{}", name_of(hint.kind),
                               Path(hint.place.file).filename().string(), *hint.place.line)
                        : strf("{} %{}", name_of(hint.kind), hint.block));
  return parts.empty() ? "no hint" : join(parts, ", ");
}

class HintSearch {
 public:
  HintSearch(const CaptureFolder& folder, const HintSearchOptions& options)
      : folder_(folder),
        options_(options),
        maker_(folder, options.comparison.replay.compiler),
        analysis_options_{
            {}, options.comparison.replay, options.comparison.check, options.use_source},
        shader_(shader_to_analyse(maker_, analysis_options_)),
        analysis_(shader_) {}

  PgoResult search(const Path& output) {
    const BranchCounters counters(analysis_);
    InstrumentedResult counted;
    const Hints hints = propose_hints(
        analysis_, counters.read(replay_instrumented(
                       folder_, shader_, counters.instrument(options_.comparison.replay.compiler),
                       analysis_options_, counted)));
    PgoResult result;
    result.capture = identity_of(folder_);
    result.device = counted.device;
    if (counted.check.passed() && !hints.proposed.empty())
      result = try_hints(hints.proposed, output);
    result.check = counted.check;
    result.withheld = report_hints(hints.withheld);
    result.notes.add(counted.notes);
    // A candidate that is wrong or fails is only a hint that did not help.
    result.exit_status =
        result.winner && !result.winner->spirv ? kCouldNot : counted.check.exit_status();
    result.stop_after(gpu_loss());
    for (const VariantResult& best : result.variants)
      result.raise(strict_exit_status(best.judgement, options_.comparison.judging));
    return result;
  }

 private:
  std::string gpu_loss() const { return process::gpu_loss(options_.comparison.replay.isolation); }

  PgoResult try_hints(const std::vector<Hint>& proposed, const Path& output) {
    std::vector<HintedShader> singles;
    for (const Hint& hint : proposed)
      if (singles.size() < options_.max_candidates) singles.push_back({{hint}});
    const size_t untried = proposed.size() - singles.size();
    // Compiling the source again may change the time by itself, and no hint is to get the credit.
    if (shader_.spirv != folder_.spirv()) singles.emplace_back();
    process::print_message(strf("{}: comparing {}", display_name(folder_.capture()),
                                count_text(singles.size(), "candidate")));
    PgoResult result{compare(singles, screen_variants)};
    result.variants.clear();
    const bool source_alone_is_faster =
        singles.back().hints.empty() && singles.back().result.speed.is_faster();
    if (source_alone_is_faster) ratio_to_beat_ = singles.back().result.speed.interval->low;
    std::ranges::stable_sort(singles, {}, [](const HintedShader& one) {
      return one.result.speed.ratio.value_or(HUGE_VAL);
    });
    std::vector<VariantResult> candidates;
    for (const HintedShader& one : singles) candidates.push_back(one.result);

    if (std::vector<HintedShader> best{choose_best(singles, candidates)};
        !best[0].hints.empty() && gpu_loss().empty()) {
      // The best of many noisy measurements is too good, so it is measured again alone.
      result = {compare(best, compare_variants)};
      if (helps(best[0])) result.winner = write_winner(best[0], output);
    }
    if (source_alone_is_faster)
      result.notes.add(
          "the source is faster than the captured shader with no hint at all, so a hint must beat "
          "that");
    result.candidates = candidates;
    result.untried = untried;
    return result;
  }

  // Chooses between the best single hint and all helpful hints together. If the combination is
  // measured, it is put first among `candidates`.
  HintedShader choose_best(const std::vector<HintedShader>& singles,
                           std::vector<VariantResult>& candidates) {
    HintedShader combined;
    for (const HintedShader& one : singles)
      if (helps(one)) combined.hints.push_back(one.hints[0]);
    if (combined.hints.size() < 2) return combined;
    std::vector<HintedShader> pair{combined, HintedShader{{combined.hints[0]}}};
    compare(pair, screen_variants);
    candidates.insert(candidates.begin(), pair[0].result);
    // Several hints are chosen only if they are clearly faster than one.
    const bool combined_is_better =
        helps(pair[0]) && (!helps(pair[1]) || pair[0].result.speed.interval->high <
                                                  pair[1].result.speed.interval->low);
    return pair[combined_is_better ? 0 : 1];
  }

  bool helps(const HintedShader& one) const {
    return !one.hints.empty() && may_win(one.result, options_.allow_suspect) &&
           one.result.speed.is_faster() && one.result.speed.interval->high < ratio_to_beat_;
  }

  std::vector<ReportedHint> report_hints(const std::vector<Hint>& hints) const {
    std::vector<ReportedHint> all;
    for (const Hint& hint : hints)
      all.push_back({hint.kind, hint_attribute(hint.kind), source_place(hint.where),
                     analysis_.flow.blocks()[hint.blocks[0]].id, hint.reason});
    return all;
  }

  // Also sets the result of each of `shaders`.
  Comparison compare(std::vector<HintedShader>& shaders, decltype(compare_variants) method) {
    std::vector<VariantSpec> specs;
    for (const HintedShader& one : shaders) {
      specs.push_back({.source = VariantSpec::kSpirv,
                       .file = scratch_.path() / strf("{}.spv", files_written_++),
                       .as_it_is = true});
      write_file(specs.back().file, bytes_of(apply_hints(analysis_, one.hints)));
    }
    Comparison comparison = method(folder_, maker_, specs, options_.comparison);
    for (size_t i = 0; i < shaders.size(); ++i) {
      VariantResult& variant = comparison.variants[i];
      variant.hints = report_hints(shaders[i].hints);
      variant.label = label_of(*variant.hints);
      shaders[i].result = variant;
    }
    return comparison;
  }

  PgoWinner write_winner(const HintedShader& winner, const Path& file) const {
    try {
      make_folders(absolute_path(file).parent_path());
      replace_file(file, bytes_of(apply_hints(analysis_, winner.hints)));
      return {file.string(), report_hints(winner.hints)};
    } catch (const Error& error) {
      return {NotMeasured{strf("{}; name another file with -o", error.what())},
              report_hints(winner.hints)};
    }
  }

  const CaptureFolder& folder_;
  const HintSearchOptions& options_;
  VariantMaker maker_;
  AnalysisOptions analysis_options_;
  Shader shader_;
  Analysis analysis_;
  ScratchFolder scratch_;
  size_t files_written_ = 0;
  double ratio_to_beat_ = 1;
};

}  // namespace

PgoResult search_hints(const CaptureFolder& folder, const HintSearchOptions& options,
                       const Path& output) {
  return HintSearch(folder, options).search(output);
}

}  // namespace vkr
