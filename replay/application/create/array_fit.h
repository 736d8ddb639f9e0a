// Checks that the shader will read an array's bytes as the values that the array holds.
#pragma once

#include "common/format/shader.h"
#include "replay/inspect/values/buffer_source.h"
#include "replay/model/result.h"

namespace vkr {

// Throws unless the type of the source's array, and its layout, fit the view. A use that may be
// meant, such as bytes for packed integers, gets a note.
void expect_array_fits(const BufferSource& source, const Capture& capture, const Shader& shader,
                       const View& view, Notes& notes);

// The lengths of an image view's first mip level: layers, depth, height and width.
std::vector<uint64_t> view_lengths(const ImageInfo& image, const ImageViewInfo& view);

// The lengths that are not 1. Shapes for which these agree have their elements in the same order.
std::vector<uint64_t> squeezed(std::vector<uint64_t> shape);

}  // namespace vkr
