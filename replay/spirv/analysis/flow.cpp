#include "replay/spirv/analysis/flow.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr::spirv {
namespace {

constexpr uint32_t kDebugLine = 103;

bool ends_block(uint32_t op) {
  return (op >= spv::OpBranch && op <= spv::OpUnreachable) || op == spv::OpTerminateInvocation;
}

}  // namespace

std::vector<SwitchCase> cases_of(const Module& module, const Instruction& choice) {
  const size_t words = module.definition(module.type_of(choice[1]))[2] > 32 ? 2 : 1;
  std::vector<SwitchCase> cases;
  for (size_t at = 3; at + words < choice.size(); at += words + 1) {
    const auto literal = choice.from(at).first(words);
    cases.push_back({{literal.begin(), literal.end()}, choice[at + words]});
  }
  return cases;
}

Flow::Flow(const Module& module, const std::string& entry_point)
    : module_(module), entry_(module.entry_point(entry_point)[2]) {
  const std::vector<Instruction>& all = module.instructions();
  IdGraph calls;
  std::vector<uint32_t> callback_roots;
  Block block;
  for (size_t place = 0; place < all.size(); ++place) {
    const Instruction& instruction = all[place];
    const uint32_t op = instruction.op();
    read_line(place);
    if (op == spv::OpFunction) block = {.function = instruction[2], .is_entry = true};
    if (op == spv::OpLabel) {
      block.id = instruction[1];
      block.label = place;
    }
    if (op == spv::OpSelectionMerge || op == spv::OpLoopMerge) block.tail = place;
    for (const uint32_t id : block.id != 0 ? module.used_ids(instruction) : Words())
      if (id != entry_ && module.definition(id).op() == spv::OpFunction) {
        calls.link(block.function, id);
        if (op != spv::OpFunctionCall) callback_roots.push_back(id);
      }
    if (!ends_block(op) || block.id == 0) continue;
    block.terminator = place;
    finish_block(block);
    blocks_.push_back(block);
    block = {.function = block.function};
  }
  const IdSet live = calls.after({entry_});
  std::erase_if(callback_roots, [&](uint32_t function) { return !live.contains(function); });
  callbacks_ = calls.after(callback_roots);
  std::erase_if(blocks_, [&](const Block& some) { return !live.contains(some.function); });
  for (size_t i = 0; i < blocks_.size(); ++i) {
    indices_[blocks_[i].id] = i;
    if (blocks_[i].is_entry) indices_[blocks_[i].function] = i;
  }
}

void Flow::read_line(size_t place) {
  const Instruction& given = module_.instructions()[place];
  const auto string = [&](uint32_t id) { return module_.definition(id).string(2); };
  if (given.op() == spv::OpFunction || given.op() == spv::OpNoLine) line_starts_[place] = {};
  if (given.op() == spv::OpLine) line_starts_[place] = {string(given[1]), given[2]};
  if (given.op() == spv::OpExtInst && given[4] == kDebugLine &&
      string(given[3]).starts_with("NonSemantic.Shader.DebugInfo."))
    line_starts_[place] = {string(module_.definition(given[5])[5]),
                           module_.definition(given[6])[3]};
}

// Fills in the fields that depend on the block's terminator.
void Flow::finish_block(Block& block) const {
  const Instruction& last = module_.instructions()[block.terminator];
  if (block.tail == 0) block.tail = block.terminator;
  block.is_conditional = last.op() == spv::OpBranchConditional || last.op() == spv::OpSwitch;
  if (last.op() == spv::OpBranch) block.targets = {last[1]};
  if (last.op() == spv::OpBranchConditional) block.targets = {last[2], last[3]};
  if (last.op() != spv::OpSwitch) return;
  block.targets = {last[2]};
  std::set<uint32_t> seen{last[2]};
  for (const SwitchCase& one : cases_of(module_, last))
    if (seen.insert(one.target).second) block.targets.push_back(one.target);
  // Optimisers wrap a function's body in a switch without cases, so that its returns can become
  // breaks. Such a switch is not a real branch.
  block.is_conditional = block.targets.size() > 1;
}

size_t Flow::index_of(uint32_t block) const {
  const auto found = indices_.find(block);
  if (found == indices_.end())
    throw Error::bad_input("{} is damaged: it branches to %{}, which is not a block",
                           module_.source(), block);
  return found->second;
}

const SourceLine& Flow::line_at(size_t place) const {
  static const SourceLine kUnknown;
  const auto next = line_starts_.upper_bound(place);
  return next == line_starts_.begin() ? kUnknown : std::prev(next)->second;
}

bool Flow::has_lines() const {
  return std::ranges::any_of(line_starts_,
                             [](const auto& start) { return start.second.line != 0; });
}

Words Flow::possible_targets(const Block& block, const Types& types) const {
  const Instruction& last = module_.instructions()[block.terminator];
  const auto known = last.op() == spv::OpBranchConditional ? types.value(last[1]) : std::nullopt;
  return known ? Words{block.targets[*known != 0 ? 0 : 1]} : block.targets;
}

std::vector<bool> Flow::reachable(const Types& types) const {
  const std::vector<Instruction>& all = module_.instructions();
  std::vector<bool> reached(blocks_.size());
  std::vector<uint32_t> pending(callbacks_.begin(), callbacks_.end());
  pending.push_back(entry_);
  while (!pending.empty()) {
    const size_t index = index_of(pending.back());
    pending.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    const Block& block = blocks_[index];
    for (size_t place = block.label; place < block.tail; ++place)
      if (all[place].op() == spv::OpFunctionCall) pending.push_back(all[place][3]);
    for (const uint32_t target : possible_targets(block, types)) pending.push_back(target);
  }
  return reached;
}

}  // namespace vkr::spirv
