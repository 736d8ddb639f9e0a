#include "layer/capture/watch.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/os/deadline.h"
#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

// A quick test for a float of any width whose exponent has all bits set. It looks at every
// 16-bit half, and so is also true for many other values.
bool may_have_non_finite(ByteView bytes, Scalar type) {
  const uint64_t exponent = type == Scalar::kF16 ? 0x7C00 : 0x7F80;
  const size_t size = scalar_bytes(type) == 2 ? 2 : 4;
  bool found = false;
  for (size_t at = size - 2; at + 2 <= bytes.size(); at += size)
    found |= ((bytes[at] | bytes[at + 1] << 8) & exponent) == exponent;
  return found;
}

// Whether the view has a NaN, or an infinity if those are sought. With `only_changed`, values that
// were there before the dispatch do not count.
bool has_sought_value(const AssembledCapture::Contents& contents, const View& view,
                      const spirv::BlockField& field, bool only_changed) {
  constexpr uint64_t kPieceBytes = 4096;
  const uint32_t size = scalar_bytes(field.type);
  for (const Snapshot::Part& part : contents.after) {
    const uint64_t end = std::min(view.range.end, part.offset + part.bytes.size());
    for (uint64_t begin = std::max(view.range.begin, part.offset); begin < end;
         begin += kPieceBytes) {
      const ByteView after =
          part.bytes.subspan(begin - part.offset, std::min(kPieceBytes, end - begin));
      const ByteView before = contents.before.subspan(begin, after.size());
      if ((only_changed && std::memcmp(after.data(), before.data(), after.size()) == 0) ||
          !may_have_non_finite(after, field.type))
        continue;
      const uint64_t start = begin - view.range.begin;
      const bool is_clean = field.for_each({start, start + after.size()}, [&](uint64_t at) {
        const uint64_t bits = bits_of(after.subspan(at - start, size));
        const double value = scalar_value(field.type, bits);
        return (settings().watch->seeks_infinities ? std::isfinite(value) : !std::isnan(value)) ||
               (only_changed && bits == bits_of(before.subspan(at - start, size)));
      });
      if (!is_clean) return true;
    }
  }
  return false;
}

}  // namespace

const std::vector<spirv::BlockField>& stored_floats(const CapturePlan& plan, const View& view) {
  using Key = std::tuple<std::string, spirv::Specialization, uint32_t, uint32_t, VkFormat>;
  static auto* const known = new std::map<Key, std::vector<spirv::BlockField>, std::less<>>();
  static auto* const mutex = new std::mutex();
  const PipelineState& state = plan.capture.pipeline;
  const auto key =
      std::tie(plan.code->hash, state.specialization, view.set, view.binding, view.format);
  const std::lock_guard lock(*mutex);
  if (const auto found = known->find(key); found != known->end()) return found->second;
  const spirv::Module module(plan.code->words, "the shader");
  return (*known)[key] = spirv::float_fields(module, spirv::Types(module, state.specialization),
                                             *plan.interface->find(view.set, view.binding),
                                             view.format, &spirv::Access::written);
}

bool seeks_only_changes(const Shape& shape, bool lacks_inputs) {
  return shape.suspected > 0 || lacks_inputs;
}

WatchVerdict judge_watched(const AssembledCapture& assembly, DispatchCopies& copies, Shape& shape,
                           QueuePosition& position) {
  // After the time limit, so many suspects of a shape are still handed over.
  constexpr uint64_t kLateSuspects = 4;
  constexpr uint32_t kRunsOfSample = 8;
  const CopyChoice& choice = copies.choice();
  const uint32_t earlier_runs = copies.runs++;
  position.wants_limits = choice.wants_limits && earlier_runs == 0;
  const bool only_changed = seeks_only_changes(shape, !assembly.capture.missing.empty());
  const auto is_suspect = [&](const View& view) {
    return view.region && is_writable_descriptor(view.type) &&
           std::ranges::any_of(stored_floats(copies.plan(), view),
                               [&](const spirv::BlockField& field) {
                                 return has_sought_value(assembly.contents[*view.region], view,
                                                         field, only_changed);
                               });
  };
  position.may_have_stored_nan =
      settings().watch->seeks_nans && std::ranges::any_of(assembly.capture.views, is_suspect);
  if (position.may_have_stored_nan)
    return shape.suspected++ < kLateSuspects || !is_past_watch_limit() ? WatchVerdict::kHandOver
                                                                       : WatchVerdict::kPastLimit;
  if (choice.kind == CopyChoice::kAlways)
    return shape.handed_over++ == 0 || !is_past_watch_limit() ? WatchVerdict::kHandOver
                                                              : WatchVerdict::kPastLimit;
  return choice.kind == CopyChoice::kSample && earlier_runs < kRunsOfSample
             ? WatchVerdict::kHandOver
             : WatchVerdict::kClean;
}

void wait_for_examination() {
  constexpr ptrdiff_t kMaxWaiting = 32;
  // If the program has died, the application must go on.
  static std::atomic<bool> has_given_up = false;
  const Deadline patience(600);
  std::error_code ignored;
  while (!has_given_up &&
         std::distance(fs::directory_iterator(settings().output, ignored), {}) > kMaxWaiting) {
    has_given_up = patience.passed();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace vkr::layer
