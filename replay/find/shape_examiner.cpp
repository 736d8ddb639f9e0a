#include "replay/find/shape_examiner.h"

#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr {

void ShapeExaminer::take_dispatch(const Watched& dispatch) {
  if (!dispatch->is_selected) return;
  const DispatchOutline& outline = *dispatch->outline;
  auto& uncaptured =
      uncaptured_.try_emplace({outline.name, outline.shader, outline.groups}, dispatch->name)
          .first->second;
  if (!dispatch->can_be_replayed()) return;
  uncaptured.reset();
  const std::optional<Rank> rank = rank_of(dispatch->capture->capture());
  if (!rank) return;
  const bool is_first_of_shape = *rank < kNewConstants;
  if (*rank == kNanSuspect ||
      (is_first_of_shape ? for_shapes_ : for_further_).take(*dispatch->capture))
    samples_.emplace(*rank, dispatch);
  else if (is_first_of_shape)
    record(*dispatch, examine(*dispatch), true);
}

std::optional<ShapeExaminer::Rank> ShapeExaminer::rank_of(const Capture& capture) {
  constexpr size_t kMaxOfShape = 16;
  constexpr size_t kMaxOfKey = 4;
  const ShapeKey shape = shape_key(capture);
  const uint64_t key = access_key(capture);
  std::multiset<uint64_t>& keys = shapes_[shape];
  Rank rank = keys.contains(key) ? kRepeat : kNewConstants;
  if (keys.empty()) rank = pipelines_.insert(shape.pipeline).second ? kNewPipeline : kNewGrid;
  // `sanitize` gives the line at which a NaN is made.
  if (capture.position->may_have_stored_nan && !samples_.contains(kNanSuspect))
    rank = kNanSuspect;
  else if (keys.size() >= kMaxOfShape || keys.count(key) >= kMaxOfKey)
    return std::nullopt;
  keys.insert(key);
  return rank;
}

void ShapeExaminer::finish() {
  constexpr double kTimeForFurtherS = 3;
  for (const auto& [name, dispatch] : uncaptured_)
    if (dispatch) result.skip(*dispatch, "no dispatch of its shape was captured");
  const Deadline limit(options_.time_limit_s);
  Deadline for_further(kTimeForFurtherS);
  const std::vector<std::pair<Rank, Watched>> samples(samples_.begin(), samples_.end());
  std::vector<Measured<Examined>> all(samples.size());
  const auto examine_in_time = [&](size_t i) {
    const auto& [rank, dispatch] = samples[i];
    if (rank >= kNewConstants && for_further.passed()) return;
    process::progress(strf("seeking `{}` in capture {} of {}", name_of(kind()), i + 1, all.size()));
    all[i] = rank == kNewGrid && limit.passed()
                 ? NotMeasured{"its pipeline was examined with another grid before --time-limit"}
                 : examine(*dispatch);
    if (rank < kNewConstants) for_further = Deadline(kTimeForFurtherS);
  };
  process::run_overlapping(
      samples.size(),
      [&](size_t i) -> const Capture& { return samples[i].second->capture->capture(); },
      examine_in_time);
  for (size_t i = 0; i < all.size(); ++i)
    record(*samples[i].second, all[i], samples[i].first < kNewConstants);
}

Measured<ShapeExaminer::Examined> ShapeExaminer::examine(const WatchedDispatch& dispatch) const
    try {
  if (kind() == FaultKind::kFault) {
    VariantMaker maker(*dispatch.capture, options_.replay.compiler);
    return Examined{.sanitized = find_faults(*dispatch.capture, maker,
                                             {.replay = options_.replay, .check = options_.check})};
  }
  const DispatchVerdict verdict =
      judge_dispatch({kind(), *dispatch.capture, options_.replay, options_.check});
  if (verdict.kind == DispatchVerdict::kSkipped) return NotMeasured{verdict.reason};
  return Examined{verdict};
} catch (const Error& error) {
  os::throw_if_interrupted();
  return NotMeasured{error.what()};
}

void ShapeExaminer::record(const WatchedDispatch& dispatch, const Measured<Examined>& examined,
                           bool is_first_of_shape) {
  if (!examined) {
    if (is_first_of_shape) result.skip(dispatch.name, examined.why_not);
    return;
  }
  ++result.examined;
  const auto& [verdict, found] = *examined;
  if (verdict.kind == DispatchVerdict::kFaulty &&
      reported_.emplace(dispatch.name.shader, "", "").second)
    add_fault(dispatch, verdict.reason).found.binding = verdict.binding;
  for (const ReportedFinding& finding : found.findings) {
    const std::string rule(name_of(finding.kind));
    if (finding.permitted ||
        !reported_.emplace(dispatch.name.shader, rule, without_digits(finding.message)).second)
      continue;
    FoundDispatch& fault = add_fault(dispatch, finding.message).found;
    fault.rule = rule;
    fault.place = finding.place;
  }
  if (!is_first_of_shape) return;
  for (const std::string& what : found.not_checked) result.skip(dispatch.name, "sanitize: " + what);
}

}  // namespace vkr
