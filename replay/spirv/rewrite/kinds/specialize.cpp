// `specialize` puts the values of one dispatch into the code, and drops the range tests that then
// always have the same result.
//
// The layer sees push constants and the grid, so those become the guard. It cannot see memory. For
// uniform values and sizes, a new entry point tests them, and calls the old one in two places. The
// driver inlines both calls, and folds the values in the one where the tests have passed.
#include <algorithm>

#include "replay/spirv/analysis/integer_ranges.h"
#include "replay/spirv/rewrite/known_values.h"

namespace vkr {
namespace {

// More tests at the start of each invocation cost more than they save.
constexpr size_t kMostTestedValues = 24;

struct FoldedParts {
  RangeSet push_bytes;
  bool grid = false;
  bool sizes = false;
  bool uniforms = false;
};

RangeSet read_byte_range(const std::string& first_text, const std::string& last_text) {
  const uint32_t first = rewrite_number(first_text, 0, kMaxPushBytes);
  return RangeSet({first, rewrite_number(last_text, first, kMaxPushBytes) + 1});
}

FoldedParts read_folded_parts(const std::string& value) {
  FoldedParts parts;
  for (const std::string& word : split(value.empty() ? "push,grid,sizes,uniforms" : value, ", ")) {
    const std::vector<std::string> range = split(word, ":-");
    if (word == "grid")
      parts.grid = true;
    else if (word == "sizes")
      parts.sizes = true;
    else if (word == "uniforms")
      parts.uniforms = true;
    else if (word == "push")
      parts.push_bytes = RangeSet({0, kMaxPushBytes});
    else if (range.size() == 3 && range[0] == "push")
      parts.push_bytes = parts.push_bytes | read_byte_range(range[1], range[2]);
    else
      throw Error::bad_input(
          "\"{}\" is none of push, grid, sizes, uniforms, or a range of bytes such as push:0-11",
          word);
  }
  return parts;
}

// One component of a built-in, for so many workgroups of that size.
IntegerRange range_of_id(spv::BuiltIn which, uint64_t count, uint64_t size) {
  if (which == spv::BuiltInNumWorkgroups) return {count, count};
  if (which == spv::BuiltInWorkgroupId) return {0, count - 1};
  return {0, (which == spv::BuiltInGlobalInvocationId ? count * size : size) - 1};
}

class Specializer {
 public:
  Specializer(const RewriteInput& input, const FoldedParts& parts)
      : analysis_(input.analysis),
        out_(input),
        pushed_(find_pushed_values(analysis_, parts.push_bytes)) {
    const CaptureFolder* folder = input.folder;
    if (folder == nullptr) throw Error::could_not("it needs a capture, for the values");
    if (parts.sizes) add_tested(find_sizes(analysis_, folder->capture()));
    if (parts.uniforms) add_tested(find_uniform_values(analysis_, *folder));
    knows_grid_ = parts.grid && !folder->capture().indirect &&
                  (analysis_.shader.state.flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) == 0 &&
                  analysis_.shader.interface.workgroup_size;
  }

  Rewritten specialize() {
    for (const KnownValue& value : pushed_) fold(value, false);
    for (const TestedValue& value : tested_) fold(value, true);
    if (knows_grid_) fold_workgroup_counts();
    drop_range_tests();
    if (overrides_.empty() && !uses_grid_) throw Error::could_not("it reads no such value");
    if (!tested_.empty()) test_at_entry();
    for (const auto& [place, all] : overrides_) override_result(place, all);
    set_guard();
    return out_.finish_rewrite(summary(), hint());
  }

 private:
  // A scalar of a result that becomes a constant.
  struct Override {
    Words indices;
    uint32_t type;
    uint32_t constant;
    bool needs_tests;
    uint32_t index = 0;  // If it is not 0, the constant is only for this `element` of that id.
    uint32_t element = 0;
  };

  // A cooperative matrix's callback cannot read the Private variable that says how the tests went.
  void add_tested(const std::vector<TestedValue>& values) {
    for (const TestedValue& value : values)
      if (!is_in_callback(value.place) &&
          (subjects_.size() < kMostTestedValues || subjects_.contains(value.subject))) {
        subjects_.insert(value.subject);
        tested_.push_back(value);
      }
  }

  bool is_in_callback(size_t place) const {
    const auto& blocks = analysis_.flow.blocks();
    return analysis_.flow.is_callback(
        std::ranges::lower_bound(blocks, place, {}, &spirv::Block::terminator)->function);
  }

  // The first element also stands for an index that is out of range.
  void fold(const KnownValue& value, bool needs_tests) {
    overrides_[value.place].push_back({value.indices, value.type,
                                       out_.constant_of(value.type, {value.bits}), needs_tests,
                                       value.element > 0 ? value.index : 0, value.element});
  }

  void fold_workgroup_counts() {
    Words counts;
    for (const uint32_t count : analysis_.shader.groups) counts.push_back(out_.constant(count));
    for (const BuiltinLoad& load : loads_of(spv::BuiltInNumWorkgroups)) {
      out_.replace_load(load, out_.value(spv::OpCompositeConstruct, out_.uvec_type(3), counts));
      uses_grid_ = true;
    }
  }

  std::vector<BuiltinLoad> loads_of(spv::BuiltIn which) const {
    return find_builtin_loads(analysis_, which).value_or(std::vector<BuiltinLoad>());
  }

  IntegerRanges ranges_with(bool grid, bool tests) const {
    IntegerRanges ranges(analysis_);
    ranges.follow_variables();
    const auto assume = [&](const KnownValue& value) {
      if (value.index == 0)
        ranges.assume(analysis_.at(value.place)[2], value.position, {value.bits, value.bits});
    };
    std::ranges::for_each(pushed_, assume);
    if (tests) std::ranges::for_each(tested_, assume);
    const Groups size = workgroup_size_of(analysis_.shader);
    for (const spv::BuiltIn which : {spv::BuiltInLocalInvocationId, spv::BuiltInNumWorkgroups,
                                     spv::BuiltInWorkgroupId, spv::BuiltInGlobalInvocationId}) {
      if (!grid && which != spv::BuiltInLocalInvocationId) continue;
      for (const BuiltinLoad& load : loads_of(which))
        for (uint32_t axis = 0; axis < 3; ++axis)
          if (const IntegerRange range =
                  range_of_id(which, analysis_.shader.groups[axis], size[axis]);
              range.greatest <= UINT32_MAX &&
              (load.index == 0 || analysis_.types.value(load.index) == axis))
            ranges.assume(analysis_.at(load.place)[2], load.index == 0 ? axis : 0, range);
    }
    return ranges;
  }

  // A driver folds constants by itself, but it does not know how far the grid goes.
  void drop_range_tests() {
    if (!knows_grid_) return;
    const IntegerRanges by_values = ranges_with(false, true);
    const IntegerRanges always = ranges_with(true, false);
    const IntegerRanges after_tests = ranges_with(true, true);
    for (const size_t place : analysis_.reachable_places()) {
      const spirv::Instruction& test = analysis_.at(place);
      if (analysis_.types.scalar(test.result_type()) != Scalar::kBool) continue;
      for (uint32_t position = 0; position < analysis_.layout.count(test[1]); ++position) {
        const std::optional<bool> outcome = after_tests.outcome(test, position);
        if (!outcome || by_values.outcome(test, position)) continue;
        const bool needs_tests = !always.outcome(test, position);
        if (needs_tests && is_in_callback(place)) continue;
        Words indices;
        const uint32_t type = analysis_.layout.locate(test[1], position, indices);
        overrides_[place].push_back({indices, type, out_.bool_constant(*outcome), needs_tests});
        uses_grid_ = true;
        ++dropped_tests_;
      }
    }
  }

  uint32_t part_of(uint32_t value, uint32_t type, Words indices) {
    if (indices.empty()) return value;
    indices.insert(indices.begin(), value);
    return out_.value(spv::OpCompositeExtract, type, indices);
  }

  void test_at_entry() {
    has_passed_ = out_.global(spv::StorageClassPrivate, out_.bool_type());
    out_.wrap_entry(out_.procedure({}, [&](const Words&) {
      uint32_t all_pass = out_.bool_constant(true);
      std::set<std::string> done;
      for (const TestedValue& value : tested_) {
        if (!done.insert(value.subject).second) continue;
        const uint32_t present = part_of(value.repeat(out_), value.type, value.indices);
        const uint32_t passes =
            out_.bool_op(spv::OpIEqual, {present, out_.constant_of(value.type, {value.bits})});
        all_pass = out_.bool_op(spv::OpLogicalAnd, {all_pass, passes});
      }
      const auto run = [&](bool has_passed) {
        out_.statement(spv::OpStore, {has_passed_, out_.bool_constant(has_passed)});
        out_.call(out_.entry(), {});
      };
      out_.if_then(
          all_pass, [&] { run(true); }, [&] { run(false); });
    }));
  }

  void override_result(size_t place, const std::vector<Override>& all) {
    const spirv::Instruction& old = analysis_.at(place);
    uint32_t result = 0;
    if (!all[0].indices.empty() || all[0].needs_tests)
      result = out_.value(old.op(), old[1], {old.from(3).begin(), old.from(3).end()});
    for (const Override& one : all) {
      uint32_t scalar = one.constant;
      if (one.needs_tests || one.index != 0) {
        const uint32_t applies =
            one.needs_tests ? out_.bool_op(spv::OpLoad, {has_passed_})
                            : out_.bool_op(spv::OpIEqual, {one.index, out_.constant(one.element)});
        scalar = out_.value(spv::OpSelect, one.type,
                            {applies, one.constant, part_of(result, one.type, one.indices)});
      }
      Words operands{scalar, result};
      operands.insert(operands.end(), one.indices.begin(), one.indices.end());
      result = one.indices.empty() ? scalar : out_.value(spv::OpCompositeInsert, old[1], operands);
    }
    out_.statement(spv::OpCopyObject, {old[1], old[2], result});
    out_.replace(place, out_.take_code());
  }

  void set_guard() {
    Rewriting& rewriting = out_.result.rewriting;
    rewriting.folds_values = true;
    for (const KnownValue& value : pushed_) {
      rewriting.push_mask.resize(std::max<size_t>(rewriting.push_mask.size(), value.offset + 4));
      std::fill_n(&rewriting.push_mask[value.offset], 4, 0xFF);
    }
    for (uint32_t axis = 0; axis < 3 && uses_grid_; ++axis)
      out_.assume(Expression::apply(
          Expression::Op::kEqual,
          {out_.groups(axis), Expression::number(analysis_.shader.groups[axis])}));
  }

  std::vector<std::string> pushed_names() const {
    const Bytes& mask = out_.result.rewriting.push_mask;
    std::vector<std::string> names;
    for (const spirv::PushConstant& one : analysis_.shader.interface.push_constants)
      if (one.offset < mask.size() && mask[one.offset] != 0)
        names.push_back(one.name.empty() ? strf("push{}", one.offset) : one.name);
    return names;
  }

  std::string summary() const {
    std::vector<std::string> parts;
    if (!pushed_.empty()) parts.push_back(count_text(pushed_names().size(), "push constant"));
    if (uses_grid_) parts.emplace_back("the grid");
    if (!tested_.empty())
      parts.push_back(count_text(subjects_.size(), "value") + " that the shader tests first");
    return strf(
        "folds {} into the code{}", join(parts, " and "),
        dropped_tests_ > 0 ? ", and drops " + count_text(dropped_tests_, "range test") : "");
  }

  std::string hint() const {
    std::vector<std::string> names = pushed_names();
    if (uses_grid_) names.emplace_back("the size of the grid");
    names.insert(names.end(), subjects_.begin(), subjects_.end());
    return strf("make {} {}", join(names, ", "),
                names.size() == 1 ? "a specialization constant" : "specialization constants");
  }

  const Analysis& analysis_;
  Rewriter out_;
  const std::vector<KnownValue> pushed_;
  std::vector<TestedValue> tested_;
  std::set<std::string> subjects_;
  bool knows_grid_ = false;
  bool uses_grid_ = false;
  size_t dropped_tests_ = 0;
  uint32_t has_passed_ = 0;                            // The id of a Private variable.
  std::map<size_t, std::vector<Override>> overrides_;  // By the place of the instruction.
};

std::vector<std::string> propose_folding(const RewriteInput& /*input*/) { return {""}; }

Rewritten specialize(const RewriteInput& input, const std::string& value) {
  return Specializer(input, read_folded_parts(value)).specialize();
}

}  // namespace

RewriteKind specialize_rewrite() {
  return {"specialize", "PARTS", RewriteKind::kValues, propose_folding, specialize};
}

}  // namespace vkr
