// The changes of a tuned folder as Markdown, for a pull request.
#pragma once

#include "common/os/files.h"
#include "replay/model/optimize.h"

namespace vkr::report {

std::string changes_markdown(const OptimizeResult& result);
void write_changes_markdown(const Path& folder, const OptimizeResult& result);

}  // namespace vkr::report
