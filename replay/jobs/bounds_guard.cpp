#include "replay/jobs/bounds_guard.h"

#include "replay/engine/instrumented_run.h"
#include "replay/instrument/access_checks.h"
#include "replay/jobs/findings.h"
#include "replay/results/judgement.h"

namespace vkr {

std::vector<ReportedFinding> BoundsGuard::find_faults(const Shader& shader) {
  const Analysis analysis(shader);
  AccessChecks checks(analysis, replayer_.capture(), true);
  const InstrumentedShader instrumented = checks.instrument(compiler_, false);
  // Accesses through tensor layouts cannot be confined, and such a shader compiles slowly.
  if (checks.partly_checked() > 0) return {};
  return report_findings(checks.read(InstrumentedRun(replayer_, instrumented).run()));
}

std::string BoundsGuard::find_new_fault(const Shader& variant) {
  const std::vector<ReportedFinding> found = find_faults(variant);
  if (new_findings(found, {}).empty()) return "";
  std::call_once(captured_checked_, [&] { of_captured_ = find_faults(captured_); });
  const std::vector<ReportedFinding> added = new_findings(found, of_captured_);
  return added.empty() ? "" : added[0].message;
}

}  // namespace vkr
