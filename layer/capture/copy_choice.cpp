#include "layer/capture/copy_choice.h"

#include <mutex>
#include <unordered_map>

#include "common/base/error.h"
#include "common/os/deadline.h"
#include "layer/base/settings.h"
#include "layer/capture/binding_limits.h"

namespace vkr::layer {
namespace {

double watched_s() {
  static const Deadline kSinceFirstDispatch;
  return kSinceFirstDispatch.elapsed_s();
}

// What has been spent on copies, in the whole process.
class CopyAccounts {
 public:
  // True once for a key, when its copies have cost about as much as the program's answer does.
  bool wants_limits(const Shape& shape, const CapturePlan& light) {
    constexpr uint64_t kWorthAskingBytes = 32 << 20;
    constexpr uint64_t kLargeCopyBytes = 256 << 10;
    const uint64_t size_bytes = light.snapshot.staging_bytes();
    if (!light.may_bind_too_much || size_bytes < kLargeCopyBytes) return false;
    const std::lock_guard lock(mutex_);
    if (copied_bytes_.size() == kMaxKeys) copied_bytes_.clear();
    uint64_t& copied = copied_bytes_[light.access_key];
    const bool was_asked = copied >= kWorthAskingBytes;
    copied += size_bytes;
    return !was_asked && copied >= kWorthAskingBytes && questions_[&shape]++ < kMaxOfShape;
  }

  bool takes_sample(const Shape& shape, const CapturePlan& light, bool may_match) {
    constexpr uint64_t kBytesOfShape = 64 << 20;
    constexpr uint64_t kSmallBytes = 1 << 20;
    // A capture takes as long to write as this many bytes of its contents do.
    constexpr uint64_t kOverheadBytes = 128 << 10;
    uint64_t size_bytes = light.snapshot.size_bytes();
    std::vector<uint64_t> key{light.access_key, may_match ? 1U : 0U};
    for (const ResolvedDescriptor& large : light.large_inputs)
      size_bytes += large.span.range.size();
    // What a dispatch finds in its memory depends on which memory that is.
    for (const Snapshot::Area& area : light.snapshot.areas())
      key.push_back(area.image ? area.image->created_at : area.memory->created_at);
    std::sort(key.begin() + 2, key.end());
    key.erase(std::unique(key.begin() + 2, key.end()), key.end());

    const std::lock_guard lock(mutex_);
    auto& [keys, sampled_bytes] = samples_[&shape];
    const bool has_room = keys.size() < kMaxOfShape && sampled_bytes + size_bytes <= kBytesOfShape;
    if ((keys.empty() || (has_room && !is_past_watch_limit())) && keys.insert(key).second) {
      sampled_bytes += size_bytes;
      return true;
    }
    if (size_bytes > kSmallBytes || size_bytes + kOverheadBytes > spare_bytes_) return false;
    spare_bytes_ -= size_bytes + kOverheadBytes;
    return true;
  }

 private:
  static constexpr size_t kMaxOfShape = 16;
  static constexpr size_t kMaxKeys = 1 << 16;

  std::mutex mutex_;
  std::unordered_map<uint64_t, uint64_t> copied_bytes_;  // By access key.
  std::map<const Shape*, size_t> questions_;
  // What tells each sample of a shape from the others, and the size of all.
  std::map<const Shape*, std::pair<std::set<std::vector<uint64_t>>, uint64_t>> samples_;
  uint64_t spare_bytes_ = 32 << 20;  // For small dispatches, so that a short run has them all.
};

CopyAccounts& copy_accounts() {
  static auto* const value = new CopyAccounts();
  return *value;
}

CopyChoice::Kind choose_kind(Shape& shape, const CapturePlan& light, bool may_match) {
  const Watch& watch = *settings().watch;
  const uint64_t earlier = shape.recorded++;
  if (watch.captures >= Watch::Captures::kAll && may_match) {
    if (earlier > watch.skip_first && is_past_watch_limit())
      throw Error(kCouldNot, kPastWatchLimit);
    return CopyChoice::kAlways;
  }
  if (watch.captures == Watch::Captures::kSamples) {
    // Only its capture shows which memory such a dispatch could reach.
    if ((!light.has_all_bindings() || watch.captured_shaders.contains(light.capture.shader)) &&
        !is_past_watch_limit())
      return CopyChoice::kAlways;
    if (earlier >= watch.skip_first && copy_accounts().takes_sample(shape, light, may_match))
      return CopyChoice::kSample;
  }
  if (!may_match) return CopyChoice::kNothing;
  if (watch.seeks_nans) return CopyChoice::kLight;
  return watch.seeks_hangs ? CopyChoice::kIfSuspect : CopyChoice::kNothing;
}

}  // namespace

bool is_skipped(uint64_t earlier) {
  return watched_s() < settings().watch->skip_s || earlier < settings().watch->skip_first;
}

bool is_past_watch_limit() {
  return watched_s() > settings().watch->skip_s + settings().watch->limit_s;
}

CopyChoice choose_copies(Shape& shape, const CapturePlan& light, bool may_match) {
  const CopyChoice::Kind kind = choose_kind(shape, light, may_match);
  if (kind == CopyChoice::kNothing || kind == CopyChoice::kIfSuspect ||
      !copy_accounts().wants_limits(shape, light))
    return {kind};
  expect_binding_limits();
  return {std::max(kind, CopyChoice::kSample), true};
}

}  // namespace vkr::layer
