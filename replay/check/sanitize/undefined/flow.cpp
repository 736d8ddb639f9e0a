#include "replay/check/sanitize/undefined/flow.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/spirv/addresses.h"
#include "replay/check/sanitize/undefined/memory.h"
#include "replay/check/sanitize/undefined/rules.h"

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

class FlowWalker {
 public:
  FlowWalker(Graph& graph, const Values& values, const Variables& variables, SharedShadow& shared)
      : graph_(graph),
        values_(values),
        analysis_(values.analysis),
        variables_(variables),
        rules_(graph, values),
        memory_(graph, values, variables, shared) {
    for (AccessPath& path : find_accesses(analysis_)) {
      const std::pair key{path.place, path.word};
      accesses_.emplace(key, std::move(path));
    }
  }

  FlowResult walk() {
    for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
      const spirv::Block& block = analysis_.flow.blocks()[i];
      if (analysis_.flow.is_callback(block.function))
        notes_.insert(
            "undefined values were not looked for in the functions that cooperative-matrix "
            "instructions call");
      else if (analysis_.reachable[i])
        walk_block(block);
    }
    for (const spirv::Instruction& phi : phis_) connect(phi);
    return {graph_.emit(), {notes_.begin(), notes_.end()}};
  }

 private:
  void walk_block(const spirv::Block& block) {
    size_t start = block.label + 1;
    if (block.is_entry) {
      // Added code must follow the function's variables.
      for (size_t place = start; place < block.tail; ++place)
        if (analysis_.at(place).op() == spv::OpVariable ||
            analysis_.at(place).op() == spirv::kUntypedVariable)
          start = place + 1;
      graph_.move_to(start);
      memory_.enter_function(block.function);
      for (const uint32_t id : analysis_.module.parameters(block.function))
        rules_.set(id, memory_.receive(id, rules_.length_of(analysis_.type_of(id))));
    }
    for (size_t place = start; place < block.tail; ++place) {
      graph_.move_to(place);
      visit(analysis_.at(place));
    }
    graph_.move_to(block.tail);
    const spirv::Instruction& last = analysis_.at(block.terminator);
    if (block.is_conditional) graph_.use(rules_.read(last[1]), "a branch");
    if (last.op() == spv::OpReturnValue) memory_.send(block.function, rules_.read(last[1]));
  }

  void visit(const spirv::Instruction& one) {
    const uint32_t op = one.op();
    if (op == spv::OpPhi) return add_phi(one);
    if (op == spv::OpFunctionCall) return call(one);
    if (op == spv::OpImageWrite) return write_image(one);
    if (op == spv::OpImageTexelPointer ||
        (op >= spv::OpImageSampleImplicitLod && op <= spv::OpImageRead))
      return graph_.use(rules_.read(one[4]), "an image coordinate");
    if ((spirv::derives_pointer(op) && op != spv::OpCopyObject) || sets_tensor_addressing(one)) {
      graph_.use(rules_.read(one[3]), "a device address");
      return graph_.use(rules_.read_all(one.from(4)), "an index");
    }
    const std::vector<spirv::MemoryOperand> pointers = spirv::memory_operands(one);
    for (const spirv::MemoryOperand& pointer : pointers)
      graph_.use(rules_.read(one[pointer.word]), "a device address");
    if (!pointers.empty()) return access(one);
    if (!rules_.apply(one)) return lose(one);
    // The extended instructions Modf and Frexp also store a result.
    if (accesses_.contains({graph_.place(), 6})) store(one, 6, rules_.read(one[2]));
  }

  // An undefined value that reaches an instruction without a rule is listed as not checked.
  void lose(const spirv::Instruction& one) {
    Words operands = analysis_.module.used_ids(one);
    // A word of an unknown instruction may be a literal that equals a value of another block.
    if (!one.is_known())
      std::erase_if(operands, [&](uint32_t id) { return !is_in_current_block(id); });
    use_in_doubt(rules_.read_all(operands), one.text());
  }

  bool is_in_current_block(uint32_t id) const {
    for (size_t place = graph_.place(); analysis_.at(--place).op() != spv::OpLabel;)
      if (analysis_.at(place).result_id() == id) return true;
    return false;
  }

  void use_in_doubt(const Shadow& shadow, const std::string& text) {
    graph_.use({graph_.doubt(graph_.combine(shadow))}, text);
  }

  void add_phi(const spirv::Instruction& phi) {
    Words predecessors;
    for (size_t word = 4; word < phi.size(); word += 2) predecessors.push_back(phi[word]);
    Shadow shadow(rules_.length_of(phi[1]));
    for (Node& node : shadow) node = graph_.phi(predecessors);
    rules_.set(phi[2], shadow);
    phis_.push_back(phi);
  }

  void connect(const spirv::Instruction& phi) {
    const Shadow result = rules_.copy(phi[2]);
    std::vector<Shadow> inputs(result.size());
    for (size_t word = 3; word + 1 < phi.size(); word += 2) {
      Shadow incoming = rules_.copy(phi[word]);
      incoming.resize(result.size());
      for (size_t i = 0; i < result.size(); ++i) inputs[i].push_back(incoming[i]);
    }
    for (size_t i = 0; i < result.size(); ++i) graph_.set_inputs(result[i], inputs[i]);
  }

  void call(const spirv::Instruction& one) {
    if (analysis_.flow.is_callback(one[3])) return;
    const Words& parameters = analysis_.module.parameters(one[3]);
    for (size_t i = 0; i < parameters.size(); ++i)
      if (variables_.find(one[4 + i]) != nullptr)
        memory_.pass_pointer(one[4 + i], parameters[i]);
      else
        memory_.send(parameters[i], rules_.read(one[4 + i]));
    graph_.move_to(graph_.place() + 1);
    rules_.set(one[2], memory_.receive(one[3], rules_.length_of(one[1])));
  }

  void write_image(const spirv::Instruction& write) {
    graph_.use(rules_.read(write[2]), "an image coordinate");
    // The components that the image's format lacks are discarded.
    const uint32_t channels = channels_of(values_.type_definition(write[1])[8]);
    Shadow texel = rules_.read(write[3]);
    if (channels != 0) texel.resize(channels);
    for (size_t i = 1; channels == 0 && i < texel.size(); ++i) texel[i] = graph_.doubt(texel[i]);
    graph_.use(texel, "a store to an image");
  }

  Shadow load(uint32_t pointer) {
    if (variables_.find(pointer) == nullptr) return {};
    if (values_.layout.count(values_.type_definition(pointer)[3]) > kMaxValueScalars)
      notes_.insert(
          strf("undefined values were not followed through a copy of more than {} scalars",
               kMaxValueScalars));
    return memory_.load(pointer);
  }

  void store(const spirv::Instruction& one, size_t word, const Shadow& shadow) {
    const uint32_t pointer = one[word];
    if (variables_.find(pointer) != nullptr) return memory_.store(pointer, shadow);
    if (variables_.is_local(pointer)) return use_in_doubt(shadow, "a variable that is not checked");
    const AccessPath& path = accesses_.at({graph_.place(), word});
    const bool is_known = path.buffer != nullptr || spirv::is_address(analysis_.module, pointer);
    if (is_known) return graph_.use(shadow, "a store to " + memory_text(analysis_, path));
    use_in_doubt(shadow, "a store through a pointer of unknown origin");
  }

  bool is_in_matrix(uint32_t pointer) const {
    return variables_.find(pointer) != nullptr && memory_.is_in_matrix(pointer);
  }

  void access(const spirv::Instruction& one) {
    switch (one.op()) {
      case spv::OpLoad:
      case spv::OpAtomicLoad:
        if (is_in_matrix(one[3])) return rules_.take_element(one[2], graph_.combine(load(one[3])));
        return rules_.set(one[2], load(one[3]));
      case spv::OpStore:
        return store(one, 1,
                     is_in_matrix(one[1]) ? Shadow{rules_.matrix_with_element(one[2])}
                                          : rules_.read(one[2]));
      case spv::OpAtomicStore:
        return store(one, 1, rules_.read(one[4]));
      case spv::OpCopyMemory:
        return store(one, 1, load(one[2]));
      case spirv::kCooperativeMatrixLoad:
      case spirv::kCooperativeMatrixStore:
        return access_matrix(one);
      case spirv::kCooperativeMatrixStoreTensor:
        // The elements outside the tensor are not stored.
        return store(one, 1, {graph_.take_part(graph_.combine(rules_.read(one[2])))});
      case spv::OpCooperativeMatrixStoreNV:
        return store(one, 1, rules_.read(one[2]));
      default:
        if (spirv::is_atomic_update(one.op())) update_atomically(one);
    }
  }

  void update_atomically(const spirv::Instruction& atomic) {
    graph_.use(rules_.read_all(atomic.from(6)), "an atomic operation");
    if (variables_.find(atomic[3]) == nullptr) return;
    const Shadow old = load(atomic[3]);
    rules_.set(atomic[2], old);
    const bool replaces = atomic.op() == spv::OpAtomicExchange;
    memory_.store(atomic[3], replaces ? Shadow(old.size()) : old, replaces);
  }

  void access_matrix(const spirv::Instruction& one) {
    const bool loads = one.op() == spirv::kCooperativeMatrixLoad;
    const size_t word = loads ? 3 : 1;
    graph_.use(rules_.read(one[loads ? 5 : 4]), "the stride of a cooperative matrix");
    if (variables_.find(one[word]) == nullptr) {
      if (!loads) store(one, word, rules_.read(one[2]));
      return;
    }
    const std::optional<MatrixLayout>& layout = accesses_.at({graph_.place(), word}).matrix;
    if (!layout)
      throw Error::could_not("a cooperative matrix in shared memory has an unknown layout");
    if (loads) return rules_.set(one[2], {memory_.load_matrix(one[word], *layout)});
    memory_.store_matrix(one[word], *layout, graph_.combine(rules_.read(one[2])));
  }

  Graph& graph_;
  const Values& values_;
  const Analysis& analysis_;
  const Variables& variables_;
  Rules rules_;
  Memory memory_;
  std::map<std::pair<size_t, size_t>, AccessPath> accesses_;  // By place and word.
  std::vector<spirv::Instruction> phis_;
  std::set<std::string> notes_;
};

}  // namespace

FlowResult follow_values(Graph& graph, const Values& values, const Variables& variables,
                         SharedShadow& shared) {
  return FlowWalker(graph, values, variables, shared).walk();
}

}  // namespace vkr::undefined
