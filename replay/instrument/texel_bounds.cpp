#include "replay/instrument/texel_bounds.h"

#include <algorithm>
#include <bit>

#include "replay/instrument/access_path.h"
#include "replay/instrument/value_scalars.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

// The words of OpTypeImage.
enum ImageTypeWord { kImageDim = 3, kImageArrayed = 5, kImageMultisampled, kImageSampled };
constexpr size_t kMaxStepsToImage = 16;

void name_texel_access(const Analysis& analysis, TexelAccess& access) {
  uint32_t root = access.image;
  for (size_t step = 0; step < kMaxStepsToImage; ++step) {
    const spirv::Instruction from = analysis.module.definition(root);
    if (from.op() != spv::OpLoad && from.op() != spv::OpImage && from.op() != spv::OpSampledImage &&
        !spirv::derives_pointer(from.op()))
      break;
    root = from[3];
  }
  access.memory = "an image";
  for (const spirv::Resource& resource : analysis.shader.interface.resources)
    if (std::ranges::count(resource.variables, root) > 0)
      access.memory = binding_text(resource.set, resource.binding);
  access.name = analysis.module.name(root).empty() ? access.memory : analysis.module.name(root);
}

// The operands follow the mask at `word`, in the order of its bits.
void read_texel_operands(const spirv::Instruction& instruction, size_t word, TexelAccess& access) {
  const uint32_t mask = instruction[word];
  const auto operand = [&](uint32_t bit) {
    return (mask & bit) != 0 ? instruction[word + 1 + std::popcount(mask & (bit - 1))] : 0;
  };
  access.level = operand(spv::ImageOperandsLodMask);
  access.offset =
      std::max(operand(spv::ImageOperandsConstOffsetMask), operand(spv::ImageOperandsOffsetMask));
}

// Whether robustImageAccess2 applies, or else robustImageAccess unless `needs_second` is set.
bool has_robust_images(const Capture& capture, const Shader& shader, bool needs_second) {
  const uint32_t mode = shader.state.robustness.value_or(Robustness()).images;
  if (mode != VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_DEVICE_DEFAULT_EXT)
    return mode == VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_ROBUST_IMAGE_ACCESS_2_EXT ||
           (mode == VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_ROBUST_IMAGE_ACCESS_EXT && !needs_second);
  return std::ranges::any_of(capture.device.features, [&](const std::string& feature) {
    return feature.ends_with(".robustImageAccess2") ||
           (feature.ends_with(".robustImageAccess") && !needs_second);
  });
}

bool may_leave_texels(const Capture& capture, const Shader& shader, const TexelAccess& access) {
  // A store outside an image has no effect, even without robustness.
  if (access.type[kImageDim] != spv::DimBuffer)
    return !access.read || has_robust_images(capture, shader, false);
  spirv::Resource buffer;
  buffer.kind = access.type[kImageSampled] == 1 ? spirv::Resource::kUniformBuffer
                                                : spirv::Resource::kStorageBuffer;
  return is_robust(capture, shader, buffer);
}

// Whether the image, or the pointer to it, may be another one in each invocation.
bool may_image_vary(const Analysis& analysis, uint32_t image) {
  const spirv::Instruction from = analysis.module.definition(image);
  if (from.op() == spv::OpVariable) return false;
  if (from.op() == spv::OpLoad || from.op() == spv::OpImage || from.op() == spv::OpSampledImage ||
      (spirv::extends_path(from.op()) && (from.size() == 4 || analysis.types.value(from[4]))))
    return may_image_vary(analysis, from[3]);
  return std::ranges::any_of(analysis.shader.interface.resources, [](const spirv::Resource& one) {
    return one.kind == spirv::Resource::kOther && one.count != 1;
  });
}

// Lavapipe can access an image whose index varies and is not marked as non-uniform, but crashes on
// a query of its size. So the query gets a copy that has the mark.
uint32_t image_to_query(Instrumenter& code, const Analysis& analysis, const Capture& capture,
                        const TexelAccess& access) {
  const bool is_pointer = access.read && access.written;
  const bool needs_mark = may_image_vary(analysis, access.image) &&
                          (capture.device.api_version >= VK_API_VERSION_1_2 ||
                           std::ranges::count(analysis.shader.interface.capabilities,
                                              spv::CapabilityShaderNonUniform) > 0);
  if (!is_pointer && !needs_mark) return access.image;
  const uint32_t copy =
      code.value(is_pointer ? spv::OpLoad : spv::OpCopyObject, access.type[1], {access.image});
  if (needs_mark) {
    code.require(spv::CapabilityShaderNonUniform);
    code.annotate(spv::OpDecorate, {copy, spv::DecorationNonUniform});
  }
  return copy;
}

}  // namespace

std::vector<TexelAccess> find_texel_accesses(const Analysis& analysis) {
  std::vector<TexelAccess> accesses;
  for (const size_t place : analysis.reachable_places()) {
    const spirv::Instruction& instruction = analysis.at(place);
    const uint32_t op = instruction.op();
    const bool stores = op == spv::OpImageWrite;
    const bool is_atomic = op == spv::OpImageTexelPointer;
    if (!stores && !is_atomic && op != spv::OpImageRead && op != spv::OpImageFetch &&
        op != spv::OpImageSparseRead && op != spv::OpImageSparseFetch)
      continue;
    TexelAccess access{.place = place,
                       .image = instruction[stores ? 1 : 3],
                       .coordinate = instruction[stores ? 2 : 4],
                       .read = !stores,
                       .written = stores || is_atomic};
    access.type = analysis.module.definition(analysis.type_of(access.image));
    if (is_atomic)
      access.type = analysis.module.definition(access.type[3]);
    else
      read_texel_operands(instruction, stores ? 4 : 5, access);
    name_texel_access(analysis, access);
    accesses.push_back(std::move(access));
  }
  return accesses;
}

std::vector<TexelBound> emit_texel_bounds(Instrumenter& code, const Analysis& analysis,
                                          const Capture& capture, const TexelAccess& access) {
  const spirv::Instruction& type = access.type;
  const uint32_t dim = type[kImageDim];
  if (type.op() != spv::OpTypeImage || dim > spv::DimBuffer) return {};
  code.require(spv::CapabilityImageQuery);
  const uint32_t image = image_to_query(code, analysis, capture, access);
  const uint32_t zero = code.constant(0);
  // A null descriptor has the size 0, and any access to it is defined.
  const auto unless_null = [&](uint32_t value, uint32_t size) {
    return code.select(code.bool_op(spv::OpIEqual, {size, zero}), zero, value);
  };
  std::vector<TexelBound> bounds;
  const auto add = [&](const char* axis, uint32_t value, uint32_t size, bool permitted) {
    const uint32_t is_null = code.bool_op(spv::OpIEqual, {size, zero});
    bounds.push_back(
        {axis, unless_null(value, size), code.select(is_null, code.constant(1), size), permitted});
  };

  const uint32_t axes = dim == spv::Dim3D ? 3 : dim == spv::Dim1D || dim == spv::DimBuffer ? 1 : 2;
  const uint32_t count = axes + type[kImageArrayed];
  const uint32_t size_type = count == 1 ? code.uint_type() : code.uvec_type(count);
  uint32_t sizes = 0;
  if (type[kImageSampled] == 1 && type[kImageMultisampled] == 0 && dim != spv::DimBuffer) {
    uint32_t level = access.level != 0 ? emit_index(code, analysis, access.level) : zero;
    if (access.level != 0 && analysis.types.value(access.level) != uint64_t{0}) {
      const uint32_t levels = code.uint_op(spv::OpImageQueryLevels, {image});
      add("mip level", level, levels, has_robust_images(capture, analysis.shader, true));
      level = code.select(code.bool_op(spv::OpULessThan, {level, levels}), level, zero);
    }
    sizes = code.value(spv::OpImageQuerySizeLod, size_type, {image, level});
  } else {
    sizes = code.value(spv::OpImageQuerySize, size_type, {image});
  }

  ScalarTests tests(code, analysis);
  const auto component = [&](uint32_t id, uint32_t i) {
    return scalar_bytes(tests.layout.scalar_of(id)) == 4
               ? tests.bits(id, i)
               : code.uint_op(spv::OpSConvert, {tests.scalar(id, i)});
  };
  const bool permitted = may_leave_texels(capture, analysis.shader, access);
  for (uint32_t i = 0; i < (dim == spv::DimCube ? 3 : count); ++i) {
    uint32_t size = code.constant(1);
    if (i < count) size = count == 1 ? sizes : code.uint_op(spv::OpCompositeExtract, {sizes, i});
    // The last coordinate of a cube counts faces, and its size counts whole cubes.
    if (dim == spv::DimCube && i == 2) size = code.times(size, 6);
    uint32_t value = component(access.coordinate, i);
    if (access.offset != 0 && i < axes)
      value = code.uint_op(spv::OpIAdd, {value, component(access.offset, i)});
    add(i < axes ? std::array{"x", "y", "z"}.at(i) : "layer", value, size, permitted);
  }
  return bounds;
}

}  // namespace vkr
