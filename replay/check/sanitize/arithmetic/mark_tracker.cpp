#include "replay/check/sanitize/arithmetic/mark_tracker.h"

#include <algorithm>

#include "replay/check/sanitize/shadow/walker.h"

namespace vkr {
namespace {

using shadow::Node;
using shadow::Shadow;

class MarkWalker : public shadow::Walker {
 public:
  // `report` is needed only if the graph is emitted.
  MarkWalker(shadow::Graph& graph, shadow::Memory& memory, OriginRules& rules,
             const std::vector<HarmfulUse>& uses, const std::vector<size_t>& origins,
             MarkReport* report)
      : Walker(graph, memory, rules.tests),
        graph_(graph),
        memory_(memory),
        rules_(rules),
        uses_(uses),
        origins_(origins),
        report_(report) {
    for (size_t i = 0; i < uses.size(); ++i) uses_at_.emplace(uses[i].place, i);
    walk();
    graph.find_needed();
  }

  bool reaches_use(size_t origin) {
    return std::ranges::any_of(starts_[origin], [&](Node node) { return graph_.is_needed(node); });
  }
  bool has_gaps() const { return graph_.is_needed(from_gap_); }

 private:
  // The rules examine an instruction's result, so all code goes after the instruction.
  void visit(const Operation& operation) override {
    const spirv::Instruction& one = operation.instruction;
    graph_.move_to(operation.place + 1);
    if (operation.op == spv::OpLoad)
      set(one[2], is_pool(one[3]) ? leave_pool(one[2]) : load(one[3]));
    if (operation.op == spv::OpStore && is_pool(one[1])) enter_pool(one[2]);
    if (operation.op == spv::OpStore) store(one[1], copy(one[2]));
    if (operation.op == spv::OpCopyMemory) store(one[1], is_pool(one[2]) ? Shadow() : load(one[2]));
    if (!operation.operands.empty() && rules_.passes_marks(operation)) pass_marks(operation);

    const Shadow started = start_marks(operation);
    for (auto [use, end] = uses_at_.equal_range(operation.place); use != end; ++use) {
      Shadow marks;
      for (const uint32_t id : uses_[use->second].values)
        marks.push_back(
            graph_.combine(layout_.is_cooperative_value(id) ? leave_pool(id) : marks_of(id)));
      for (const Node node : {graph_.combine(marks), graph_.combine(started)})
        graph_.sink(node, [this, index = use->second](const Words& in) {
          report_->emit_arrival(in[0], index);
        });
    }
  }

  bool is_large(uint32_t id) const { return layout_.count_of_value(id) > shadow::kMaxValueScalars; }
  Shadow marks_of(uint32_t id) const { return is_large(id) ? Shadow{from_gap_} : copy(id); }

  bool is_pool(uint32_t pointer) const {
    const spirv::Instruction type = type_definition(analysis_, pointer);
    return type[2] == spv::StorageClassWorkgroup ||
           (memory_.find(pointer) != nullptr &&
            (layout_.is_cooperative(type[3]) || memory_.is_in_matrix(pointer)));
  }

  PoolOrigin pool_of(uint32_t value, uint32_t position) const {
    return is_float(layout_.scalar_of(value, position)) ? kFloatPool : kIntegerPool;
  }

  void enter_pool(Node node, PoolOrigin pool) {
    if (node != shadow::kClean)
      graph_.write(pools_, {node},
                   [this, pool](const Words& in) { report_->emit_entry(in[0], pool); });
  }

  void enter_pool(uint32_t value) {
    const Shadow marks = marks_of(value);
    std::map<PoolOrigin, Shadow> by_pool;
    for (uint32_t i = 0; i < marks.size(); ++i) by_pool[pool_of(value, i)].push_back(marks[i]);
    for (const auto& [pool, some] : by_pool) enter_pool(graph_.combine(some), pool);
  }

  // Returns the marks of a value that comes from shared memory or a cooperative matrix.
  Shadow leave_pool(uint32_t value) {
    if (is_large(value)) graph_.write(gap_, {pools_});
    Shadow marks(length_of(analysis_.type_of(value)));
    for (uint32_t i = 0; i < marks.size(); ++i)
      marks[i] = graph_.derive({pools_}, [this, value, i](const Words&) {
        const uint32_t is_faulty = rules_.emit_looks_faulty(value, i);
        return is_faulty == 0
                   ? 0
                   : code_.select(is_faulty, code_.constant(kSevereMark | pool_of(value, i)),
                                  code_.constant(0));
      });
    return marks;
  }

  Shadow load(uint32_t pointer) {
    if (memory_.find(pointer) == nullptr) return {};
    const bool is_too_long = memory_.scalars_at(pointer) > shadow::kMaxValueScalars;
    if (!memory_.has_shadow(pointer))
      return Shadow(is_too_long ? 0 : memory_.scalars_at(pointer), from_gap_);
    if (is_too_long) graph_.write(gap_, {memory_.array_of(pointer).storage});
    return memory_.load(pointer);
  }

  void store(uint32_t pointer, const Shadow& marks) {
    if (memory_.find(pointer) == nullptr || is_pool(pointer)) return;
    if (!memory_.has_shadow(pointer)) return graph_.write(gap_, marks);
    if (memory_.scalars_at(pointer) > shadow::kMaxValueScalars)
      graph_.write(memory_.array_of(pointer).storage, {from_gap_});
    memory_.store(pointer, marks);
  }

  void pass_marks(const Operation& operation) {
    const uint32_t result = operation.result;
    const Words& operands = operation.operands;
    if (layout_.is_cooperative_value(result)) {
      for (const uint32_t operand : operands)
        if (!layout_.is_cooperative_value(operand)) enter_pool(operand);
    } else if (is_large(result)) {
      graph_.write(gap_, read_all(operands));
    } else if (is_large(operands[0])) {
      set(result, Shadow(layout_.count_of_value(result), from_gap_));
    } else if (layout_.is_cooperative_value(operands[0])) {
      set(result, leave_pool(result));
    } else {
      set(result, operation.only_moves() ? moved(operation) : computed(operation));
    }
  }

  Shadow computed(const Operation& operation) {
    std::vector<Shadow> inputs(layout_.count_of_value(operation.result));
    for (const uint32_t operand : operation.operands) {
      Shadow marks = copy(operand);
      if (marks.size() != inputs.size() || operation.mixes_scalars())
        marks.assign(inputs.size(), graph_.combine(marks));
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i].push_back(marks[i]);
    }
    Shadow result(inputs.size());
    for (uint32_t i = 0; i < result.size(); ++i) {
      result[i] = graph_.derive(inputs[i], [this, place = operation.place, i](Words marks) {
        std::ranges::replace(marks, code_.constant(0), 0U);
        return std::ranges::max(marks) == 0 ? 0
                                            : rules_.emit_inherited({analysis_, place}, i, marks);
      });
      if (operation.is_subgroup_exchange()) result[i] = inputs[i][0];
      if (operation.is_subgroup_exchange() || operation.is_subgroup_arithmetic())
        result[i] = across_subgroup(operation, result[i]);
    }
    return result;
  }

  // Adds the marks of an origin to its result. If it has no result, they are returned.
  Shadow start_marks(const Operation& operation) {
    const auto found = std::ranges::lower_bound(origins_, operation.place);
    if (found == origins_.end() || *found != operation.place) return {};
    const size_t origin = found - origins_.begin();
    Shadow marks = copy(operation.result);
    Shadow& started = starts_[origin];
    for (uint32_t i = 0; i < std::max<size_t>(marks.size(), 1); ++i)
      started.push_back(graph_.originate({}, [this, origin, i](const Words&) {
        const uint32_t starts = rules_.emit_starts({analysis_, origins_[origin]}, i);
        return code_.select(starts, report_->mark_of(origin), code_.constant(0));
      }));
    if (operation.result == 0) return started;
    if (layout_.is_cooperative_value(operation.result)) {
      enter_pool(started[0], kFloatPool);
      return {};
    }
    for (size_t i = 0; i < marks.size(); ++i) marks[i] = inherited_or(marks[i], started[i]);
    set(operation.result, marks);
    return {};
  }

  shadow::Graph& graph_;
  shadow::Memory& memory_;
  OriginRules& rules_;
  const spirv::ScalarLayout& layout_ = analysis_.layout;
  const std::vector<HarmfulUse>& uses_;
  const std::vector<size_t>& origins_;
  MarkReport* report_;
  std::multimap<size_t, size_t> uses_at_;
  std::map<size_t, Shadow> starts_;  // By the index of the origin.
  const Node pools_ = graph_.storage();
  // This stands for all values and variables that are too large to have marks.
  const Node gap_ = graph_.storage();
  const Node from_gap_ = graph_.derive({gap_}, {});
};

std::vector<bool> severity_of(const Analysis& analysis, const OriginRules& rules,
                              const std::vector<size_t>& origins) {
  std::vector<bool> severe(origins.size());
  for (size_t i = 0; i < origins.size(); ++i) severe[i] = rules.is_severe({analysis, origins[i]});
  return severe;
}

}  // namespace

MarkRoutes::MarkRoutes(const Analysis& analysis, OriginRules& rules) : uses_(rules.harmful_uses()) {
  std::vector<size_t> all = analysis.reachable_places();
  std::erase_if(all, [&](size_t place) { return !rules.is_origin({analysis, place}); });
  shadow::Graph graph(rules.tests.code);
  shadow::Memory memory(graph, rules.tests.code, analysis);
  MarkWalker walker(graph, memory, rules, uses_, all, nullptr);
  for (size_t i = 0; i < all.size(); ++i)
    if (walker.reaches_use(i)) origins_.push_back(all[i]);
}

MarkTracker::MarkTracker(Instrumenter& instrumenter, const Analysis& analysis, OriginRules& rules,
                         const MarkRoutes& routes, const std::vector<size_t>& origins)
    : report_(instrumenter, analysis.shader, severity_of(analysis, rules, origins)) {
  shadow::Graph graph(instrumenter);
  shadow::Memory memory(graph, instrumenter, analysis);
  const MarkWalker walker(graph, memory, rules, routes.uses(), origins, &report_);
  graph.emit();
  has_gaps_ = walker.has_gaps();
}

}  // namespace vkr
