#include "replay/application/create/image_formats.h"

#include <cctype>

#include "common/base/error.h"
#include "common/spirv/instruction.h"
#include "common/vulkan/tables.h"

namespace vkr {
namespace {

struct StorageFormat {
  uint32_t spirv;
  const char* glsl;
  VkFormat format;
};

constexpr StorageFormat kStorageFormats[] = {
    {spv::ImageFormatRgba32f, "rgba32f", VK_FORMAT_R32G32B32A32_SFLOAT},
    {spv::ImageFormatRgba16f, "rgba16f", VK_FORMAT_R16G16B16A16_SFLOAT},
    {spv::ImageFormatR32f, "r32f", VK_FORMAT_R32_SFLOAT},
    {spv::ImageFormatRgba8, "rgba8", VK_FORMAT_R8G8B8A8_UNORM},
    {spv::ImageFormatRgba8Snorm, "rgba8_snorm", VK_FORMAT_R8G8B8A8_SNORM},
    {spv::ImageFormatRg32f, "rg32f", VK_FORMAT_R32G32_SFLOAT},
    {spv::ImageFormatRg16f, "rg16f", VK_FORMAT_R16G16_SFLOAT},
    {spv::ImageFormatR11fG11fB10f, "r11f_g11f_b10f", VK_FORMAT_B10G11R11_UFLOAT_PACK32},
    {spv::ImageFormatR16f, "r16f", VK_FORMAT_R16_SFLOAT},
    {spv::ImageFormatRgba16, "rgba16", VK_FORMAT_R16G16B16A16_UNORM},
    {spv::ImageFormatRgb10A2, "rgb10_a2", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {spv::ImageFormatRg16, "rg16", VK_FORMAT_R16G16_UNORM},
    {spv::ImageFormatRg8, "rg8", VK_FORMAT_R8G8_UNORM},
    {spv::ImageFormatR16, "r16", VK_FORMAT_R16_UNORM},
    {spv::ImageFormatR8, "r8", VK_FORMAT_R8_UNORM},
    {spv::ImageFormatRgba16Snorm, "rgba16_snorm", VK_FORMAT_R16G16B16A16_SNORM},
    {spv::ImageFormatRg16Snorm, "rg16_snorm", VK_FORMAT_R16G16_SNORM},
    {spv::ImageFormatRg8Snorm, "rg8_snorm", VK_FORMAT_R8G8_SNORM},
    {spv::ImageFormatR16Snorm, "r16_snorm", VK_FORMAT_R16_SNORM},
    {spv::ImageFormatR8Snorm, "r8_snorm", VK_FORMAT_R8_SNORM},
    {spv::ImageFormatRgba32i, "rgba32i", VK_FORMAT_R32G32B32A32_SINT},
    {spv::ImageFormatRgba16i, "rgba16i", VK_FORMAT_R16G16B16A16_SINT},
    {spv::ImageFormatRgba8i, "rgba8i", VK_FORMAT_R8G8B8A8_SINT},
    {spv::ImageFormatR32i, "r32i", VK_FORMAT_R32_SINT},
    {spv::ImageFormatRg32i, "rg32i", VK_FORMAT_R32G32_SINT},
    {spv::ImageFormatRg16i, "rg16i", VK_FORMAT_R16G16_SINT},
    {spv::ImageFormatRg8i, "rg8i", VK_FORMAT_R8G8_SINT},
    {spv::ImageFormatR16i, "r16i", VK_FORMAT_R16_SINT},
    {spv::ImageFormatR8i, "r8i", VK_FORMAT_R8_SINT},
    {spv::ImageFormatRgba32ui, "rgba32ui", VK_FORMAT_R32G32B32A32_UINT},
    {spv::ImageFormatRgba16ui, "rgba16ui", VK_FORMAT_R16G16B16A16_UINT},
    {spv::ImageFormatRgba8ui, "rgba8ui", VK_FORMAT_R8G8B8A8_UINT},
    {spv::ImageFormatR32ui, "r32ui", VK_FORMAT_R32_UINT},
    {spv::ImageFormatRgb10a2ui, "rgb10_a2ui", VK_FORMAT_A2B10G10R10_UINT_PACK32},
    {spv::ImageFormatRg32ui, "rg32ui", VK_FORMAT_R32G32_UINT},
    {spv::ImageFormatRg16ui, "rg16ui", VK_FORMAT_R16G16_UINT},
    {spv::ImageFormatRg8ui, "rg8ui", VK_FORMAT_R8G8_UINT},
    {spv::ImageFormatR16ui, "r16ui", VK_FORMAT_R16_UINT},
    {spv::ImageFormatR8ui, "r8ui", VK_FORMAT_R8_UINT},
    {spv::ImageFormatR64ui, "r64ui", VK_FORMAT_R64_UINT},
    {spv::ImageFormatR64i, "r64i", VK_FORMAT_R64_SINT},
};

}  // namespace

VkFormat format_of_spirv(uint32_t image_format) {
  for (const StorageFormat& row : kStorageFormats)
    if (row.spirv == image_format) return row.format;
  return VK_FORMAT_UNDEFINED;
}

VkFormat parse_image_format(const std::string& text) {
  for (const StorageFormat& row : kStorageFormats)
    if (lower_case(text) == row.glsl) return row.format;
  std::string name = text;
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (!name.starts_with("VK_FORMAT_")) name.insert(0, "VK_FORMAT_");
  const Format* format = find_format(enum_value("VkFormat", name).value_or(0));
  if (format == nullptr)
    throw Error::bad_input(
        "{} is not a format; give one as GLSL names it, such as rgba8 or r32f, or a VkFormat such "
        "as R8G8B8A8_SRGB",
        text);
  if (format->block_extent[0] != 1 || format->depth_bits != 0 || format->planes[0].format != 0 ||
      format->value == VK_FORMAT_S8_UINT)
    throw Error::bad_input(
        "`create` makes only uncompressed colour images, and {} is another kind of format", text);
  return static_cast<VkFormat>(format->value);
}

VkFormat format_with(Scalar component, uint64_t components, Scalar sampled) {
  for (const StorageFormat& row : kStorageFormats)
    if (const Format& format = *find_format(row.format);
        format.component == component &&
        format.block_bytes == components * scalar_bytes(component) &&
        is_read_as(row.format, sampled))
      return row.format;
  return VK_FORMAT_UNDEFINED;
}

bool is_read_as(VkFormat format, Scalar sampled) {
  const std::string name = enum_name("VkFormat", format);
  if ((name.find("R64") != std::string::npos) != (scalar_bytes(sampled) == 8)) return false;
  if (name.find("_SINT") != std::string::npos) return is_signed_integer(sampled);
  if (name.find("_UINT") != std::string::npos)
    return !is_signed_integer(sampled) && !is_float(sampled);
  return is_float(sampled);
}

}  // namespace vkr
