#include "replay/analysis/find_faults.h"

#include <algorithm>

#include "replay/gpu/requirements.h"
#include "replay/jobs/each_capture.h"
#include "replay/jobs/findings.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"
#include "replay/jobs/run_checks.h"

namespace vkr {
namespace {

struct DeviceLimits {
  DeviceName device;
  std::vector<std::string> exceeded;

  void fields(Fields& f) {
    f.key("device", device);
    f.key("exceeded", exceeded);
  }
};

DeviceLimits check_device_limits(const Capture& capture, const Shader& shader,
                                 const ReplayOptions& options) {
  return run_in_child(options.isolation, [&] {
    const gpu::Instance instance(capture.application, {});
    const gpu::PhysicalDevice& device = instance.choose(options.device, capture.device);
    gpu::Features features(device);
    return DeviceLimits{device_name(device), gpu::enable_for(shader, device, features).over_limits};
  });
}

void run_all_checks(const CaptureFolder& folder, const Shader& shader,
                    const AnalysisOptions& options, SanitizeResult& result) {
  const auto check_output = [&](Replayer& replayer, const InstrumentedAndPlain& built) {
    return check_instrumented_output(folder, replayer, built, options);
  };
  const ChecksResult found =
      run_checks(folder, shader, {options.replay, options.check, CheckDepth::kFull, check_output});
  if (found.output) take_output_check(result, *found.output);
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
  const DeviceLimits limits = check_device_limits(folder.capture(), shader, options.replay);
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
