#include "common/spirv/block_fields.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/addressed_set.h"
#include "common/spirv/users.h"
#include "common/vulkan/tables.h"

namespace vkr::spirv {
namespace {

// These bound the work for a hostile module.
constexpr size_t kMaxBlockFields = 4096;
constexpr int kMaxBlockDepth = 32;

void add_block_fields(const Module& module, const Types& types, uint32_t type, BlockField field,
                      MatrixStride matrix, int depth, std::vector<BlockField>& all) {
  if (depth > kMaxBlockDepth || all.size() >= kMaxBlockFields) return;
  const Instruction declared = module.definition(type);
  const uint64_t scalar_size = scalar_bytes(types.scalar(type));
  switch (declared.op()) {
    case spv::OpTypeStruct:
      for (uint32_t i = 0; i + 2 < declared.size(); ++i) {
        BlockField member = field;
        const std::string name = module.name(type, i);
        member.name += (field.name.empty() ? "" : ".") + (name.empty() ? strf("{}", i) : name);
        member.offset += module.decoration(type, spv::DecorationOffset, i).value_or(0);
        add_block_fields(module, types, declared[2 + i], member, {module, type, i}, depth + 1, all);
      }
      return;
    case spv::OpTypeArray:
    case spv::OpTypeRuntimeArray:
      field.name += "[]";
      field.dimensions.push_back(
          {declared.op() == spv::OpTypeArray ? types.value(declared[3]).value_or(1) : 0,
           module.decoration(type, spv::DecorationArrayStride).value_or(0)});
      if (field.dimensions.back().stride != 0)
        add_block_fields(module, types, declared[2], field, matrix, depth + 1, all);
      return;
    case spv::OpTypeMatrix: {
      const uint64_t columns = declared[3];
      const uint64_t rows = module.definition(declared[2])[3];
      field.dimensions.push_back(
          {matrix.row_major ? rows : columns, std::max(matrix.bytes, scalar_size)});
      field.dimensions.push_back({matrix.row_major ? columns : rows, scalar_size});
      break;
    }
    case spv::OpTypeVector:
      field.dimensions.push_back({declared[3], scalar_size});
      break;
    default:
      break;
  }
  field.type = declared.op() == spv::OpTypePointer ? Scalar::kU64 : types.scalar(type);
  all.push_back(std::move(field));
}

bool visit_copies(std::span<const BlockField::Dimension> dimensions, uint64_t at, uint64_t size,
                  Range bytes, const std::function<bool(uint64_t)>& visit) {
  if (dimensions.empty()) return at < bytes.begin || at + size > bytes.end || visit(at);
  const auto [count, stride] = dimensions[0];
  for (uint64_t i = bytes.begin > at ? (bytes.begin - at) / stride : 0;
       (count == 0 || i < count) && at + i * stride < bytes.end; ++i)
    if (!visit_copies(dimensions.subspan(1), at + i * stride, size, bytes, visit)) return false;
  return true;
}

// The type of the floats whose bits the instruction turns into integers, or the other way.
Scalar float_type_of_bits(const Module& module, const Types& types, const Instruction& cast,
                          bool to_integers) {
  if (cast.op() == spv::OpBitcast) {
    const Scalar type = types.scalar(to_integers ? module.type_of(cast[3]) : cast[1]);
    return is_float(type) ? type : Scalar::kUnknown;
  }
  // GLSLstd450PackHalf2x16 and GLSLstd450UnpackHalf2x16.
  const uint32_t wanted = to_integers ? 58 : 62;
  return cast.op() == spv::OpExtInst && cast[4] == wanted &&
                 module.definition(cast[3]).string(2) == "GLSL.std.450"
             ? Scalar::kF16
             : Scalar::kUnknown;
}

// For each load from the variable or each store to it, the float type that its bits are taken for.
// That is kUnknown for an access to ordinary integers.
std::set<Scalar> types_of_bits(const Module& module, const Types& types, uint32_t variable,
                               bool of_stores) {
  std::set<Scalar> found;
  const Users users(module);
  const std::unordered_map<uint32_t, uint32_t> single_stores = find_single_stores(module);
  for (const Instruction& access : module.instructions()) {
    if (access.op() != (of_stores ? spv::OpStore : spv::OpLoad) ||
        path_of(module, access[of_stores ? 1 : 3]).root != variable ||
        is_float(types.scalar(module.type_of(access[2]))))
      continue;
    if (!of_stores) {
      for (const Instruction& use : users.of(access[2]))
        found.insert(float_type_of_bits(module, types, use, false));
      continue;
    }
    Instruction value = module.definition(access[2]);
    if (value.op() == spv::OpLoad && single_stores.contains(value[3]))
      value = module.definition(single_stores.at(value[3]));
    const bool has_parts = value.op() == spv::OpCompositeConstruct;
    if (value.op() == spv::OpCompositeExtract) value = module.definition(value[3]);
    if (!has_parts) found.insert(float_type_of_bits(module, types, value, true));
    for (const uint32_t part : has_parts ? value.from(3) : std::span<const uint32_t>())
      found.insert(float_type_of_bits(module, types, module.definition(part), true));
  }
  return found;
}

void add_floats_in_integers(const Module& module, const Types& types, uint32_t variable,
                            bool of_stores, std::vector<BlockField>& fields) {
  const auto integers = static_cast<size_t>(
      std::ranges::count_if(fields, [](const BlockField& one) { return !is_float(one.type); }));
  if (integers == 0) return;
  const std::set<Scalar> found = types_of_bits(module, types, variable, of_stores);
  for (size_t i = 0, declared = fields.size(); i < declared; ++i)
    for (const Scalar type : found) {
      BlockField field = fields[i];
      if (type == Scalar::kUnknown || is_float(field.type) ||
          scalar_bytes(field.type) < scalar_bytes(type))
        continue;
      field.dimensions.push_back(
          {scalar_bytes(field.type) / scalar_bytes(type), scalar_bytes(type)});
      field.type = type;
      field.may_be_integer = found.size() > 1 || integers > 1;
      fields.push_back(std::move(field));
    }
}

}  // namespace

bool BlockField::for_each(Range bytes, const std::function<bool(uint64_t)>& visit) const {
  return visit_copies(dimensions, offset, scalar_bytes(type), bytes, visit);
}

std::vector<BlockField> block_fields(const Module& module, const Types& types, uint32_t variable) {
  const Instruction declared = module.definition(variable);
  if (declared.op() != spv::OpVariable) return {};
  Instruction block = module.definition(module.definition(declared[1])[3]);
  if (block.op() == spv::OpTypeArray || block.op() == spv::OpTypeRuntimeArray)
    block = module.definition(block[2]);
  std::vector<BlockField> all;
  if (block.op() == spv::OpTypeStruct) add_block_fields(module, types, block[1], {}, {}, 0, all);
  return all;
}

BlockField plain_field(Scalar type) { return {"", type, 0, {{0, scalar_bytes(type)}}}; }

std::vector<BlockField> float_fields(const Module& module, const Types& types,
                                     const Resource& resource, VkFormat format,
                                     bool Access::*kind) {
  std::vector<BlockField> all;
  if (const Format* known = find_format(format)) {
    all = {plain_field(known->component)};
  } else if (resource.set == kAddressedSet) {
    all = {plain_field(resource.element)};
  } else {
    for (const Declaration& declaration : resource.declarations) {
      if (!(declaration.access.*kind)) continue;
      std::vector<BlockField> fields = block_fields(module, types, declaration.variable);
      add_floats_in_integers(module, types, declaration.variable, kind == &Access::written, fields);
      std::ranges::move(fields, std::back_inserter(all));
    }
  }
  std::erase_if(all, [&](const BlockField& field) {
    return !is_float(field.type) || !(resource.access.*kind);
  });
  return all;
}

}  // namespace vkr::spirv
