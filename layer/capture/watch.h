// For `vkreplay find`, the layer copies the memory of every matching dispatch. This file decides
// which of them are worth a capture, which the program then examines.
#pragma once

#include "common/spirv/block_fields.h"
#include "layer/capture/assembly.h"
#include "layer/state/shapes.h"

namespace vkr::layer {

constexpr const char* kPastWatchLimit = "it repeats a shape, and came after --time-limit";

// Whether a dispatch of the shape that is submitted now falls under --skip or --skip-first.
// `earlier` is the number of those before it.
bool is_skipped(uint64_t earlier);

// Whether the time limit allows copies for another dispatch of the shape. It counts the dispatch.
bool is_within_watch_limit(Shape& shape);

// The floats that the shader may store through the view.
const std::vector<spirv::BlockField>& stored_floats(const CapturePlan& plan, const View& view);

// Whether a NaN counts only if the dispatch changed its bits. It may have been stored over an equal
// one, which only a replay with all inputs can tell. That is tried once for each shape.
bool seeks_only_changes(const Shape& shape, bool lacks_inputs);

enum class WatchVerdict { kClean, kHandOver, kPastLimit };

// For a dispatch that has finished.
WatchVerdict judge_watched(const AssembledCapture& assembly, const CapturePlan& plan, Shape& shape);

// Waits while the program is far behind with its examination, so that the captures do not fill the
// disk.
void wait_for_examination();

}  // namespace vkr::layer
