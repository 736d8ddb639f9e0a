#include "replay/application/create/new_image.h"

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/vulkan/tables.h"
#include "replay/application/create/image_formats.h"
#include "replay/worker/bindable_memory.h"

namespace vkr {
namespace {

// What an OpTypeImage says.
struct DeclaredImage {
  std::string where;
  Scalar sampled = Scalar::kF32;
  uint32_t axes = 2;
  bool is_arrayed = false;
  VkFormat format = VK_FORMAT_UNDEFINED;

  size_t length_count() const { return axes + (is_arrayed ? 1 : 0); }
};

DeclaredImage declared_image(const Shader& shader, const spirv::Resource& resource) {
  const spirv::Module module(shader.spirv, shader.label);
  const auto used =
      std::ranges::find_if(resource.declarations, [](const auto& one) { return one.access.used; });
  const spirv::Instruction variable = module.definition(
      used != resource.declarations.end() ? used->variable : resource.variables[0]);
  spirv::Instruction type = module.definition(module.definition(variable[1])[3]);
  while (type.op() == spv::OpTypeArray || type.op() == spv::OpTypeSampledImage)
    type = module.definition(type[2]);
  const std::string where = shader.describe_binding(resource.set, resource.binding);
  const char* unmade = type.op() != spv::OpTypeImage ? "an untyped image"
                       : type[3] > spv::Dim3D        ? "an image that is not 1D, 2D or 3D"
                       : type[4] == 1                ? "a depth image"
                       : type[6] != 0                ? "a multisampled image"
                                                     : nullptr;
  if (unmade != nullptr)
    throw Error::bad_input(
        "{} is {}, which `create` does not make; start from a capture of it instead", where,
        unmade);
  return {where, spirv::Types(module, shader.state.specialization).scalar(type[2]), type[3] + 1,
          type[5] != 0, format_of_spirv(type[8])};
}

// Returns the width, then the other axes, then the layers.
std::vector<uint64_t> image_lengths(const DeclaredImage& declared, const BufferSource& source) {
  constexpr uint64_t kMaxLength = 1 << 16;
  const size_t count = declared.length_count();
  std::vector<uint64_t> lengths = source.lengths;
  if (source.kind == BufferSource::kArray) {
    const std::vector<uint64_t>& shape = source.array.shape;
    lengths.assign(shape.rbegin() + (shape.size() == count + 1 ? 1 : 0), shape.rend());
  }
  if (lengths.size() != count) {
    std::vector<std::string> names{"WIDTH", "HEIGHT", "DEPTH"};
    names.resize(declared.axes);
    if (declared.is_arrayed) names.emplace_back("LAYERS");
    throw Error::bad_input(
        "{0} does not give the extent of {1}; give zeros:{2}, random:{2}, or a .npy file of the "
        "shape ({3}[, COMPONENTS])",
        source.text, declared.where, join(names, "x"), join({names.rbegin(), names.rend()}, ", "));
  }
  if (std::ranges::min(lengths) == 0 || std::ranges::max(lengths) > kMaxLength)
    throw Error::bad_input("{}: each length of an image must be from 1 to {}", source.text,
                           kMaxLength);
  return lengths;
}

VkFormat chosen_format(const DeclaredImage& declared, const BufferSource& source,
                       const std::string& given) {
  VkFormat format = given.empty() ? declared.format : parse_image_format(given);
  if (declared.format != VK_FORMAT_UNDEFINED && format != declared.format)
    throw Error::bad_input("--format {}: the shader declares {} as {}", given, declared.where,
                           enum_name("VkFormat", declared.format));
  if (format != VK_FORMAT_UNDEFINED && !is_read_as(format, declared.sampled))
    throw Error::bad_input("the shader reads {} as {}, which {} does not give", declared.where,
                           scalar_name(declared.sampled), enum_name("VkFormat", format));
  if (source.is_generated()) {
    const uint64_t components = scalar_bytes(declared.sampled) == 8 ? 1 : 4;
    return format != VK_FORMAT_UNDEFINED
               ? format
               : format_with(declared.sampled, components, declared.sampled);
  }
  const TypedArray& array = source.array;
  const uint64_t components = array.shape.size() > declared.length_count() ? array.shape.back() : 1;
  if (format == VK_FORMAT_UNDEFINED) format = format_with(array.type, components, declared.sampled);
  if (format == VK_FORMAT_UNDEFINED || array.is_boolean)
    throw Error::bad_input(
        "{} has texels of {} {}, and no usual format gives those as the {} of {}; give 1, 2 or 4 "
        "components, converted with astype('{}')",
        source.text, components, array.is_boolean ? "bool" : scalar_name(array.type),
        scalar_name(declared.sampled), declared.where, dtype_name(declared.sampled));
  return format;
}

}  // namespace

NewImage describe_new_image(const Shader& shader, const spirv::Resource& resource,
                            const BufferSource& source, const std::string& format) {
  const DeclaredImage declared = declared_image(shader, resource);
  const std::vector<uint64_t> lengths = image_lengths(declared, source);
  const auto layers = static_cast<uint32_t>(declared.is_arrayed ? lengths.back() : 1);
  NewImage made{{.type = static_cast<VkImageType>(declared.axes - 1),
                 .format = chosen_format(declared, source, format),
                 .extent = {1, 1, 1},
                 .layers = layers,
                 .usage = image_usage_for(resource.type),
                 .parts = {{0, 0, layers}}},
                {.type = static_cast<VkImageViewType>(declared.axes - 1), .layers = layers}};
  if (declared.is_arrayed)
    made.view.type = declared.axes == 1 ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_2D_ARRAY;
  std::copy_n(lengths.begin(), declared.axes, made.image.extent.begin());
  return made;
}

SamplerInfo parse_sampler(const std::string& settings) {
  const std::map<std::string, VkSamplerAddressMode> modes{
      {"clamp", VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE},
      {"border", VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER},
      {"repeat", VK_SAMPLER_ADDRESS_MODE_REPEAT},
      {"mirror", VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT}};
  std::optional<VkFilter> filter;
  std::optional<VkSamplerAddressMode> mode;
  for (const std::string& word : split(lower_case(settings), ", ")) {
    if (!filter && (word == "nearest" || word == "linear"))
      filter = word == "linear" ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    else if (!mode && modes.contains(word))
      mode = modes.at(word);
    else
      throw Error::bad_input(
          "--sampler {}: give one of nearest and linear, and one of clamp, border, repeat and "
          "mirror",
          settings);
  }
  SamplerInfo sampler;
  VkSamplerCreateInfo& info = sampler.info;
  info.magFilter = info.minFilter = filter.value_or(VK_FILTER_NEAREST);
  info.addressModeU = info.addressModeV = info.addressModeW =
      mode.value_or(VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE);
  return sampler;
}

bool samples_images(const Shader& shader) {
  const spirv::Module module(shader.spirv, shader.label);
  return std::ranges::any_of(module.instructions(), [](const spirv::Instruction& one) {
    return one.op() >= spv::OpImageSampleImplicitLod && one.op() <= spv::OpImageDrefGather &&
           one.op() != spv::OpImageFetch;
  });
}

}  // namespace vkr
