// The folder that `optimize` writes. It is a folder for VKREPLAY_REPLACE, and also holds the last
// result and the captures. docs/capture-format.md lists its files.
#pragma once

#include "replay/results/optimize.h"

namespace vkr {

bool is_optimized_folder(const Path& folder);
inline Path optimized_captures(const Path& folder) { return folder / "captures"; }
OptimizeResult read_optimized(const Path& folder);
// Only the result. The rules are written by write_rules().
void write_optimized(const Path& folder, const OptimizeResult& result);

// The changes that apply to a capture, if it lies in such a folder.
std::vector<ShapeChange> changes_for(const Path& capture_folder, const Capture& capture);

struct ShaderRule {
  std::string shader;
  ReplaceRule rule;
  Words code;  // If the rule has its own.
};

// `folder` must hold the code of the change's rule.
ShaderRule rule_of(const Path& folder, const ShapeChange& change);
// Replaces the files of the shaders that have rules here. The first rule that matches applies.
void write_rules(const Path& folder, const std::vector<ShaderRule>& rules);

}  // namespace vkr
