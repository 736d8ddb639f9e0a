#include "replay/check/sanitize/arithmetic/check.h"

#include "replay/check/sanitize/arithmetic/float_rules.h"
#include "replay/check/sanitize/arithmetic/mark_tracker.h"
#include "replay/check/sanitize/arithmetic/precision.h"
#include "replay/check/sanitize/shadow/walker.h"
#include "replay/check/sanitize/undefined/check.h"
#include "replay/instrument/access_path.h"

namespace vkr {
namespace {

struct ArithmeticFault {
  decltype(&wrap_rules) make_rules;
  const char* value_text;
  // Whether a value can be recognised when it is loaded from shared memory again.
  bool is_followed_through_pools;
};
constexpr std::array<ArithmeticFault, 3> kArithmeticFaults{
    {{overflow_rules, "an infinity", true},
     {nan_rules, "a NaN", true},
     {wrap_rules, "a wrapped integer", false}}};

struct StartedOrigins {
  // For each of kArithmeticFaults, some places in the shader.
  std::array<std::vector<size_t>, kArithmeticFaults.size()> places;
  undefined::GivenOrigins of_precision;
};

// Each invocation keeps a bit for each origin in private memory, and reports the bits as it ends.
// The code at an origin thus needs no branch and no atomic operation.
class StartedFaults {
 public:
  explicit StartedFaults(CheckContext& context) : context_(context), code_(context.analysis) {}

  // Returns the origins at which a fault started in the dispatch.
  StartedOrigins find(CheckOutcome& outcome) {
    for (size_t fault = 0; fault < kArithmeticFaults.size(); ++fault) add_tests(fault);
    add_precision_tests();
    outcome.places = tested_.size();
    if (tested_.empty()) return {};
    const uint32_t first_word = code_.reserve(Words(words_.size()));
    code_.wrap_entry(code_.procedure({}, [&](const Words&) {
      code_.call(code_.entry(), {});
      for (uint32_t i = 0; i < words_.size(); ++i) {
        const uint32_t bits = code_.load_private(words_[i], code_.constant(0));
        code_.if_then(code_.bool_op(spv::OpINotEqual, {bits, code_.constant(0)}),
                      [&] { code_.atomic(spv::OpAtomicOr, code_.constant(first_word + i), bits); });
      }
    }));
    store_zeros_as_output(code_, context_.analysis, context_.capture());
    const Words report =
        InstrumentedRun(context_.replayer, code_.finish_shader(context_.compiler)).run();
    for (size_t i = 0; i < tested_.size(); ++i)
      if ((report[first_word + i / 32] >> i % 32 & 1) != 0) tested_[i]();
    return std::move(started_);
  }

 private:
  void add_tests(size_t fault) {
    const Analysis& analysis = context_.analysis;
    const std::unique_ptr<OriginRules> rules =
        kArithmeticFaults.at(fault).make_rules(code_, analysis);
    const spirv::ScalarLayout& layout = analysis.layout;
    const MarkRoutes routes(analysis, *rules);
    for (const size_t place : routes.origins()) {
      const Operation origin(analysis, place);
      if (context_.depth == CheckDepth::kVariant &&
          layout.is_cooperative(origin.instruction.result_type()))
        continue;
      uint32_t starts = rules->emit_starts(origin, 0);
      for (uint32_t i = 1; i < layout.count_of_value(origin.result); ++i)
        starts = rules->tests.either(starts, rules->emit_starts(origin, i));
      add_test(place, starts, [this, fault, place] { started_.places.at(fault).push_back(place); });
    }
  }

  void add_precision_tests() {
    const Analysis& analysis = context_.analysis;
    ScalarTests tests(code_, analysis);
    for (size_t i = 0; i < analysis.reachable.size(); ++i) {
      const spirv::Block& block = analysis.flow.blocks()[i];
      if (!analysis.reachable[i] || analysis.flow.is_callback(block.function)) continue;
      for (size_t place = block.label; place < block.tail; ++place)
        for (const undefined::GivenOrigin& origin : precision_origins(analysis, place)) {
          uint32_t starts = 0;
          for (uint32_t k = 0; k < analysis.layout.count(analysis.at(place).result_type()); ++k)
            starts = tests.either(starts, origin.emit_is_suspect(tests, k));
          add_test(place, starts,
                   [this, place, origin] { started_.of_precision.origins.emplace(place, origin); });
        }
    }
  }

  // `starts` is the id of a boolean that the pending code computes.
  void add_test(size_t place, uint32_t starts, std::function<void()> if_started) {
    const uint32_t bit =
        code_.select(starts, code_.constant(1U << tested_.size() % 32), code_.constant(0));
    if (tested_.size() % 32 == 0) words_.push_back(code_.private_words(1));
    const uint32_t old = code_.load_private(words_.back(), code_.constant(0));
    code_.store_private(words_.back(), code_.constant(0),
                        code_.uint_op(spv::OpBitwiseOr, {old, bit}));
    code_.insert_after(place, code_.take_code());
    tested_.push_back(std::move(if_started));
  }

  CheckContext& context_;
  Instrumenter code_;
  StartedOrigins started_;
  // For each bit, what adds its origin to `started_`.
  std::vector<std::function<void()>> tested_;
  // The ids of the private variables that hold the bits.
  Words words_;
};

void follow_started_fault(CheckContext& context, const ArithmeticFault& fault,
                          const std::vector<size_t>& origins, CheckOutcome& outcome) {
  const Analysis& analysis = context.analysis;
  Instrumenter code(analysis);
  const std::unique_ptr<OriginRules> rules = fault.make_rules(code, analysis);
  const MarkRoutes routes(analysis, *rules);
  const MarkTracker tracker(code, analysis, *rules, routes, origins);
  store_zeros_as_output(code, analysis, context.capture());
  const Words report =
      InstrumentedRun(context.replayer, code.finish_shader(context.compiler)).run();
  bool was_lost_in_pool = false;
  for (const MarkArrival& arrival : tracker.read(report)) {
    was_lost_in_pool |= !arrival.use && !fault.is_followed_through_pools;
    if (!arrival.use) continue;
    const size_t place = origins[arrival.origin];
    Finding finding = rules->describe({analysis, place}, routes.uses().at(*arrival.use));
    finding.where = analysis.flow.line_at(place);
    finding.place = place;
    finding.invocation = arrival.invocation;
    finding.count = arrival.count;
    outcome.findings.push_back(std::move(finding));
  }
  if (was_lost_in_pool)
    outcome.not_checked.push_back(
        strf("{} was stored to shared memory, and was not followed from there", fault.value_text));
  if (tracker.has_gaps())
    outcome.not_checked.push_back(
        strf("{} was made, and was not followed through very large arrays", fault.value_text));
}

}  // namespace

std::vector<std::string> unexamined_arithmetic(const Analysis& analysis, CheckDepth depth) {
  std::vector<std::string> notes;
  bool has_subgroup_matrices = false;
  bool has_other_matrices = false;
  for (const spirv::Instruction& type : analysis.module.instructions())
    if (analysis.layout.is_cooperative(type.result_id()) &&
        is_float(analysis.types.scalar(type[2])))
      (is_subgroup_matrix(analysis, type[1]) ? has_subgroup_matrices : has_other_matrices) = true;
  if (has_other_matrices)
    notes.emplace_back(
        "overflow and NaNs were not checked in cooperative matrices, except in KHR matrices of "
        "subgroup scope");
  if (has_subgroup_matrices && depth == CheckDepth::kVariant)
    notes.emplace_back("overflow and NaNs in cooperative matrices are checked only by `sanitize`");
  if (shadow::has_callbacks(analysis))
    notes.emplace_back(
        "overflow, NaNs and wrapping were not checked in functions that a cooperative-matrix "
        "instruction calls");
  std::set<std::string> others;
  for (const size_t place : analysis.reachable_places())
    if (!Operation(analysis, place).is_understood(analysis))
      others.insert(analysis.at(place).text());
  if (!others.empty())
    notes.push_back("overflow, NaNs and wrapping were not checked in or through " +
                    join({others.begin(), others.end()}, ", "));
  return notes;
}

CheckOutcome check_arithmetic(CheckContext& context) {
  CheckOutcome outcome;
  outcome.not_checked = unexamined_arithmetic(context.analysis, context.depth);
  StartedOrigins started = StartedFaults(context).find(outcome);
  for (size_t i = 0; i < started.places.size(); ++i)
    if (!started.places[i].empty())
      follow_started_fault(context, kArithmeticFaults.at(i), started.places[i], outcome);
  // Where this driver gives the NaN or the infinity, that has been reported.
  for (const Finding& finding : outcome.findings)
    started.of_precision.origins.erase(finding.place.value_or(0));
  outcome.add(follow_to_output(context, started.of_precision));
  return outcome;
}

}  // namespace vkr
