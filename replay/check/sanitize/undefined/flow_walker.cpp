#include "replay/check/sanitize/undefined/flow_walker.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/spirv/addresses.h"

namespace vkr::undefined {
namespace {

// The instructions of SPV_NV_tensor_addressing that change a layout or a view.
bool sets_tensor_addressing(const spirv::Instruction& one) {
  return one.name().starts_with("OpTensorLayout") || one.name().starts_with("OpTensorView");
}

// Returns 0 if the shader does not declare the format.
uint32_t channels_of(uint32_t image_format) {
  constexpr std::string_view kCounts = "044144223144221142211444122211444142221111";
  return image_format < kCounts.size() ? kCounts[image_format] - '0' : 0;
}

}  // namespace

FlowWalker::FlowWalker(Graph& graph, Memory& memory, ScalarTests& tests)
    : Rules(graph, memory, tests), memory_(memory) {
  for (AccessPath& path : find_accesses(analysis_)) {
    const std::pair key{path.place, path.word};
    accesses_.emplace(key, std::move(path));
  }
  if (shadow::has_callbacks(analysis_))
    notes.insert(
        "undefined values were not looked for in the functions that cooperative-matrix "
        "instructions call");
}

void FlowWalker::enter_function(uint32_t function) {
  for (const auto& [id, root] : memory_.roots())
    if (root.function == function && memory_.variables.needs_clearing(id)) memory_.clear(id);
}

void FlowWalker::visit(const Operation& operation) {
  const spirv::Instruction& one = operation.instruction;
  const uint32_t op = one.op();
  if (op == spv::OpImageWrite) return write_image(one);
  if (op == spv::OpImageTexelPointer ||
      (op >= spv::OpImageSampleImplicitLod && op <= spv::OpImageRead))
    return graph_.use(read(one[4]), "an image coordinate");
  if ((spirv::derives_pointer(op) && op != spv::OpCopyObject) || sets_tensor_addressing(one)) {
    graph_.use(read(one[3]), "a device address");
    return graph_.use(read_all(one.from(4)), "an index");
  }
  const std::vector<spirv::MemoryOperand> pointers = spirv::memory_operands(one);
  for (const spirv::MemoryOperand& pointer : pointers)
    graph_.use(read(one[pointer.word]), "a device address");
  if (!pointers.empty()) return access(one);
  if (!apply(operation)) return lose(one);
  // The extended instructions Modf and Frexp also store a result.
  if (accesses_.contains({graph_.place(), 6})) store(one, 6, read(one[2]));
}

// An undefined value that reaches an instruction without a rule is listed as not checked.
void FlowWalker::lose(const spirv::Instruction& one) {
  Words operands = analysis_.module.used_ids(one);
  // A word of an unknown instruction may be a literal that equals a value of another block.
  if (!one.is_known())
    std::erase_if(operands, [&](uint32_t id) { return !is_in_current_block(id); });
  use_in_doubt(read_all(operands), one.text());
}

bool FlowWalker::is_in_current_block(uint32_t id) const {
  for (size_t place = graph_.place(); analysis_.at(--place).op() != spv::OpLabel;)
    if (analysis_.at(place).result_id() == id) return true;
  return false;
}

void FlowWalker::use_in_doubt(const Shadow& shadow, const std::string& text) {
  graph_.use({graph_.doubt(graph_.combine(shadow))}, text);
}

void FlowWalker::write_image(const spirv::Instruction& write) {
  output(read(write[2]), "an image coordinate");
  // The components that the image's format lacks are discarded.
  const uint32_t channels = channels_of(type_definition(analysis_, write[1])[8]);
  Shadow texel = read(write[3]);
  if (channels != 0) texel.resize(channels);
  for (size_t i = 1; channels == 0 && i < texel.size(); ++i) texel[i] = graph_.doubt(texel[i]);
  output(texel, "a store to an image");
}

Shadow FlowWalker::load(uint32_t pointer) {
  if (!memory_.has_shadow(pointer)) return {};
  if (memory_.scalars_at(pointer) > shadow::kMaxValueScalars)
    notes.insert(strf("undefined values were not followed through a copy of more than {} scalars",
                      shadow::kMaxValueScalars));
  return memory_.read(pointer);
}

void FlowWalker::store(const spirv::Instruction& one, size_t word, const Shadow& shadow) {
  const uint32_t pointer = one[word];
  if (memory_.has_shadow(pointer)) return memory_.store(pointer, shadow);
  if (memory_.is_local(pointer)) return use_in_doubt(shadow, "a variable that is not checked");
  const AccessPath& path = accesses_.at({graph_.place(), word});
  const bool is_known = path.buffer != nullptr || spirv::is_address(analysis_.module, pointer);
  if (is_known) return output(shadow, "a store to " + memory_text(analysis_, path));
  use_in_doubt(shadow, "a store through a pointer of unknown origin");
}

bool FlowWalker::is_in_matrix(uint32_t pointer) const {
  return memory_.has_shadow(pointer) && memory_.is_in_matrix(pointer);
}

void FlowWalker::access(const spirv::Instruction& one) {
  switch (one.op()) {
    case spv::OpLoad:
    case spv::OpAtomicLoad:
      if (is_in_matrix(one[3])) return take_element(one[2], graph_.combine(load(one[3])));
      return set(one[2], load(one[3]));
    case spv::OpStore:
      return store(one, 1,
                   is_in_matrix(one[1]) ? Shadow{matrix_with_element(one[2])} : read(one[2]));
    case spv::OpAtomicStore:
      return store(one, 1, read(one[4]));
    case spv::OpCopyMemory:
      return store(one, 1, load(one[2]));
    case spirv::kCooperativeMatrixLoad:
    case spirv::kCooperativeMatrixStore:
      return access_matrix(one);
    case spirv::kCooperativeMatrixStoreTensor:
      // The elements outside the tensor are not stored.
      return store(one, 1, {graph_.take_part(graph_.combine(read(one[2])))});
    case spv::OpCooperativeMatrixStoreNV:
      return store(one, 1, read(one[2]));
    default:
      if (spirv::is_atomic_update(one.op())) update_atomically(one);
  }
}

void FlowWalker::update_atomically(const spirv::Instruction& atomic) {
  output(read_all(atomic.from(6)), "an atomic operation");
  if (!memory_.has_shadow(atomic[3])) return;
  const Shadow old = load(atomic[3]);
  set(atomic[2], old);
  const bool replaces = atomic.op() == spv::OpAtomicExchange;
  memory_.store(atomic[3], replaces ? Shadow(old.size()) : old, replaces);
}

void FlowWalker::access_matrix(const spirv::Instruction& one) {
  const bool loads = one.op() == spirv::kCooperativeMatrixLoad;
  const size_t word = loads ? 3 : 1;
  graph_.use(read(one[loads ? 5 : 4]), "the stride of a cooperative matrix");
  if (!memory_.has_shadow(one[word])) {
    if (!loads) store(one, word, read(one[2]));
    return;
  }
  const std::optional<MatrixLayout>& layout = accesses_.at({graph_.place(), word}).matrix;
  if (!layout)
    throw Error::could_not("a cooperative matrix in shared memory has an unknown layout");
  if (loads) return set(one[2], {memory_.load_matrix(one[word], *layout)});
  memory_.store_matrix(one[word], *layout, graph_.combine(read(one[2])));
}

}  // namespace vkr::undefined
