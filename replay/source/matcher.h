// Finds the candidate that gives the captured shader.
#pragma once

#include <functional>

#include "replay/source/candidate.h"
#include "replay/variant/recipe.h"

namespace vkr {

struct Match {
  Recipe recipe;
  SourceTree files;
  std::optional<Compiler> compiler;
  std::string name;
  std::string reason;  // Why the bytes differ, if they do.
};

// Why a replay of this SPIR-V is not bit-exact; empty if it is.
using ReplayFault = std::function<std::string(const Words&)>;

// Compiles up to `limit` candidates. If none gives the captured bytes, the nearest few are
// replayed. If those fail too, `notes` gets why.
std::optional<Match> find_match(const CaptureFolder& folder, const Shader& captured,
                                const Candidates& candidates, size_t limit,
                                const ReplayFault& replay_fault, std::vector<std::string>& notes);

}  // namespace vkr
