// For `vkreplay find`: decides which of the dispatches that were copied are worth a capture, which
// the program then examines.
#pragma once

#include "common/spirv/block_fields.h"
#include "layer/capture/assembly.h"
#include "layer/capture/dispatch_copies.h"
#include "layer/state/shapes.h"

namespace vkr::layer {

// The floats that the shader may store through the view.
const std::vector<spirv::BlockField>& stored_floats(const CapturePlan& plan, const View& view);

// Whether a NaN counts only if the dispatch changed its bits. It may have been stored over an equal
// one, which only a replay with all inputs can tell. That is tried once for each shape.
bool seeks_only_changes(const Shape& shape, bool lacks_inputs);

enum class WatchVerdict { kClean, kHandOver, kPastLimit };

// For a dispatch that has finished. It adds what it finds to the position.
WatchVerdict judge_watched(const AssembledCapture& assembly, DispatchCopies& copies, Shape& shape,
                           QueuePosition& position);

// Waits while the program is far behind with its examination, so that the captures do not fill the
// disk.
void wait_for_examination();

}  // namespace vkr::layer
