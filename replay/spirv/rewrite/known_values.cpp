#include "replay/spirv/rewrite/known_values.h"

#include <algorithm>

#include "common/spirv/address_layout.h"
#include "common/spirv/pointers.h"
#include "common/spirv/users.h"

namespace vkr {
namespace {

// A larger value that is loaded whole is a table.
constexpr uint32_t kMostScalarsOfLoad = 128;
// A load with an index that is not constant becomes a selection for each element.
constexpr uint32_t kMostSelectedElements = 4;

// The byte offset of one part of a value with an explicit layout. A matrix has none here, since its
// layout depends on the member that holds it.
std::optional<uint64_t> offset_of_part(const Analysis& analysis, uint32_t type, uint64_t index) {
  const spirv::Instruction composite = analysis.module.definition(type);
  if (composite.op() == spv::OpTypeStruct)
    return analysis.module.decoration(type, spv::DecorationOffset, index);
  if (composite.op() == spv::OpTypeVector) return index * scalar_bytes(analysis.types.scalar(type));
  const auto stride = analysis.module.decoration(type, spv::DecorationArrayStride);
  if (composite.op() != spv::OpTypeArray || !stride) return std::nullopt;
  return index * *stride;
}

// The 32-bit scalars that a load gives, if their offsets are constant. They have no bits yet.
// The id `index` counts as the constant `element`.
std::vector<KnownValue> scalars_of_load(const Analysis& analysis, size_t place,
                                        const spirv::PointerPath& path, uint32_t index = 0,
                                        uint32_t element = 0) {
  const uint32_t loaded = analysis.at(place)[1];
  if (analysis.layout.count(loaded) > kMostScalarsOfLoad) return {};
  Words outer;
  for (const uint32_t id : path.indices) {
    const std::optional<uint64_t> constant = id == index ? element : analysis.types.value(id);
    if (!constant) return {};
    outer.push_back(*constant);
  }
  std::vector<KnownValue> values;
  for (uint32_t position = 0; position < analysis.layout.count(loaded); ++position) {
    KnownValue value{.place = place, .position = position, .index = index, .element = element};
    value.type = analysis.layout.locate(loaded, position, value.indices);
    const spirv::Instruction scalar = analysis.module.definition(value.type);
    bool is_known =
        (scalar.op() == spv::OpTypeInt || scalar.op() == spv::OpTypeFloat) && scalar[2] == 32;
    Words indices = outer;
    indices.insert(indices.end(), value.indices.begin(), value.indices.end());
    for (uint32_t type = analysis.module.pointee_of(path.root); const uint32_t part : indices) {
      const std::optional<uint64_t> offset = offset_of_part(analysis, type, part);
      is_known = is_known && offset;
      value.offset += offset.value_or(0);
      type = analysis.layout.part(type, part).first;
    }
    if (is_known) values.push_back(value);
  }
  return values;
}

// Like scalars_of_load(), but one index into a vector or a short array need not be constant.
std::vector<KnownValue> scalars_of_each_element(const Analysis& analysis, size_t place,
                                                const spirv::PointerPath& path) {
  uint32_t type = analysis.module.pointee_of(path.root);
  for (const uint32_t id : path.indices) {
    if (const std::optional<uint64_t> constant = analysis.types.value(id)) {
      type = analysis.layout.part(type, *constant).first;
      continue;
    }
    const spirv::Instruction table = analysis.module.definition(type);
    const uint64_t length = table.op() == spv::OpTypeVector ? table[3]
                            : table.op() == spv::OpTypeArray
                                ? analysis.types.value(table[3]).value_or(0)
                                : 0;
    if (length > kMostSelectedElements || std::ranges::count(path.indices, id) > 1 ||
        scalar_bytes(analysis.types.scalar(analysis.type_of(id))) != 4)
      return {};
    std::vector<KnownValue> values;
    for (uint32_t element = 0; element < length; ++element)
      std::ranges::move(scalars_of_load(analysis, place, path, id, element),
                        std::back_inserter(values));
    return values;
  }
  return scalars_of_load(analysis, place, path);
}

// Calls `visit` for each load from a variable in that storage class.
void for_each_load(const Analysis& analysis, spv::StorageClass storage,
                   const std::function<void(size_t, const spirv::PointerPath&)>& visit) {
  for (const size_t place : analysis.reachable_places()) {
    if (analysis.at(place).op() != spv::OpLoad) continue;
    const spirv::PointerPath path = spirv::path_of(analysis.module, analysis.at(place)[3]);
    const spirv::Instruction root = analysis.module.definition(path.root);
    if (root.op() == spv::OpVariable && root[3] == storage) visit(place, path);
  }
}

RangeSet pushed_addresses(const Analysis& analysis) {
  RangeSet bytes;
  if (!analysis.shader.interface.follows_device_addresses) return bytes;
  const spirv::AddressLayout layout = spirv::find_address_layout(analysis.module, analysis.types);
  for (const spirv::AddressLayout::Node& node : layout.nodes)
    if (node.root && node.root->kind == spirv::AddressRoot::kPushConstants)
      for (const spirv::AddressLayout::Load& load : node.loads)
        if (layout.nodes[load.node].is_address || layout.nodes[load.node].is_passed_on)
          load.offsets.for_each(0, {0, analysis.shader.push_constants.size()}, [&](uint64_t at) {
            bytes = bytes | RangeSet({at, at + 8});
            return true;
          });
  return bytes;
}

// The view that a variable, or a constant element of it, stands for. A test at the shader's start
// accesses it in every dispatch, so it must be one that is always bound.
const View* always_bound_view(const Analysis& analysis, const Capture& capture, uint32_t variable,
                              uint64_t element) {
  const auto binding = analysis.module.decoration(variable, spv::DecorationBinding);
  const uint32_t set =
      analysis.module.decoration(variable, spv::DecorationDescriptorSet).value_or(0);
  const LayoutBinding* declared = binding && set < capture.set_layouts.size()
                                      ? capture.set_layouts[set].find(*binding)
                                      : nullptr;
  if (declared == nullptr || (declared->flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0)
    return nullptr;
  const auto found = std::ranges::find_if(capture.views, [&](const View& view) {
    return view.set == set && view.binding == *binding && view.element == element &&
           !view.is_null();
  });
  return found != capture.views.end() ? &*found : nullptr;
}

uint32_t repeat_load(ShaderEditor& out, const spirv::Module& module,
                     const spirv::Instruction& load) {
  const spirv::PointerPath path = spirv::path_of(module, load[3]);
  Words operands = path.indices;
  operands.insert(operands.begin(), path.root);
  return out.value(
      spv::OpLoad, load[1],
      {path.indices.empty() ? path.root
                            : out.value(spv::OpAccessChain, module.type_of(load[3]), operands)});
}

std::optional<TestedValue> array_length(const Analysis& analysis, const Capture& capture,
                                        size_t place) {
  const spirv::Module& module = analysis.module;
  const spirv::Instruction query = analysis.at(place);
  const View* view = always_bound_view(analysis, capture, query[3], 0);
  const spirv::Instruction block = module.definition(module.pointee_of(query[3]));
  const uint32_t stride =
      module.decoration(block[size_t{2} + query[4]], spv::DecorationArrayStride).value_or(0);
  const uint32_t offset = module.decoration(block[1], spv::DecorationOffset, query[4]).value_or(0);
  if (view == nullptr || stride == 0 || view->range.size() < offset ||
      module.definition(query[1])[2] != 32)
    return std::nullopt;
  return TestedValue{
      {place, {}, 0, query[1], static_cast<uint32_t>((view->range.size() - offset) / stride)},
      strf("the length of {}", analysis.shader.describe_binding(view->set, view->binding)) +
          (stride == 4 ? "" : strf(" in elements of {} bytes", stride)) +
          (offset == 0 ? "" : strf(" from byte {}", offset)),
      [query](ShaderEditor& out) {
        return out.value(query.op(), query[1], {query[3], query[4]});
      }};
}

std::vector<TestedValue> image_size(const Analysis& analysis, const Capture& capture,
                                    size_t place) {
  const spirv::Module& module = analysis.module;
  const spirv::Instruction query = analysis.at(place);
  const spirv::Instruction image = module.definition(query[3]);
  const spirv::Instruction load = image.op() == spv::OpImage ? module.definition(image[3]) : image;
  const spirv::Instruction type = module.definition(image[1]);
  if (load.op() != spv::OpLoad || type[3] > spv::Dim3D || type[5] != 0 ||
      scalar_bytes(analysis.types.scalar(query[1])) != 4 ||
      (query.op() == spv::OpImageQuerySizeLod && analysis.types.value(query[4]) != 0U))
    return {};
  const spirv::PointerPath path = spirv::path_of(module, load[3]);
  const auto element = path.indices.empty() ? uint64_t{0} : analysis.types.value(path.indices[0]);
  const View* view = element ? always_bound_view(analysis, capture, path.root, *element) : nullptr;
  if (view == nullptr || !view->region || !view->image_view) return {};
  const auto repeat = [&module, query, image, load](ShaderEditor& out) {
    Words operands(query.from(3).begin(), query.from(3).end());
    operands[0] = repeat_load(out, module, load);
    if (image.op() == spv::OpImage) operands[0] = out.value(spv::OpImage, image[1], {operands[0]});
    return out.value(query.op(), query[1], operands);
  };
  std::vector<TestedValue> values;
  for (uint32_t axis = 0; axis < std::min(analysis.layout.count(query[1]), 3U); ++axis) {
    const uint32_t side =
        capture.regions[*view->region].image->extent[axis] >> view->image_view->mip;
    KnownValue value{.place = place, .position = axis, .bits = std::max(side, 1U)};
    value.type = analysis.layout.locate(query[1], axis, value.indices);
    values.push_back(
        {value,
         strf("the {} of {}", std::array{"width", "height", "depth"}[axis],
              analysis.shader.describe_binding(view->set, view->binding, view->element)),
         repeat});
  }
  return values;
}

// Tint declares a uniform block as vectors of integers, and casts those that are floats. `indices`
// lead to one scalar in the value.
bool is_used_as_integer(const Analysis& analysis, const spirv::Users& users, uint32_t value,
                        std::span<const uint32_t> indices) {
  return std::ranges::any_of(users.of(value), [&](const spirv::Instruction& use) {
    if (use.op() == spv::OpBitcast) return !is_float(analysis.types.scalar(use[1]));
    if (use.op() != spv::OpCompositeExtract) return true;
    const std::span<const uint32_t> taken = use.from(4);
    return taken.size() <= indices.size() &&
           std::ranges::equal(taken, indices.first(taken.size())) &&
           is_used_as_integer(analysis, users, use[2], indices.subspan(taken.size()));
  });
}

}  // namespace

std::vector<KnownValue> find_pushed_values(const Analysis& analysis, const RangeSet& bytes) {
  const Bytes& pushed = analysis.shader.push_constants;
  const RangeSet allowed = (bytes & RangeSet({0, pushed.size()})) - pushed_addresses(analysis);
  std::vector<KnownValue> values;
  for_each_load(analysis, spv::StorageClassPushConstant, [&](size_t place, const auto& path) {
    std::vector<KnownValue> loaded = scalars_of_each_element(analysis, place, path);
    const auto is_left_out = [&](const KnownValue& value) {
      return !(RangeSet({value.offset, value.offset + 4}) - allowed).empty();
    };
    if (std::ranges::any_of(loaded, is_left_out) && loaded[0].index != 0) return;
    for (KnownValue& value : loaded) {
      if (is_left_out(value)) continue;
      value.bits = bits_of(ByteView(pushed).subspan(value.offset, 4));
      values.push_back(value);
    }
  });
  return values;
}

// The tests load their values in every dispatch. An application that binds only a part of a block
// may bind less the next time, so such a block is left out.
std::vector<TestedValue> find_uniform_values(const Analysis& analysis,
                                             const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  const spirv::Module& module = analysis.module;
  const spirv::Users users(module);
  std::vector<TestedValue> values;
  for_each_load(analysis, spv::StorageClassUniform, [&](size_t place, const auto& path) {
    const View* view = always_bound_view(analysis, capture, path.root, 0);
    if (view == nullptr || view->holds_addresses ||
        !module.decoration(module.pointee_of(path.root), spv::DecorationBlock) ||
        analysis.types.size_bytes(module.pointee_of(path.root)) >
            (view->region ? view->range.size() : view->data.size()))
      return;
    for (KnownValue& value : scalars_of_load(analysis, place, path)) {
      const Range range{view->range.begin + value.offset, view->range.begin + value.offset + 4};
      if (is_float(analysis.types.scalar(value.type)) ||
          !is_used_as_integer(analysis, users, analysis.at(place)[2], value.indices))
        continue;
      if (view->region) {
        const std::vector<Extent>& contents = capture.regions[*view->region].before;
        if (range.end > view->range.end || !(RangeSet(range) - bytes_in(contents)).empty())
          continue;
        value.bits = bits_of(folder.read(contents, range));
      } else if (value.offset + 4 <= view->data.size()) {
        value.bits = bits_of(ByteView(view->data).subspan(value.offset, 4));
      } else {
        continue;
      }
      values.push_back({value,
                        strf("byte {} of {}", value.offset,
                             analysis.shader.describe_binding(view->set, view->binding)),
                        [&module, load = analysis.at(place)](ShaderEditor& out) {
                          return repeat_load(out, module, load);
                        }});
    }
  });
  return values;
}

std::vector<TestedValue> find_sizes(const Analysis& analysis, const Capture& capture) {
  std::vector<TestedValue> values;
  for (const size_t place : analysis.reachable_places()) {
    const uint32_t op = analysis.at(place).op();
    if (op == spv::OpImageQuerySize || op == spv::OpImageQuerySizeLod)
      std::ranges::move(image_size(analysis, capture, place), std::back_inserter(values));
    if (op != spv::OpArrayLength) continue;
    if (const auto length = array_length(analysis, capture, place)) values.push_back(*length);
  }
  return values;
}

}  // namespace vkr
