#include "replay/check/sanitize/progress.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/pointers.h"
#include "replay/check/sanitize/races/sites.h"
#include "replay/check/sanitize/races/value_hash.h"
#include "replay/check/sanitize/shadow/invocations.h"
#include "replay/instrument/access_checks.h"
#include "replay/instrument/hang_checks.h"
#include "replay/spirv/analysis/integer_ranges.h"
#include "replay/spirv/analysis/value_uses.h"

namespace vkr {
namespace {

// Some versions of lavapipe end loops by themselves after twice as many trips.
constexpr uint32_t kLoneTripLimit = 1U << 15;
// The limit of the run that tells whether the whole dispatch ends.
constexpr uint32_t kGridTripLimit = 1U << 17;
constexpr uint32_t kAllWorkgroups = UINT32_MAX;
// An invocation waits if its loops come back to one state this often.
constexpr uint32_t kLeastRepeats = 4;
// The report tells polled addresses apart modulo this.
constexpr uint32_t kAddressSlots = 4096;

// A load or an atomic operation that can see other workgroups' stores, and that can end a loop.
struct Poll {
  races::Site site;
  races::SiteOperands operands;
  uint32_t state = 0;  // The id of a Private array of PollWords.
  // The first of its words in the report buffer. For each address, one holds the complement of the
  // lowest invocation that waits there.
  uint32_t waiters = 0;
};
enum PollWord : uint32_t { kPollCount, kSavedState, kRepeats, kPolledSlot, kPollWords };

// naga and Tint end every loop after 2^64 trips. They count those in a uvec2 variable that starts
// with all bits set, or that ends so. Such a count does not bound a wait.
spirv::IdSet find_endless_counters(const Analysis& analysis) {
  const auto is_all_set = [&](uint32_t id) {
    return analysis.layout.count_of_value(id) == 2 &&
           constant_component(analysis, id, 0) == UINT32_MAX &&
           constant_component(analysis, id, 1) == UINT32_MAX;
  };
  spirv::IdSet counters;
  for (const size_t place : analysis.places()) {
    const spirv::Instruction& one = analysis.at(place);
    if (one.op() == spv::OpVariable && is_all_set(one[4])) counters.insert(one[2]);
    if (one.op() == spv::OpStore && is_all_set(one[2])) counters.insert(one[1]);
    for (const size_t word : {3, 4})
      if (const spirv::Instruction load = analysis.module.definition(one[7 - word]);
          one.op() == spv::OpIEqual && load.op() == spv::OpLoad && is_all_set(one[word]))
        counters.insert(load[3]);
  }
  return counters;
}

class LoneWorkgroups {
 public:
  LoneWorkgroups(CheckContext& context, std::vector<Poll> polls, const spirv::IdSet& ending_loops)
      : context_(context),
        analysis_(context.analysis),
        polls_(std::move(polls)),
        confined_(analysis_, context.capture(), true),
        code_(confined_.instrumenter()),
        hangs_(code_, analysis_, kLoneTripLimit),
        group_word_(code_.reserve({0})),
        passed_words_(code_.reserve(Words(kAddressSlots))),
        loop_state_(code_.private_words(1)) {
    // A wait that is cut short may leave any value in an index.
    confined_.add_light_checks();
    track_loop_state(ending_loops);
    for (Poll& poll : polls_) watch(poll);
    hangs_.instrument({}, code_.procedure({}, [&](const Words&) { emit_entry(); }));
  }

  CheckOutcome run(bool& hangs) {
    const InstrumentedShader instrumented = code_.finish_shader(context_.compiler);
    InstrumentedRun run(context_.replayer, instrumented);
    const Groups& grid = analysis_.shader.groups;
    const auto last = static_cast<uint32_t>(
        std::min<uint64_t>(uint64_t{grid[0]} * grid[1] * grid[2], kAllWorkgroups) - 1);
    CheckOutcome outcome{.places = polls_.size()};
    bool has_waited = false;
    bool is_undecided = false;
    const auto run_with = [&](uint32_t group, uint32_t trip_limit) {
      Words start = instrumented.report;
      start[0] = trip_limit;
      start[group_word_] = group;
      run.set_report_start(start);
      return run.run();
    };
    for (const uint32_t group : std::set{0U, 1U, last / 2, last}) {
      const Words report = run_with(group, kLoneTripLimit);
      if (read(report, outcome))
        has_waited = true;
      else if (hangs_.read(report).most_trips >= kLoneTripLimit)
        is_undecided = true;
    }
    hangs = has_waited &&
            hangs_.read(run_with(kAllWorkgroups, kGridTripLimit)).most_trips >= kGridTripLimit;
    if (is_undecided && outcome.findings.empty())
      outcome.not_checked.push_back(
          strf("waits for other workgroups were looked for only in the first {} trips of an "
               "invocation's loops, and up to a barrier that is not reached alike",
               kLoneTripLimit));
    return outcome;
  }

 private:
  uint32_t get(uint32_t array, uint32_t word = 0) {
    return code_.load_private(array, code_.constant(word));
  }
  void set(uint32_t array, uint32_t word, uint32_t value) {
    code_.store_private(array, code_.constant(word), value);
  }
  uint32_t test(spv::Op op, uint32_t value, uint32_t number) {
    return code_.bool_op(op, {value, code_.constant(number)});
  }

  // The state is the sum of a hash of each value that ends a loop, as it was last computed. A loop
  // that counts its attempts therefore never repeats a state.
  void track_loop_state(const spirv::IdSet& ending_loops) {
    const spirv::IdSet endless_counters = find_endless_counters(analysis_);
    for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
      const spirv::Block& block = analysis_.flow.blocks()[i];
      if (!analysis_.reachable[i] || analysis_.flow.is_callback(block.function)) continue;
      for (size_t place = block.label; place < block.tail; ++place) {
        const spirv::Instruction& one = analysis_.at(place);
        const uint32_t op = one.op();
        // All other values are computed from these.
        if ((!spirv::is_load(op) && !spirv::is_atomic_update(op) && op != spv::OpPhi &&
             op != spv::OpImageRead && op != spv::OpReadClockKHR) ||
            !ending_loops.contains(one[2]) || analysis_.layout.is_cooperative(one[1]))
          continue;
        if (op == spv::OpLoad &&
            endless_counters.contains(spirv::path_of(analysis_.module, one[3]).root))
          continue;
        const std::optional<uint32_t> hash =
            races::emit_value_hash(code_, analysis_, one[2], one[1]);
        if (!hash) continue;
        const uint32_t latest = code_.private_words(1);
        const uint32_t mixed = races::emit_mix(
            code_, races::emit_mix(code_, code_.constant(one[2]), *hash), code_.constant(0));
        const uint32_t change = code_.uint_op(spv::OpISub, {mixed, get(latest)});
        set(loop_state_, 0, code_.uint_op(spv::OpIAdd, {get(loop_state_), change}));
        set(latest, 0, mixed);
      }
      code_.insert_before(block.tail, code_.take_code());
    }
  }

  uint32_t emit_slot(const races::SiteOperands& operands) {
    const uint32_t address =
        operands.path
            ? code_.uint_op(spv::OpShiftRightLogical,
                            {emit_span(code_, analysis_, *operands.path).begin, code_.constant(2)})
            : races::emit_value_hash(code_, analysis_, operands.coordinate,
                                     analysis_.type_of(operands.coordinate))
                  .value_or(code_.constant(0));
    const spirv::Resource* buffer = operands.path ? operands.path->buffer : nullptr;
    const uint32_t of_binding = buffer != nullptr ? 257 * (8 * buffer->set + buffer->binding) : 0;
    return code_.uint_op(spv::OpUMod,
                         {code_.plus(address, of_binding), code_.constant(kAddressSlots)});
  }

  // The state is saved at the polls 1, 2, 4, 8 and so on. A cycle of any length then meets it
  // again.
  void watch(Poll& poll) {
    const uint32_t state = poll.state = code_.private_words(kPollWords);
    poll.waiters = code_.reserve(Words(kAddressSlots));
    const uint32_t note = code_.procedure({code_.uint_type()}, [&](const Words& slot) {
      code_.if_then(code_.bool_op(spv::OpLogicalNot, {hangs_.emit_is_cut_short()}), [&] {
        const uint32_t before = get(state, kPollCount);
        const uint32_t count = code_.plus(before, 1);
        const uint32_t now = get(loop_state_);
        const uint32_t saved = get(state, kSavedState);
        const uint32_t repeats = get(state, kRepeats);
        const uint32_t saves =
            test(spv::OpIEqual, code_.uint_op(spv::OpBitwiseAnd, {count, before}), 0);
        set(state, kRepeats,
            code_.select(code_.bool_op(spv::OpIEqual, {now, saved}), code_.plus(repeats, 1),
                         repeats));
        set(state, kSavedState, code_.select(saves, now, saved));
        set(state, kPollCount, count);
        set(state, kPolledSlot, slot[0]);
      });
    });
    code_.call(note, {emit_slot(poll.operands)});
    code_.insert_before(poll.site.place, code_.take_code());
  }

  void emit_entry() {
    const Shader& shader = analysis_.shader;
    const uint32_t group =
        code_.position_in(spv::BuiltInWorkgroupId, shader.base_group, shader.groups);
    const uint32_t chosen = code_.load(code_.constant(group_word_));
    const uint32_t runs =
        code_.bool_op(spv::OpLogicalOr, {code_.bool_op(spv::OpIEqual, {group, chosen}),
                                         test(spv::OpIEqual, chosen, kAllWorkgroups)});
    code_.if_then(runs, [&] {
      code_.call(code_.entry(), {});
      uint32_t most_repeats = code_.constant(0);
      for (const Poll& poll : polls_)
        most_repeats = code_.maximum(most_repeats, get(poll.state, kRepeats));
      for (const Poll& poll : polls_) emit_report(poll, most_repeats);
    });
  }

  void emit_report(const Poll& poll, uint32_t most_repeats) {
    const uint32_t slot = get(poll.state, kPolledSlot);
    const uint32_t has_passed =
        code_.bool_op(spv::OpLogicalAnd, {test(spv::OpINotEqual, get(poll.state, kPollCount), 0),
                                          test(spv::OpULessThan, most_repeats, kLeastRepeats)});
    code_.if_then(has_passed,
                  [&] { code_.store(code_.plus(slot, passed_words_), code_.constant(1)); });
    const uint32_t waits =
        code_.bool_op(spv::OpLogicalAnd,
                      {test(spv::OpUGreaterThanEqual, get(poll.state, kRepeats), kLeastRepeats),
                       hangs_.emit_is_cut_short()});
    code_.if_then(waits, [&] {
      code_.atomic(spv::OpAtomicUMax, code_.plus(slot, poll.waiters),
                   code_.uint_op(spv::OpNot, {invocations_.emit_own(code_)}));
    });
  }

  // Returns whether any invocation waited until the limit.
  bool read(const Words& report, CheckOutcome& outcome) const {
    bool has_waited = false;
    for (const Poll& poll : polls_) {
      uint32_t waiter = 0;
      for (uint32_t slot = 0; slot < kAddressSlots; ++slot) {
        has_waited = has_waited || report[poll.waiters + slot] != 0;
        // If another invocation got past the same address, it holds a lock that the others want.
        if (report[passed_words_ + slot] == 0)
          waiter = std::max(waiter, report[poll.waiters + slot]);
      }
      if (waiter != 0) add_finding(poll.site, ~waiter, outcome);
    }
    return has_waited;
  }

  void add_finding(const races::Site& site, uint32_t invocation, CheckOutcome& outcome) const {
    outcome.findings.push_back(
        {.kind = FindingKind::kProgress,
         .message =
             strf("a loop waits for a value in {} that its own workgroup does not write, and "
                  "Vulkan need not start another workgroup until this one has ended",
                  site.name),
         .where = analysis_.flow.line_at(site.place),
         .place = site.place,
         .invocation = invocations_.id_of(invocation),
         .count = 1,
         .subject = site.memory_name});
  }

  CheckContext& context_;
  const Analysis& analysis_;
  const shadow::InvocationNumbers invocations_{analysis_.shader};
  std::vector<Poll> polls_;
  AccessChecks confined_;
  Instrumenter& code_;
  HangChecks hangs_;
  // Indices into the report buffer: the workgroup that runs, and for each address whether an
  // invocation has polled it without waiting.
  uint32_t group_word_;
  uint32_t passed_words_;
  uint32_t loop_state_;  // The id of a Private word.
};

}  // namespace

CheckOutcome check_progress(CheckContext& context, bool& hangs) {
  const Analysis& analysis = context.analysis;
  const Groups& grid = analysis.shader.groups;
  if (uint64_t{grid[0]} * grid[1] * grid[2] <= 1) return {};
  const std::vector<uint64_t> no_addresses;
  const races::ShaderSites found =
      races::find_sites(analysis, races::MemoryMap(analysis, context.capture(), no_addresses));
  if (!found.groups_may_communicate) return {};
  const spirv::IdSet ending_loops = find_value_graph(analysis.shader).ending_loops;
  std::vector<Poll> polls;
  for (size_t i = 0; i < found.sites.size(); ++i)
    if (const races::Site& site = found.sites[i];
        site.kind == races::Site::kAccess && site.memory != races::kShared && site.coherent &&
        ending_loops.contains(analysis.at(site.place).result_id()))
      polls.push_back({site, found.operands[i]});
  if (polls.empty()) return {};
  return LoneWorkgroups(context, std::move(polls), ending_loops).run(hangs);
}

}  // namespace vkr
