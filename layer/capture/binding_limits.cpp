#include "layer/capture/binding_limits.h"

#include <atomic>
#include <mutex>

#include "common/format/message_file.h"
#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

struct KnownLimits {
  std::mutex mutex;
  std::optional<MessageReader<BindingLimits>> reader;
  std::map<uint64_t, std::map<DescriptorNumber, uint64_t>> by_key;
  std::atomic<uint64_t> asked = 0;
  std::atomic<uint64_t> answered = 0;
};

KnownLimits& known_limits() {
  static auto* const value = new KnownLimits();
  return *value;
}

}  // namespace

std::map<DescriptorNumber, uint64_t> binding_limits(uint64_t access_key) {
  KnownLimits& known = known_limits();
  if (known.answered == 0) return {};
  const std::lock_guard lock(known.mutex);
  const auto found = known.by_key.find(access_key);
  return found != known.by_key.end() ? found->second : std::map<DescriptorNumber, uint64_t>();
}

void expect_binding_limits() { ++known_limits().asked; }

void read_binding_limits() {
  KnownLimits& known = known_limits();
  if (known.asked == 0) return;
  const std::lock_guard lock(known.mutex);
  if (!known.reader) known.reader.emplace(settings().watch->limits);
  while (std::optional<BindingLimits> limits = known.reader->read()) {
    known.by_key[limits->access_key] = std::move(limits->sizes_bytes);
    ++known.answered;
  }
}

uint64_t binding_limits_version() { return known_limits().answered; }

}  // namespace vkr::layer
