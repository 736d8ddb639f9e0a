#include "replay/check/sanitize/robust_reads.h"

#include <algorithm>

#include "replay/check/sanitize/undefined/check.h"
#include "replay/instrument/access_path.h"
#include "replay/instrument/texel_bounds.h"

namespace vkr {
namespace {

class RobustReads {
 public:
  RobustReads(CheckContext& context, const std::vector<Finding>& findings)
      : context_(context), analysis_(context.analysis) {
    for (const Finding& finding : findings)
      if (finding.permitted) permitted_.emplace(finding.place.value_or(0), finding);
    if (permitted_.empty()) return;
    for (const AccessPath& path : find_accesses(analysis_))
      if (path.buffer != nullptr)
        add(path.place, path.written,
            [this, path](ScalarTests& tests, uint32_t) { return emit_leaves(tests, path); });
    for (const TexelAccess& access : find_texel_accesses(analysis_))
      add(access.place, access.written,
          [this, access](ScalarTests& tests, uint32_t) { return emit_leaves(tests, access); });
  }

  void follow(CheckOutcome& outcome) {
    CheckOutcome followed = follow_to_output(context_, given_);
    for (Finding& fault : followed.findings) {
      const Finding& load = permitted_.at(fault.place.value_or(0));
      fault.limit = load.limit;
      std::erase_if(outcome.findings,
                    [&](const Finding& one) { return one.permitted && is_same_load(one, load); });
    }
    outcome.add(followed);
  }

 private:
  // Unrolled copies of a line differ only in the numbers of their messages.
  static bool is_same_load(const Finding& a, const Finding& b) {
    return a.where == b.where && a.subject == b.subject &&
           (a.where.line != 0 || a.place == b.place || a.message == b.message);
  }

  void add(size_t place, bool is_written, const undefined::EmitCondition& emit_is_outside) {
    const auto found = permitted_.find(place);
    if (found == permitted_.end()) return;
    if (is_written) {
      given_.discarded_stores.emplace(place, emit_is_outside);
      return;
    }
    const Finding& first = std::ranges::find_if(permitted_, [&](const auto& one) {
                             return is_same_load(one.second, found->second);
                           })->second;
    const undefined::Origin origin{FindingKind::kRange, first.message, first.subject, false,
                                   "the value that robust access gives"};
    given_.origins.emplace(place, undefined::GivenOrigin{origin, emit_is_outside});
  }

  uint32_t emit_leaves(ScalarTests& tests, const AccessPath& path) {
    if (!sizes_) sizes_.emplace(tests.code, analysis_, context_.capture(), UINT32_MAX, bound_bytes);
    return tests.code.bool_op(spv::OpUGreaterThan, {emit_span(tests.code, analysis_, path).end,
                                                    sizes_->emit_lookup(path)});
  }

  uint32_t emit_leaves(ScalarTests& tests, const TexelAccess& access) {
    uint32_t leaves = tests.code.bool_constant(false);
    for (const TexelBound& bound :
         emit_texel_bounds(tests.code, analysis_, context_.capture(), access))
      leaves = tests.either(
          leaves, tests.code.bool_op(spv::OpUGreaterThanEqual, {bound.value, bound.limit}));
    return leaves;
  }

  CheckContext& context_;
  const Analysis& analysis_;
  std::map<size_t, Finding> permitted_;  // By place.
  undefined::GivenOrigins given_{.are_numbers = true};
  std::optional<DescriptorTable> sizes_;
};

}  // namespace

CheckOutcome follow_robust_reads(CheckContext& context, CheckOutcome outcome) {
  RobustReads(context, outcome.findings).follow(outcome);
  return outcome;
}

}  // namespace vkr
