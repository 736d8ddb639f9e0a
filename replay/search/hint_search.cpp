#include "replay/search/hint_search.h"

#include <algorithm>
#include <cmath>

#include "replay/check/sanitize/instrumented_replay.h"
#include "replay/instrument/findings.h"
#include "replay/instrument/hints.h"
#include "replay/search/final_round.h"
#include "replay/search/sources/rewrite_source.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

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
        analysis_(shader_),
        bench_(folder, maker_, options.comparison),
        pool_(bench_, {.allow_suspect = options.allow_suspect}) {}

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
    hints_.assign(
        proposed.begin(),
        proposed.begin() + std::min<ptrdiff_t>(std::ssize(proposed), options_.max_candidates));
    std::vector<Rewrite> singles;
    for (const Hint& hint : hints_) singles.push_back({"unroll", hint_value(analysis_, hint)});
    process::print_message(strf("{}: comparing {}", display_name(folder_.capture()),
                                count_text(singles.size(), "hint")));
    Notes notes;
    RewriteSource source({{.with_lines = shader_.spirv != folder_.spirv()}},
                         {[&] { return singles; }}, {}, false, notes);
    FinalRound round;
    try {
      while (source.has_more(pool_)) source.step(pool_);
      round = run_final_round(pool_, {.worst_score = kPromisingScore * score_without_hints()});
    } catch (const Error&) {
      if (gpu_loss().empty()) throw;
    }

    PgoResult result{round.judged.empty() ? pool_.last_screening() : round.last};
    result.variants.clear();
    if (!round.judged.empty()) {
      const TriedCandidate& best = *round.judged.back();
      const VariantResult& fresh =
          result.variants.emplace_back(with_hints(best.spec, *best.judged));
      if (pool_.may_win(fresh) && fresh.speed.is_faster() &&
          fresh.speed.interval->high < score_without_hints())
        result.winner = write_winner(best.spec, *fresh.hints, output);
    }
    if (score_without_hints() < 1)
      notes.add(
          "the source is faster than the captured shader with no hint at all, so a hint must beat "
          "that");
    result.notes.add(notes);
    for (const TriedCandidate* one : pool_.ranked())
      result.candidates.emplace_back(with_hints(one->spec, one->result)).judgement.other_inputs =
          NotMeasured{"only the final run, in `variants`, has other inputs"};
    result.untried = proposed.size() - hints_.size();
    return result;
  }

  double score_without_hints() {
    for (const TriedCandidate* one : pool_.ranked())
      if (one->spec.rewrites.empty() && one->result.speed.is_faster())
        return one->result.speed.interval->low;
    return 1;
  }

  VariantResult with_hints(const VariantSpec& spec, VariantResult result) const {
    const std::string value = spec.rewrites.empty() ? "" : "," + spec.rewrites[0].value + ",";
    std::vector<Hint> hints = hints_;
    std::erase_if(hints, [&](const Hint& hint) {
      return value.find("," + hint_value(analysis_, hint) + ",") == std::string::npos;
    });
    result.hints = report_hints(hints);
    result.label = label_of(*result.hints);
    return result;
  }

  std::vector<ReportedHint> report_hints(const std::vector<Hint>& hints) const {
    std::vector<ReportedHint> all;
    for (const Hint& hint : hints)
      all.push_back({hint.kind, hint_attribute(hint.kind), source_place(hint.where),
                     analysis_.flow.blocks()[hint.blocks[0]].id, hint.reason});
    return all;
  }

  PgoWinner write_winner(const VariantSpec& spec, const std::vector<ReportedHint>& hints,
                         const Path& file) {
    try {
      make_folders(absolute_path(file).parent_path());
      replace_file(file, bytes_of(maker_.make(spec).spirv));
      return {file.string(), hints};
    } catch (const Error& error) {
      return {NotMeasured{strf("{}; name another file with -o", error.what())}, hints};
    }
  }

  const CaptureFolder& folder_;
  const HintSearchOptions& options_;
  VariantMaker maker_;
  AnalysisOptions analysis_options_;
  Shader shader_;
  Analysis analysis_;
  ReplayBench bench_;
  CandidatePool pool_;
  std::vector<Hint> hints_;  // Those that are tried.
};

}  // namespace

PgoResult search_hints(const CaptureFolder& folder, const HintSearchOptions& options,
                       const Path& output) {
  return HintSearch(folder, options).search(output);
}

}  // namespace vkr
