// Pairs the elements of two lists whose order means nothing.
#pragma once

#include "common/base/bytes.h"
#include "common/base/scalar.h"

namespace vkr::measure {

// Returns the elements of `actual`, each at the place of its counterpart in `expected`. Both lists
// have the same number of elements, which consist of values of `type`. If `approximate` is false,
// the result equals `expected` exactly when the lists are equal as multisets. If it is true,
// elements whose values are close are paired too.
Bytes in_expected_order(ByteView expected, ByteView actual, size_t element_bytes, Scalar type,
                        bool approximate);

}  // namespace vkr::measure
