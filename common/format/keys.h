// What it means for two pipelines, or two dispatches, to be the same. The layer, profiles,
// `capture`, `try` and the replacement rules all use these definitions.
#pragma once

#include <string>

#include "common/format/capture.h"

namespace vkr {

// Identifies a compute pipeline across processes and runs.
struct PipelineKey {
  std::string name;    // The debug name; may be empty.
  std::string shader;  // The hash of the SPIR-V.
  PipelineState state;

  auto operator<=>(const PipelineKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The grid of an indirect dispatch is in a buffer, and is not known when the dispatch is recorded.
// All indirect dispatches of a pipeline therefore have one shape, with this grid.
constexpr Groups kIndirectGroups{0, 0, 0};

// A shape is a pipeline with one grid of workgroups.
struct ShapeKey {
  PipelineKey pipeline;
  Groups groups{};

  auto operator<=>(const ShapeKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// A coarser key than ShapeKey, by which VKREPLAY_PICKS counts occurrences. It holds only what a
// user can select with --shader and --groups, so an occurrence from a profile means the same
// dispatch in a `capture` command. Shapes that differ only in name or state share one count.
struct OccurrenceKey {
  std::string shader;  // The whole hash.
  Groups groups{};

  auto operator<=>(const OccurrenceKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline OccurrenceKey occurrence_key(const ShapeKey& shape) {
  return {shape.pipeline.shader, shape.groups};
}

// A coarser key than PipelineKey, by which a replacement rule picks among the pipelines of one
// shader. It leaves out the debug name, which is set only after the replacement has been created.
// It also leaves out the creation flags, the stage flags and the robustness.
struct SpecializationKey {
  std::string entry_point;
  std::map<uint32_t, Bytes> specialization;
  uint32_t required_subgroup_size = 0;

  bool operator==(const SpecializationKey&) const = default;
};

inline SpecializationKey specialization_key(const PipelineState& state) {
  return {state.entry_point, state.specialization, state.required_subgroup_size};
}

inline ShapeKey shape_key(const Dispatch& dispatch) {
  return {{dispatch.name, dispatch.shader, dispatch.pipeline},
          dispatch.indirect ? kIndirectGroups : dispatch.groups};
}

}  // namespace vkr
