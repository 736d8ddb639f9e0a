#include "replay/spirv/similarity.h"

#include <algorithm>
#include <map>

namespace vkr::spirv {
namespace {

bool is_debug_instruction(uint32_t op) {
  return (op >= spv::OpSourceContinued && op <= spv::OpLine) || op == spv::OpNoLine ||
         op == spv::OpModuleProcessed;
}

// The first operand from which on all are literals that say what the instruction means.
size_t first_literal(const Instruction& instruction) {
  switch (instruction.op()) {
    case spv::OpCapability:
      return 1;
    case spv::OpTypeInt:
    case spv::OpTypeFloat:
    case spv::OpDecorate:
    case spv::OpMemberDecorate:
    case spv::OpExecutionMode:
      return 2;
    case spv::OpTypeVector:
    case spv::OpConstant:
    case spv::OpSpecConstant:
      return 3;
    default:
      return instruction.size();
  }
}

uint32_t type_within(const Instruction& instruction) {
  const uint32_t op = instruction.op();
  if (op == spv::OpTypePointer) return instruction[3];
  const bool has_elements = op == spv::OpTypeVector || op == spv::OpTypeArray ||
                            op == spv::OpTypeRuntimeArray || op == kTypeCooperativeMatrix;
  return has_elements ? instruction[2] : instruction.result_type();
}

}  // namespace

CodeProfile::CodeProfile(const Module& module) {
  std::map<uint64_t, uint32_t> counts;
  std::unordered_map<uint32_t, uint32_t> global_hashes{{0, 0}};
  uint32_t previous_op = 0;
  bool in_functions = false;
  for (const Instruction& instruction : module.instructions()) {
    const uint32_t op = instruction.op();
    if (is_debug_instruction(op)) continue;
    in_functions = in_functions || op == spv::OpFunction;
    // The order of declarations means nothing.
    Words meaning{op, in_functions ? previous_op : 0, global_hashes[type_within(instruction)],
                  op == spv::OpExtInst ? instruction[4] : 0};
    for (const uint32_t word : instruction.from(first_literal(instruction)))
      meaning.push_back(word);
    const uint64_t hash = hash_of(bytes_of(meaning));
    const uint32_t id = instruction.result_id();
    if (!in_functions && id != 0) global_hashes[id] = static_cast<uint32_t>(hash);
    ++counts[hash];
    previous_op = op;
  }
  counts_.assign(counts.begin(), counts.end());
}

double CodeProfile::distance_to(const CodeProfile& other) const {
  uint64_t total = 0;
  uint64_t shared = 0;
  for (const auto& [hash, count] : other.counts_) total += count;
  for (const auto& [hash, count] : counts_) {
    total += count;
    const auto found = std::ranges::lower_bound(other.counts_, std::pair(hash, 0U));
    if (found != other.counts_.end() && found->first == hash)
      shared += std::min(count, found->second);
  }
  return total == 0 ? 0 : 1 - static_cast<double>(shared) / static_cast<double>(total - shared);
}

}  // namespace vkr::spirv
