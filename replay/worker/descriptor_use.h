// Finds out whether a dispatch uses a descriptor that its capture does not hold. A replay could
// otherwise give the right output by chance.
#pragma once

#include "common/format/descriptor_list.h"
#include "replay/worker/replayer.h"

namespace vkr {

// Returns the bindings in which the shader's code can index an element that the capture does not
// hold, each with the elements that it does hold.
DescriptorList bindings_with_gaps(const Capture& capture, const Shader& shader);

// Runs the shader on the current inputs, and returns the elements of those bindings that it uses.
// `shader` must be that of a program which the replayer has built, or is building.
DescriptorList find_used_descriptors(Replayer& replayer, const Shader& shader,
                                     const DescriptorList& held);

// Returns a sentence without its subject, such as "uses set 0 binding 2, which was never written".
// It is empty if the capture holds every descriptor that the shader uses on the current inputs.
std::string find_missing_descriptor_use(Replayer& replayer, const Shader& shader);

}  // namespace vkr
