// The revisions of the protocol, and how their messages differ. Up to 2025-11-25, a client chooses
// the revision once, in `initialize`. From 2026-07-28 on, the protocol is stateless, and each
// request names its revision in `_meta`.
#pragma once

#include "common/json/json.h"

namespace vkr::mcp {

enum Code {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kUnsupportedRevision = -32022
};

// Whether the request follows a stateless revision.
bool is_stateless(const std::string& method, const Json& params);
// For a stateless request: returns the JSON-RPC error that its `_meta` calls for, or null.
Json metadata_error(const Json& params);

Json initialize_result(const Json& params);
Json discover_result();

// These add what a stateless revision requires: of every result, and of one that may be cached.
Json as_complete(Json result);
Json as_cacheable(Json result);

}  // namespace vkr::mcp
