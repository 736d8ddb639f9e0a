// Numbers the invocations of a dispatch, so that a word of the report buffer can name one.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr::shadow {

class InvocationNumbers {
 public:
  explicit InvocationNumbers(const Shader& shader) {
    if (!shader.interface.workgroup_size) return;
    first_ = size_ = workgroup_size_of(shader);
    double total = 1;
    for (size_t axis = 0; axis < 3; ++axis) {
      total *= static_cast<double>(size_[axis]) * shader.groups[axis];
      first_[axis] *= shader.base_group[axis];
      size_[axis] *= shader.groups[axis];
    }
    are_distinct_ = total > 0 && total <= UINT32_MAX;
  }

  uint32_t emit_own(Instrumenter& code) const {
    return code.position_in(spv::BuiltInGlobalInvocationId, first_, size_);
  }
  // The global invocation id. There is none if 32 bits cannot number all invocations.
  std::optional<Groups> id_of(uint32_t number) const {
    if (!are_distinct_) return std::nullopt;
    return Groups{first_[0] + number % size_[0], first_[1] + number / size_[0] % size_[1],
                  first_[2] + number / size_[0] / size_[1]};
  }

 private:
  Groups first_{};
  Groups size_{};
  bool are_distinct_ = false;
};

}  // namespace vkr::shadow
