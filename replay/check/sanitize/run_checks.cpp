#include "replay/check/sanitize/run_checks.h"

#include <numeric>

#include "common/base/parallel.h"
#include "common/os/signals.h"
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/check/sanitize/nonuniform.h"
#include "replay/check/sanitize/progress.h"
#include "replay/check/sanitize/races/check.h"
#include "replay/check/sanitize/robust_reads.h"
#include "replay/check/sanitize/subgroup_sizes.h"
#include "replay/check/sanitize/undefined/check.h"
#include "replay/instrument/access_checks.h"
#include "replay/instrument/findings.h"
#include "replay/source/fit.h"
#include "replay/worker/pass_list.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

// The checks besides those of indices, ranges and progress, in the order of their findings.
std::vector<ShaderCheck> further_checks() {
  return {
      {"data races and barriers", check_races},
      {"undefined values", check_undefined_values},
      {"overflow, NaNs, wrapping and precision", check_arithmetic},
      {"non-uniform descriptor indices", check_descriptor_indices},
  };
}

ChecksResult result_of_outcome(const CheckOutcome& outcome) {
  return {report_findings(outcome.findings), outcome.not_checked, "", outcome.places};
}

ChecksResult failed_shader_check(const ShaderCheck& check, const std::string& why) {
  const std::string failure = strf("{} were not checked: {}", check.subject, why);
  return {.not_checked = {failure}, .failure = failure};
}

enum class Indices { kLeftOut, kChecked, kConfined };

struct RunChecks {
  CaptureFolder folder;
  Shader shader;
  size_t pass = 0;  // If the shader has passes, the one to check.
  ChecksOptions options;
  Indices indices = Indices::kLeftOut;
  std::vector<size_t> further;  // Positions in further_checks().

  ChecksResult run() const {
    const Shader captured = captured_shader(folder);
    Replayer whole(folder, options.replay, {&captured, &shader});
    if (!whole.replay_device().executes()) throw Error::could_not("{}", kRunsNothing);
    const std::shared_ptr<PassList> passes =
        shader.passes.empty() ? nullptr : whole.build(shader).passes;
    const Analysis analysis(*shaders_of(shader)[pass]);
    CheckContext context{passes ? passes->replayer(pass) : whole, analysis, options.depth,
                         options.replay.compiler};
    // The other checks run the whole dispatch without a limit on its loops.
    ChecksResult waits = indices == Indices::kChecked ? check_waits(context) : ChecksResult();
    if (waits.hangs) return waits;
    std::vector<ChecksResult> results(1 + further.size());
    parallel_for(results.size(), [&](size_t i) {
      if (i > 0)
        results[i] = run_one(further_checks()[further[i - 1]], context);
      else if (indices != Indices::kLeftOut)
        results[i] = check_indices(context, indices == Indices::kConfined);
    });
    for (size_t i = 1; i < results.size(); ++i) results[0].add(results[i]);
    results[0].add(waits);
    return results[0];
  }

  ChecksResult check_waits(CheckContext& context) const {
    bool hangs = false;
    const auto check = [&](CheckContext& same) { return check_progress(same, hangs); };
    ChecksResult result = run_one({"waits for other workgroups", check}, context);
    if (hangs) {
      result.hangs = true;
      result.failure =
          "nothing but waits was checked, since the dispatch may not end on this device";
      result.not_checked.push_back(result.failure);
    }
    return result;
  }

  ChecksResult run_one(const ShaderCheck& check, CheckContext& context) const {
    const process::Purpose purpose(strf("the check of {} for {}", shader.label, check.subject));
    try {
      return result_of_outcome(check.run(context));
    } catch (const Error& error) {
      return failed_shader_check(check, error.what());
    }
  }

  ChecksResult check_indices(CheckContext& context, bool confine) const {
    const process::Purpose purpose(strf("the check of {} for indices and ranges", shader.label));
    AccessChecks checks(context.analysis,
                        shader.passes.empty() ? folder.capture() : *shader.passes[pass].capture,
                        confine);
    const InstrumentedShader instrumented =
        checks.instrument(context.compiler, confine || options.output.has_value());
    std::optional<InstrumentedAndPlain> built;
    if (options.output) built.emplace(context.replayer, instrumented, confine ? nullptr : &shader);
    const Words report =
        built ? built->run->run() : InstrumentedRun(context.replayer, instrumented).run();
    const CheckOutcome found{checks.read(report), {}, checks.checks()};
    ChecksResult result = result_of_outcome(found);
    if (!confine) {
      const auto follow = [&](CheckContext& same) { return follow_robust_reads(same, found); };
      const ChecksResult followed = run_one({"the values of loads out of range", follow}, context);
      if (followed.failure.empty())
        result = followed;
      else
        result.add(followed);
    }
    if (checks.partly_checked() > 0)
      result.not_checked.push_back(
          strf("only the start of a tensor is checked against the bound range ({})",
               count_text(checks.partly_checked(), "place")));
    if (built) {
      const std::unique_lock lock = context.replayer.lock_device();
      result.output =
          check_instrumented_output(context.replayer, *built, options.check, *options.output);
    }
    return result;
  }
};

class CheckRunner {
 public:
  // If the shader has passes, `pass` says which of them to check.
  CheckRunner(const CaptureFolder& folder, const Shader& shader, size_t pass,
              const ChecksOptions& options)
      : folder_(folder), shader_(shader), pass_(pass), options_(options) {}

  ChecksResult run() {
    const std::vector<ShaderCheck> checks = further_checks();
    std::vector<size_t> all(checks.size());
    std::iota(all.begin(), all.end(), 0);
    try {
      return run_together(Indices::kChecked, all);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      if (error.status() != kCouldNot) throw;
    }
    // It is not known which check caused the failure, so each gets a request of its own.
    ChecksResult result;
    try {
      result = run_together(Indices::kChecked, {});
    } catch (const Error& error) {
      os::throw_if_interrupted();
      return run_confined(error);
    }
    if (result.hangs) return result;
    for (const size_t i : all) {
      try {
        result.add(run_together(Indices::kLeftOut, {i}));
      } catch (const Error& error) {
        os::throw_if_interrupted();
        result.add(failed_shader_check(checks[i], error.what()));
      }
    }
    return result;
  }

 private:
  // An access out of bounds may crash a run, and the findings are then lost. A run with confined
  // indices finds them.
  ChecksResult run_confined(const Error& crash) {
    ChecksResult result = run_together(Indices::kConfined, {});
    if (result.findings.empty()) throw Error(crash.status(), crash.what());
    result.not_checked.push_back(
        strf("only indices and ranges were checked. It ran with its indices kept within bounds, "
             "since as it is: {}",
             crash.what()));
    result.failure = result.not_checked.back();
    return result;
  }

  ChecksResult run_together(Indices indices, const std::vector<size_t>& further) {
    process::Isolation isolation = options_.replay.isolation;
    isolation.runs_after_gpu_loss =
        indices == Indices::kConfined && options_.depth == CheckDepth::kFull;
    return process::ask(isolation, RunChecks{folder_, shader_, pass_, options_, indices, further});
  }

  const CaptureFolder& folder_;
  const Shader& shader_;
  size_t pass_;
  const ChecksOptions& options_;
};

}  // namespace

void ChecksResult::add(const ChecksResult& other) {
  findings.insert(findings.end(), other.findings.begin(), other.findings.end());
  not_checked.insert(not_checked.end(), other.not_checked.begin(), other.not_checked.end());
  if (failure.empty()) failure = other.failure;
  places += other.places;
  hangs = hangs || other.hangs;
}

ChecksResult run_checks(const CaptureFolder& folder, const Shader& shader,
                        const ChecksOptions& options) {
  ChecksResult result = CheckRunner(folder, shader, 0, options).run();
  for (size_t i = 1; i < shader.passes.size() && !result.hangs; ++i)
    result.add(CheckRunner(folder, shader, i, options).run());
  if (!result.hangs) result.add(check_subgroup_sizes(folder, shader, options));
  return result;
}

}  // namespace vkr
