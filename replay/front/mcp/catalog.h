// What the server lists of its tools. Each listed byte takes room in the agent's context, so by
// default it lists the common tools, and `more_tools` describes and calls the others.
#pragma once

#include "replay/front/mcp/tools.h"

namespace vkr::mcp {

class Catalog {
 public:
  Catalog(const std::vector<options::Command>& commands, bool lists_all)
      : tools_(make_tools(commands)), lists_all_(lists_all) {}

  // The `tools` of the answer to tools/list.
  Json list() const;
  // Finds any tool, listed or not. Returns null for an unknown name.
  const ServedTool* find(const Json& name) const;

  // If `tool` is `more_tools` and its arguments hold a call, this puts that call in their place.
  // If they hold a question, it returns the answer.
  std::optional<Json> resolve(const ServedTool*& tool, Json& arguments) const;

 private:
  std::vector<ServedTool> tools_;
  bool lists_all_;
};

}  // namespace vkr::mcp
