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

  auto operator<=>(const PipelineKey&) const = default;
};

// The grid of an indirect dispatch is in a buffer, and is not known when the dispatch is recorded.
// All indirect dispatches of a pipeline therefore have one shape, with this grid.
constexpr Groups kIndirectGroups{0, 0, 0};

// A shape is a pipeline with one grid of workgroups.
struct ShapeKey {
  PipelineKey pipeline;
  Groups groups{};

  auto operator<=>(const ShapeKey&) const = default;
};

inline ShapeKey shape_key(const Capture& capture) {
  return {{capture.name, capture.shader, capture.pipeline},
          capture.indirect ? kIndirectGroups : capture.groups};
}

}  // namespace vkr
