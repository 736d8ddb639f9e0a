#include "replay/front/mcp/catalog.h"

#include <algorithm>

#include "common/json/json.h"
#include "replay/front/mcp/arguments.h"

namespace vkr::mcp {

Json Catalog::list() const {
  Json listed = Json::array();
  for (const ServedTool& tool : tools_)
    if (lists_all_ ? tool.about.name != kMoreTools : tool.about.is_listed)
      listed.push_back(describe(tool, !lists_all_));
  return listed;
}

const ServedTool* Catalog::find(const Json& name) const {
  const auto found =
      std::ranges::find_if(tools_, [&](const ServedTool& tool) { return name == tool.about.name; });
  return found != tools_.end() ? &*found : nullptr;
}

std::optional<Json> Catalog::resolve(const ServedTool*& tool, Json& arguments) const {
  if (tool->about.name != kMoreTools) return std::nullopt;
  expect_valid(*tool, arguments);
  if (!arguments.contains("name")) {
    if (arguments.contains("arguments")) throw Error::bad_input("name is missing");
    Json answer;
    for (const ServedTool& other : tools_)
      if (!other.about.is_listed) answer["tools"][other.about.name] = other.about.description;
    return answer;
  }
  const ServedTool* named = find(arguments["name"]);
  if (named == nullptr || named == tool)
    throw Error::bad_input("there is no other tool {}", arguments["name"].dump());
  if (!arguments.contains("arguments")) return describe(*named, false);
  tool = named;
  arguments = Json(arguments["arguments"]);
  return std::nullopt;
}

}  // namespace vkr::mcp
