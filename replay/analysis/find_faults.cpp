#include "replay/analysis/find_faults.h"

#include <algorithm>

#include "replay/gpu/requirements.h"
#include "replay/instrument/access_checks.h"
#include "replay/jobs/each_capture.h"
#include "replay/jobs/findings.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"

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

// With `confine`, indices are forced within their bounds, which changes the shader's output.
std::vector<Finding> check_accesses(const CaptureFolder& folder, const Analysis& analysis,
                                    const AnalysisOptions& options, bool confine,
                                    SanitizeResult& result) {
  AccessChecks checks(analysis, folder.capture(), confine);
  const InstrumentedShader instrumented = checks.instrument(options.replay.compiler);
  const Words report =
      replay_instrumented(folder, analysis.shader, instrumented, options, result, !confine);
  result.checks = uint64_t{checks.checks()};
  if (checks.partly_checked() > 0)
    result.notes.add(strf("only the start of a tensor is checked against the bound range ({})",
                          count_text(checks.partly_checked(), "place")));
  return checks.read(report);
}

// The first run leaves the indices as they are, so that its output shows the instrumentation to be
// harmless. If an access out of bounds crashes that run, its findings are lost, and a second run
// with confined indices finds them.
std::vector<Finding> check_accesses_surviving_a_crash(const CaptureFolder& folder,
                                                      const Analysis& analysis,
                                                      const AnalysisOptions& options,
                                                      SanitizeResult& result) {
  try {
    return check_accesses(folder, analysis, options, false, result);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (error.status() != kCouldNot) throw;
    AnalysisOptions confined = options;
    confined.replay.isolation.runs_after_gpu_loss = true;
    std::vector<Finding> findings = check_accesses(folder, analysis, confined, true, result);
    if (findings.empty()) throw;
    result.notes.add(
        strf("it ran with its indices kept within bounds, since as it is: {}", error.what()));
    return findings;
  }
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
  const auto not_run = [&](const std::string& reason) {
    result.check = OutputCheck::not_checked(reason);
    result.checks = NotMeasured{reason};
  };
  if (std::ranges::count(findings, FindingKind::kLimit, &Finding::kind) > 0) {
    not_run("a shader that is past a limit is not run");
  } else {
    try {
      for (Finding& finding : check_accesses_surviving_a_crash(folder, analysis, options, result))
        findings.push_back(std::move(finding));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      if (findings.empty()) throw;
      not_run(error.what());
    }
  }
  result.findings = report_findings(findings);
  result.exit_status =
      std::ranges::all_of(findings, &Finding::permitted) ? result.check.exit_status() : kDiffers;
  return result;
}

}  // namespace vkr
