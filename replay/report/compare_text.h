// The result of `compare` as text, and as Markdown for a pull request.
#pragma once

#include "replay/model/comparison.h"

namespace vkr::report {

std::string compare_text(const CompareResult& result);
std::string compare_markdown(const CompareResult& result);

}  // namespace vkr::report
