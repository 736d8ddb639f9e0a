// The one folder in which the server writes and deletes.
#pragma once

#include "common/json/json.h"
#include "common/os/files.h"

namespace vkr::mcp {

class Workspace {
 public:
  explicit Workspace(const Path& root);

  const Path& root() const { return root_; }
  // From the root. Throws for the root itself, and for a path that leads out or through a link.
  Path relative(const std::string& path) const;

  // The result of a tool that has no command.
  Json answer(const std::string& tool, const Json& arguments) const;

 private:
  Json list_captures() const;
  Path source_folder(const Json& arguments) const;
  Json read_source(const Json& arguments) const;
  Json edit_source(const Json& arguments) const;
  Json delete_capture(const Json& arguments) const;

  Path root_;
};

}  // namespace vkr::mcp
