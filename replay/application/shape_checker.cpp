#include "replay/application/shape_checker.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/application/push_sample.h"
#include "replay/process/progress.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

// This bounds the staging memory and the disk space that one run of the application needs.
constexpr size_t kMaxCapturesPerRun = 32;
constexpr size_t kIndirectSamples = 8;

// The same variant, with its code taken from the file that the application will run.
VariantSpec with_code_from(const Path& spirv, VariantSpec spec) {
  spec.source = VariantSpec::kSpirv;
  spec.file = spirv;
  spec.defines.clear();
  spec.as_it_is = true;
  return spec;
}

}  // namespace

ShapeChecker::ShapeChecker(const Replacements& replacements, Path folder, VariantSpec spec,
                           ComparisonOptions options, CaptureRunOptions run)
    : replacements_(replacements),
      folder_(std::move(folder)),
      spec_(std::move(spec)),
      options_(std::move(options)),
      run_(std::move(run)) {
  // Only the check matters here, since the times come from the application.
  options_.timing = {.iterations = 1, .caches = Caches::kWarm};
  options_.isa = {};
}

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
    if (!replacements_.applies_to(key, pushed)) continue;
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
  std::set<Dispatch> wanted;
  for (auto& [key, shape] : shapes_)
    for (const uint64_t occurrence : pick_occurrences(shape)) {
      wanted.emplace(key, occurrence);
      if (wanted.size() == kMaxCapturesPerRun) capture_and_check(std::exchange(wanted, {}));
    }
  capture_and_check(std::move(wanted));
}

void ShapeChecker::capture_and_check(std::set<Dispatch> wanted) {
  if (wanted.empty() || rejection_ != kFine) return;
  process::print_message(strf("capturing {} that the variant reaches, to check it there",
                              count_text(wanted.size(), "more dispatch")));
  CaptureRunOptions options = run_;
  for (const auto& [key, occurrence] : wanted)
    options.picks.push_back({occurrence_key(key), occurrence});
  const ScratchFolder scratch;
  const auto [ran, paths] = capture_picks(options, scratch.path());
  for (const Path& path : paths) {
    const CaptureFolder folder(path);
    const Capture& capture = folder.capture();
    if (!replacements_.applies_to(shape_key(capture), capture.push_constants)) continue;
    wanted.erase({shape_key(capture), capture.occurrence});
    check_capture(folder);
    if (rejection_ != kFine) return;
  }
  for (const auto& [key, occurrence] : wanted)
    if (std::string& problem = shapes_[key].problem; problem.empty())
      problem = why_not_captured(ran, key, occurrence);
}

void ShapeChecker::check_capture(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const ShapeKey key = shape_key(capture);
  // No shader runs in an empty grid.
  if (std::ranges::count(capture.groups, 0U) > 0) return add_passed(capture);
  const VariantSpec spec = with_code_from(replacements_.code_in(folder_, capture.shader), spec_);
  Comparison result;
  try {
    VariantMaker maker(folder, options_.replay.compiler);
    maker.use_names(replacements_.names(capture.shader));
    result = compare_variants(folder, maker, {spec}, options_);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (!process::gpu_loss(options_.replay.isolation).empty()) throw;
    shapes_[key].problem = strf("its capture could not be replayed: {}", error.what());
    return;
  }
  VariantResult& variant = result.variants[0];
  variant.label = spec_.label();
  if (variant.error)
    variant.error->message = replace_all(variant.error->message, spec.label(), variant.label);
  // A single run gives no time that is worth reporting.
  variant.speed = {};
  variant.time.reset();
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
