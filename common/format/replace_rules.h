// A rule says which dispatches of a shader are replaced, and what changes in them.
#pragma once

#include "common/base/enum_names.h"
#include "common/format/expression.h"
#include "common/format/keys.h"

namespace vkr {

// Why a change may be applied. Passing tests is needed for each, and is never the reason.
enum class Basis {
  kDescribed,   // A description vouches for its constants, under the rule's conditions.
  kVouched,     // The user made it, or accepted it by its id.
  kEquivalent,  // Its rewrites keep the shader's meaning, under the rule's conditions.
};

inline EnumNames names_of(Basis) { return {"described", "vouched", "equivalent"}; }

struct ReplaceRule {
  // In `when`, a member that is left out matches anything. In `then`, it keeps the application's
  // value.
  struct Side {
    std::optional<PipelineState> pipeline;
    std::optional<Groups> groups;
    std::optional<Bytes> push_constants;

    bool operator==(const Side&) const = default;
  };
  Side when;
  Side then;
  // The bits of `when.push_constants` that must match. If it is empty, all must.
  Bytes push_mask;
  // All of these must hold for a dispatch too.
  std::vector<Expression> conditions;
  // In place of `then.groups`, a formula for each of the three counts. It may be empty.
  std::vector<Expression> grid;
  // A formula for each of these 32-bit specialization constants, by id. `then.pipeline` has their
  // usual values.
  std::map<uint32_t, Expression> constants;
  // The hash of the SPIR-V that the rule runs. It is empty if the rule has none of its own.
  std::string code;
  std::optional<Basis> basis;

  bool changes_grid() const { return then.groups || !grid.empty(); }
  // Whether the rule applies to a pipeline of its shader. This compares SpecializationKeys.
  bool matches_pipeline(const PipelineState& state) const;
  // Returns the grid with which a dispatch of such a pipeline runs under the rule, or nothing if
  // the rule does not apply to it. An indirect dispatch has the grid kIndirectGroups, and no rule
  // that has conditions or changes the grid applies to it.
  std::optional<Groups> grid_for(const Groups& groups, bool indirect, ByteView pushed) const;
  // The state of the pipeline that runs in place of `original`, with the usual `constants`.
  PipelineState state_for(const PipelineState& original) const;
  // The same for one dispatch, to which the rule must apply.
  PipelineState state_for(const PipelineState& original, const Groups& groups,
                          ByteView pushed) const;
  bool applies_to(const ShapeKey& shape, ByteView pushed) const;

  bool operator==(const ReplaceRule&) const = default;
};

// The JSON has a checksum, and the reader refuses a rule that does not match it.
Json rule_to_json(const ReplaceRule& rule);
ReplaceRule rule_from_json(const Field& field);
// It differs between any two rules.
std::string rule_checksum(const ReplaceRule& rule);

}  // namespace vkr
