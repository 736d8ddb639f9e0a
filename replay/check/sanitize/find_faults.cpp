#include "replay/check/sanitize/find_faults.h"

#include <algorithm>

#include "replay/check/sanitize/run_checks.h"
#include "replay/gpu/requirements.h"
#include "replay/instrument/findings.h"
#include "replay/store/each_capture.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

struct DeviceLimits {
  DeviceName device;
  std::vector<std::string> exceeded;
};

struct CheckDeviceLimits {
  CaptureFolder folder;
  Shader shader;
  std::string device;

  DeviceLimits run() const {
    const auto instance = start_instance(folder.capture().application);
    const gpu::PhysicalDevice& chosen = instance->choose(device, folder.capture().device);
    gpu::Features features(chosen);
    return {device_name(chosen), gpu::enable_for(shader, chosen, features).over_limits};
  }
};

void run_all_checks(const CaptureFolder& folder, const Shader& shader,
                    const AnalysisOptions& options, SanitizeResult& result) {
  const ChecksResult found = run_checks(
      folder, shader, {options.replay, options.check, CheckDepth::kFull, options.output_check()});
  if (found.output) take_output_check(result, *found.output);
  if (found.hangs) result.check = OutputCheck::not_checked("the dispatch may not end");
  result.findings.insert(result.findings.end(), found.findings.begin(), found.findings.end());
  result.not_checked = found.not_checked;
  result.checks = found.places;
}

}  // namespace

SanitizeResult find_faults(const CaptureFolder& folder, VariantMaker& maker,
                           const AnalysisOptions& options) {
  maker.accept_past_limits();
  const Shader shader = shader_to_analyse(maker, options);
  const Analysis analysis(shader);
  SanitizeResult result;
  result.capture = identity_of(folder);
  if (!options.variant.empty()) result.variant = shader.label;
  result.tolerance = tolerance_options(options.check);
  result.notes.add(shader.notes);

  std::vector<Finding> findings = find_broken_rules(analysis);
  const DeviceLimits limits = process::ask(
      options.replay.isolation, CheckDeviceLimits{folder, shader, options.replay.device});
  result.device = limits.device;
  for (const std::string& what : limits.exceeded)
    findings.push_back({FindingKind::kLimit, "it needs " + what});
  result.findings = report_findings(findings);
  const auto not_run = [&](const std::string& reason) {
    result.check = OutputCheck::not_checked(reason);
    result.checks = NotMeasured{reason};
  };
  if (std::ranges::count(findings, FindingKind::kLimit, &Finding::kind) > 0) {
    not_run("a shader that is past a limit is not run");
  } else {
    try {
      run_all_checks(folder, shader, options, result);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      if (findings.empty()) throw;
      not_run(error.what());
    }
  }
  result.exit_status = std::ranges::all_of(result.findings, &ReportedFinding::permitted)
                           ? result.check.exit_status()
                           : kDiffers;
  return result;
}

}  // namespace vkr
