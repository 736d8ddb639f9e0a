#include "replay/engine/input_checker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "replay/engine/descriptor_use.h"
#include "replay/engine/reads.h"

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
  if (!input.size) return true;
  const Footprint footprint = find_footprint(replayer_, deriver_.original());
  output_ = output_of_original(footprint);
  return footprint.size_bytes() < captured_footprint_.size_bytes() ||
         (!input.size->must_write_less && !writes_same_values());
}

// Whether the captured shader's output is the same with the captured size as with the loaded one.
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
  DerivedInput with_captured_size = input_;
  with_captured_size.size.reset();
  const std::string before = hash_of_output(with_captured_size);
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

OutputCheck InputChecker::check(const Program& variant) {
  if (const std::string use = find_missing_descriptor_use(replayer_, variant.shader);
      !use.empty()) {
    OutputCheck unusable{OutputVerdict::kDiffers};
    unusable.reason = "it " + use;
    return unusable;
  }
  if (!comparer_ || comparer_output_ != output_) {
    // Vulkan does not preserve the sign of a zero or the bits of a NaN, so those may always differ.
    measure::Tolerance tolerance = options_.tolerance;
    if (!tolerance.any()) tolerance.absolute = 0;
    comparer_.emplace(make_comparer(tolerance));
    comparer_output_ = output_;
  }
  return run(variant, *comparer_);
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
    const Scalar type = given_type(*resource, options_).value_or(resource->element);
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
  if (capture.trimmed) {
    const Reads reads = find_reads(replayer_, original);
    for (size_t i = 0; i < output_.size(); ++i)
      if (!((reads.seen[i] | footprint.written[i]) - bytes_in(capture.regions[i].before) -
            bytes_in(capture.regions[i].after))
               .empty())
        return "touches bytes that the capture has dropped";
  }
  for (int i = 0; i < kRunsForDeterminism; ++i)
    if (!check(original).passed()) return "gives another output in each run";
  uint64_t captured_non_finite = 0;
  on_captured_input([&] { captured_non_finite = count_non_finite(); });
  return count_non_finite() > captured_non_finite ? "gives new NaNs or infinities" : "";
}

double InputChecker::sensitivity() {
  return largest_nmse(
      run(deriver_.original(), make_comparer(nmse_tolerance(0)), [&] { deriver_.jitter(); }));
}

// A tolerance is chosen for the captured input. On another input, the same roundings can exceed it:
// an absolute error grows with the values, and a relative error grows where a sum cancels. The
// variant's error is therefore also judged against its own error on the captured input, scaled by
// how much more the captured shader amplifies a small change of this input.
bool InputChecker::is_rounding(const Program& variant) {
  if (!options_.tolerance.any()) return false;
  double captured_error = 0;
  double amplification = 1;
  // A variant's push constants hold the changed size, so it cannot run on the captured input now.
  // The values are the captured ones, and the error that the user allows serves as the reference.
  if (input_.size) {
    captured_error = options_.tolerance.nmse.value_or(0) / kRoundingMargin;
  } else {
    const double here = sensitivity();
    on_captured_input([&] {
      captured_error = largest_nmse(run(variant, make_comparer(nmse_tolerance(0))));
      if (const double there = sensitivity(); there > 0 && std::isfinite(there))
        amplification = std::max(1.0, here / there);
    });
  }
  // 16-bit floats then saturate or lose their precision, at points that depend on the order of
  // sums.
  if (input_.is_extreme && captured_error > 0 &&
      std::ranges::count(deriver_.original().shader.interface.capabilities,
                         uint32_t{spv::CapabilityFloat16}) > 0)
    return true;
  const double allowed =
      kRoundingMargin * amplification * std::max(captured_error, kLeastRoundingError);
  return run(variant, make_comparer(nmse_tolerance(std::min(allowed, kMostRoundingError))))
      .passed();
}

}  // namespace vkr
