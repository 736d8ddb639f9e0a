// Finds the candidate source that reproduces the captured shader.
#pragma once

#include <functional>

#include "replay/source/recipe.h"
#include "replay/source/recover/candidate.h"

namespace vkr {

struct Match {
  Recipe recipe;
  SourceTree files;
  std::optional<Compiler> compiler;
  std::string name;
  // Why the compiled bytes differ from the captured ones. It is empty if they are identical.
  std::string reason;
};

// Replays the SPIR-V. Returns why its output is not bit-exact, or an empty string if it is.
using ReplayFault = std::function<std::string(const Words&)>;

// Compiles up to `limit` candidates. If none gives the captured bytes, the few that are most
// similar are replayed. If those fail too, the reasons are added to `notes`.
std::optional<Match> find_match(const CaptureFolder& folder, const Shader& captured,
                                const Candidates& candidates, size_t limit,
                                const ReplayFault& replay_fault, std::vector<std::string>& notes);

}  // namespace vkr
