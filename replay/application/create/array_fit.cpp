#include "replay/application/create/array_fit.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "common/spirv/block_fields.h"
#include "common/vulkan/tables.h"

namespace vkr {
namespace {

std::string held_type(const TypedArray& array) {
  return array.is_boolean ? "bool" : scalar_name(array.type);
}

// Signed and unsigned integers of one width have the same bits.
bool has_same_bits(Scalar held, Scalar declared) {
  if (declared == Scalar::kBF16) return held == Scalar::kU16;
  return is_float(held) || is_float(declared) ? held == declared
                                              : scalar_bytes(held) == scalar_bytes(declared);
}

// Shaders unpack bytes from any integer, and other narrow values from unsigned ones.
bool may_be_packed(const TypedArray& array, Scalar declared) {
  const uint32_t size = scalar_bytes(array.type);
  return !array.is_boolean && !is_float(declared) && size < scalar_bytes(declared) &&
         (size == 1 || !is_signed_integer(declared));
}

std::string conversion_remedy(Scalar declared) {
  if (declared == Scalar::kBF16) return "give the upper 16 bits of each float32 as uint16";
  return strf("convert it with astype('{0}'), or keep its bits with view('{0}')",
              dtype_name(declared));
}

// The members of each declaration that the shader uses. Members of no known type are left out.
std::vector<spirv::BlockField> declared_fields(const Shader& shader, const View& view) {
  const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
  if (resource == nullptr) return {};
  std::vector<spirv::BlockField> fields;
  const spirv::Module module(shader.spirv, shader.label);
  const spirv::Types types(module, shader.state.specialization);
  for (const spirv::Declaration& declaration : resource->declarations)
    if (declaration.access.used || !resource->access.used)
      for (spirv::BlockField& field : spirv::block_fields(module, types, declaration.variable))
        fields.push_back(std::move(field));
  if (fields.empty()) fields = {spirv::plain_field(resource->element)};
  std::erase_if(fields, [](const auto& field) { return field.type == Scalar::kUnknown; });
  return fields;
}

// An array of vec3 has a stride of four scalars, and so has each array in a std140 block.
void expect_padding(const BufferSource& source, const spirv::BlockField& field,
                    const std::string& where) {
  const std::vector<uint64_t>& shape = source.array.shape;
  const uint64_t size = scalar_bytes(field.type);
  if (field.dimensions.empty() || shape.empty()) return;
  const spirv::BlockField::Dimension inner = field.dimensions.back();
  uint64_t stride = inner.stride;
  if (stride > size) {
    if (shape.back() != inner.count || shape.back() == stride / size) return;
  } else {
    if (field.dimensions.size() < 2 || shape.size() < 2 || shape.back() != inner.count) return;
    stride = field.dimensions[field.dimensions.size() - 2].stride;
    if (stride == inner.count * size) return;
  }
  throw Error::bad_input(
      "{} has the shape {} with no padding, and the elements of {} are {} bytes apart; pad each to "
      "{} values, or declare the block with the scalar layout",
      source.text, shape_text(shape), where, stride, stride / size);
}

void expect_block_fits(const BufferSource& source, const std::vector<spirv::BlockField>& fields,
                       const std::string& where, Notes& notes) {
  const TypedArray& array = source.array;
  std::set<Scalar> types;
  for (const spirv::BlockField& field : fields) types.insert(field.type);
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Scalar type : types) names.push_back(scalar_name(type));
  const std::string facts = strf("{} holds {} values, and the shader declares {} in {}",
                                 source.text, held_type(array), join(names, " and "), where);
  const auto is_same = [&](Scalar type) { return has_same_bits(array.type, type); };
  const auto is_packed = [&](Scalar type) { return may_be_packed(array, type); };
  if (std::ranges::all_of(types, is_same)) {
    if (fields.size() == 1) expect_padding(source, fields[0], where);
  } else if (types.size() == 1) {
    const Scalar declared = *types.begin();
    if (!is_packed(declared)) throw Error::bad_input("{}; {}", facts, conversion_remedy(declared));
    notes.add(strf("{}, so {} of them are packed into each; for one in each, use astype('{}')",
                   facts, scalar_bytes(declared) / scalar_bytes(array.type), dtype_name(declared)));
  } else if (scalar_bytes(array.type) > 1 || array.is_boolean) {
    if (std::ranges::none_of(types, is_same) && std::ranges::none_of(types, is_packed))
      throw Error::bad_input(
          "{}; convert it with astype, or lay it out as the block is and give view('uint8')",
          facts);
    notes.add(facts + "; its bits are used as they are");
  }
}

// Returns the number of the array's values in a texel.
uint64_t expect_texel_type(const BufferSource& source, VkFormat name, const std::string& where) {
  const Format& format = *find_format(name);
  const TypedArray& array = source.array;
  const uint32_t size = scalar_bytes(array.type);
  const std::string facts = strf("{} holds {} values, and {} has the format {}", source.text,
                                 held_type(array), where, enum_name("VkFormat", name));
  if (format.component != Scalar::kUnknown) {
    if (has_same_bits(array.type, format.component)) return format.block_bytes / size;
    throw Error::bad_input(
        "{}; {}convert it with astype('{}')", facts,
        facts.ends_with("NORM") ? "scale it to the range of that type, and " : "",
        dtype_name(format.component));
  }
  const bool is_depth = format.depth_bits > 0 && size == (format.depth_bits == 16 ? 2 : 4);
  const bool is_encoded =
      !is_float(array.type) && (size == format.block_bytes || format.block_extent[0] > 1 ||
                                (size == 1 && array.shape.size() < 2));
  if (!is_depth && !is_encoded)
    throw Error::bad_input("{}; give each encoded texel as one unsigned integer", facts);
  return 1;
}

void expect_image_shape(const BufferSource& source, const std::vector<uint64_t>& lengths,
                        uint64_t components, const std::string& where) {
  const std::vector<uint64_t> given = squeezed(source.array.shape);
  std::vector<uint64_t> whole = lengths;
  whole.push_back(components);
  // `show --npy` puts the rows of all layers in one dimension.
  const uint64_t rows = lengths[0] * lengths[1] * lengths[2];
  if (given.size() > 1 && given != squeezed(whole) &&
      given != squeezed({rows, lengths[3], components}) &&
      given != squeezed({rows, lengths[3] * components}))
    throw Error::bad_input("{} has the shape {}, and {} needs {}, with rows before columns",
                           source.text, shape_text(source.array.shape), where,
                           shape_text(squeezed(whole)));
}

}  // namespace

std::vector<uint64_t> squeezed(std::vector<uint64_t> shape) {
  std::erase(shape, 1);
  return shape;
}

std::vector<uint64_t> view_lengths(const ImageInfo& image, const ImageViewInfo& view) {
  const auto length = [&](size_t axis) {
    return std::max<uint64_t>(image.extent[axis] >> view.mip, 1);
  };
  return {image.type == VK_IMAGE_TYPE_3D ? 1 : view.layers, length(2), length(1), length(0)};
}

void expect_array_fits(const BufferSource& source, const Capture& capture, const Shader& shader,
                       const View& view, Notes& notes) {
  const std::string where = shader.describe_binding(view.set, view.binding);
  const Format* format = find_format(view.format);
  if (format == nullptr)
    return expect_block_fits(source, declared_fields(shader, view), where, notes);
  const uint64_t components = expect_texel_type(source, view.format, where);
  if (view.image_view && format->block_extent[0] == 1)
    expect_image_shape(source, view_lengths(*capture.regions[*view.region].image, *view.image_view),
                       components, where);
}

}  // namespace vkr
