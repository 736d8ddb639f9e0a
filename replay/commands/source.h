#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"

namespace vkr {

struct SourceRequest {
  Path path;
  // At most one of these three. With none, the source comes out of the SPIR-V.
  Path build;
  std::vector<std::string> build_command;
  Path file;
  std::optional<std::string> flags;  // For `file`.
  bool assembly = false;             // Pass over embedded and decompiled GLSL.
  std::optional<size_t> candidates;
  bool force = false;
  bool patch = false;  // Only give the edits.
  ReplayOptions replay;
};

Result source(const SourceRequest& request);

}  // namespace vkr
