#include "replay/instrument/access_path.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/addresses.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

bool is_array(const spirv::Instruction& type) {
  return type.op() == spv::OpTypeArray || type.op() == spv::OpTypeRuntimeArray;
}

class AccessTracer {
 public:
  explicit AccessTracer(const Analysis& analysis) : analysis_(analysis), module_(analysis.module) {
    for (const spirv::Resource& resource : analysis.shader.interface.resources)
      if (resource.kind != spirv::Resource::kOther)
        for (const uint32_t variable : resource.variables) buffers_[variable] = &resource;
  }

  // Follows the pointer operand of an instruction back through access chains to its root.
  AccessPath trace(size_t place, const spirv::MemoryOperand& operand) const {
    const spirv::Instruction& access = analysis_.at(place);
    const auto [root, indices] = spirv::path_of(module_, access[operand.word]);
    AccessPath path{place, operand.word, operand.read, operand.written, root};
    path.pointee = module_.pointee_of(root);
    if (const auto found = buffers_.find(path.root); found != buffers_.end())
      path.buffer = found->second;
    path.picks_descriptor =
        path.buffer != nullptr && is_array(module_.definition(path.pointee)) && !indices.empty();
    path.name = module_.name(path.root);
    spirv::MatrixStride stride;
    for (const uint32_t index : indices) descend(path, index, stride);
    path.size_bytes = size_of(path, stride);
    if (path.name.empty()) path.name = fallback_name(path);
    path.matrix = layout_of(access, path.pointee);
    if (access.op() == spv::OpCopyMemorySized ||
        (!path.matrix && access.name().starts_with("OpCooperativeMatrix")))
      path.exact = false;
    return path;
  }

 private:
  std::string fallback_name(const AccessPath& path) const {
    return path.buffer != nullptr
               ? analysis_.shader.describe_binding(path.buffer->set, path.buffer->binding)
               : strf("%{}", path.root);
  }

  static bool in_matrix(const AccessPath& path) {
    return !path.steps.empty() && path.steps.back().composite.op() == spv::OpTypeMatrix;
  }

  // Returns the distance in bytes between the elements of the type that the path has reached. In a
  // row-major matrix, the elements of one column are a whole row apart.
  uint64_t stride_of(const AccessPath& path, const spirv::MatrixStride& stride) const {
    const spirv::Instruction type = module_.definition(path.pointee);
    const spirv::Types& types = analysis_.types;
    if (type.op() == spv::OpTypeMatrix && stride.bytes != 0)
      return stride.row_major ? types.size_bytes(module_.definition(type[2])[2]) : stride.bytes;
    if (in_matrix(path) && stride.row_major) return stride.bytes;
    return module_.decoration(type[1], spv::DecorationArrayStride)
        .value_or(types.size_bytes(type[2]));
  }

  uint64_t size_of(const AccessPath& path, const spirv::MatrixStride& stride) const {
    const spirv::Types& types = analysis_.types;
    const spirv::Instruction type = module_.definition(path.pointee);
    if (in_matrix(path) && stride.row_major)
      return (type[3] - 1) * stride.bytes + types.size_bytes(type[2]);
    return types.size_bytes(path.pointee) + types.padding_bytes(module_, path.pointee, stride);
  }

  // Extends the path by one index of an access chain.
  void descend(AccessPath& path, uint32_t index, spirv::MatrixStride& stride) const {
    const spirv::Instruction type = module_.definition(path.pointee);
    const uint64_t member = analysis_.types.value(index).value_or(0);
    const std::string member_name =
        type.op() == spv::OpTypeStruct ? module_.name(type[1], member) : "";
    if (path.name.empty() && member_name.empty()) path.name = fallback_name(path);
    path.steps.push_back({type, index, path.name, stride_of(path, stride)});
    if (type.op() != spv::OpTypeStruct) {
      path.pointee = type[2];
      path.name += "[]";
      return;
    }
    stride = {module_, type[1], static_cast<uint32_t>(member)};
    path.pointee = type[2 + member];
    path.name +=
        (path.name.empty() ? "" : ".") + (member_name.empty() ? strf("{}", member) : member_name);
  }

  std::optional<MatrixLayout> layout_of(const spirv::Instruction& access, uint32_t pointee) const {
    const bool loads = access.op() == spirv::kCooperativeMatrixLoad;
    if (!loads && access.op() != spirv::kCooperativeMatrixStore) return std::nullopt;
    const spirv::Types& types = analysis_.types;
    const spirv::Instruction type =
        module_.definition(loads ? access[1] : analysis_.type_of(access[2]));
    const auto column_major = types.value(access[loads ? 4 : 3]);
    if (type.op() != spirv::kTypeCooperativeMatrix || !column_major || *column_major > 1)
      return std::nullopt;
    const MatrixLayout layout{
        access[loads ? 5 : 4], types.size_bytes(pointee),
        types.value(type[4 + *column_major]).value_or(0),
        types.value(type[5 - *column_major]).value_or(0) * types.size_bytes(type[2])};
    if (layout.stride == 0 || layout.unit_bytes == 0 || layout.lines == 0 || layout.line_bytes == 0)
      return std::nullopt;
    return layout;
  }

  const Analysis& analysis_;
  const spirv::Module& module_;
  std::map<uint32_t, const spirv::Resource*> buffers_;
};

// Returns the instruction's memory operands. These include the pointer through which the extended
// instructions Modf and Frexp store their second result.
std::vector<spirv::MemoryOperand> operands_of(const Analysis& analysis,
                                              const spirv::Instruction& access) {
  const uint32_t function = analysis.module.glsl_function(access);
  if (function == GLSLstd450Modf || function == GLSLstd450Frexp) return {{6, false, true}};
  return spirv::memory_operands(access);
}

uint32_t saturated_constant(Instrumenter& instrumenter, uint64_t value) {
  return instrumenter.constant(std::min<uint64_t>(value, UINT32_MAX));
}

uint32_t emit_sum(Instrumenter& instrumenter, uint32_t a, uint32_t b) {
  return instrumenter.uint_op(spv::OpIAdd,
                              {a, instrumenter.minimum(b, instrumenter.uint_op(spv::OpNot, {a}))});
}

uint32_t emit_product(Instrumenter& instrumenter, uint32_t a, uint64_t factor) {
  const uint32_t fits = instrumenter.bool_op(
      spv::OpULessThanEqual,
      {a, saturated_constant(instrumenter, UINT32_MAX / std::max<uint64_t>(factor, 1))});
  return instrumenter.select(
      fits, instrumenter.uint_op(spv::OpIMul, {a, saturated_constant(instrumenter, factor)}),
      instrumenter.constant(UINT32_MAX));
}

}  // namespace

std::vector<AccessPath> find_accesses(const Analysis& analysis) {
  const AccessTracer tracer(analysis);
  std::vector<AccessPath> paths;
  for (const size_t place : analysis.reachable_places())
    for (const spirv::MemoryOperand& operand : operands_of(analysis, analysis.at(place)))
      paths.push_back(tracer.trace(place, operand));
  return paths;
}

std::set<std::string> find_unknown_accesses(const Analysis& analysis) {
  const auto points_outside = [&](uint32_t id) {
    const spirv::Instruction type = analysis.module.definition(analysis.type_of(id));
    return (type.op() == spv::OpTypePointer || type.op() == spirv::kTypeUntypedPointer) &&
           type[2] != spv::StorageClassFunction && type[2] != spv::StorageClassPrivate;
  };
  std::set<std::string> names;
  for (const size_t place : analysis.reachable_places())
    if (const spirv::Instruction& one = analysis.at(place);
        !one.is_known() || (one.is_from_extension() && spirv::memory_operands(one).empty() &&
                            std::ranges::any_of(analysis.module.used_ids(one), points_outside)))
      names.insert(one.text());
  return names;
}

std::string memory_text(const Analysis& analysis, const AccessPath& path) {
  if (path.buffer != nullptr) return binding_text(path.buffer->set, path.buffer->binding);
  switch (analysis.module.definition(analysis.type_of(path.root))[2]) {
    case spv::StorageClassWorkgroup:
      return "shared memory";
    case spv::StorageClassPushConstant:
      return "the push constants";
    case spv::StorageClassPhysicalStorageBuffer:
      return "memory at a device address";
    default:
      return "private memory";
  }
}

bool may_leave_range(const Analysis& analysis, const Capture& capture, const AccessPath& path) {
  // Cooperative matrices have a robustness feature of their own.
  return is_robust(capture, analysis.shader, *path.buffer) &&
         (!path.matrix ||
          capture.device.features.contains(
              "VkPhysicalDeviceCooperativeMatrixFeaturesKHR.cooperativeMatrixRobustBufferAccess"));
}

void store_zeros_as_output(Instrumenter& instrumenter, const Analysis& analysis,
                           const Capture& capture) {
  const spirv::Interface& interface = analysis.shader.interface;
  if (interface.follows_device_addresses) return;
  // Bindings that start at the same byte are taken to be the same array, updated in place.
  std::set<std::pair<uint32_t, uint64_t>> read_starts;
  std::set<const spirv::Resource*> read_back;
  for (const View& view : capture.views)
    if (const spirv::Resource* resource = interface.find(view.set, view.binding);
        resource != nullptr && resource->access.read && view.region)
      read_starts.emplace(*view.region, view.range.begin);
  for (const View& view : capture.views)
    if (view.region && read_starts.contains({*view.region, view.range.begin}))
      read_back.insert(interface.find(view.set, view.binding));
  const bool has_half = std::ranges::count(interface.capabilities, spv::CapabilityFloat16) > 0;
  for (const AccessPath& path : find_accesses(analysis)) {
    const uint32_t op = analysis.at(path.place).op();
    if (path.buffer == nullptr || path.buffer->access.read || read_back.contains(path.buffer) ||
        (op != spv::OpStore && op != spirv::kCooperativeMatrixStore &&
         op != spirv::kCooperativeMatrixStoreTensor))
      continue;
    const uint32_t type = analysis.type_of(analysis.at(path.place)[2]);
    // A shader may be able to store small types and still be unable to form constants of them.
    const Scalar scalar = analysis.types.scalar(type);
    if (op == spv::OpStore && scalar_bytes(scalar) < 4 && !(has_half && scalar == Scalar::kF16))
      continue;
    instrumenter.amend(path.place)[2] = instrumenter.null_constant(type);
  }
}

uint32_t emit_index(Instrumenter& instrumenter, const Analysis& analysis, uint32_t index) {
  if (const auto known = analysis.types.value(index))
    return saturated_constant(instrumenter, *known);
  const uint32_t type = analysis.type_of(index);
  const uint64_t size_bytes = analysis.types.size_bytes(type);
  if (type == instrumenter.uint_type()) return index;
  if (size_bytes != 8)
    return instrumenter.uint_op(size_bytes == 4 || type == 0 ? spv::OpBitcast : spv::OpUConvert,
                                {index});
  const uint32_t halves = instrumenter.value(spv::OpBitcast, instrumenter.uvec_type(2), {index});
  const uint32_t fits = instrumenter.bool_op(
      spv::OpIEqual,
      {instrumenter.uint_op(spv::OpCompositeExtract, {halves, 1}), instrumenter.constant(0)});
  return instrumenter.select(fits, instrumenter.uint_op(spv::OpCompositeExtract, {halves, 0}),
                             instrumenter.constant(UINT32_MAX));
}

uint32_t emit_scalar_offset(Instrumenter& instrumenter, const Analysis& analysis, uint32_t type,
                            const Words& indices, uint32_t start) {
  for (const uint32_t index : indices) {
    const std::optional<uint64_t> known = analysis.types.value(index);
    const auto [part, before] = analysis.layout.part(type, known.value_or(1));
    uint32_t step = instrumenter.constant(before);
    if (!known)
      step = instrumenter.uint_op(spv::OpIMul, {emit_index(instrumenter, analysis, index), step});
    start = start == 0 ? step : instrumenter.uint_op(spv::OpIAdd, {start, step});
    type = part;
  }
  return start;
}

Span emit_span(Instrumenter& instrumenter, const Analysis& analysis, const AccessPath& path) {
  const spirv::Types& types = analysis.types;
  uint64_t fixed_bytes = 0;
  uint64_t size_bytes = path.exact ? path.size_bytes : 0;
  uint32_t begin = instrumenter.constant(0);
  for (const AccessPath::Step& step :
       std::span(path.steps).subspan(path.picks_descriptor ? 1 : 0)) {
    const spirv::Instruction& type = step.composite;
    const std::optional<uint64_t> known = types.value(step.index);

    if (type.op() == spv::OpTypeStruct) {
      fixed_bytes +=
          analysis.module.decoration(type[1], spv::DecorationOffset, known.value_or(0)).value_or(0);
      continue;
    }
    const uint64_t stride = step.stride_bytes;
    if (known)
      fixed_bytes = std::min<uint64_t>(
          fixed_bytes + std::min<uint64_t>(*known, UINT32_MAX) * stride, UINT32_MAX);
    else
      begin = emit_sum(
          instrumenter, begin,
          emit_product(instrumenter, emit_index(instrumenter, analysis, step.index), stride));
  }
  begin = emit_sum(instrumenter, begin, saturated_constant(instrumenter, fixed_bytes));
  uint32_t last = begin;
  if (const std::optional<MatrixLayout>& matrix = path.matrix) {
    last = emit_sum(instrumenter, begin,
                    emit_product(instrumenter, emit_index(instrumenter, analysis, matrix->stride),
                                 matrix->unit_bytes * (matrix->lines - 1)));
    size_bytes = matrix->line_bytes;
  }
  return {begin, emit_sum(instrumenter, last, saturated_constant(instrumenter, size_bytes))};
}

uint32_t bound_bytes(const View& view) {
  return std::min<uint64_t>(view.region ? view.range.size() : view.data.size(), UINT32_MAX);
}

DescriptorTable::DescriptorTable(Instrumenter& instrumenter, const Analysis& analysis,
                                 const Capture& capture, uint32_t absent,
                                 const std::function<uint32_t(const View&)>& number_of)
    : instrumenter_(instrumenter), analysis_(analysis), absent_(absent) {
  for (const View& view : capture.views) {
    const spirv::Resource* resource = analysis.shader.interface.find(view.set, view.binding);
    if (resource == nullptr || resource->kind == spirv::Resource::kOther ||
        view.set == kAddressedSet)
      continue;
    Words& numbers = numbers_[resource];
    if (numbers.size() <= view.element) numbers.resize(view.element + 1, absent);
    if (!view.is_null()) numbers[view.element] = number_of(view);
  }
}

uint32_t DescriptorTable::emit_lookup(const AccessPath& path) {
  const Words& numbers = numbers_[path.buffer];
  if (!path.picks_descriptor) return instrumenter_.constant(numbers.empty() ? absent_ : numbers[0]);
  if (!table_starts_.contains(path.buffer)) {
    table_starts_[path.buffer] = instrumenter_.reserve(numbers);
    instrumenter_.reserve({absent_});
  }
  const uint32_t element =
      instrumenter_.minimum(emit_index(instrumenter_, analysis_, path.steps[0].index),
                            instrumenter_.constant(numbers.size()));
  return instrumenter_.load(instrumenter_.plus(element, table_starts_[path.buffer]));
}

}  // namespace vkr
