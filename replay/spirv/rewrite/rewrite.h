// A rewrite changes a shader's SPIR-V, and keeps its meaning for every dispatch that its guard
// admits. Each is one file in kinds/, which the build finds. docs/changes.md describes them.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/spirv/analysis/analysis.h"

namespace vkr {

// As --rewrite gives it.
struct Rewrite {
  // Reads NAME or NAME=VALUE. Throws if there is no rewrite of that name.
  static Rewrite parse(const std::string& text);
  std::string text() const { return value.empty() ? name : name + "=" + value; }
  bool operator==(const Rewrite&) const = default;

  std::string name;
  std::string value;  // If it is empty, the rewrite chooses.
};

// Profiles a shader's branches, and returns a value of `unroll` for each hint that may help. The
// most executed is first.
using HintFinder = std::function<std::vector<std::string>(const Shader&)>;

// What a rewrite can learn about the dispatch, apart from its shader.
struct RewriteContext {
  const CaptureFolder* folder = nullptr;  // It is null for SPIR-V that comes from no capture.
  HintFinder find_hints;                  // It may be empty.
};

struct RewriteInput : RewriteContext {
  const Analysis& analysis;
};

struct Rewritten {
  Shader shader;  // Its `rewriting` has all but the new step.
  std::string summary;
  std::string hint;
};

struct RewriteKind {
  // Rewrites run in this order, whatever the order of the options.
  enum Stage {
    kHints,
    kValues,
    kMemory,
    kWorkOfWorkgroup,
    kWorkgroupSize,
    kWorkgroupOrder,
    kCopies
  };

  const char* name;
  const char* value_name;  // For --help. It is empty if the rewrite takes no value.
  Stage stage;
  // Both throw if the rewrite does not apply to the shader, and say why. `propose` returns at least
  // one value. The likeliest to gain is first.
  std::vector<std::string> (*propose)(const RewriteInput& input);
  Rewritten (*apply)(const RewriteInput& input, const std::string& value);
  // If true, several values between commas are one value that does what each does.
  bool adds_up_values = false;
};

// In the order of their stages.
const std::vector<RewriteKind>& rewrite_kinds();
// Throws if there is none.
const RewriteKind& rewrite_kind(const std::string& name);
// Each name with the form of its value, for --help and for errors.
std::string rewrite_names_text();

// Throws if one of the rewrites does not apply.
Shader with_rewrites(Shader shader, const std::vector<Rewrite>& rewrites,
                     const RewriteContext& context);
// `rewrites` with `added` in place of the one of that name, in the order in which they run.
std::vector<Rewrite> with_rewrite(std::vector<Rewrite> rewrites, const Rewrite& added);

}  // namespace vkr
