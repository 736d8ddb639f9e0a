#include "replay/compare/compare_variants.h"

#include <algorithm>

#include "common/base/parallel.h"
#include "common/os/console.h"
#include "replay/compare/time_in_sequence.h"
#include "replay/compare/timing_round.h"
#include "replay/instrument/findings.h"
#include "replay/source/fit.h"
#include "replay/store/each_capture.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

std::vector<ReportedFinding> broken_rules_of(const Shader& shader) {
  std::vector<Finding> all;
  for (const Shader* one : shaders_of(shader))
    std::ranges::move(find_broken_rules(Analysis(*one)), std::back_inserter(all));
  return report_findings(all);
}

std::string dispatch_text(const Shader& variant) {
  const Shader& shader = *shaders_of(variant)[0];
  std::string text =
      strf("shader {}, {} groups", short_hash(bytes_of(shader.spirv)), groups_text(shader.groups));
  if (!shader.state.specialization.empty()) text += ", constants";
  for (const auto& [id, value] : shader.state.specialization)
    text += strf(" {}={}", id, bits_of(value));
  return text;
}

std::vector<std::string> labels_of(const std::vector<VariantSpec>& variants) {
  std::vector<std::string> labels;
  for (const VariantSpec& variant : variants) labels.push_back(variant.label());
  return labels;
}

// Runs timing rounds in workers, until each variant has a result or an error.
class VariantComparer {
 public:
  VariantComparer(const CaptureFolder& folder, VariantMaker& maker,
                  const std::vector<VariantSpec>& specs, const ComparisonOptions& options)
      : VariantComparer(folder, maker.captured(), labels_of(specs), options,
                        [&](size_t i) { return maker.make(specs[i]); }) {}

  // `make` returns the shader for the variant with that index, or throws.
  VariantComparer(const CaptureFolder& folder, const Shader& captured,
                  const std::vector<std::string>& labels, const ComparisonOptions& options,
                  const std::function<Shader(size_t)>& make)
      : folder_(folder), captured_(captured), options_(options), shaders_(labels.size()) {
    result_.capture = identity_of(folder);
    result_.variants.resize(labels.size());
    parallel_for(labels.size(), [&](size_t i) {
      VariantResult& variant = result_.variants[i];
      variant.label = labels[i];
      try {
        Shader shader = make(i);
        variant.shader = short_hash(bytes_of(shaders_of(shader)[0]->spirv));
        variant.findings = broken_rules_of(shader);
        variant.rewrites = shaders_of(shader)[0]->rewriting.steps;
        if (const DroppedPipelines* dropped = options.screening.dropped)
          if (const auto found = dropped->find({variant.shader, shader.state});
              found != dropped->end())
            throw Error(kCouldNot, found->second);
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
    if (result_.baseline) result_.baseline->findings = broken_rules_of(captured_);
    result_.tolerance = tolerance_options(options_.check);
    result_.notes.add(folder_.capture().notes);
    const MeasuredShader captured = result_.baseline.value_or(MeasuredShader());
    for (VariantResult& variant : result_.variants) {
      variant.judgement = Judgement::of(variant.check, variant.error);
      if (!variant.error)
        variant.judgement.record_rules(new_findings(variant.findings, captured.findings));
    }
  }

  void check_in_depth() {
    std::vector<VariantToJudge> right;
    for (size_t i = 0; i < shaders_.size(); ++i) {
      VariantResult& variant = result_.variants[i];
      if (!variant.check.passed()) continue;
      right.push_back({*shaders_[i], variant.judgement, variant.findings, variant.notes});
      // Someone who waits at a terminal can go on editing meanwhile.
      if (!options_.judging.quick && variant.speed.ratio && os::stdout_is_terminal())
        process::print_message(
            strf("{}: {} ({:.3f}), {} on the captured inputs; checking other inputs and for faults",
                 variant.label, name_of(variant.speed.verdict), *variant.speed.ratio,
                 name_of(variant.check.verdict)));
    }
    judge_in_depth(folder_, captured_, right, options_.replay, options_.check, options_.judging,
                   result_.notes);
    std::vector<size_t> judged;
    for (size_t i = 0; i < shaders_.size(); ++i)
      if (result_.variants[i].check.passed()) judged.push_back(i);
    name_cause_of_gpu_loss(judged);
  }

  Comparison screen() {
    check_and_time();
    Comparison result = finish();
    for (VariantResult& variant : result.variants)
      leave_out_deeper_checks(variant.judgement, "only the finalists of a search get this check");
    return result;
  }

  const Shader& shader(size_t index) const { return *shaders_[index]; }

  Comparison finish() {
    result_.stop_after(process::gpu_loss(options_.replay.isolation));
    for (VariantResult& variant : result_.variants) {
      withhold_ok_after_gpu_loss(variant.judgement, options_.replay.isolation);
      result_.raise(strict_exit_status(variant.judgement, options_.judging));
      if (variant.error)
        result_.raise(variant.error->status);
      else if (options_.check.enabled)
        result_.raise(variant.check.exit_status());
    }
    return std::move(result_);
  }

 private:
  void run_until_done(const std::vector<size_t>& indices) {
    TimeVariants request{folder_, captured_, {}, options_};
    for (const size_t i : indices) request.variants.push_back({*shaders_[i], result_.variants[i]});
    auto [messages, failure] = process::try_to_ask(options_.replay.isolation, request);
    std::map<size_t, OutputCheck> checks;
    for (const RoundMessage& message : messages)
      if (message.check) checks[message.variant] = *message.check;
    if (failure && indices.size() == 1) failure->suspects = {0};
    if (messages.empty()) throw Error(failure->status, failure->message);
    if (messages.back().result) {
      take_results(indices, *messages.back().result);
    } else if (!process::gpu_loss(options_.replay.isolation).empty()) {
      keep_checks_after_gpu_loss(indices, checks, *failure);
    } else {
      run_again_after(*failure, indices);
    }
  }

  // The failure's suspects are positions in `indices`. If it is not known which of them caused it,
  // each gets a request of its own.
  void run_again_after(const process::WorkerFailure& failure, const std::vector<size_t>& indices) {
    const bool knows_culprits = !failure.culprits().empty();
    std::vector<std::vector<size_t>> runs(1);
    for (size_t i = 0; i < indices.size(); ++i)
      if (!failure.suspects.empty() && std::ranges::count(failure.suspects, i) == 0)
        runs[0].push_back(indices[i]);
      else if (knows_culprits)
        blame(indices[i], failure);
      else
        runs.push_back({indices[i]});
    for (const std::vector<size_t>& run : runs)
      if (!process::gpu_loss(options_.replay.isolation).empty())
        for (const size_t i : run) leave_unrun(i);
      else if (!run.empty())
        run_until_done(run);
  }

  void blame(size_t index, const process::WorkerFailure& failure) {
    VariantResult& variant = result_.variants[index];
    variant.fail({failure.status, failure.message});
    if (DroppedPipelines* dropped = options_.screening.dropped;
        dropped != nullptr && failure.was_abandoned)
      (*dropped)[{variant.shader, shaders_[index]->state}] = failure.message;
  }

  void leave_unrun(size_t index) {
    VariantResult& variant = result_.variants[index];
    variant.check = OutputCheck::not_checked("it was not run, because the GPU was lost");
    variant.unsure_cause = UnsureCause::kNotRun;
  }

  // Has no effect unless a GPU was lost.
  void name_cause_of_gpu_loss(const std::vector<size_t>& suspects) const {
    std::vector<std::string> texts;
    for (const size_t i : suspects)
      texts.push_back(strf("{} ({})", result_.variants[i].label, dispatch_text(*shaders_[i])));
    if (texts.empty()) return;
    process::name_cause_of_gpu_loss(options_.replay.isolation,
                                    strf("{} with {}{}", display_name(folder_.capture()),
                                         texts.size() > 1 ? "one of: " : "", join(texts, "; ")));
  }

  // The keys of `checks` and the failure's culprits are positions in `indices`.
  void keep_checks_after_gpu_loss(const std::vector<size_t>& indices,
                                  const std::map<size_t, OutputCheck>& checks,
                                  const process::WorkerFailure& failure) {
    std::vector<size_t> suspects;
    for (const size_t i : failure.culprits()) suspects.push_back(indices[i]);
    // While the variants are timed, one submission holds all of them. A search tries none again.
    const bool blames_suspects = !suspects.empty() || options_.screening.guards;
    if (suspects.empty())
      for (const auto& [i, check] : checks)
        if (check.verdict != OutputVerdict::kDiffers) suspects.push_back(indices[i]);
    name_cause_of_gpu_loss(suspects);
    for (size_t i = 0; i < indices.size(); ++i) {
      VariantResult& variant = result_.variants[indices[i]];
      if (blames_suspects && std::ranges::count(suspects, indices[i]) > 0) {
        blame(indices[i], failure);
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
  comparer.check_in_depth();
  Comparison result = comparer.finish();
  if (folder.stored().steps.empty()) return result;
  const StepVariants variants(folder, {}, options.replay.compiler);
  time_in_sequence(
      folder, variants, [&](size_t i) { return variants.in_place_of_step(comparer.shader(i)); },
      variants.like_steps(), options, result);
  return result;
}

Comparison check_shaders(const CaptureFolder& folder, const Shader& captured,
                         const std::vector<Shader>& shaders, ComparisonOptions options) {
  options.timing = {.iterations = 1, .caches = Caches::kWarm, .warm_up = WarmUp::kNone};
  options.isa = {};
  std::vector<std::string> labels;
  for (const Shader& shader : shaders) labels.push_back(shader.label);
  VariantComparer comparer(folder, captured, labels, options, [&](size_t i) {
    expect_fits(shaders[i], folder.capture());
    return shaders[i];
  });
  comparer.check_and_time();
  comparer.check_in_depth();
  Comparison result = comparer.finish();
  for (VariantResult& variant : result.variants) {
    variant.speed = {};
    variant.time.reset();
  }
  return result;
}

Comparison compare_in_place_of_steps(const CaptureFolder& folder,
                                     const std::vector<VariantSpec>& specs,
                                     const std::vector<std::string>& scratch,
                                     const ComparisonOptions& options) {
  StepVariants variants(folder, scratch, options.replay.compiler);
  std::vector<StepShaders> shaders(specs.size());
  std::vector<std::optional<Error>> errors(specs.size());
  std::vector<const StepShaders*> made;
  std::vector<std::string> labels;
  for (size_t i = 0; i < specs.size(); ++i) {
    try {
      made.push_back(&(shaders[i] = variants.make(specs[i])));
      labels.push_back(specs[i].label());
    } catch (const Error& error) {
      os::throw_if_interrupted();
      errors[i] = error;
    }
  }
  const StepVariants::Replays replays = variants.among(folder.steps(), made, labels);
  const Shader captured = captured_shader(replays.folder);
  VariantComparer comparer(replays.folder, captured, labels_of(specs), options, [&](size_t i) {
    if (errors[i]) throw Error(*errors[i]);
    return replays.variants[std::ranges::find(made, &shaders[i]) - made.begin()];
  });
  comparer.check_and_time();
  comparer.check_in_depth();
  Comparison result = comparer.finish();
  time_in_sequence(
      folder, variants, [&](size_t i) { return shaders[i]; }, {}, options, result);
  for (VariantResult& variant : result.variants)
    if (variant.status() == VariantStatus::kWrong && scratch.empty() && folder.steps().size() > 1)
      variant.notes.add(
          "a variant must write all that the steps write, apart from what --scratch names");
  return result;
}

Comparison screen_variants(const CaptureFolder& folder, VariantMaker& maker,
                           const std::vector<VariantSpec>& specs,
                           const ComparisonOptions& options) {
  return VariantComparer(folder, maker, specs, options).screen();
}

Comparison screen_shader(const CaptureFolder& folder, const Shader& captured, const Shader& shader,
                         const ComparisonOptions& options) {
  const auto make = [&](size_t) {
    expect_fits(shader, folder.capture());
    return shader;
  };
  return VariantComparer(folder, captured, {shader.label}, options, make).screen();
}

}  // namespace vkr
