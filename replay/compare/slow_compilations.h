// Keeps a few candidates that take very long to compile from holding up a search.
#pragma once

#include <functional>

namespace vkr {

struct CompilePatience {
  double least_s = 6;
  double times_median = 3;
  // A shorter compilation may have come from the driver's cache, so it is left out of the median.
  double cached_s = 0.3;
};

// As parallel_for(), in a child. A driver's compiler cannot be stopped, so the child is abandoned
// once all the items that are left have taken far longer than most.
void compile_unless_slow(size_t count, const std::function<void(size_t)>& compile,
                         const CompilePatience& patience = {});

}  // namespace vkr
