// Results, cut to a size that suits a model's context.
#pragma once

#include "common/json/json.h"
#include "replay/model/json.h"

namespace vkr::mcp {

constexpr size_t kPageBytes = 24'000;

inline Json as_json(const FieldList& fields) {
  return Json::parse(write_json(fields, JsonLayout::kOneLine));
}

// Cuts the ends off long lists and texts. The key "shortened" names those that were cut.
Json bounded(Json result);

// For a result of `branches`: puts the most executed branches and lines first, and leaves out the
// source text and the blocks.
Json hottest_first(Json result);

// `page` counts from 1.
Json page_of(const std::string& text, uint64_t page);

// For a result of `source --patch`: gives one page of the patch. For a set, that is the one patch
// with the edits of all its captures.
Json page_of_patch(Json result, uint64_t page);

}  // namespace vkr::mcp
