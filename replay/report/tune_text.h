// The result of `tune` as text.
#pragma once

#include "replay/model/comparison.h"

namespace vkr::report {

std::string one_tune_text(const TuneResult& result);
std::string tune_text(const PerCapture<TuneResult>& result);

}  // namespace vkr::report
