// The one folder in which the server writes and deletes.
#pragma once

#include "common/json/json_fwd.h"
#include "common/os/files.h"

namespace vkr::mcp {

class Workspace {
 public:
  explicit Workspace(const Path& root);

  const Path& root() const { return root_; }
  // The path from the root. Throws for the root itself, and for a path that leaves it or has a
  // link.
  Path relative(const std::string& path) const;

  // The tools that run no command. Their arguments have been checked against their schemas.
  Json list_captures(const Json& arguments) const;
  Json read_source(const Json& arguments) const;
  Json edit_source(const Json& arguments) const;
  Json delete_capture(const Json& arguments) const;

 private:
  Path source_folder(const Json& arguments) const;

  Path root_;
};

}  // namespace vkr::mcp
