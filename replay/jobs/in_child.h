// Runs work that loads a Vulkan driver in a child process, and brings its result struct back.
#pragma once

#include "replay/engine/replay_device.h"
#include "replay/process/isolate.h"
#include "replay/results/json.h"

namespace vkr {

template <typename T>
T from_child(const std::string& message) {
  return JsonDocument(message, "the result of a child process").as<T>();
}

// If the child crashes, hangs or throws, this throws an Error.
template <typename Work>
auto run_in_child(const process::Isolation& isolation, const Work& work) {
  return from_child<decltype(work())>(
      process::isolated_result(isolation, [&] { return to_json(work()); }));
}

// As process::run_each_isolated(), and the items share a device where they can.
inline std::vector<process::ItemResult> run_each_on_one_device(
    const process::Isolation& isolation, size_t count,
    const std::function<void(size_t, const process::Send&)>& work) {
  const auto on_one_device = [](const std::function<void()>& loop) {
    const DeviceReuse reuse;
    loop();
  };
  return count == 0 ? std::vector<process::ItemResult>()
                    : process::run_each_isolated(isolation, count, on_one_device, work);
}

}  // namespace vkr
