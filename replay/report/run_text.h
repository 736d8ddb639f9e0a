// The result of `run` as text.
#pragma once

#include "replay/results/run.h"

namespace vkr::report {

std::string run_text(const RunResult& result);

}  // namespace vkr::report
