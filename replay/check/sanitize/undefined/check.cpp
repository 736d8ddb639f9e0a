#include "replay/check/sanitize/undefined/check.h"

#include <algorithm>
#include <memory>

#include "common/base/text.h"
#include "replay/check/sanitize/shadow/invocations.h"
#include "replay/check/sanitize/undefined/given_walker.h"
#include "replay/instrument/access_path.h"

namespace vkr {
namespace undefined {
namespace {

// Each origin has two records in the report buffer. The first is for values that may be undefined
// where they are used, and the second for those that are.
enum RecordWord { kInvocations, kLargestWord, kInvertedFirstInvocation, kRecordWords };
// Each origin that is found costs a run.
constexpr size_t kMaxRuns = 32;
constexpr uint64_t kFullSharedWords = 1 << 22;
constexpr uint64_t kVariantSharedWords = 1 << 20;

uint64_t shared_words_at(CheckDepth depth) {
  return depth == CheckDepth::kFull ? kFullSharedWords : kVariantSharedWords;
}

class UndefinedCheck {
 public:
  // If `given` is not null, only its origins are followed.
  UndefinedCheck(const Analysis& analysis, const SharedOptions& options,
                 const GivenOrigins* given = nullptr)
      : analysis_(analysis),
        with_stamps_(options.with_stamps),
        code_(analysis),
        tests_(code_, analysis),
        graph_(code_, analysis, given == nullptr),
        memory_(graph_, code_, analysis, options),
        walker_(given != nullptr ? std::make_unique<GivenWalker>(graph_, memory_, tests_, *given)
                                 : std::make_unique<FlowWalker>(graph_, memory_, tests_)) {
    walker_->walk();
    if (!graph_.emit_if_needed()) return;
    memory_.shared.extend_barriers();
    wrap_entry();
  }

  size_t origin_count() const { return graph_.origins().size() - 1; }
  InstrumentedShader finish(const std::string& compiler) { return code_.finish_shader(compiler); }

  // Returns nothing if there is a finding in shared memory, which needs stamps to be confirmed.
  std::optional<CheckOutcome> run(CheckContext& context) {
    CheckOutcome outcome{{}, not_checked(), origin_count()};
    if (origin_count() == 0) return outcome;
    store_zeros_as_output(code_, analysis_, context.capture());
    InstrumentedShader instrumented = finish(context.compiler);
    InstrumentedRun run(context.replayer, instrumented);
    Words& initial = instrumented.report;
    if (with_stamps_) memory_.shared.copy_stamps(run.run(), initial);
    for (size_t runs = 0; initial[limit_word_] > 1; ++runs) {
      if (runs == kMaxRuns) {
        outcome.not_checked.push_back(
            strf("the search for undefined values stopped after {} lines", kMaxRuns));
        break;
      }
      run.set_report_start(initial);
      const Words report = run.run();
      uint32_t number = initial[limit_word_] - 1;
      while (number > 0 && record(report, number, true)[kInvocations] == 0 &&
             record(report, number, false)[kInvocations] == 0)
        --number;
      if (number == 0) break;
      if (record(report, number, true)[kInvocations] == 0)
        outcome.not_checked.push_back(doubt_text(report, number));
      else if (graph_.origins()[number].origin.in_shared_memory && !with_stamps_)
        return std::nullopt;
      else
        outcome.findings.insert(outcome.findings.begin(), finding(report, number));
      initial[limit_word_] = number;
    }
    return outcome;
  }

 private:
  std::vector<std::string> not_checked() const {
    const std::vector<std::string> of_shared = memory_.shared.not_checked();
    if (!graph_.finds_origins()) {
      if (of_shared.empty() || origin_count() == 0) return {};
      return {strf("{}, and it was followed through shared memory only in some workgroups",
                   graph_.origins()[1].origin.message)};
    }
    std::vector<std::string> all(walker_->notes.begin(), walker_->notes.end());
    for (const auto& notes : {memory_.variables.not_checked(), of_shared})
      all.insert(all.end(), notes.begin(), notes.end());
    return all;
  }

  // An invocation reports once, when it ends.
  void wrap_entry() {
    const uint32_t count = graph_.origins().size();
    limit_word_ = code_.reserve({count});
    records_ = code_.reserve(Words(size_t{2} * kRecordWords * count));
    code_.wrap_entry(code_.procedure({}, [&](const Words&) {
      graph_.emit_set(Graph::kOriginLimit, code_.load(code_.constant(limit_word_)));
      memory_.shared.emit_setup();
      code_.call(code_.entry(), {});
      const uint32_t word = graph_.emit_get(Graph::kLargestUsed);
      code_.if_then(code_.bool_op(spv::OpLogicalNot, {graph_.emit_is_defined(word)}), [&] {
        // The bit of kSome is the one below the origin, and kAll has it too.
        const uint32_t number = code_.minimum(
            code_.uint_op(spv::OpShiftRightLogical, {word, code_.constant(kOriginShift - 1)}),
            code_.constant(2 * count - 1));
        const uint32_t start = code_.plus(code_.times(number, kRecordWords), records_);
        const uint32_t invocation = invocations_.emit_own(code_);
        code_.atomic(spv::OpAtomicIAdd, code_.plus(start, kInvocations), code_.constant(1));
        code_.atomic(spv::OpAtomicUMax, code_.plus(start, kLargestWord),
                     code_.uint_op(spv::OpBitwiseOr, {word, code_.constant(kAll)}));
        code_.atomic(spv::OpAtomicUMax, code_.plus(start, kInvertedFirstInvocation),
                     code_.uint_op(spv::OpNot, {invocation}));
      });
    }));
  }

  const uint32_t* record(const Words& report, uint32_t number, bool is_certain) const {
    return &report[records_ + (2 * number + (is_certain ? 1 : 0)) * kRecordWords];
  }

  std::string use_text(const uint32_t* words) const {
    const size_t number = words[kLargestWord] % kMaybe >> kUseShift;
    const Graph::Use& use = graph_.uses()[number < graph_.uses().size() ? number : 0];
    return use.line != 0 ? strf("{} in line {}", use.text, use.line) : use.text;
  }

  Finding finding(const Words& report, uint32_t number) const {
    const auto& [origin, place] = graph_.origins()[number];
    const uint32_t* words = record(report, number, true);
    Finding found{origin.kind,
                  strf("{}, and {} reaches {}", origin.message, origin.value_text, use_text(words)),
                  analysis_.flow.line_at(place), place};
    found.count = words[kInvocations];
    found.subject = origin.subject;
    found.invocation = invocations_.id_of(~words[kInvertedFirstInvocation]);
    return found;
  }

  std::string doubt_text(const Words& report, uint32_t number) const {
    const auto& [origin, place] = graph_.origins()[number];
    const spirv::SourceLine& where = analysis_.flow.line_at(place);
    return strf("{}{}, but it could not be decided whether {} by {}", origin.message,
                where.line != 0 ? strf(" ({}:{})", where.file, where.line) : "",
                graph_.finds_origins() ? "the undefined part is used" : "it changes the output",
                use_text(record(report, number, false)));
  }

  const Analysis& analysis_;
  const shadow::InvocationNumbers invocations_{analysis_.shader};
  bool with_stamps_;
  Instrumenter code_;
  ScalarTests tests_;
  Graph graph_;
  Memory memory_;
  std::unique_ptr<FlowWalker> walker_;
  // Indices into the report buffer.
  uint32_t limit_word_ = 0;
  uint32_t records_ = 0;
};

}  // namespace
}  // namespace undefined

CheckOutcome check_undefined_values(CheckContext& context) {
  const uint64_t words = undefined::shared_words_at(context.depth);
  for (bool with_stamps = false;; with_stamps = true)
    if (const auto outcome =
            undefined::UndefinedCheck(context.analysis, {words, with_stamps}).run(context))
      return *outcome;
}

CheckOutcome follow_to_output(CheckContext& context, const undefined::GivenOrigins& given) {
  if (given.origins.empty()) return {};
  return undefined::UndefinedCheck(context.analysis,
                                   {undefined::shared_words_at(context.depth), false}, &given)
      .run(context)
      .value_or(CheckOutcome());
}

size_t count_undefined_origins(const Analysis& analysis) {
  undefined::UndefinedCheck check(analysis, {undefined::kVariantSharedWords, true});
  if (check.origin_count() != 0) check.finish("");
  return check.origin_count();
}

}  // namespace vkr
