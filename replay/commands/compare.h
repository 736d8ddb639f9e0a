// `vkreplay compare`: checks variants, and times them against the captured shader.
#pragma once

#include "replay/compare/compare_set.h"

namespace vkr::commands {

CompareResult compare(const CompareRequest& request, CaptureStore& store);

// Compares again whenever a file that the comparison reads has changed, until it is interrupted.
[[noreturn]] void watch_and_compare(const CompareRequest& request, CaptureStore& store,
                                    const std::function<void(CompareResult)>& show);

}  // namespace vkr::commands
