// Reads the names that options give to the bindings of steps, and works out what --scratch means.
#pragma once

#include "common/format/capture_folder.h"
#include "common/spirv/interface.h"

namespace vkr {

// As views_named(), for a step of a sequence.
std::vector<View> views_of_step(const CaptureFolder& folder, const Capture& sequence, uint64_t step,
                                const std::string& name);

// Returns the bytes of the sequence that the values of --scratch name. Throws if something after
// `steps` reads what they leave there.
Coverage find_scratch(const CaptureFolder& folder, const Capture& sequence, StepRange steps,
                      const std::vector<std::string>& names);

}  // namespace vkr
