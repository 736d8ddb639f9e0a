// Groups the dispatches of a workload by the work that they do. A workload with requests of many
// lengths has hundreds of classes of dispatches, and one search must serve several of them.
//
// A family is one use of a pipeline at different sizes, such as the multiplication by one matrix of
// weights for prompts of any length. A band is a part of a family whose sizes are close together.
#pragma once

#include "replay/model/optimize.h"
#include "replay/timing/dispatch_classes.h"

namespace vkr {

struct TimedClass {
  measure::DispatchClass dispatches;
  uint64_t count = 0;
  double total_ns = 0;
};

struct SizeBand {
  Words classes;  // The costliest first.
  SizeRange seen;
  // 0xFF for each byte of the push constants that is the same in the whole band, and in the whole
  // family. The second is empty if the family has only one class.
  Bytes band_mask;
  Bytes family_mask;
  bool has_other_sizes = false;          // The family has more than one class.
  std::optional<uint32_t> growing_axis;  // The one axis of the grid that differs in the family.
};

// `order` has the class of each dispatch, in the order in which they ran.
std::vector<SizeBand> find_size_bands(const std::map<uint32_t, TimedClass>& classes,
                                      const Words& order);

}  // namespace vkr
