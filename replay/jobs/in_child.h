// Runs work that loads a Vulkan driver in a child process, and brings its result struct back.
#pragma once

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

}  // namespace vkr
