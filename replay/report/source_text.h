// The result of `source` as text. With --patch, the text is the patch itself.
#pragma once

#include "replay/commands/source.h"

namespace vkr::report {

std::string source_text(const PerCapture<commands::SourceResult>& result);

// Joins the patches of a set's captures. The same edit in two of them is given once, since a patch
// cannot be applied twice.
std::string joined_patches(const std::vector<std::string>& patches);

}  // namespace vkr::report
