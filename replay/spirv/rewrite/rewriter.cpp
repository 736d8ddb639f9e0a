#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {

void refuse(const Analysis& analysis, const std::string& reason, size_t place) {
  const spirv::SourceLine& where = analysis.flow.line_at(place);
  throw Error::could_not("{}{}", reason, where.line != 0 ? strf(" (line {})", where.line) : "");
}

uint32_t rewrite_number(const std::string& text, uint32_t least, uint32_t greatest) {
  const std::optional<uint64_t> number = parse_unsigned(trim(text));
  if (!number || *number < least || *number > greatest)
    throw Error::bad_input("\"{}\" is not a whole number from {} to {}", text, least, greatest);
  return static_cast<uint32_t>(*number);
}

Rewriter::Rewriter(const RewriteInput& input)
    : ShaderEditor(input.analysis),
      result(input.analysis.shader),
      first_groups_(result.before_rewrites().groups) {}

Expression Rewriter::groups(uint32_t axis) const {
  const std::vector<Expression>& grid = analysis_.shader.rewriting.grid;
  return grid.empty() ? Expression::groups(axis) : grid[axis];
}

uint32_t Rewriter::evaluate(const Expression& formula) const {
  const double value = formula.evaluate(first_groups_, result.push_constants);
  if (!(value <= UINT32_MAX)) throw Error::could_not("the grid would be too large");
  return static_cast<uint32_t>(value);
}

void Rewriter::set_groups(uint32_t axis, const Expression& count) {
  std::vector<Expression>& grid = result.rewriting.grid;
  if (grid.empty()) grid = Expression::same_grid();
  grid[axis] = count;
  result.groups[axis] = evaluate(count);
}

void Rewriter::assume(const Expression& condition) {
  if (!condition.holds(first_groups_, result.push_constants))
    throw Error::could_not("the grid is too large");
  result.rewriting.conditions.push_back(condition);
}

uint32_t Rewriter::constant_for_dispatch(const Expression& formula) {
  std::set<uint32_t> taken;
  for (const spirv::SpecConstant& constant : result.interface.spec_constants)
    taken.insert(constant.id);
  uint32_t number = 1000;
  while (taken.contains(number) || result.state.specialization.contains(number)) ++number;
  const uint32_t present = evaluate(formula);
  const ByteView bytes = bytes_at(&present, sizeof present);
  result.state.specialization[number].assign(bytes.begin(), bytes.end());
  result.rewriting.constants[number] = formula;

  const uint32_t type = uint_type();
  const uint32_t id = new_id();
  add_global(spirv::instruction(spv::OpSpecConstant, {type, id, 0}));
  annotate(spv::OpDecorate, {id, spv::DecorationSpecId, number});
  return id;
}

// They may share functions and the WorkgroupSize built-in with ours, which a rewrite changes.
void Rewriter::remove_other_entry_points() {
  const spirv::Instruction own = analysis_.module.entry_point(result.state.entry_point);
  for (size_t place = 0; place < analysis_.module.instructions().size(); ++place) {
    const spirv::Instruction& one = analysis_.at(place);
    const bool is_mode = one.op() == spv::OpExecutionMode || one.op() == spv::OpExecutionModeId;
    if ((one.op() == spv::OpEntryPoint && one.from(0).data() != own.from(0).data()) ||
        (is_mode && one[1] != own[2]))
      replace(place, {});
  }
}

Rewritten Rewriter::finish_rewrite(std::string summary, std::string hint) {
  remove_other_entry_points();
  result.spirv = finish_module();
  return {std::move(result), std::move(summary), std::move(hint)};
}

}  // namespace vkr
