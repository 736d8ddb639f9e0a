// The result of `run` as text.
#pragma once

#include "replay/model/run.h"

namespace vkr::report {

std::string run_text(const RunResult& result);

}  // namespace vkr::report
