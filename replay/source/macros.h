// Applies the values of -D to a compiler's call.
#pragma once

#include "replay/source/variant.h"

namespace vkr {

// Each replaces any definition of its name that the call has.
void define(CompileCall& call, const std::vector<Assignment>& defines);

// Throws if the source never mentions a macro that -D defines. A misspelt name would change
// nothing, and the variant would get the verdict "same".
void expect_mentioned(const std::vector<Assignment>& defines, const SourceTree& files);

}  // namespace vkr
