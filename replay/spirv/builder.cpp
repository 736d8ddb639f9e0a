#include "replay/spirv/builder.h"

namespace vkr::spirv {
namespace {

Words joined(Words head, std::span<const uint32_t> tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

}  // namespace

Builder::Builder(const Module& module)
    : Editor(module), end_(module.instructions().size()), first_function_(0) {
  for (const Instruction& declaration : module.instructions()) {
    const uint32_t op = declaration.op();
    if (op == spv::OpFunction) break;
    ++first_function_;
    if ((op >= spv::OpTypeVoid && op <= spv::OpTypeVector) || op == spv::OpTypeFunction ||
        op == spv::OpTypePointer)
      declared_.emplace(joined({op, 0}, declaration.from(2)), declaration[1]);
  }
}

uint32_t Builder::declare(uint32_t op, uint32_t result_type, const Words& operands) {
  const auto [known, added] = declared_.try_emplace(joined({op, result_type}, operands), 0);
  if (!added) return known->second;
  const uint32_t id = known->second = new_id();
  insert_before(
      first_function_,
      instruction(op, joined(result_type != 0 ? Words{result_type, id} : Words{id}, operands)));
  return id;
}

uint32_t Builder::type(uint32_t op, const Words& operands) { return declare(op, 0, operands); }

uint32_t Builder::constant(uint32_t value) {
  return declare(spv::OpConstant, uint_type(), {value});
}

uint32_t Builder::wide_constant(uint64_t value) {
  return declare(spv::OpConstantComposite, uvec_type(2),
                 {constant(value & UINT32_MAX), constant(value >> 32)});
}

uint32_t Builder::value(uint32_t op, uint32_t result_type, const Words& operands) {
  const uint32_t id = new_id();
  statement(op, joined({result_type, id}, operands));
  return id;
}

void Builder::statement(uint32_t op, const Words& operands) {
  code_ = joined(std::move(code_), instruction(op, operands));
}

uint32_t Builder::function(uint32_t result_type, const Words& parameter_types,
                           const std::function<uint32_t(const Words&)>& body) {
  Words outer = take_code();
  const uint32_t id = value(spv::OpFunction, result_type,
                            {0, type(spv::OpTypeFunction, joined({result_type}, parameter_types))});
  Words parameters;
  for (const uint32_t parameter_type : parameter_types)
    parameters.push_back(value(spv::OpFunctionParameter, parameter_type, {}));
  statement(spv::OpLabel, {new_id()});
  if (const uint32_t result = body(parameters))
    statement(spv::OpReturnValue, {result});
  else
    statement(spv::OpReturn, {});
  statement(spv::OpFunctionEnd, {});
  insert_before(end_, std::exchange(code_, std::move(outer)));
  return id;
}

void Builder::if_then(uint32_t condition, const std::function<void()>& then,
                      const std::function<void()>& otherwise) {
  const uint32_t inside = new_id();
  const uint32_t after = new_id();
  const uint32_t other = otherwise ? new_id() : after;
  statement(spv::OpSelectionMerge, {after, 0});
  statement(spv::OpBranchConditional, {condition, inside, other});
  for (const auto& [label, body] : {std::pair(inside, &then), std::pair(other, &otherwise)}) {
    if (!*body) continue;
    statement(spv::OpLabel, {label});
    (*body)();
    statement(spv::OpBranch, {after});
  }
  statement(spv::OpLabel, {after});
}

}  // namespace vkr::spirv
