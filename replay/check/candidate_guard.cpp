#include "replay/check/candidate_guard.h"

#include <algorithm>

#include "replay/instrument/access_checks.h"
#include "replay/instrument/findings.h"
#include "replay/instrument/hang_checks.h"
#include "replay/model/judgement.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {
namespace {

// Any shader may make this many trips in one invocation. Lavapipe ends loops by itself after twice
// as many.
constexpr uint32_t kLeastTripLimit = 1U << 15;
constexpr uint32_t kGreatestTripLimit = 1U << 31;
// A candidate may make this many times the trips that the captured shader needs for the same work.
constexpr double kTripMargin = 16;
constexpr double kTripLimitGrowth = 4;
// With that growth, the next run stays below the 2 s of a driver's watchdog.
constexpr double kCandidatePatienceS = 0.25;
// The captured shader is known to end, unless confining its indices changes its loops.
constexpr double kCapturedPatienceS = 4;
constexpr size_t kMaxCapturedSplits = 3;

uint32_t as_trip_limit(double trips) {
  return static_cast<uint32_t>(std::clamp<double>(trips, kLeastTripLimit, kGreatestTripLimit));
}

double volume_of(const Groups& size) { return std::max(1.0, 1.0 * size[0] * size[1] * size[2]); }

std::set<size_t> first_indices(size_t count) {
  std::set<size_t> all;
  while (all.size() < count) all.insert(all.size());
  return all;
}

std::vector<ReportedFinding> with_subjects(const std::vector<Finding>& findings, bool by_place) {
  std::vector<ReportedFinding> all;
  for (const Finding& finding : findings) {
    all.push_back(report_findings({finding})[0]);
    if (by_place) all.back().subject += strf(" at {}", finding.place.value_or(0));
  }
  return all;
}

// The size of each shared variable beyond a multiple of 16 bytes, by the variable's id. It is empty
// unless cooperative matrices are loaded from shared memory or stored to it.
std::map<uint32_t, uint64_t> odd_shared_bytes(const Analysis& analysis) {
  const auto is_shared = [](const spirv::Instruction& one) {
    return one.op() == spv::OpVariable && one[3] == spv::StorageClassWorkgroup;
  };
  std::map<uint32_t, uint64_t> sizes;
  if (std::ranges::none_of(find_accesses(analysis), [&](const AccessPath& path) {
        return path.matrix && is_shared(analysis.module.definition(path.root));
      }))
    return sizes;
  for (const spirv::Instruction& one : analysis.module.instructions())
    if (is_shared(one))
      sizes[one[2]] = analysis.types.size_bytes(analysis.module.definition(one[1])[3]) % 16;
  return sizes;
}

std::string split_text(const HangChecks::Split& split) {
  const bool is_workgroup = split.among == Together::kWorkgroup;
  return strf("only some invocations of a {} would reach a {}{}",
              is_workgroup ? "workgroup" : "subgroup",
              is_workgroup ? "barrier or another operation of the whole workgroup"
                           : "cooperative-matrix operation",
              split.where.line != 0 ? strf(", after the branch in line {}", split.where.line) : "");
}

}  // namespace

struct CandidateGuard::Run : HangChecks::Outcome {
  bool is_cut_short = false;
  double time_s = 0;
  std::vector<Finding> findings;
};

CandidateGuard::CandidateGuard(Replayer& replayer, const Shader& captured, std::string compiler)
    : replayer_(replayer), captured_(captured), compiler_(std::move(compiler)) {
  try {
    measure_captured();
  } catch (const Error& error) {
    why_unmeasured_ = error.what();
  }
}

void CandidateGuard::measure_captured() {
  const Analysis analysis(captured_);
  instructions_ = analysis.module.instructions().size();
  odd_shared_bytes_ = odd_shared_bytes(analysis);
  blocks_ = analysis.flow.blocks().size();
  const Limits limits{kLeastTripLimit, kGreatestTripLimit, kCapturedPatienceS};
  Run found = run(analysis, splits_, limits);
  // A split ends the run, so the next one shows only without the vote at this one.
  for (; found.split; found = run(analysis, splits_, limits)) {
    splits_.insert(found.split->block);
    if (splits_.size() > kMaxCapturedSplits) splits_ = first_indices(blocks_);
  }
  if (found.is_cut_short)
    throw Error::could_not("its loops did not end within {} trips", found.most_trips);
  trips_ = found.most_trips;
  time_s_ = found.time_s;
  findings_ = std::move(found.findings);
}

// With fewer invocations in a workgroup or in the grid, each has more of the work.
CandidateGuard::Limits CandidateGuard::limits_for(const Shader& candidate) const {
  const double in_workgroup =
      volume_of(workgroup_size_of(captured_)) / volume_of(workgroup_size_of(candidate));
  const double in_grid = in_workgroup * volume_of(captured_.groups) / volume_of(candidate.groups);
  return {as_trip_limit(2.0 * trips_),
          as_trip_limit(kTripMargin * trips_ * std::max({1.0, in_workgroup, in_grid})),
          std::max(kCandidatePatienceS, 2 * time_s_)};
}

// Nobody knows how long a trip takes. So the limit starts low, and grows while runs stay short.
CandidateGuard::Run CandidateGuard::run(const Analysis& analysis, const std::set<size_t>& may_split,
                                        const Limits& limits) const {
  AccessChecks accesses(analysis, replayer_.capture(), true);
  HangChecks hangs(accesses.instrumenter(), analysis, limits.first_trips);
  accesses.add_light_checks();
  hangs.instrument(may_split);
  InstrumentedShader instrumented = accesses.instrumenter().finish_shader(compiler_);
  // A run that is cut short may compute any address. Replayer::build() reports those of a whole
  // run.
  if (instrumented.shader.interface.follows_device_addresses) {
    const std::unique_lock lock = replayer_.lock_device();
    instrumented.shader = replayer_.with_address_guard(instrumented.shader, false);
  }
  InstrumentedRun guarded(replayer_, instrumented);
  const std::unique_lock lock = replayer_.lock_device();
  for (uint32_t limit = limits.first_trips;;) {
    const process::OwnTime stopwatch;
    const Words report = guarded.run();
    Run found{hangs.read(report)};
    found.time_s = stopwatch.elapsed_s();
    found.is_cut_short = found.most_trips >= limit;
    found.findings = accesses.read(report);
    if (!found.is_cut_short || found.split || limit >= limits.most_trips ||
        (found.time_s > limits.patience_s && !replayer_.device().physical().is_cpu()))
      return found;
    limit = std::min(as_trip_limit(kTripLimitGrowth * limit), limits.most_trips);
    // The ballots of the run that was cut short would end the next one too.
    instrumented.report[0] = limit;
    guarded.set_report_start(instrumented.report);
  }
}

std::string CandidateGuard::find_new_fault(const Shader& candidate) const {
  if (!why_unmeasured_.empty())
    return "the captured shader could not be run with the checks for hangs and faults: " +
           why_unmeasured_;
  const Analysis analysis(candidate);
  const bool is_same_code = analysis.module.instructions().size() == instructions_;
  // The driver places shared variables, so no run can see whether a matrix in one is aligned.
  for (const auto& [variable, odd_bytes] : odd_shared_bytes(analysis))
    if (const auto own = odd_shared_bytes_.find(variable);
        is_same_code && own != odd_shared_bytes_.end() && own->second == 0 && odd_bytes != 0)
      return "the size of a shared variable would no longer be a multiple of 16 bytes, which can "
             "misalign the cooperative matrices in shared memory";
  // In other code, any branch may be one at which the captured shader's workgroups split.
  const size_t blocks = analysis.flow.blocks().size();
  const Run found =
      run(analysis, splits_.empty() || blocks == blocks_ ? splits_ : first_indices(blocks),
          limits_for(candidate));
  if (found.split) return split_text(*found.split);
  if (found.is_cut_short)
    return strf(
        "its loops did not end within {} trips in one invocation, and the captured shader needs {}",
        found.most_trips, trips_);
  // In the same code, a fault of the captured shader excuses only that one access.
  const std::vector<ReportedFinding> added = new_findings(
      with_subjects(found.findings, is_same_code), with_subjects(findings_, is_same_code));
  return added.empty() ? "" : added[0].message;
}

void CandidateGuard::expect_safe(const Shader& candidate) const {
  const std::string prefix = "it was not run, because ";
  std::string fault;
  try {
    fault = find_new_fault(candidate);
  } catch (const Error& error) {
    throw Error(error.status(), prefix + error.what());
  }
  if (!fault.empty()) throw Error(why_unmeasured_.empty() ? kDiffers : kCouldNot, prefix + fault);
}

}  // namespace vkr
