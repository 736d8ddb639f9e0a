#include "replay/inspect/values/picture.h"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.h"

namespace vkr {

Bytes png_file(const TypedArray& texels, bool is_bgr) {
  const uint64_t components = texels.shape.at(2);
  const uint32_t size = scalar_bytes(texels.type);
  const auto value = [&](uint64_t index) {
    return scalar_value(texels.type, bits_of(ByteView(texels.bytes).subspan(index * size, size)));
  };
  double low = 0;
  double high = texels.type == Scalar::kU8 ? 255 : texels.type == Scalar::kU16 ? 65535 : 1;
  for (uint64_t i = 0; i < texels.bytes.size() / size; ++i)
    if (const double one = value(i); std::isfinite(one))
      std::tie(low, high) = std::pair(std::min(low, one), std::max(high, one));

  Bytes pixels;
  for (uint64_t first = 0; first < texels.bytes.size() / size; first += components) {
    std::array<uint8_t, 4> pixel{0, 0, 0, 255};
    bool is_finite = true;
    for (uint64_t i = 0; i < std::min<uint64_t>(components, 4); ++i) {
      const double one = value(first + i);
      is_finite = is_finite && std::isfinite(one);
      if (is_finite) pixel[i] = std::lround((one - low) / (high - low) * 255);
    }
    if (components == 1) pixel[1] = pixel[2] = pixel[0];
    if (is_bgr) std::swap(pixel[0], pixel[2]);
    if (!is_finite) pixel = {255, 0, 255, 255};
    pixels.insert(pixels.end(), pixel.begin(), pixel.end());
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<uint32_t>(texels.shape[1]),
                  .height = static_cast<uint32_t>(texels.shape[0]),
                  .format = PNG_FORMAT_RGBA};
  png_alloc_size_t size_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  Bytes file(size_bytes);
  if (png_image_write_to_memory(&image, file.data(), &size_bytes, 0, pixels.data(), 0, nullptr) ==
      0)
    throw Error::could_not("cannot write a PNG: {}", static_cast<const char*>(image.message));
  file.resize(size_bytes);
  return file;
}

}  // namespace vkr
