// Turns the texels of an image into a PNG file.
#pragma once

#include "replay/inspect/values/npy.h"

namespace vkr {

// `texels` has the shape (rows, columns, components). Integers of 8 and 16 bits keep their range.
// Other values are scaled to their own, unless they all lie from 0 to 1. A NaN or an infinity is
// magenta.
Bytes png_file(const TypedArray& texels, bool is_bgr);

}  // namespace vkr
