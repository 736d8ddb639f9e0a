#include "replay/check/output/rounding.h"

#include <algorithm>

namespace vkr {

double rounding_nmse(const Shader& shader, bool is_same_device) {
  // The second is what ggml's own tests allow a matrix product.
  constexpr double kOfFloats = 1e-7;
  constexpr double kOfHalves = 5e-4;
  const bool has_halves =
      std::ranges::count(shader.interface.capabilities, uint32_t{spv::CapabilityFloat16}) > 0;
  const bool stores_halves =
      std::ranges::any_of(shader.interface.resources, [](const spirv::Resource& resource) {
        return resource.access.written && is_float(resource.element) &&
               scalar_bytes(resource.element) == 2;
      });
  if (is_same_device) return kOfFloats;
  return has_halves ? kOfHalves : stores_halves ? 100 * kOfFloats : 10 * kOfFloats;
}

}  // namespace vkr
