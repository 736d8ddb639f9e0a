#include "replay/commands/sanitize.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/commands/each_variant.h"
#include "replay/commands/findings.h"
#include "replay/gpu/requirements.h"
#include "replay/instrument/access_checks.h"

namespace vkr {
namespace {

void add_device_limits(const Capture& capture, const Shader& subject, const ReplayOptions& options,
                       std::vector<Finding>& findings, Json& json) {
  const Json sent = process::isolated_result(options.isolation, [&] {
    const gpu::Instance instance(capture.application, {});
    const gpu::PhysicalDevice& device = instance.choose(options.device, capture.device);
    gpu::Features features(device);
    return Json{{"device", device_json(device)},
                {"over", gpu::enable_for(subject, device, features).over_limits}};
  });
  json["device"] = sent["device"];
  for (const std::string what : sent["over"]) findings.push_back({"limit", "it needs " + what});
}

std::vector<Finding> run_checks(const CaptureFolder& folder, const Analysis& analysis,
                                const ProbeRequest& request, bool confine, Json& json) {
  AccessChecks checks(analysis, folder.capture(), confine);
  const InstrumentedShader probed = checks.instrument(request.replay.compiler);
  const Words report = run_probed(folder, analysis.shader, probed, request, json, !confine);
  json["checks"] = checks.checks();
  if (checks.partly_checked() > 0)
    add_notes(json, {strf("only the start of a tensor is checked against the bound range ({})",
                          count_text(checks.partly_checked(), "place"))});
  return checks.read(report);
}

// First as the shader is, so that its output shows the instrumentation to be harmless. If a stray
// access crashes that, the findings are lost with it.
std::vector<Finding> run_carefully(const CaptureFolder& folder, const Analysis& analysis,
                                   const ProbeRequest& request, Json& json) {
  try {
    return run_checks(folder, analysis, request, false, json);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (error.status() != kCouldNot) throw;
    std::vector<Finding> findings = run_checks(folder, analysis, request, true, json);
    if (findings.empty()) throw;
    add_notes(json, {strf("it ran with its indices kept within bounds, since as it is: {}",
                          error.what())});
    return findings;
  }
}

Result sanitize_one(const CaptureFolder& folder, VariantMaker& maker, const ProbeRequest& request) {
  maker.accept_past_limits();
  const Shader subject = make_subject(maker, request);
  const Analysis analysis(subject);
  Result result{identity_json(folder)};
  Json& json = result.json;
  json["variant"] = request.variant.empty() ? Json() : Json(subject.label);
  json["tolerance"] = tolerance_options(request.check);
  add_notes(json, subject.notes);
  std::vector<Finding> findings = find_broken_rules(analysis);
  add_device_limits(folder.capture(), subject, request.replay, findings, json);
  const auto not_run = [&](const std::string& reason) {
    json["check"] = not_checked_json(reason);
    set_unmeasured(json, "checks", reason);
  };
  if (std::ranges::find(findings, "limit", &Finding::kind) != findings.end()) {
    not_run("a shader that is past a limit is not run");
  } else {
    try {
      for (Finding& finding : run_carefully(folder, analysis, request, json))
        findings.push_back(std::move(finding));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      if (findings.empty()) throw;
      not_run(error.what());
    }
  }
  json["findings"] = findings_json(findings);
  result.status = std::ranges::all_of(findings, &Finding::permitted)
                      ? status_of_check(json["check"])
                      : kDiffers;
  return result;
}

}  // namespace

Result sanitize(const ProbeRequest& request) {
  const SetVariants set(request.path, {request.variant}, request.selector, request.replay.compiler);
  return for_each_variant(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    return sanitize_one(folder, maker, request);
  });
}

}  // namespace vkr
