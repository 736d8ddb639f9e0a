#include "replay/check/sanitize/undefined/memory.h"

#include "common/base/text.h"

namespace vkr::undefined {

uint32_t Memory::emit_load(const Array& array, uint32_t offset) {
  return array.is_shared ? shared.emit_load(array, offset)
                         : shadow::Memory::emit_load(array, offset);
}

void Memory::emit_store(const Array& array, uint32_t offset, uint32_t word, bool replaces) {
  word = code_.uint_op(spv::OpBitwiseOr, {word, code_.constant(kWrittenBit)});
  if (array.is_shared) return shared.emit_store(array, offset, word, replaces);
  shadow::Memory::emit_store(array, offset, word, replaces);
}

Node Memory::if_unwritten(uint32_t pointer) {
  const uint32_t root = find(pointer)->root;
  if (!graph_.finds_origins() || !variables.may_be_unwritten(graph_.place(), root)) return kDefined;
  const bool is_shared = array_of(root).is_shared;
  const std::string name = analysis_.module.name(root);
  const char* memory = is_shared ? "shared memory" : "private memory";
  const Origin origin{
      FindingKind::kUninitialized,
      strf("{} in {} is read before it is written", name.empty() ? "a variable" : name, memory),
      strf("read of {}", memory), is_shared};
  return graph_.originate({}, [this, origin, place = graph_.place()](const Words&) {
    return graph_.emit_origin(origin, place);
  });
}

// Adds a function in which a subgroup visits the scalars of a matrix in shared memory. A
// cooperative-matrix load or store is uniform in the subgroup, so subgroup operations are safe. Its
// parameters are the offset, the stride, the length of a line, the number of scalars, and the word
// that it stores or that stands for an unwritten scalar.
uint32_t Memory::matrix_function(const Array& array, bool stores) {
  uint32_t& function = matrix_functions_[{array.storage, stores}];
  if (function != 0) return function;
  code_.require(spv::CapabilityGroupNonUniform);
  code_.require(spv::CapabilityGroupNonUniformArithmetic);
  const auto across = [&](spv::Op op, spv::GroupOperation how, uint32_t id) {
    return code_.uint_op(op, {code_.constant(spv::ScopeSubgroup), how, id});
  };
  const uint32_t uint = code_.uint_type();
  function = code_.function(uint, Words(5, uint), [&](const Words& given) {
    const uint32_t one = code_.constant(1);
    const uint32_t lanes = across(spv::OpGroupNonUniformIAdd, spv::GroupOperationReduce, one);
    const uint32_t lane = across(spv::OpGroupNonUniformIAdd, spv::GroupOperationExclusiveScan, one);
    const uint32_t before = code_.new_id();
    const uint32_t header = code_.new_id();
    const uint32_t after = code_.new_id();
    const Words next{code_.new_id(), code_.new_id(), code_.new_id()};
    for (const uint32_t label : {before, header}) {
      code_.statement(spv::OpBranch, {label});
      code_.statement(spv::OpLabel, {label});
    }
    const auto carried = [&](uint32_t first, size_t i) {
      return code_.uint_op(spv::OpPhi, {code_.constant(first), before, next[i], header});
    };
    const uint32_t done = carried(0, 0);
    const uint32_t largest = carried(0, 1);
    const uint32_t least_extent = carried(kAll, 2);

    const uint32_t scalar =
        code_.minimum(code_.uint_op(spv::OpIAdd, {done, lane}), code_.plus(given[3], UINT32_MAX));
    const uint32_t line = code_.uint_op(spv::OpUDiv, {scalar, given[2]});
    const uint32_t within =
        code_.uint_op(spv::OpIAdd, {code_.uint_op(spv::OpIMul, {line, given[1]}),
                                    code_.uint_op(spv::OpUMod, {scalar, given[2]})});
    const uint32_t offset = code_.minimum(code_.uint_op(spv::OpIAdd, {given[0], within}),
                                          code_.constant(array.scalars - 1));
    uint32_t word = given[4];
    if (stores)
      emit_store(array, offset, word, true);
    else
      word = emit_or_if_zero(emit_load(array, offset), word);
    const uint32_t extent = code_.uint_op(spv::OpBitwiseAnd, {word, code_.constant(kAll)});
    code_.statement(spv::OpIAdd, {uint, next[0], done, lanes});
    code_.statement(spv::OpCopyObject, {uint, next[1], graph_.emit_maximum(largest, word)});
    code_.statement(spv::OpCopyObject, {uint, next[2], code_.minimum(least_extent, extent)});
    const uint32_t has_more = code_.bool_op(spv::OpULessThan, {next[0], given[3]});
    code_.statement(spv::OpLoopMerge, {after, header, spv::LoopControlDontUnrollMask});
    code_.statement(spv::OpBranchConditional, {has_more, header, after});
    code_.statement(spv::OpLabel, {after});
    if (stores) return word;
    const uint32_t all = across(spv::OpGroupNonUniformUMax, spv::GroupOperationReduce, next[1]);
    return graph_.emit_packed(
        all, across(spv::OpGroupNonUniformUMin, spv::GroupOperationReduce, next[2]));
  });
  return function;
}

uint32_t Memory::emit_matrix_call(bool stores, uint32_t pointer, const MatrixLayout& layout,
                                  uint32_t word) {
  const uint32_t unit_scalars = scalars_at(pointer);
  const uint32_t line_scalars =
      (layout.line_bytes * unit_scalars + layout.unit_bytes - 1) / layout.unit_bytes;
  const uint32_t stride = code_.times(emit_index(code_, analysis_, layout.stride), unit_scalars);
  const uint32_t function = matrix_function(array_of(pointer), stores);
  return code_.uint_op(spv::OpFunctionCall,
                       {function, emit_offset(pointer), stride, code_.constant(line_scalars),
                        code_.constant(line_scalars * layout.lines), word});
}

Node Memory::load_matrix(uint32_t pointer, const MatrixLayout& layout) {
  return graph_.originate(
      {array_of(pointer).storage, if_unwritten(pointer)},
      [this, pointer, layout](const Words& in) {
        return emit_matrix_call(false, pointer, layout, in[1]);
      },
      Graph::kCanBePartial);
}

void Memory::store_matrix(uint32_t pointer, const MatrixLayout& layout, Node matrix) {
  graph_.write(
      array_of(pointer).storage, {graph_.take_part(matrix)},
      [this, pointer, layout](const Words& in) { emit_matrix_call(true, pointer, layout, in[0]); });
}

}  // namespace vkr::undefined
