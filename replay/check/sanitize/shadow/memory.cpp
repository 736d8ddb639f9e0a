#include "replay/check/sanitize/shadow/memory.h"

#include <algorithm>

#include "replay/instrument/access_path.h"
#include "replay/instrument/value_scalars.h"

namespace vkr::shadow {
namespace {

constexpr uint32_t kMaxPrivateScalars = 1U << 14;
constexpr uint32_t kMaxSharedScalars = 1U << 18;

}  // namespace

Memory::Memory(Graph& graph, Instrumenter& code, const Analysis& analysis)
    : code_(code), analysis_(analysis), graph_(graph) {
  find_pointers();
  form_groups();
}

void Memory::find_pointers() {
  const spirv::Module& module = analysis_.module;
  uint32_t function = 0;
  for (const spirv::Instruction& one : module.instructions()) {
    const uint32_t op = one.op();
    const uint32_t id = one[2];
    if (op == spv::OpFunction) function = id;
    if ((op == spv::OpVariable || op == spv::OpFunctionParameter ||
         op == spirv::kUntypedVariable) &&
        is_local(id)) {
      const uint32_t type = op == spirv::kUntypedVariable ? one[4] : module.definition(one[1])[3];
      roots_[id] = {id, type, function, op == spv::OpFunctionParameter};
      pointers_[id] = {id, {}};
    }
    if (spirv::extends_path(op) && pointers_.contains(one[3]))
      if (spirv::PointerPath path = spirv::path_of(module, id); roots_.contains(path.root))
        pointers_[id] = std::move(path);
  }
}

void Memory::form_groups() {
  const auto leader_of = [&](uint32_t root) {
    while (roots_.at(root).group != root) root = roots_.at(root).group;
    return root;
  };
  for (const size_t place : analysis_.reachable_places()) {
    const spirv::Instruction& call = analysis_.at(place);
    if (call.op() != spv::OpFunctionCall) continue;
    const Words& parameters = analysis_.module.parameters(call[3]);
    for (size_t i = 0; i < parameters.size(); ++i)
      if (const auto* path = find(call[4 + i]); path != nullptr && roots_.contains(parameters[i]))
        roots_[leader_of(path->root)].group = leader_of(parameters[i]);
  }
  for (auto& [id, root] : roots_) {
    root.group = leader_of(id);
    Array& array = arrays_[root.group];
    if (array.storage == kClean) array.storage = graph_.storage();
    array.is_shared = type_definition(analysis_, id)[2] == spv::StorageClassWorkgroup;
    if (root.is_parameter) {
      channel(id, 1);
      continue;
    }
    root.offset = array.scalars;
    array.scalars =
        std::min(array.scalars + analysis_.layout.count(root.type), spirv::ScalarLayout::kTooMany);
    if (array.scalars > (array.is_shared ? kMaxSharedScalars : kMaxPrivateScalars))
      array.obstacle = "it is too large, or its length could not be evaluated";
  }
}

bool Memory::is_local(uint32_t id) const {
  const spirv::Instruction type = type_definition(analysis_, id);
  return (type.op() == spv::OpTypePointer || type.op() == spirv::kTypeUntypedPointer) &&
         (type[2] == spv::StorageClassWorkgroup || type[2] == spv::StorageClassPrivate ||
          type[2] == spv::StorageClassFunction);
}

const spirv::PointerPath* Memory::find(uint32_t id) const {
  const auto found = pointers_.find(id);
  return found != pointers_.end() ? &found->second : nullptr;
}

bool Memory::has_shadow(uint32_t id) const {
  return pointers_.contains(id) && array_of(id).obstacle == nullptr && array_of(id).scalars != 0;
}

uint32_t Memory::scalars_at(uint32_t pointer) const {
  return analysis_.layout.count(type_definition(analysis_, pointer)[3]);
}

bool Memory::is_in_matrix(uint32_t pointer) const {
  return analysis_.layout.enters_matrix(root_of(pointer).type, find(pointer)->indices);
}

const Memory::Array& Memory::channel(uint32_t id, uint32_t scalars) {
  Array& array = channels_[id];
  if (array.storage == kClean) array = {graph_.storage(), scalars};
  return array;
}

uint32_t Memory::variable_of(const Array& array) {
  uint32_t& variable = variables_[array.storage];
  if (variable == 0) variable = code_.private_words(array.scalars);
  return variable;
}

uint32_t Memory::emit_load(const Array& array, uint32_t offset) {
  return code_.load_private(variable_of(array), offset);
}

void Memory::emit_store(const Array& array, uint32_t offset, uint32_t word, bool) {
  code_.store_private(variable_of(array), offset, word);
}

uint32_t Memory::emit_offset(uint32_t pointer) {
  const spirv::PointerPath& path = *find(pointer);
  const Root& root = roots_.at(path.root);
  const uint32_t start = root.is_parameter ? emit_load(channels_.at(path.root), code_.constant(0))
                                           : code_.constant(root.offset);
  return emit_scalar_offset(code_, analysis_, root.type, path.indices, start);
}

Node Memory::offset_node(uint32_t pointer) {
  const uint32_t scalars = array_of(pointer).scalars;
  const uint32_t last = scalars - std::min(scalars_at(pointer), scalars);
  return graph_.helper([this, pointer, last](const Words&) {
    return code_.minimum(emit_offset(pointer), code_.constant(last));
  });
}

uint32_t Memory::emit_or_if_zero(uint32_t word, uint32_t other) {
  const uint32_t zero = code_.constant(0);
  return other == zero ? word
                       : code_.select(code_.bool_op(spv::OpIEqual, {word, zero}), other, word);
}

Shadow Memory::load(uint32_t pointer, Node if_zero) {
  const uint32_t scalars = scalars_at(pointer);
  if (scalars > kMaxValueScalars) return {};
  const Array& array = array_of(pointer);
  const Node offset = offset_node(pointer);
  Shadow shadow;
  for (uint32_t i = 0; i < scalars; ++i)
    shadow.push_back(
        graph_.derive({array.storage, offset, if_zero}, [this, &array, i](const Words& in) {
          return emit_or_if_zero(emit_load(array, code_.plus(in[1], i)), in[2]);
        }));
  return shadow;
}

void Memory::emit_for_each(uint32_t offset, uint32_t scalars,
                           const std::function<void(uint32_t)>& body) {
  constexpr uint32_t kMaxUnrolled = 32;
  if (scalars <= kMaxUnrolled) {
    for (uint32_t i = 0; i < scalars; ++i) body(code_.plus(offset, i));
    return;
  }
  const uint32_t loop = code_.procedure({code_.uint_type()}, [&](const Words& start) {
    code_.repeat(scalars, [&](uint32_t i) { body(code_.uint_op(spv::OpIAdd, {start[0], i})); });
  });
  code_.call(loop, {offset});
}

void Memory::store(uint32_t pointer, const Shadow& shadow, bool replaces) {
  const Array& array = array_of(pointer);
  Shadow inputs = shadow;
  inputs.push_back(offset_node(pointer));
  graph_.write(array.storage, inputs, [this, &array, pointer, replaces](const Words& in) {
    if (in.size() == 1)
      emit_for_each(in.back(), scalars_at(pointer),
                    [&](uint32_t offset) { emit_store(array, offset, code_.constant(0), true); });
    for (uint32_t i = 0; i + 1 < in.size(); ++i)
      emit_store(array, code_.plus(in.back(), i), in[i], replaces);
  });
}

void Memory::clear(uint32_t variable) {
  graph_.write(array_of(variable).storage, {}, [this, variable](const Words&) {
    emit_for_each(emit_offset(variable), scalars_at(variable), [&](uint32_t offset) {
      code_.store_private(variable_of(array_of(variable)), offset, code_.constant(0));
    });
  });
}

void Memory::pass_pointer(uint32_t pointer, uint32_t parameter) {
  const Array& offset = channel(parameter, 1);
  graph_.write(array_of(pointer).storage, {offset_node(pointer)}, [this, &offset](const Words& in) {
    code_.store_private(variable_of(offset), code_.constant(0), in[0]);
  });
}

void Memory::send(uint32_t id, const Shadow& shadow) {
  if (shadow.empty()) return;
  const Array& array = channel(id, shadow.size());
  graph_.write(array.storage, shadow, [this, &array](const Words& in) {
    for (uint32_t i = 0; i < in.size(); ++i)
      code_.store_private(variable_of(array), code_.constant(i), in[i]);
  });
}

Shadow Memory::receive(uint32_t id, uint32_t scalars) {
  Shadow shadow;
  for (uint32_t i = 0; i < scalars; ++i) {
    const Array& array = channel(id, scalars);
    shadow.push_back(graph_.derive({array.storage}, [this, &array, i](const Words&) {
      return emit_load(array, code_.constant(i));
    }));
  }
  return shadow;
}

}  // namespace vkr::shadow
