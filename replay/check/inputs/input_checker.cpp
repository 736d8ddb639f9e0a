#include "replay/check/inputs/input_checker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/vulkan/tables.h"
#include "replay/worker/descriptor_use.h"
#include "replay/worker/reads.h"

namespace vkr {
namespace {

constexpr int kRunsForDeterminism = 6;
// These are normalised mean squared errors, and a factor between two of them. The least is that of
// a few roundings of a 32-bit float.
constexpr double kLeastRoundingError = 1e-12;
constexpr double kMostRoundingError = 1e-2;
constexpr double kRoundingMargin = 100;

double largest_nmse(const OutputCheck& check) {
  double largest = 0;
  for (const Mismatch& mismatch : check.mismatches)
    if (is_float(mismatch.type)) largest = std::max(largest, mismatch.difference.needed_nmse());
  return largest;
}

measure::Tolerance nmse_tolerance(double nmse) {
  measure::Tolerance tolerance;
  tolerance.nmse = nmse;
  return tolerance;
}

}  // namespace

InputChecker::InputChecker(Replayer& replayer, const Shader& captured, CheckOptions options)
    : replayer_(replayer),
      options_(std::move(options)),
      deriver_(replayer, captured),
      captured_footprint_(find_footprint(replayer, deriver_.original())) {}

Coverage InputChecker::bytes_to_compare(const Program& program) const {
  Coverage coverage = program.writable;
  for (size_t i = 0; i < coverage.size(); ++i)
    if (!deriver_.original().writable[i].empty())
      coverage[i].add({0, replayer_.capture().regions[i].size_bytes});
  return coverage;
}

Coverage InputChecker::output_of_original(const Footprint& footprint) const {
  return footprint.why_incomplete.empty() ? footprint.written : deriver_.original().writable;
}

bool InputChecker::load(const DerivedInput& input) {
  input_ = input;
  if (!deriver_.load(input)) return false;
  // Other values seldom change what is written. find_misbehaviour() corrects this if they do.
  output_ = output_of_original(captured_footprint_);
  writes_more_ = false;
  if (input.constants.empty() && input.image_sizes.empty()) return true;
  const Footprint footprint = find_footprint(replayer_, deriver_.original());
  output_ = output_of_original(footprint);
  writes_more_ = footprint.size_bytes() > captured_footprint_.size_bytes();
  if (input.size == DerivedInput::Size::kNotChanged) return true;
  if (input.size == DerivedInput::Size::kLarger) return !writes_same_values();
  return footprint.size_bytes() < captured_footprint_.size_bytes() ||
         (input.size == DerivedInput::Size::kSmaller && !writes_same_values());
}

// Whether the captured shader's output is the same with the loaded size as with the one before: the
// captured size, or the last step by which it grew.
bool InputChecker::writes_same_values() {
  const Program& original = deriver_.original();
  const auto hash_of_output = [&](const DerivedInput& input) {
    deriver_.load(input);
    std::string hashes;
    for (size_t i = 0; i < output_.size(); ++i)
      replayer_.regions()[i].read(
          (output_[i] & original.writable[i]).coarsened(1024), false,
          [&](Range, ByteView bytes, ByteView) { hashes += short_hash(bytes); });
    return hashes;
  };
  DerivedInput earlier = input_;
  earlier.constants[0].to =
      input_.size == DerivedInput::Size::kLarger ? input_.smaller_size : input_.constants[0].from;
  const std::string before = hash_of_output(earlier);
  return hash_of_output(input_) == before;
}

OutputComparer InputChecker::make_comparer(const measure::Tolerance& tolerance) const {
  CheckOptions options = options_;
  options.tolerance = tolerance;
  return {replayer_, deriver_.original(), output_, options};
}

OutputCheck InputChecker::run(const Program& program, const OutputComparer& comparer,
                              const std::function<void()>& before) {
  const Coverage coverage = bytes_to_compare(program);
  replayer_.run_once(program, coverage, before);
  if (comparer.fingerprint(coverage).empty()) return {OutputVerdict::kBitExact};
  return comparer.compare(coverage);
}

OutputCheck InputChecker::check(Program& variant) {
  adapt_to_input(replayer_, variant, input_);
  if (const std::string use = find_missing_descriptor_use(replayer_, variant.shader);
      !use.empty()) {
    OutputCheck unusable{OutputVerdict::kDiffers};
    unusable.reason = "it " + use;
    return unusable;
  }
  return run_with_tolerance(variant);
}

OutputCheck InputChecker::run_with_tolerance(const Program& program) {
  if (!comparer_ || comparer_output_ != output_) {
    // Vulkan does not preserve the sign of a zero or the bits of a NaN, so those may always differ.
    measure::Tolerance tolerance = options_.tolerance;
    if (!tolerance.any()) tolerance.absolute = 0;
    comparer_.emplace(make_comparer(tolerance));
    comparer_output_ = output_;
  }
  return run(program, *comparer_);
}

void InputChecker::on_captured_input(const std::function<void()>& work) {
  Coverage output = std::exchange(output_, output_of_original(captured_footprint_));
  deriver_.load({});
  work();
  deriver_.load(input_);
  output_ = std::move(output);
}

// The working memory must hold the captured shader's output.
uint64_t InputChecker::count_non_finite() {
  uint64_t count = 0;
  for (const View& view : replayer_.capture().views) {
    const spirv::Resource* resource =
        deriver_.original().shader.interface.find(view.set, view.binding);
    if (!view.region || resource == nullptr || !resource->access.written) continue;
    const Format* format = find_format(view.format);
    const Scalar type = given_type(*resource, options_)
                            .value_or(format != nullptr ? format->component : resource->element);
    if (!is_float(type)) continue;
    const uint32_t size = scalar_bytes(type);
    const RangeSet written = output_[*view.region] & RangeSet(view.range);
    replayer_.regions()[*view.region].read(
        written.coarsened(1024), false, [&](Range piece, ByteView bytes, ByteView) {
          const RangeSet here = written & RangeSet(piece);
          for (const Range& range : here)
            for (uint64_t at = range.begin; at + size <= range.end; at += size)
              if (!std::isfinite(
                      scalar_value(type, bits_of(bytes.subspan(at - piece.begin, size)))))
                ++count;
        });
  }
  return count;
}

std::string InputChecker::find_misbehaviour() {
  const Program& original = deriver_.original();
  const Capture& capture = replayer_.capture();
  const Footprint footprint = find_footprint(replayer_, original);
  output_ = output_of_original(footprint);
  if (footprint.overrun_region && !captured_footprint_.overrun_region)
    return "stores outside its bound ranges";
  // Dropped bytes hold the same filler for both shaders, and a guarded input is safe with that.
  if (capture.trimmed && !input_.is_guarded) {
    const Reads reads = find_reads(replayer_, original);
    for (size_t i = 0; i < output_.size(); ++i)
      if (!((reads.seen[i] | footprint.written[i]) - bytes_in(capture.regions[i].before) -
            bytes_in(capture.regions[i].after))
               .empty())
        return "touches bytes that the capture has dropped";
  }
  for (int i = 0; i < kRunsForDeterminism; ++i)
    if (!run_with_tolerance(original).passed()) return "gives another output in each run";
  uint64_t captured_non_finite = 0;
  on_captured_input([&] { captured_non_finite = count_non_finite(); });
  return count_non_finite() > captured_non_finite ? "gives new NaNs or infinities" : "";
}

double InputChecker::sensitivity(bool only_last_bits) {
  return largest_nmse(run(deriver_.original(), make_comparer(nmse_tolerance(0)),
                          [&] { deriver_.jitter(only_last_bits); }));
}

// A tolerance is chosen for the captured input. On another input, the same roundings can exceed it:
// an absolute error grows with the values, and a relative error grows where a sum cancels. The
// variant's error is therefore also judged against its own error on the captured input, scaled by
// how much more the captured shader amplifies a small change of this input.
bool InputChecker::is_rounding(Program& variant) {
  // A constant that was 0 or 1 in the capture may have hidden that a variant rounds differently.
  const bool has_other_values =
      !input_.constants.empty() && input_.kind == FindingKind::kInputDependent;
  if (!options_.tolerance.any() && !has_other_values) return false;
  double captured_error = 0;
  double amplification = 1;
  const double here = sensitivity();
  on_captured_input([&] {
    adapt_to_input(replayer_, variant, {});
    captured_error = largest_nmse(run(variant, make_comparer(nmse_tolerance(0))));
    if (const double there = sensitivity(); there > 0 && std::isfinite(there))
      amplification = std::max(1.0, here / there);
  });
  adapt_to_input(replayer_, variant, input_);
  // With other constants the shader may round where it did not before, as after a product with 1.
  if (!input_.constants.empty())
    captured_error =
        std::max(captured_error, options_.tolerance.nmse.value_or(0) / kRoundingMargin);
  // 16-bit floats then saturate or lose their precision, at points that depend on the order of
  // sums.
  if (input_.is_extreme && captured_error > 0 &&
      std::ranges::count(deriver_.original().shader.interface.capabilities,
                         uint32_t{spv::CapabilityFloat16}) > 0)
    return true;
  double allowed = std::min(kMostRoundingError, kRoundingMargin * amplification *
                                                    std::max(captured_error, kLeastRoundingError));
  // A large mean can leave a computation so ill-conditioned that the last bits of the input decide.
  if (input_.inputs && input_.inputs->change == Change::kOffset)
    allowed = std::max(allowed, kRoundingMargin * sensitivity(true));
  return !std::isfinite(allowed) || run(variant, make_comparer(nmse_tolerance(allowed))).passed();
}

}  // namespace vkr
