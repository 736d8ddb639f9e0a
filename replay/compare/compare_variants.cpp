#include "replay/compare/compare_variants.h"

#include "common/base/parallel.h"
#include "common/os/console.h"
#include "replay/compare/timing_round.h"
#include "replay/jobs/each_capture.h"
#include "replay/jobs/findings.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"

namespace vkr {
namespace {

// What a timing round sends as it goes. The first message is empty, and says that the captured
// shader has run.
struct RoundMessage {
  uint64_t variant = 0;
  std::optional<OutputCheck> check;  // Of that variant.
  std::optional<Comparison> result;

  void fields(Fields& f) {
    f.key("variant", variant);
    f.key_if_set("check", check);
    f.key_if_set("result", result);
  }
};

// Runs timing rounds in child processes, until each variant has a result or an error.
class VariantComparer {
 public:
  VariantComparer(const CaptureFolder& folder, VariantMaker& maker,
                  const std::vector<VariantSpec>& specs, const ComparisonOptions& options)
      : folder_(folder), captured_(maker.captured()), options_(options), shaders_(specs.size()) {
    result_.capture = identity_of(folder);
    result_.variants.resize(specs.size());
    parallel_for(specs.size(), [&](size_t i) {
      VariantResult& variant = result_.variants[i];
      variant.label = specs[i].label();
      try {
        Shader shader = maker.make(specs[i]);
        variant.shader = short_hash(bytes_of(shader.spirv));
        variant.findings = report_findings(find_broken_rules(Analysis(shader)));
        shaders_[i] = std::move(shader);
      } catch (const Error& error) {
        os::throw_if_interrupted();
        variant.fail(Failure::of(error));
      }
    });
  }

  void check_and_time() {
    std::vector<size_t> compiled;
    for (size_t i = 0; i < shaders_.size(); ++i)
      if (shaders_[i]) compiled.push_back(i);
    if (!compiled.empty()) run_until_done(compiled);
    if (result_.baseline)
      result_.baseline->findings = report_findings(find_broken_rules(Analysis(captured_)));
    result_.tolerance = tolerance_options(options_.check);
    result_.notes.add(folder_.capture().notes);
    const MeasuredShader captured = result_.baseline.value_or(MeasuredShader());
    for (VariantResult& variant : result_.variants)
      variant.judgement.status = status_of(variant.check, variant.error,
                                           has_new_findings(variant.findings, captured.findings));
  }

  void check_other_inputs() {
    std::vector<VariantToJudge> right;
    for (size_t i = 0; i < shaders_.size(); ++i) {
      VariantResult& variant = result_.variants[i];
      if (!variant.check.passed()) continue;
      right.push_back({*shaders_[i], variant.judgement, variant.findings, variant.notes});
      // Someone who waits at a terminal can go on editing meanwhile.
      if (!options_.judging.quick && variant.speed.ratio && os::stdout_is_terminal())
        process::print_message(strf(
            "{}: {} ({:.3f}), {} on the captured inputs; checking other inputs", variant.label,
            name_of(variant.speed.verdict), *variant.speed.ratio, name_of(variant.check.verdict)));
    }
    judge_on_other_inputs(folder_, captured_, right, options_.replay, options_.check,
                          options_.judging, result_.notes);
  }

  Comparison finish() {
    result_.stop_after(process::gpu_loss(options_.replay.isolation));
    for (VariantResult& variant : result_.variants) {
      withhold_ok_after_gpu_loss(variant.judgement, variant.check, options_.replay.isolation);
      result_.raise(strict_exit_status(variant.judgement, options_.judging));
      if (variant.error)
        result_.raise(variant.error->status);
      else if (options_.check.enabled)
        result_.raise(variant.check.exit_status());
    }
    return std::move(result_);
  }

 private:
  void run_until_done(std::vector<size_t> indices) {
    std::vector<VariantToRun> variants;
    for (const size_t i : indices) variants.push_back({&*shaders_[i], result_.variants[i]});
    bool baseline_ran = false;
    std::optional<Comparison> round;
    std::map<size_t, OutputCheck> checks;
    const auto failure = process::run_isolated(
        options_.replay.isolation,
        [&](const process::Send& send) {
          const auto on_checked = [&](size_t i, const OutputCheck& check) {
            send(to_json(RoundMessage{i, check}));
          };
          send(to_json(RoundMessage{
              .result = run_timing_round(
                  folder_, captured_, variants, options_, [&] { send(""); }, on_checked)}));
        },
        [&](const std::string& text) {
          baseline_ran = true;
          if (text.empty()) return;
          auto message = from_child<RoundMessage>(text);
          if (message.check) checks[message.variant] = *message.check;
          round = std::move(message.result);
        });
    if (round) {
      take_results(indices, *round);
    } else if (!baseline_ran) {
      throw Error(failure->status, failure->message);
    } else if (!process::gpu_loss(options_.replay.isolation).empty()) {
      keep_checks_after_gpu_loss(indices, checks, *failure);
    } else if (failure->culprit || indices.size() == 1) {
      const auto culprit = indices.begin() + static_cast<ptrdiff_t>(failure->culprit.value_or(0));
      result_.variants[*culprit].fail({failure->status, failure->message});
      indices.erase(culprit);
      if (!indices.empty()) run_until_done(indices);
    } else {
      // It is not known which variant caused the failure, so each gets a process of its own.
      for (const size_t i : indices)
        if (process::gpu_loss(options_.replay.isolation).empty())
          run_until_done({i});
        else
          leave_unrun(i);
    }
  }

  void leave_unrun(size_t index) {
    VariantResult& variant = result_.variants[index];
    variant.check = OutputCheck::not_checked("it was not run, because the GPU was lost");
    variant.unsure_cause = UnsureCause::kNotRun;
  }

  // The keys of `checks` and the failure's culprit are positions in `indices`.
  void keep_checks_after_gpu_loss(const std::vector<size_t>& indices,
                                  const std::map<size_t, OutputCheck>& checks,
                                  const process::ChildFailure& failure) {
    for (size_t i = 0; i < indices.size(); ++i) {
      VariantResult& variant = result_.variants[indices[i]];
      if (failure.culprit == i || indices.size() == 1) {
        variant.fail({failure.status, failure.message});
      } else if (const auto found = checks.find(i); found != checks.end()) {
        variant.check = found->second;
        variant.unsure_cause = variant.check.verdict == OutputVerdict::kDiffers
                                   ? UnsureCause::kWrongOutput
                                   : UnsureCause::kSamplingEnded;
      } else {
        leave_unrun(indices[i]);
      }
    }
  }

  void take_results(const std::vector<size_t>& indices, const Comparison& round) {
    for (size_t i = 0; i < indices.size(); ++i) result_.variants[indices[i]] = round.variants[i];
    result_.device = round.device;
    result_.baseline = round.baseline;
    result_.timing = round.timing;
    result_.notes = round.notes;
  }

  const CaptureFolder& folder_;
  const Shader& captured_;
  const ComparisonOptions& options_;
  std::vector<std::optional<Shader>> shaders_;  // Empty for a variant that did not compile.
  Comparison result_;
};

}  // namespace

Comparison compare_variants(const CaptureFolder& folder, VariantMaker& maker,
                            const std::vector<VariantSpec>& specs,
                            const ComparisonOptions& options) {
  VariantComparer comparer(folder, maker, specs, options);
  comparer.check_and_time();
  comparer.check_other_inputs();
  return comparer.finish();
}

Comparison screen_variants(const CaptureFolder& folder, VariantMaker& maker,
                           const std::vector<VariantSpec>& specs,
                           const ComparisonOptions& options) {
  VariantComparer comparer(folder, maker, specs, options);
  comparer.check_and_time();
  Comparison result = comparer.finish();
  for (VariantResult& variant : result.variants)
    variant.judgement.other_inputs =
        NotMeasured{"only the finalists of a search are checked on them"};
  return result;
}

}  // namespace vkr
