// Checks replacement rules on dispatches of the application, which it captures for that purpose. A
// variant was made on one capture, and its rule applies to many more.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/application/capture_run.h"
#include "replay/compare/compare_variants.h"

namespace vkr {

// One dispatch of the application's run.
struct SampledDispatch {
  ShapeKey shape;
  uint64_t occurrence = 0;
  auto operator<=>(const SampledDispatch&) const = default;  // NOLINT(modernize-use-nullptr)
};

// A rule, with what the checks must know about its variant.
struct RuledVariant {
  ShaderRule rule;
  std::string label;
  std::vector<AppliedRewrite> rewrites;
};

struct DispatchVisitor {
  // It returns false to end the whole visit. An Error that it throws goes to `failed`.
  std::function<bool(size_t index, const CaptureFolder&)> captured;
  std::function<void(size_t index, const std::string& why)> failed;
};

// Runs the application as often as it takes to capture `wanted`, and calls one of the visitor's
// functions for each. The captures are temporary, and lie in `scratch_parent` if that is not empty.
// Throws if a GPU is lost.
void visit_dispatches(const std::vector<SampledDispatch>& wanted, CaptureRunOptions run,
                      const Path& scratch_parent, const DispatchVisitor& visitor);

// What the layer would run in place of `shader`, which is the capture's. Throws if the rule does
// not apply to it.
Shader shader_under_rule(const RuledVariant& variant, const Capture& capture, Shader shader);

// Compares what the layer would run for each rule with the application's output. Throws if a rule
// does not apply to the captured dispatch.
Comparison check_rules_on(const CaptureFolder& folder, const std::vector<RuledVariant>& variants,
                          const ComparisonOptions& options, const spirv::Names& names = {});

}  // namespace vkr
