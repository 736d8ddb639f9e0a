// Results, cut to a size that suits a model's context.
#pragma once

#include "common/json/json.h"

namespace vkr::mcp {

constexpr size_t kPageBytes = 24'000;

// Long lists and texts lose their ends, and "shortened" names them.
Json bounded(Json result);

// Of a result of `branches`: its hottest branches and lines first, and no text or blocks.
Json hottest_first(Json result);

// `page` counts from 1.
Json page_of(const std::string& text, uint64_t page);

}  // namespace vkr::mcp
