#include "replay/front/mcp/revisions.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::mcp {
namespace {

constexpr const char* kStatelessRevision = "2026-07-28";
constexpr const char* kHandshakeRevisions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                               "2024-11-05"};
constexpr const char* kRevisionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* kInstructions =
    "Tunes and debugs the Vulkan compute shaders of an unmodified application. To make it faster, "
    "call optimize, then apply. To find why its output is wrong, call find, then show or sanitize. "
    "To work on one shader, call profile, capture, recover_source, edit_source, compare or tune, "
    "try and get_patch. There the output must be bit-exact, unless you give nmse. Paths are "
    "relative to the workspace. Times are in nanoseconds. exit_status "
    "is 0 for fine, 1 if outputs differ or a rule is broken, 2 for a wrong call, and 3 if the "
    "device "
    "or the application could not do it. Calls run one at a time, so that none disturbs another's "
    "timing.";

Json server_info() { return {{"name", "vkreplay"}, {"version", VKREPLAY_VERSION}}; }

Json server_capabilities() { return {{"tools", Json::object()}}; }

Json all_revisions() {
  Json all = Json::array({kStatelessRevision});
  for (const char* revision : kHandshakeRevisions) all.push_back(revision);
  return all;
}

bool has_handshake(const Json& revision) {
  return std::ranges::any_of(kHandshakeRevisions,
                             [&](const char* known) { return revision == known; });
}

// Returns null if the request's `_meta` lacks the key.
Json metadata(const Json& params, const char* key) {
  return params.contains("_meta") && params["_meta"].contains(key) ? params["_meta"][key] : Json();
}

}  // namespace

bool is_stateless(const std::string& method, const Json& params) {
  if (method == "initialize") return false;
  if (method == "server/discover") return true;
  const Json revision = metadata(params, kRevisionKey);
  return revision.is_null() ? !metadata(params, kCapabilitiesKey).is_null()
                            : !has_handshake(revision);
}

Json metadata_error(const Json& params) {
  const auto missing = [](const char* key, const char* type) -> Json {
    return {{"code", kInvalidParams}, {"message", strf("_meta must have {}, as {}", key, type)}};
  };
  const Json revision = metadata(params, kRevisionKey);
  if (!revision.is_string()) return missing(kRevisionKey, "a string");
  if (revision != kStatelessRevision && !has_handshake(revision))
    return {{"code", kUnsupportedRevision},
            {"message", "that protocol version is not supported"},
            {"data", {{"supported", all_revisions()}, {"requested", revision}}}};
  if (!metadata(params, kCapabilitiesKey).is_object())
    return missing(kCapabilitiesKey, "an object");
  return nullptr;
}

Json initialize_result(const Json& params) {
  const Json wanted = params.value("protocolVersion", Json());
  return {{"protocolVersion", has_handshake(wanted) ? wanted : Json(kHandshakeRevisions[0])},
          {"capabilities", server_capabilities()},
          {"serverInfo", server_info()},
          {"instructions", kInstructions}};
}

Json discover_result() {
  return as_cacheable({{"supportedVersions", all_revisions()},
                       {"capabilities", server_capabilities()},
                       {"instructions", kInstructions}});
}

Json as_complete(Json result) {
  result["resultType"] = "complete";
  result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info();
  return result;
}

// The tools are the same for every user, and change only when vkreplay is updated.
Json as_cacheable(Json result) {
  constexpr int kFreshMs = 3'600'000;
  result["ttlMs"] = kFreshMs;
  result["cacheScope"] = "public";
  return result;
}

}  // namespace vkr::mcp
