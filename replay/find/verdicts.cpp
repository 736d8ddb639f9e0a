#include "replay/find/verdicts.h"

#include <algorithm>
#include <cmath>

#include "common/format/extents.h"
#include "common/vulkan/descriptor_types.h"
#include "replay/application/captures/accesses.h"
#include "replay/check/output/checker.h"
#include "replay/check/output/rounding.h"
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/inspect/values/summary.h"
#include "replay/instrument/findings.h"
#include "replay/process/driver.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

std::string binding_key(std::optional<uint32_t> set, uint32_t binding) {
  return set && set != kAddressedSet ? strf("{}.{}", *set, binding) : "addressed";
}

struct NonFinite {
  const View* view;
  uint64_t offset;  // From the start of the view.
  Scalar type;
  bool is_nan;
  bool may_be_integer;
};

// Looks for NaNs among the floats that the shader reads, or among those that it writes.
class NonFiniteSearch {
 public:
  NonFiniteSearch(const CaptureFolder& folder, const Shader& shader)
      : folder_(folder),
        shader_(shader),
        module_(shader.spirv, shader.label),
        types_(module_, shader.state.specialization) {}

  std::optional<NonFinite> find(bool spirv::Access::*kind, const Coverage& where,
                                bool or_infinite) const {
    const Capture& capture = folder_.capture();
    for (const View& view : capture.views) {
      const spirv::Resource* resource = shader_.interface.find(view.set, view.binding);
      if (resource == nullptr ||
          (kind == &spirv::Access::written && !is_writable_descriptor(view.type)))
        continue;
      const RangeSet own =
          view.region ? moved_part(where[*view.region] - of_nearer_views(view, kind), view.range, 0)
                      : RangeSet({0, view.data.size()});
      const std::vector<spirv::BlockField> fields =
          own.empty() ? std::vector<spirv::BlockField>()
                      : spirv::float_fields(module_, types_, *resource, view.format, kind);
      if (fields.empty()) continue;
      Bytes bytes = view.data;
      if (view.region) {
        const Region& region = capture.regions[*view.region];
        bytes =
            folder_.read(kind == &spirv::Access::written ? region.final_contents() : region.before,
                         {view.range.begin, view.range.begin + own.ranges().back().end}, 0);
      }
      for (const spirv::BlockField& field : fields)
        if (const auto at = find_non_finite(bytes, field, own, or_infinite))
          return NonFinite{
              &view, *at, field.type,
              std::isnan(scalar_value(
                  field.type, bits_of(ByteView(bytes).subspan(*at, scalar_bytes(field.type))))),
              field.may_be_integer};
    }
    return std::nullopt;
  }

  std::string text(const NonFinite& found) const {
    return strf(
        "{} in element {} ({}) of {}", found.is_nan ? "a NaN" : "an infinity",
        found.offset / scalar_bytes(found.type), scalar_name(found.type),
        shader_.describe_binding(found.view->set, found.view->binding, found.view->element));
  }

 private:
  // Where bindings overlap, a byte has the type of the one that starts nearest before it.
  RangeSet of_nearer_views(const View& view, bool spirv::Access::*kind) const {
    constexpr size_t kMaxViews = 1024;
    RangeSet bytes;
    if (folder_.capture().views.size() > kMaxViews) return bytes;
    for (const View& other : folder_.capture().views)
      if (const spirv::Resource* resource = shader_.interface.find(other.set, other.binding);
          other.region == view.region && other.range.begin > view.range.begin &&
          resource != nullptr && resource->access.*kind)
        bytes.add(other.range);
    return bytes;
  }

  const CaptureFolder& folder_;
  const Shader& shader_;
  spirv::Module module_;
  spirv::Types types_;
};

// Whether so many runs all give exactly the captured memory. This needs no instrumented shader.
bool always_reproduces(Replayer& replayer, const Program& program, int runs) {
  Coverage compared = program.writable;
  for (size_t i = 0; i < compared.size(); ++i)
    compared[i] = compared[i] | bytes_in(replayer.capture().regions[i].changes());
  for (int run = 0; run < runs; ++run) {
    replayer.run_once(program, compared);
    for (size_t i = 0; i < compared.size(); ++i)
      if (!compared[i].empty() && !replayer.regions()[i].deviation().fingerprint.empty())
        return false;
  }
  return true;
}

DispatchVerdict verdict_of(DispatchVerdict::Kind kind, std::string reason,
                           const OutputCheck& check) {
  DispatchVerdict verdict{kind, std::move(reason)};
  for (const Mismatch& mismatch : check.mismatches) {
    const measure::Difference& difference = mismatch.difference;
    const double nmse =
        difference.new_nans + difference.new_infinities > 0 ? INFINITY : difference.nmse;
    if (nmse >= verdict.nmse) verdict.binding = binding_key(mismatch.set, mismatch.binding);
    verdict.nmse = std::max(verdict.nmse, nmse);
  }
  return verdict;
}

// Whether the check of `sanitize` sees a NaN, or an infinity, made and stored.
bool makes_non_finite(Replayer& replayer, const Shader& shader, const ReplayOptions& replay,
                      bool or_infinite) {
  const Analysis analysis(shader);
  CheckContext context{replayer, analysis, CheckDepth::kFull, replay.compiler};
  return std::ranges::any_of(check_arithmetic(context).findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::kNan ||
           (or_infinite && finding.kind == FindingKind::kOverflow);
  });
}

DispatchVerdict judge_nan(const CaptureFolder& folder, const ReplayOptions& replay,
                          bool with_infinities) {
  const Shader shader = captured_shader(folder);
  Replayer replayer(folder, replay, {&shader});
  const Program program = replayer.build(shader);
  Accesses accesses = measure_accesses(replayer, program);
  const NonFiniteSearch search(folder, shader);
  DispatchVerdict verdict;
  for (const bool or_infinite : {false, true}) {
    const std::optional<NonFinite> stored =
        !or_infinite || with_infinities
            ? search.find(&spirv::Access::written, accesses.written, or_infinite)
            : std::nullopt;
    if (!stored) continue;
    std::optional<NonFinite> read = search.find(&spirv::Access::read, accesses.read, or_infinite);
    // A NaN may lie between two reads, or in output that is written before it is read.
    if (read && read->view->region) {
      accesses.read = exact_reads(replayer, program, accesses.read, accesses.read);
      read = search.find(&spirv::Access::read, accesses.read, or_infinite);
    }
    // Many integers have the bits of a NaN.
    if (stored->may_be_integer || (read && read->may_be_integer)) {
      if (makes_non_finite(replayer, shader, replay, or_infinite))
        read.reset();
      else if (stored->may_be_integer)
        continue;
    }
    if (!read)
      return {DispatchVerdict::kFaulty,
              strf("it stores {}, and reads none", search.text(*stored)),
              binding_key(stored->view->set, stored->view->binding),
              0,
              {*stored->view->region, stored->view->range.begin + stored->offset}};
    if (verdict.kind == DispatchVerdict::kClean)
      verdict = {DispatchVerdict::kPassesFaultOn,
                 strf("it reads {}, and passes it on", search.text(*read)),
                 binding_key(read->view->set, read->view->binding),
                 0,
                 {read->view->region ? *read->view->region : UINT64_MAX,
                  read->view->range.begin + read->offset}};
  }
  return verdict;
}

DispatchVerdict judge_unstable(const CaptureFolder& folder, const ReplayOptions& replay,
                               const CheckOptions& check) {
  constexpr int kRuns = 4;
  const Shader shader = captured_shader(folder);
  Replayer replayer(folder, replay, {&shader});
  const Program program = replayer.build(shader);
  if (always_reproduces(replayer, program, kRuns)) return {};
  const OutputCheck found =
      Checker(replayer, program, options_known_to(shader, check)).original_check();
  if (found.verdict == OutputVerdict::kNotChecked) return {DispatchVerdict::kSkipped, found.reason};
  if (found.verdict == OutputVerdict::kNondeterministic)
    return verdict_of(DispatchVerdict::kFaulty, "from the same inputs, " + found.reason, found);
  if (!found.passed())
    return verdict_of(DispatchVerdict::kFaulty,
                      "a replay gives another output than the application from the same inputs: " +
                          first_difference_text(found),
                      found);
  // The difference was seen above, and has not come again.
  if (found.verdict == OutputVerdict::kBitExact)
    return {DispatchVerdict::kFaulty,
            "from the same inputs, one replay gave another output than the application and the "
            "other replays"};
  return {};
}

DispatchVerdict judge_differs(const CaptureFolder& folder, const ReplayOptions& reference,
                              CheckOptions check) {
  const Shader shader = captured_shader(folder);
  Replayer replayer(folder, reference, {&shader});
  const Program program = replayer.build(shader);
  if (always_reproduces(replayer, program, 1)) return {};
  const gpu::PhysicalDevice& device = replayer.replay_device().physical();
  if (!check.tolerance.any())
    check.tolerance.nmse = rounding_nmse(shader, device.is(folder.capture().device));
  const OutputCheck found =
      Checker(replayer, program, options_known_to(shader, check)).original_check();
  if (found.only_order_differs) return {};
  if (found.passed()) return verdict_of(DispatchVerdict::kClean, "", found);
  if (found.verdict == OutputVerdict::kDiffers)
    return verdict_of(DispatchVerdict::kFaulty, first_difference_text(found), found);
  return {DispatchVerdict::kSkipped, strf("on {}, {}", device.name(), found.reason)};
}

}  // namespace

DispatchVerdict JudgeDispatch::run() const {
  if (kind == FaultKind::kNan) return judge_nan(folder, replay, with_infinities);
  return kind == FaultKind::kUnstable ? judge_unstable(folder, replay, check)
                                      : judge_differs(folder, replay, check);
}

DispatchVerdict judge_dispatch(const JudgeDispatch& request) {
  const auto [answers, failure] = process::try_to_ask(request.replay.isolation, request);
  if (failure) return {DispatchVerdict::kSkipped, failure->message};
  const std::optional<QueuePosition>& position = request.folder.capture().position;
  if (answers.back().kind != DispatchVerdict::kClean && position && position->have_inputs_changed)
    return {DispatchVerdict::kSkipped, "the host or another queue changed its inputs while it ran"};
  return answers.back();
}

std::string reference_driver(const std::string& given) {
  std::string manifest = given.empty() ? process::find_driver("libvulkan_lvp") : given;
  if (manifest.empty())
    throw Error::could_not(
        "the usual reference is lavapipe, which is not installed; install Mesa's Vulkan drivers "
        "(mesa-vulkan-drivers on Debian), or name a driver with --reference");
  process::driver_environment(manifest);
  return manifest;
}

}  // namespace vkr
