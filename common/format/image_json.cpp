#include <algorithm>
#include <bit>

#include "common/format/enum_json.h"
#include "common/format/image.h"
#include "common/json/json.h"

namespace vkr {
namespace {

std::vector<Field> exact_items(const Field& field, size_t count) {
  std::vector<Field> items = field.items();
  if (items.size() != count) field.fail(strf("does not have {} items", count));
  return items;
}

uint32_t read_count(const Field& field, uint32_t max) {
  if (field.number(max) == 0) field.fail("is 0");
  return field.u32();
}

}  // namespace

VkFormat format_from_json(const Field& field) {
  const auto format = read_known_enum<VkFormat>(field, "VkFormat");
  if (find_format(format) == nullptr || find_format(format)->planes[0].format != 0)
    field.fail("is not a single-plane format");
  return format;
}

Json image_to_json(const ImageInfo& image) {
  Json parts = Json::array();
  for (const ImagePart& part : image.parts)
    parts.push_back({{"mip", part.mip}, {"layer", part.layer}, {"layers", part.layers}});
  return {{"type", enum_name("VkImageType", image.type)},
          {"format", enum_name("VkFormat", image.format)},
          {"extent", image.extent},
          {"mips", image.mips},
          {"layers", image.layers},
          {"flags", flag_names("VkImageCreateFlagBits", image.flags)},
          {"usage", flag_names("VkImageUsageFlagBits", image.usage)},
          {"linear", image.linear},
          {"aspect", enum_name("VkImageAspectFlagBits", image.aspect)},
          {"parts", parts}};
}

ImageInfo image_from_json(const Field& field) {
  constexpr uint32_t kMaxSide = 1 << 16;
  ImageInfo image{read_known_enum<VkImageType>(field["type"], "VkImageType"),
                  format_from_json(field["format"])};
  const std::vector<Field> extent = exact_items(field["extent"], 3);
  for (size_t axis = 0; axis < 3; ++axis)
    image.extent[axis] = read_count(extent[axis], axis <= image.type ? kMaxSide : 1);
  image.mips = read_count(field["mips"], std::bit_width(std::ranges::max(image.extent)));
  image.layers = read_count(field["layers"], image.type == VK_IMAGE_TYPE_3D ? 1 : kMaxSide);
  image.flags = read_flags(field["flags"], "VkImageCreateFlagBits");
  image.usage = read_flags(field["usage"], "VkImageUsageFlagBits");
  image.linear = field["linear"].boolean();
  image.aspect = read_known_enum<uint32_t>(field["aspect"], "VkImageAspectFlagBits");
  const bool has_depth = find_format(image.format)->depth_bits > 0;
  const bool has_stencil =
      image.format >= VK_FORMAT_S8_UINT && image.format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
  if (!(image.aspect == VK_IMAGE_ASPECT_DEPTH_BIT && has_depth) &&
      !(image.aspect == VK_IMAGE_ASPECT_STENCIL_BIT && has_stencil) &&
      !(image.aspect == VK_IMAGE_ASPECT_COLOR_BIT && !has_depth && !has_stencil))
    field["aspect"].fail("is not one that the format has");
  for (const Field& item : field["parts"].items()) {
    ImagePart part{static_cast<uint32_t>(item["mip"].number(image.mips - 1)),
                   static_cast<uint32_t>(item["layer"].number(image.layers - 1))};
    part.layers = read_count(item["layers"], image.layers - part.layer);
    if (!image.parts.empty() &&
        std::pair(part.mip, part.layer) <
            std::pair(image.parts.back().mip, image.parts.back().layer + image.parts.back().layers))
      item.fail("is out of order");
    image.parts.push_back(part);
  }
  return image;
}

Json image_view_to_json(const ImageViewInfo& view) {
  Json swizzle = Json::array();
  for (const VkComponentSwizzle one : view.swizzle)
    swizzle.push_back(enum_name("VkComponentSwizzle", one));
  return {{"type", enum_name("VkImageViewType", view.type)},
          {"swizzle", swizzle},
          {"mip", view.mip},
          {"mips", view.mips},
          {"layer", view.layer},
          {"layers", view.layers},
          {"min_lod", view.min_lod}};
}

ImageViewInfo image_view_from_json(const Field& field, const ImageInfo& image) {
  ImageViewInfo view{read_known_enum<VkImageViewType>(field["type"], "VkImageViewType")};
  const std::vector<Field> swizzle = exact_items(field["swizzle"], 4);
  for (size_t i = 0; i < 4; ++i)
    view.swizzle[i] = read_known_enum<VkComponentSwizzle>(swizzle[i], "VkComponentSwizzle");
  // A 2D view of a 3D image treats the image's depth slices as layers.
  const uint32_t layers = std::max(image.layers, image.extent[2]);
  view.mip = field["mip"].number(image.mips - 1);
  view.mips = read_count(field["mips"], image.mips - view.mip);
  view.layer = field["layer"].number(layers - 1);
  view.layers = read_count(field["layers"], layers - view.layer);
  view.min_lod = static_cast<float>(std::clamp(field["min_lod"].real(), 0.0, 32.0));
  return view;
}

Json sampler_to_json(const SamplerInfo& sampler) {
  const VkSamplerCreateInfo& info = sampler.info;
  Json modes = Json::array();
  for (const auto mode : {info.addressModeU, info.addressModeV, info.addressModeW})
    modes.push_back(enum_name("VkSamplerAddressMode", mode));
  Json json = {
      {"mag_filter", enum_name("VkFilter", info.magFilter)},
      {"min_filter", enum_name("VkFilter", info.minFilter)},
      {"mipmap_mode", enum_name("VkSamplerMipmapMode", info.mipmapMode)},
      {"address_modes", modes},
      {"lod_bias", info.mipLodBias},
      {"min_lod", info.minLod},
      {"max_lod", info.maxLod},
      {"max_anisotropy", info.anisotropyEnable != VK_FALSE ? Json(info.maxAnisotropy) : Json()},
      {"compare",
       info.compareEnable != VK_FALSE ? Json(enum_name("VkCompareOp", info.compareOp)) : Json()},
      {"border", enum_name("VkBorderColor", info.borderColor)},
      {"unnormalized", info.unnormalizedCoordinates != VK_FALSE},
      {"seamless", (info.flags & VK_SAMPLER_CREATE_NON_SEAMLESS_CUBE_MAP_BIT_EXT) == 0},
      {"reduction", enum_name("VkSamplerReductionMode", sampler.reduction)}};
  if (sampler.has_custom_border())
    json.update({{"border_bits", sampler.border_bits},
                 {"border_format", enum_name("VkFormat", sampler.border_format)}});
  return json;
}

SamplerInfo sampler_from_json(const Field& field) {
  const auto real = [&](const char* key) {
    return static_cast<float>(std::clamp(field[key].real(), -3.4e38, 3.4e38));
  };
  SamplerInfo sampler;
  VkSamplerCreateInfo& info = sampler.info;
  info.magFilter = read_known_enum<VkFilter>(field["mag_filter"], "VkFilter");
  info.minFilter = read_known_enum<VkFilter>(field["min_filter"], "VkFilter");
  info.mipmapMode =
      read_known_enum<VkSamplerMipmapMode>(field["mipmap_mode"], "VkSamplerMipmapMode");
  const std::vector<Field> modes = exact_items(field["address_modes"], 3);
  size_t axis = 0;
  for (auto* mode : {&info.addressModeU, &info.addressModeV, &info.addressModeW})
    *mode = read_known_enum<VkSamplerAddressMode>(modes[axis++], "VkSamplerAddressMode");
  info.mipLodBias = real("lod_bias");
  info.minLod = real("min_lod");
  info.maxLod = real("max_lod");
  info.anisotropyEnable = field.find("max_anisotropy").has_value();
  if (info.anisotropyEnable != VK_FALSE) info.maxAnisotropy = real("max_anisotropy");
  info.compareEnable = field.find("compare").has_value();
  if (info.compareEnable != VK_FALSE)
    info.compareOp = read_known_enum<VkCompareOp>(field["compare"], "VkCompareOp");
  info.borderColor = read_known_enum<VkBorderColor>(field["border"], "VkBorderColor");
  info.unnormalizedCoordinates = field["unnormalized"].boolean();
  if (!field["seamless"].boolean()) info.flags = VK_SAMPLER_CREATE_NON_SEAMLESS_CUBE_MAP_BIT_EXT;
  sampler.reduction =
      read_known_enum<VkSamplerReductionMode>(field["reduction"], "VkSamplerReductionMode");
  if (sampler.has_custom_border()) {
    const std::vector<Field> bits = exact_items(field["border_bits"], 4);
    for (size_t i = 0; i < 4; ++i) sampler.border_bits[i] = bits[i].u32();
    sampler.border_format = read_known_enum<VkFormat>(field["border_format"], "VkFormat");
  }
  return sampler;
}

}  // namespace vkr
