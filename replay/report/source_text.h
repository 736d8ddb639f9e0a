// The result of `source` as text. With --patch, the text is the patch itself.
#pragma once

#include "replay/commands/source.h"

namespace vkr::report {

std::string source_text(const PerCapture<commands::SourceResult>& result);

}  // namespace vkr::report
