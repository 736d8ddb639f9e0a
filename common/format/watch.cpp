#include "common/format/watch.h"

#include "common/base/wire.h"

namespace vkr {

uint64_t access_key(const Dispatch& dispatch) {
  if (dispatch.indirect) return 0;
  Dispatch& given = const_cast<Dispatch&>(dispatch);
  Wire wire;
  wire(given.shader, given.groups, given.base_group, given.push_constants,
       given.pipeline.entry_point, given.pipeline.specialization,
       given.pipeline.required_subgroup_size, given.pipeline.stage_flags);
  return hash_of(bytes_of(std::move(wire).written())) | 1;
}

}  // namespace vkr
