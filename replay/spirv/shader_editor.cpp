#include "replay/spirv/shader_editor.h"

#include <algorithm>

namespace vkr {
namespace {

// From this version on, an entry point lists all its global variables, and not only its inputs.
constexpr uint32_t kSpirv14 = 0x10400;

std::span<const uint32_t> interface_of(const spirv::Instruction& entry_point) {
  return entry_point.from(4 + entry_point.string(3).size() / 4);
}

}  // namespace

ShaderEditor::ShaderEditor(const Analysis& analysis)
    : Builder(analysis.module), analysis_(analysis) {
  const spirv::Module& module = analysis.module;
  for (const spirv::Instruction& instruction : module.instructions()) {
    if (instruction.name().starts_with("OpType") || instruction.op() == spv::OpLine) break;
    ++annotations_end_;
  }
  for (const uint32_t id : interface_of(module.entry_point(analysis.shader.state.entry_point)))
    if (const auto which = module.decoration(id, spv::DecorationBuiltIn))
      builtins_[*which] = {id, module.pointee_of(id)};
}

void ShaderEditor::require(spv::Capability capability) {
  if (std::ranges::count(analysis_.shader.interface.capabilities, capability) == 0 &&
      added_capabilities_.insert(capability).second)
    insert_before(0, spirv::instruction(spv::OpCapability, {capability}));
}

void ShaderEditor::annotate(spv::Op op, const Words& operands) {
  insert_before(annotations_end_, spirv::instruction(op, operands));
}

uint32_t ShaderEditor::variable(spv::StorageClass storage, uint32_t pointee) {
  const uint32_t pointer = pointer_type(storage, pointee);
  const uint32_t id = new_id();
  add_global(spirv::instruction(spv::OpVariable, {pointer, id, storage}));
  return id;
}

uint32_t ShaderEditor::builtin(spv::BuiltIn which, uint32_t component) {
  const bool is_scalar = which == spv::BuiltInSubgroupSize || which == spv::BuiltInSubgroupId ||
                         which == spv::BuiltInSubgroupLocalInvocationId;
  const uint32_t plain = is_scalar ? uint_type() : uvec_type(3);
  if (!builtins_.contains(which)) {
    builtins_[which] = {variable(spv::StorageClassInput, plain), plain};
    annotate(spv::OpDecorate, {builtins_[which].first, spv::DecorationBuiltIn, which});
  }
  const auto [id, declared] = builtins_[which];
  interface_.insert(id);
  uint32_t loaded = value(spv::OpLoad, declared, {id});
  if (declared != plain) loaded = value(spv::OpBitcast, plain, {loaded});
  return is_scalar ? loaded : uint_op(spv::OpCompositeExtract, {loaded, component});
}

uint32_t ShaderEditor::position_in(spv::BuiltIn which, const Groups& first, const Groups& size) {
  uint32_t position = constant(0);
  for (const uint32_t axis : {2, 1, 0})
    position = uint_op(spv::OpIAdd, {uint_op(spv::OpIMul, {position, constant(size[axis])}),
                                     plus(builtin(which, axis), 0 - first[axis])});
  return position;
}

uint32_t ShaderEditor::procedure(const Words& parameter_types,
                                 const std::function<void(const Words&)>& body) {
  return function(type(spv::OpTypeVoid), parameter_types, [&](const Words& parameters) {
    body(parameters);
    return 0U;
  });
}

void ShaderEditor::call(uint32_t function, Words arguments) {
  arguments.insert(arguments.begin(), function);
  value(spv::OpFunctionCall, type(spv::OpTypeVoid), arguments);
}

uint32_t ShaderEditor::global(spv::StorageClass storage, uint32_t of_type) {
  const uint32_t id = variable(storage, of_type);
  if (analysis_.module.version() >= kSpirv14) interface_.insert(id);
  return id;
}

uint32_t ShaderEditor::private_words(uint32_t count) {
  const uint32_t array = type(spv::OpTypeArray, {uint_type(), constant(count)});
  const uint32_t pointer = pointer_type(spv::StorageClassPrivate, array);
  const uint32_t zeros = null_constant(array);
  const uint32_t id = new_id();
  add_global(spirv::instruction(spv::OpVariable, {pointer, id, spv::StorageClassPrivate, zeros}));
  if (analysis_.module.version() >= kSpirv14) interface_.insert(id);
  return id;
}

uint32_t ShaderEditor::private_word(uint32_t array, uint32_t index) {
  return value(spv::OpAccessChain, pointer_type(spv::StorageClassPrivate, uint_type()),
               {array, index});
}

void ShaderEditor::for_each(const Words& values,
                            const std::function<void(uint32_t, uint32_t)>& body) {
  repeat(values.size(), [&](uint32_t index) {
    uint32_t chosen = values[0];
    for (uint32_t i = 1; i < values.size(); ++i)
      chosen =
          uint_op(spv::OpSelect, {bool_op(spv::OpIEqual, {index, constant(i)}), values[i], chosen});
    body(index, chosen);
  });
}

void ShaderEditor::loop(uint32_t first, uint32_t end, uint32_t step,
                        const std::function<void(uint32_t)>& body, spv::LoopControlMask control) {
  const uint32_t before = new_id();
  const uint32_t header = new_id();
  const uint32_t inside = new_id();
  const uint32_t continue_block = new_id();
  const uint32_t after = new_id();
  const uint32_t next = new_id();
  const auto start_block = [&](uint32_t label) {
    statement(spv::OpBranch, {label});
    statement(spv::OpLabel, {label});
  };
  start_block(before);
  start_block(header);
  const uint32_t index = uint_op(spv::OpPhi, {first, before, next, continue_block});
  const uint32_t goes_on = bool_op(spv::OpULessThan, {index, end});
  statement(spv::OpLoopMerge, {after, continue_block, control});
  statement(spv::OpBranchConditional, {goes_on, inside, after});
  statement(spv::OpLabel, {inside});
  body(index);
  start_block(continue_block);
  statement(spv::OpIAdd, {uint_type(), next, index, step});
  statement(spv::OpBranch, {header});
  statement(spv::OpLabel, {after});
}

void ShaderEditor::replace_load(const BuiltinLoad& load, uint32_t loaded) {
  const spirv::Instruction& old = analysis_.at(load.place);
  if (load.index != 0) loaded = uint_op(spv::OpVectorExtractDynamic, {loaded, load.index});
  const bool is_signed = is_signed_integer(analysis_.types.scalar(old[1]));
  statement(is_signed ? spv::OpBitcast : spv::OpCopyObject, {old[1], old[2], loaded});
  replace(load.place, take_code());
}

Words ShaderEditor::finish_module() {
  const spirv::Instruction entry = analysis_.module.entry_point(analysis_.shader.state.entry_point);
  for (const uint32_t id : interface_of(entry)) interface_.erase(id);
  Words operands(entry.from(1).begin(), entry.from(1).end());
  operands.insert(operands.end(), interface_.begin(), interface_.end());
  if (wrapper_ != 0) operands[1] = wrapper_;
  for (size_t place = 0; place < annotations_end_; ++place) {
    const spirv::Instruction& old = analysis_.at(place);
    if (old.from(0).data() == entry.from(0).data())
      replace(place, spirv::instruction(spv::OpEntryPoint, operands));
    if ((old.op() == spv::OpExecutionMode || old.op() == spv::OpExecutionModeId) &&
        old[1] == entry[2]) {
      Words mode = old.copy();
      mode.at(1) = operands[1];
      replace(place, mode);
    }
  }
  return finish();
}

}  // namespace vkr
