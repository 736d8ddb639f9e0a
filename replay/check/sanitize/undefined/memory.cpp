#include "replay/check/sanitize/undefined/memory.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::undefined {

Memory::Memory(Graph& graph, const Values& values, const Variables& variables, SharedShadow& shared)
    : graph_(graph), values_(values), variables_(variables), shared_(shared), code_(values.code) {}

Memory::Array& Memory::array_of(uint32_t pointer) {
  const uint32_t root = variables_.find(pointer)->root;
  const Variables::Group& group = variables_.group_of(root);
  Array& array = arrays_[variables_.roots().at(root).group];
  if (array.storage == kDefined) array = {graph_.storage(), group.scalars, group.is_shared};
  return array;
}

Memory::Array& Memory::channel(uint32_t id, uint32_t scalars) {
  Array& array = channels_[id];
  if (array.storage == kDefined) array = {graph_.storage(), scalars};
  return array;
}

void Memory::declare(Array& array) {
  if (array.is_shared && !array.area) array.area = shared_.add_area(array.scalars);
  if (!array.is_shared && array.variable == 0) array.variable = code_.private_words(array.scalars);
}

uint32_t Memory::emit_load(Array& array, uint32_t offset) {
  declare(array);
  if (array.area) return shared_.emit_load(*array.area, offset);
  return code_.uint_op(spv::OpLoad, {code_.private_word(array.variable, offset)});
}

void Memory::emit_store(Array& array, uint32_t offset, uint32_t word, bool initializes) {
  declare(array);
  if (array.area) return shared_.emit_store(*array.area, offset, word, initializes);
  code_.statement(spv::OpStore, {code_.private_word(array.variable, offset), word});
}

uint32_t Memory::scalars_at(uint32_t pointer) const {
  return values_.layout.count(values_.type_definition(pointer)[3]);
}

bool Memory::is_in_matrix(uint32_t pointer) const {
  const spirv::PointerPath& path = *variables_.find(pointer);
  return values_.layout.enters_matrix(variables_.roots().at(path.root).type, path.indices);
}

uint32_t Memory::emit_offset(uint32_t pointer) {
  const spirv::PointerPath& path = *variables_.find(pointer);
  const Variables::Root& root = variables_.roots().at(path.root);
  const uint32_t start = root.is_parameter ? emit_load(channels_.at(path.root), code_.constant(0))
                                           : code_.constant(root.offset);
  return emit_scalar_offset(code_, values_.analysis, root.type, path.indices, start);
}

Node Memory::offset_node(uint32_t pointer) {
  const uint32_t scalars = array_of(pointer).scalars;
  const uint32_t last = scalars - std::min(scalars_at(pointer), scalars);
  return graph_.helper([this, pointer, last](const Words&) {
    return code_.minimum(emit_offset(pointer), code_.constant(last));
  });
}

std::optional<Origin> Memory::origin_of_read(uint32_t pointer) const {
  const uint32_t root = variables_.find(pointer)->root;
  if (!variables_.may_be_unwritten(graph_.place(), root)) return std::nullopt;
  const bool is_shared = variables_.group_of(root).is_shared;
  const std::string name = values_.analysis.module.name(root);
  const char* memory = is_shared ? "shared memory" : "private memory";
  return Origin{
      FindingKind::kUninitialized,
      strf("{} in {} is read before it is written", name.empty() ? "a variable" : name, memory),
      strf("read of {}", memory), is_shared};
}

uint32_t Memory::emit_or_if_unwritten(uint32_t word, uint32_t origin) {
  return code_.select(code_.bool_op(spv::OpIEqual, {word, code_.constant(0)}), origin, word);
}

Shadow Memory::load(uint32_t pointer) {
  const uint32_t scalars = scalars_at(pointer);
  if (scalars > kMaxValueScalars) return {};
  Array& array = array_of(pointer);
  const Node offset = offset_node(pointer);
  const std::optional<Origin> origin = origin_of_read(pointer);
  const Node unwritten =
      !origin
          ? kDefined
          : graph_.originate({}, [this, origin = *origin, place = graph_.place()](const Words&) {
              return graph_.emit_origin(origin, place);
            });
  Shadow shadow;
  for (uint32_t i = 0; i < scalars; ++i)
    shadow.push_back(graph_.derive(
        {array.storage, offset, unwritten}, [this, &array, i, unwritten](const Words& in) {
          const uint32_t word = emit_load(array, code_.plus(in[1], i));
          return unwritten != kDefined ? emit_or_if_unwritten(word, in[2]) : word;
        }));
  return shadow;
}

void Memory::emit_fill(Array& array, uint32_t offset, uint32_t scalars, uint32_t word) {
  constexpr uint32_t kMaxUnrolled = 32;
  if (scalars <= kMaxUnrolled) {
    for (uint32_t i = 0; i < scalars; ++i)
      emit_store(array, code_.plus(offset, i), code_.constant(word));
    return;
  }
  const uint32_t fill =
      code_.function(code_.type(spv::OpTypeVoid), {code_.uint_type()}, [&](const Words& start) {
        code_.repeat(scalars, [&](uint32_t i) {
          emit_store(array, code_.uint_op(spv::OpIAdd, {start[0], i}), code_.constant(word));
        });
        return 0U;
      });
  code_.call(fill, {offset});
}

void Memory::store(uint32_t pointer, const Shadow& shadow, bool initializes) {
  Array& array = array_of(pointer);
  Shadow inputs = shadow;
  inputs.push_back(offset_node(pointer));
  const uint32_t scalars = scalars_at(pointer);
  graph_.write(array.storage, inputs, [this, &array, scalars, initializes](const Words& in) {
    if (in.size() == 1) emit_fill(array, in.back(), scalars, kWrittenBit);
    for (uint32_t i = 0; i + 1 < in.size(); ++i) {
      const uint32_t word = code_.uint_op(spv::OpBitwiseOr, {in[i], code_.constant(kWrittenBit)});
      emit_store(array, code_.plus(in.back(), i), word, initializes);
    }
    return 0U;
  });
}

// Adds a function in which a subgroup visits the scalars of a matrix in shared memory. A
// cooperative-matrix load or store is uniform in the subgroup, so subgroup operations are safe. Its
// parameters are the offset, the stride, the length of a line, the number of scalars, and the word
// that it stores or that stands for an unwritten scalar.
uint32_t Memory::matrix_function(Array& array, bool stores) {
  uint32_t& function = stores ? array.matrix_store : array.matrix_load;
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
      emit_store(array, offset,
                 code_.uint_op(spv::OpBitwiseOr, {word, code_.constant(kWrittenBit)}));
    else
      word = emit_or_if_unwritten(emit_load(array, offset), word);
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

uint32_t Memory::emit_matrix_call(uint32_t function, uint32_t pointer, const MatrixLayout& layout,
                                  uint32_t word) {
  const uint32_t unit_scalars = scalars_at(pointer);
  const uint32_t line_scalars =
      (layout.line_bytes * unit_scalars + layout.unit_bytes - 1) / layout.unit_bytes;
  const uint32_t stride = code_.uint_op(
      spv::OpIMul,
      {emit_index(code_, values_.analysis, layout.stride), code_.constant(unit_scalars)});
  return code_.uint_op(spv::OpFunctionCall,
                       {function, emit_offset(pointer), stride, code_.constant(line_scalars),
                        code_.constant(line_scalars * layout.lines), word});
}

Node Memory::load_matrix(uint32_t pointer, const MatrixLayout& layout) {
  Array& array = array_of(pointer);
  const std::optional<Origin> origin = origin_of_read(pointer);
  return graph_.originate(
      {array.storage},
      [this, &array, pointer, layout, origin, place = graph_.place()](const Words&) {
        const uint32_t word = origin ? graph_.emit_origin(*origin, place) : code_.constant(0);
        return emit_matrix_call(matrix_function(array, false), pointer, layout, word);
      },
      true);
}

void Memory::store_matrix(uint32_t pointer, const MatrixLayout& layout, Node matrix) {
  Array& array = array_of(pointer);
  graph_.write(array.storage, {graph_.take_part(matrix)},
               [this, &array, pointer, layout](const Words& in) {
                 return emit_matrix_call(matrix_function(array, true), pointer, layout, in[0]);
               });
}

void Memory::pass_pointer(uint32_t pointer, uint32_t parameter) {
  Array& offset = channel(parameter, 1);
  const Node storage = array_of(pointer).storage;
  graph_.write(storage, {offset_node(pointer)}, [this, &offset](const Words& in) {
    emit_store(offset, code_.constant(0), in[0]);
    return 0U;
  });
}

void Memory::enter_function(uint32_t function) {
  for (const auto& [id, root] : variables_.roots()) {
    if (root.function != function || variables_.find(id) == nullptr) continue;
    if (root.is_parameter) channel(id, 1);
    const Variables::Group& group = variables_.group_of(id);
    if (root.is_parameter || function == code_.entry() ||
        (!group.has_unwritten_reads && !group.has_initializer))
      continue;
    Array& array = array_of(id);
    graph_.write(array.storage, {},
                 [this, &array, offset = root.offset, scalars = scalars_at(id)](const Words&) {
                   emit_fill(array, code_.constant(offset), scalars, 0);
                   return 0U;
                 });
  }
}

void Memory::send(uint32_t id, const Shadow& shadow) {
  if (shadow.empty()) return;
  Array& array = channel(id, shadow.size());
  graph_.write(array.storage, shadow, [this, &array](const Words& in) {
    for (uint32_t i = 0; i < in.size(); ++i) emit_store(array, code_.constant(i), in[i]);
    return 0U;
  });
}

Shadow Memory::receive(uint32_t id, uint32_t scalars) {
  Shadow shadow;
  for (uint32_t i = 0; i < scalars; ++i) {
    Array& array = channel(id, scalars);
    shadow.push_back(graph_.derive({array.storage}, [this, &array, i](const Words&) {
      return emit_load(array, code_.constant(i));
    }));
  }
  return shadow;
}

}  // namespace vkr::undefined
