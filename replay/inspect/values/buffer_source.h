// The contents that `create` gives a binding: a .npy file, a raw file, zeros or random values.
#pragma once

#include "common/base/bytes.h"
#include "common/base/scalar.h"

namespace vkr {

// `source` is a file's path, zeros:BYTES or random:BYTES[:SEED]. `element` is the type that the
// shader declares, which may be unknown. Without a seed, `default_seed` is used.
Bytes read_buffer_source(const std::string& source, Scalar element, uint64_t default_seed);

// Whether the source is the path of a file.
bool is_file_source(const std::string& source);

}  // namespace vkr
