#include "replay/instrument/first_differences.h"

#include <algorithm>

#include "replay/instrument/access_path.h"

namespace vkr {
namespace {

constexpr uint32_t kGlslModf = 35;
constexpr uint32_t kGlslFrexp = 51;
// A longer chain of computations counts as different, so that the stack cannot overflow.
constexpr size_t kMaxExpressionDepth = 2000;

// Whether the instruction's result depends only on its operands. Its place then does not matter.
bool is_expression(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  if (op == spv::OpExtInst) return instruction[4] != kGlslModf && instruction[4] != kGlslFrexp;
  return op == spv::OpUndef || op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain ||
         (op >= spv::OpVectorExtractDynamic && op <= spv::OpTranspose) ||
         (op >= spv::OpConvertFToU && op <= spv::OpBitCount);
}

// Whether the instruction is compared at its place in the block.
bool is_step(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  return !is_expression(instruction) && op != spv::OpLine && op != spv::OpNoLine &&
         op != spv::OpNop && op != spv::OpVariable;
}

bool is_commutative(uint32_t op) {
  return op == spv::OpIAdd || op == spv::OpIMul || op == spv::OpFAdd || op == spv::OpFMul ||
         op == spv::OpIEqual || op == spv::OpINotEqual ||
         (op >= spv::OpLogicalEqual && op <= spv::OpLogicalAnd) ||
         (op >= spv::OpBitwiseOr && op <= spv::OpBitwiseAnd);
}

// One of the two shaders.
struct ComparedCode {
  explicit ComparedCode(const Analysis& given) : analysis(given) {
    uint32_t function = 0;
    for (const spirv::Instruction& instruction : given.module.instructions()) {
      const uint32_t op = instruction.op();
      if (op == spv::OpFunction) function = instruction[2];
      if (function == 0 && instruction.result_id() != 0) globals.insert(instruction.result_id());
      if (op == spv::OpDecorate || op == spv::OpMemberDecorate)
        decorations[instruction[1]].emplace(instruction.from(2).begin(), instruction.from(2).end());
    }
  }

  const spirv::Block& block(uint32_t id) const {
    return analysis.flow.blocks()[analysis.flow.index_of(id)];
  }
  std::vector<spirv::Instruction> steps(const spirv::Block& block) const {
    std::vector<spirv::Instruction> found;
    for (size_t place = block.label + 1; place < block.tail; ++place)
      if (is_step(analysis.at(place))) found.push_back(analysis.at(place));
    return found;
  }

  const Analysis& analysis;
  std::set<uint32_t> globals;
  std::map<uint32_t, std::set<Words>> decorations;
};

// In each pair here, the captured shader's id comes first.
class DifferenceFinder {
 public:
  DifferenceFinder(const Analysis& captured, const Analysis& variant)
      : captured_(captured), variant_(variant) {}

  std::set<size_t> find() {
    const Analysis& variant = variant_.analysis;
    if (!pair_functions(captured_.analysis.entry_function(), variant.entry_function()))
      return {variant.flow.index_of(variant.entry_function())};
    while (!pending_blocks_.empty()) {
      const auto [a, b] = pending_blocks_.back();
      pending_blocks_.pop_back();
      if (is_same_block(captured_.block(a), variant_.block(b)))
        same_blocks_[a] = b;
      else
        different_.insert(variant.flow.index_of(b));
    }
    for (const auto& [a, b] : phis_) compare_phis(a, b);
    std::erase_if(different_, [&](size_t block) { return !variant.reachable[block]; });
    return different_;
  }

 private:
  // Returns false if either id has another partner already.
  bool pair_ids(uint32_t a, uint32_t b) {
    if (const auto found = partners_.find(a); found != partners_.end()) return found->second == b;
    if (!taken_.insert(b).second) return false;
    partners_[a] = b;
    return true;
  }

  bool pair_blocks(uint32_t a, uint32_t b) {
    const bool is_new = !partners_.contains(a);
    if (!pair_ids(a, b)) return false;
    if (is_new) pending_blocks_.emplace_back(a, b);
    return true;
  }

  bool pair_functions(uint32_t a, uint32_t b) {
    const Words& parameters = captured_.analysis.module.parameters(a);
    return pair_ids(a, b) &&
           std::ranges::equal(parameters, variant_.analysis.module.parameters(b),
                              [&](uint32_t x, uint32_t y) { return pair_ids(x, y); }) &&
           pair_blocks(captured_.block(a).id, variant_.block(b).id);
  }

  bool is_same_block(const spirv::Block& a, const spirv::Block& b) {
    const auto is_same_step = [&](const spirv::Instruction& x, const spirv::Instruction& y) {
      if (x.op() == spv::OpPhi && y.op() == spv::OpPhi)
        phis_.emplace_back(x, y);
      else if (!has_same_operands(x, y))
        return false;
      return x.result_id() == 0 || pair_ids(x.result_id(), y.result_id());
    };
    if (!std::ranges::equal(captured_.steps(a), variant_.steps(b), is_same_step)) return false;
    const spirv::Instruction& x = captured_.analysis.at(a.terminator);
    const spirv::Instruction& y = variant_.analysis.at(b.terminator);
    if (x.op() != y.op()) return false;
    if ((a.is_conditional || x.op() == spv::OpReturnValue) && !is_same_value(x[1], y[1]))
      return false;
    if (x.op() != spv::OpSwitch)
      return std::ranges::equal(a.targets, b.targets,
                                [&](uint32_t p, uint32_t q) { return pair_blocks(p, q); });
    return pair_blocks(x[2], y[2]) &&
           std::ranges::equal(cases_of(captured_.analysis.module, x),
                              cases_of(variant_.analysis.module, y),
                              [&](const spirv::SwitchCase& p, const spirv::SwitchCase& q) {
                                return p.literal == q.literal && pair_blocks(p.target, q.target);
                              });
  }

  // A value that differs on one incoming edge counts against the block that the edge comes from.
  void compare_phis(const spirv::Instruction& a, const spirv::Instruction& b) {
    for (size_t i = 3; i + 1 < a.size(); i += 2) {
      const auto from = same_blocks_.find(a[i + 1]);
      if (from == same_blocks_.end()) continue;
      bool is_same = false;
      for (size_t j = 3; j + 1 < b.size(); j += 2)
        is_same = is_same || (b[j + 1] == from->second && is_same_value(a[i], b[j]));
      if (!is_same) different_.insert(variant_.analysis.flow.index_of(from->second));
    }
  }

  bool has_same_operands(const spirv::Instruction& a, const spirv::Instruction& b) {
    if (a.op() != b.op() || a.size() != b.size()) return false;
    if (is_commutative(a.op()) && is_same_value(a[1], b[1]) &&
        !(is_same_value(a[3], b[3]) && is_same_value(a[4], b[4])))
      return is_same_value(a[3], b[4]) && is_same_value(a[4], b[3]);
    const std::string kinds = a.word_kinds();
    for (size_t word = 1; word < a.size(); ++word) {
      const char kind = kinds[word];
      const bool is_id = kind == spirv::kIdWord || kind == spirv::kResultTypeWord;
      if (kind == spirv::kResultWord || (!is_id && a[word] == b[word])) continue;
      if ((!is_id && kind != spirv::kUnknownWord) || !is_same_value(a[word], b[word])) return false;
    }
    return true;
  }

  bool is_same_value(uint32_t a, uint32_t b) {
    if (const auto found = partners_.find(a); found != partners_.end()) return found->second == b;
    const spirv::Instruction x = captured_.analysis.module.definition(a);
    const spirv::Instruction y = variant_.analysis.module.definition(b);
    if (x.op() != y.op() || depth_ > kMaxExpressionDepth) return false;
    if (x.op() == spv::OpFunction) return is_called(a, b) && pair_functions(a, b);
    if (!is_expression(x) && x.op() != spv::OpVariable && !captured_.globals.contains(a))
      return false;
    // A type may refer to itself through a pointer, so the answer is yes while it is being sought.
    const auto [known, is_new] = same_values_.try_emplace({a, b}, true);
    if (!is_new) return known->second;
    ++depth_;
    known->second = captured_.decorations[a] == variant_.decorations[b] &&
                    has_same_operands(x, y) && (x.op() != spv::OpVariable || pair_ids(a, b));
    --depth_;
    return known->second;
  }

  // A literal of an unknown instruction can be mistaken for a function that nothing calls.
  bool is_called(uint32_t a, uint32_t b) const {
    const auto has = [](const ComparedCode& code, uint32_t function) {
      return std::ranges::count(code.analysis.flow.blocks(), function, &spirv::Block::function) > 0;
    };
    return has(captured_, a) && has(variant_, b);
  }

  ComparedCode captured_;
  ComparedCode variant_;
  // Blocks, functions, variables and the results of steps have one partner each.
  std::map<uint32_t, uint32_t> partners_;
  std::set<uint32_t> taken_;
  std::map<std::pair<uint32_t, uint32_t>, bool> same_values_;
  std::map<uint32_t, uint32_t> same_blocks_;
  std::vector<std::pair<uint32_t, uint32_t>> pending_blocks_;
  std::vector<std::pair<spirv::Instruction, spirv::Instruction>> phis_;
  std::set<size_t> different_;
  size_t depth_ = 0;
};

}  // namespace

std::set<size_t> find_first_differences(const Analysis& captured, const Analysis& variant) {
  return DifferenceFinder(captured, variant).find();
}

InstrumentedShader mark_blocks(const Analysis& analysis, const Capture& capture,
                               const std::set<size_t>& blocks) {
  Instrumenter code(analysis);
  const uint32_t word = code.reserve({0});
  for (const size_t block : blocks) {
    code.store(code.constant(word), code.constant(1));
    code.insert_before(analysis.flow.blocks()[block].tail, code.take_code());
  }
  store_zeros_as_output(code, analysis, capture);
  return code.finish_shader("");
}

}  // namespace vkr
