#include "replay/application/shape_checker.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/application/push_sample.h"
#include "replay/process/progress.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

constexpr size_t kIndirectSamples = 8;

}  // namespace

ShapeChecker::ShapeChecker(const Replacements& replacements, ComparisonOptions options,
                           CaptureRunOptions run)
    : replacements_(replacements), options_(std::move(options)), run_(std::move(run)) {}

void ShapeChecker::add_passed(const Capture& capture) {
  shapes_[shape_key(capture)].passed.insert(
      replacements_.significant_bytes(capture.shader, capture.push_constants));
}

void ShapeChecker::add_reached(const log::Log& log) {
  const std::vector<uint32_t> occurrences = measure::occurrences(log);
  std::set<const Shape*> new_shapes;
  for (size_t i = 0; i < log.dispatches.size(); ++i) {
    const ShapeKey& key = log.shapes[log.dispatches[i].shape].key;
    const Bytes& pushed = log.arguments[log.dispatches[i].arguments].push_constants;
    if (replacements_.find(key, pushed) == nullptr) continue;
    Shape& shape = shapes_[key];
    if (shape.reached.empty()) new_shapes.insert(&shape);
    if (key.groups == kIndirectGroups && new_shapes.contains(&shape))
      shape.indirect_occurrences.push_back(occurrences[i]);
    const Bytes value = replacements_.significant_bytes(key.pipeline.shader, pushed);
    if (shape.reached.emplace(value, occurrences[i]).second && !shape.passed.contains(value))
      shape.pending.push_back(value);
  }
}

std::set<uint64_t> ShapeChecker::pick_occurrences(Shape& shape) {
  std::set<uint64_t> occurrences;
  const std::vector<Bytes> values = std::exchange(shape.pending, {});
  for (const size_t i : sample_push_constants(values, kMaxPushKinds - shape.picked)) {
    occurrences.insert(shape.reached.at(values[i]));
    ++shape.picked;
  }
  const std::vector<uint64_t> indirect = std::exchange(shape.indirect_occurrences, {});
  for (size_t i = 0; i < kIndirectSamples && indirect.size() > 1; ++i)
    occurrences.insert(indirect[i * (indirect.size() - 1) / (kIndirectSamples - 1)]);
  return occurrences;
}

void ShapeChecker::check_reached() {
  if (!options_.check.enabled) return;
  std::vector<SampledDispatch> wanted;
  for (auto& [key, shape] : shapes_)
    for (const uint64_t occurrence : pick_occurrences(shape)) wanted.push_back({key, occurrence});
  if (wanted.empty() || rejection_ != kFine) return;
  process::print_message(strf("capturing {} that the variant reaches, to check it there",
                              count_text(wanted.size(), "more dispatch")));
  visit_dispatches(wanted, run_, {},
                   {[&](size_t, const CaptureFolder& folder) {
                      check_capture(folder);
                      return rejection_ == kFine;
                    },
                    [&](size_t i, const std::string& why) {
                      if (std::string& problem = shapes_[wanted[i].shape].problem; problem.empty())
                        problem = why;
                    }});
}

void ShapeChecker::check_capture(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const ShapeKey key = shape_key(capture);
  // No shader runs in an empty grid.
  if (std::ranges::count(capture.groups, 0U) > 0) return add_passed(capture);
  const RuledVariant* ruled = replacements_.find(key, capture.push_constants);
  if (ruled == nullptr) return;
  Comparison result;
  try {
    result = check_rules_on(folder, {*ruled}, options_, replacements_.names(capture.shader));
  } catch (const Error& error) {
    throw Error(error.status(), strf("its capture could not be replayed: {}", error.what()));
  }
  const VariantResult& variant = result.variants[0];
  checks_.push_back({capture.name, capture.shader, capture.groups, capture.pipeline.specialization,
                     to_hex(capture.push_constants), capture.occurrence,
                     capture_command_line(key, capture.occurrence, run_.driver, run_.application),
                     variant});

  const OutputCheck& check = variant.check;
  const bool replays_rightly = result.baseline && result.baseline->check.exit_status() != kDiffers;
  if (check.passed()) add_passed(capture);
  if (variant.error || check.passed() ||
      (check.verdict == OutputVerdict::kDiffers && replays_rightly))
    rejection_ = result.exit_status;
  else
    shapes_[key].problem =
        check.reason.empty() ? "the captured shader's own output differs in replay" : check.reason;
}

ShapeCoverage ShapeChecker::coverage(const ShapeKey& key) const {
  const auto found = shapes_.find(key);
  ShapeCoverage coverage;
  if (found != shapes_.end()) {
    const Shape& shape = found->second;
    coverage.push_kinds = shape.reached.size();
    coverage.push_kinds_checked = std::ranges::count_if(
        shape.passed, [&](const Bytes& value) { return shape.reached.contains(value); });
    coverage.problem = shape.problem;
  }
  if (!options_.check.enabled)
    coverage.problem = kCheckNotAskedFor;
  else if ((found == shapes_.end() || found->second.passed.empty()) && coverage.problem.empty())
    coverage.problem = "no run with the application's own shaders had it, so it was not captured";
  return coverage;
}

std::vector<std::string> ShapeChecker::problems() const {
  std::vector<std::string> all;
  for (const auto& [key, shape] : shapes_)
    if (!shape.problem.empty())
      all.push_back(strf("the variant could not be checked on {}, {} groups: {}",
                         key.pipeline.name.empty() ? key.pipeline.shader : key.pipeline.name,
                         groups_text(key.groups), shape.problem));
  return all;
}

}  // namespace vkr
