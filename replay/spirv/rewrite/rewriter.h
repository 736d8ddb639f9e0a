// What the rewrites share: an editor that also keeps the guard and the grid of its result.
#pragma once

#include "common/base/error.h"
#include "replay/spirv/rewrite/rewrite.h"
#include "replay/spirv/shader_editor.h"

namespace vkr {

// Throws. The reason gets the source line of the instruction at `place`, if that is known.
[[noreturn]] void refuse(const Analysis& analysis, const std::string& reason, size_t place);
// Reads a rewrite's value.
uint32_t rewrite_number(const std::string& text, uint32_t least, uint32_t greatest);

class Rewriter : public ShaderEditor {
 public:
  explicit Rewriter(const RewriteInput& input);

  // These three take and give formulas as Rewriting has them.
  Expression groups(uint32_t axis) const;
  void set_groups(uint32_t axis, const Expression& count);
  // Throws if the present dispatch does not meet the condition.
  void assume(const Expression& condition);
  // Declares a specialization constant that gets this value for each dispatch, and returns its id.
  // Each distinct value needs a pipeline of its own, so there must be few.
  uint32_t constant_for_dispatch(const Expression& value);

  // Call it once. The result has no other entry point than the one that is dispatched.
  Rewritten finish_rewrite(std::string summary, std::string hint);

  Shader result;

 private:
  uint32_t evaluate(const Expression& formula) const;
  void remove_other_entry_points();

  Groups first_groups_;  // Before any rewrite.
};

}  // namespace vkr
