#include "replay/check/sanitize/races/logger.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"
#include "replay/check/sanitize/races/value_hash.h"

namespace vkr::races {
namespace {

// Each invocation's words of Private memory. The trip counts of loops follow them.
enum PrivateWord : uint32_t {
  kIsLogging,
  kOwnInvocation,
  kOwnBatch,
  kOwnKey,
  kOwnMode,
  kOwnKeyMask,
  kOwnFirstCell,
  kPhase,
  kLimit,
  kPhaseLoads,
  kPhaseStores,
  kAccessCount,  // In the earlier phases.
  kOtherCount,
  kCallHash,
  kBarrierHash,
  kPrivateWords
};
// Set in the mark of a store that is not atomic between workgroups.
constexpr uint32_t kPlainBit = 1U << 31;

class Logger {
 public:
  Logger(const Analysis& analysis, MemoryMap& memory, const ShaderSites& found)
      : analysis_(analysis), memory_(memory), found_(found), out_(analysis), sites_(found.sites) {}

  LoggingShader instrument(const Capture& capture, uint32_t max_events, bool all_values,
                           const std::string& compiler) {
    lay_out(max_events);
    memory_.prepare(out_);
    find_ways_to_barriers();
    state_ = out_.private_words(kPrivateWords + loops_.size());
    if (found_.tells_subgroups_apart()) out_.require(spv::CapabilityGroupNonUniform);
    const uint32_t uint = out_.uint_type();
    log_ =
        out_.procedure({out_.bool_type(), uint, uint, uint}, [&](const Words& p) { emit_log(p); });
    end_phase_ = out_.procedure({}, [&](const Words&) { emit_end_of_phase(); });
    for (uint32_t site = kStrideSite + 1; site < sites_.size(); ++site) {
      if (sites_[site].kind == Site::kAccess)
        log_access(site, all_values);
      else
        log_barrier(site);
    }
    track_ways_to_barriers();
    out_.wrap_entry(out_.procedure({}, [&](const Words&) { emit_main(); }));
    if (!all_values && !found_.groups_may_communicate)
      store_zeros_as_output(out_, analysis_, capture);
    return {out_.finish_shader(compiler), layout_, std::move(sites_)};
  }

 private:
  struct Loop {
    size_t header;  // The places of the header's label, of its end, and of the merge block's too.
    size_t header_tail;
    size_t merge;
    size_t merge_tail;
  };

  uint32_t number(uint32_t value) { return out_.constant(value); }
  uint32_t op(spv::Op code, uint32_t a, uint32_t b) { return out_.uint_op(code, {a, b}); }
  uint32_t test(spv::Op code, uint32_t a, uint32_t b) { return out_.bool_op(code, {a, b}); }
  uint32_t both(uint32_t a, uint32_t b) { return test(spv::OpLogicalAnd, a, b); }
  uint32_t is_set(uint32_t value) { return test(spv::OpINotEqual, value, number(0)); }
  uint32_t get(uint32_t word) { return out_.load_private(state_, out_.constant(word)); }
  void set(uint32_t word, uint32_t value) {
    out_.store_private(state_, out_.constant(word), value);
  }
  void add_to(uint32_t word, uint32_t value) { set(word, op(spv::OpIAdd, get(word), value)); }
  void lay_out(uint32_t max_events) {
    const Shader& shader = analysis_.shader;
    const uint64_t groups = uint64_t{shader.groups[0]} * shader.groups[1] * shader.groups[2];
    if (groups > kMaxGroups)
      throw Error::could_not("the grid has more than {} workgroups", kMaxGroups);
    size_ = workgroup_size_of(shader);
    layout_ = {size_[0] * size_[1] * size_[2], static_cast<uint32_t>(groups)};
    while ((groups - 1) >> layout_.batch_shift >= kMaxBatches) ++layout_.batch_shift;
    layout_.batches = ((groups - 1) >> layout_.batch_shift) + 1;
    uint32_t sizes = 16;
    for (const Site& site : sites_)
      if (site.memory != kShared) sizes |= site.size_bytes;
    layout_.cell_shift = std::countr_zero(sizes);
    layout_.max_events = max_events;
    out_.reserve(Words(kChoiceWords + layout_.batches));
    layout_.counts_word = out_.reserve(Words(size_t{4} * layout_.batches));
    layout_.pairs_word = out_.reserve(Words(2 * sites_.size(), UINT32_MAX));
    // One more event takes those that do not fit, and three words allow for alignment.
    layout_.events_word = (out_.reserve(Words(layout_.cells() + 7)) + 3) / 4 * 4;
  }

  // The parameters are a condition, the site, the address and the value.
  void emit_log(const Words& parameters) {
    out_.if_then(both(parameters[0], is_set(get(kIsLogging))), [&] {
      const uint32_t end = number(layout_.max_events);
      const uint32_t index =
          out_.minimum(out_.atomic(spv::OpAtomicIAdd, number(kEventCountWord), number(1)), end);
      set(kIsLogging, op(spv::OpISub, end, index));
      out_.store_four(out_.plus(index, layout_.events_word / 4),
                      {parameters[1], get(kOwnInvocation), parameters[2], parameters[3]});
    });
  }

  void log_always(uint32_t site, uint32_t address, uint32_t value) {
    add_to(kOtherCount, number(1));
    out_.call(log_, {is_set(number(1)), number(site), address, value});
  }

  uint32_t phase_accesses() { return op(spv::OpIAdd, get(kPhaseLoads), get(kPhaseStores)); }

  void emit_end_of_phase() {
    add_to(kAccessCount, phase_accesses());
    set(kPhaseLoads, number(0));
    set(kPhaseStores, number(0));
    add_to(kPhase, number(1));
    out_.if_then(is_set(get(kIsLogging)), [&] {
      const uint32_t slot = op(spv::OpBitwiseAnd, get(kPhase), number(kPhaseSlots - 1));
      set(kLimit, out_.load(out_.plus(slot, kLimitWords)));
    });
  }

  void log_barrier(uint32_t index) {
    const Site& site = sites_[index];
    if (site.ends_phase()) {
      const uint32_t way = op(spv::OpIAdd, get(kCallHash), emit_trips(site.place));
      set(kBarrierHash, emit_mix(out_, get(kBarrierHash), way));
      log_always(index, phase_accesses(), way);
      out_.call(end_phase_, {});
    } else {
      log_always(index, number(0), number(0));
    }
    out_.insert_before(site.place, out_.take_code());
  }

  void log_access(uint32_t index, bool all_values) {
    Site& site = sites_[index];
    const SiteOperands& operands = found_.operands[index];
    const Location at = operands.path ? memory_.emit_location(*operands.path)
                                      : memory_.emit_texel(operands.image, operands.coordinate);
    std::optional<uint32_t> value;
    if (operands.stored != 0 && (all_values || !is_costly_to_hash(operands)))
      value = emit_value_hash(out_, analysis_, operands.stored, operands.stored_type);
    site.has_value = value.has_value();
    uint32_t is_logged = at.is_valid;
    const bool has_stride = operands.path && operands.path->matrix;
    if (site.atomic && found_.may_order_by_atomics()) {
      add_to(kOtherCount, number(1));
    } else {
      const uint32_t counter = site.written ? kPhaseStores : kPhaseLoads;
      is_logged = both(is_logged, test(spv::OpULessThan, get(counter), get(kLimit)));
      add_to(counter, number(has_stride ? 2 : 1));
    }
    uint32_t stride = number(0);
    if (has_stride) {
      const MatrixLayout& matrix = *operands.path->matrix;
      stride =
          op(spv::OpIMul, emit_index(out_, analysis_, matrix.stride), number(matrix.unit_bytes));
      out_.call(log_, {is_logged, number(kStrideSite), stride, number(0)});
    }
    out_.call(log_, {is_logged, number(index), at.address, value.value_or(number(0))});
    if (site.memory != kShared && layout_.groups > 1) {
      const uint32_t visit = out_.procedure(
          {out_.bool_type(), out_.uint_type(), out_.uint_type()}, [&](const Words& p) {
            const uint32_t acts = test(spv::OpUGreaterThanEqual, get(kOwnMode),
                                       number(site.written ? kMarking : kProbing));
            out_.if_then(both(p[0], acts), [&] { emit_cells(index, p[1], p[2]); });
          });
      out_.call(visit, {at.is_valid, at.address, stride});
    }
    out_.insert_before(site.place, out_.take_code());
  }

  void emit_cells(uint32_t index, uint32_t address, uint32_t stride) {
    const Site& site = sites_[index];
    const uint32_t shift = number(layout_.cell_shift);
    const uint32_t in_line = site.size_bytes >> layout_.cell_shift;
    if (in_line * site.lines == 1)
      return emit_cell(index, op(spv::OpShiftRightLogical, address, shift));
    const bool is_shared_out = site.execution == kSubgroup;
    out_.loop(is_shared_out ? out_.builtin(spv::BuiltInSubgroupLocalInvocationId) : number(0),
              number(in_line * site.lines),
              is_shared_out ? out_.builtin(spv::BuiltInSubgroupSize) : number(1), [&](uint32_t n) {
                const uint32_t line =
                    op(spv::OpIAdd, address,
                       op(spv::OpIMul, op(spv::OpUDiv, n, number(in_line)), stride));
                emit_cell(index, op(spv::OpIAdd, op(spv::OpShiftRightLogical, line, shift),
                                    op(spv::OpUMod, n, number(in_line))));
              });
  }

  void emit_cell(uint32_t index, uint32_t cell) {
    const Site& site = sites_[index];
    const uint32_t plain = site.scope == kDevice ? 0 : kPlainBit;
    const uint32_t in_window = op(spv::OpISub, cell, get(kOwnFirstCell));
    const uint32_t is_inside = test(spv::OpULessThan, in_window, number(layout_.cells()));
    const uint32_t word = out_.plus(in_window, layout_.events_word);
    if (site.written) {
      // The words start at 0 and keep their greatest value, so the next cell is complemented.
      const uint32_t key = out_.plus(get(kOwnKey), plain);
      out_.if_then(both(test(spv::OpIEqual, get(kOwnMode), number(kMarking)),
                        test(spv::OpUGreaterThanEqual, cell, get(kOwnFirstCell))),
                   [&] {
                     out_.atomic(spv::OpAtomicUMax,
                                 out_.select(is_inside, word, number(kNextCellWord)),
                                 out_.select(is_inside, key, out_.uint_op(spv::OpNot, {cell})));
                   });
    }
    out_.if_then(both(test(spv::OpIEqual, get(kOwnMode), number(kProbing)), is_inside), [&] {
      const uint32_t mark = out_.load(word);
      const uint32_t key = op(spv::OpBitwiseAnd, mark, number(~kPlainBit));
      const uint32_t conflicts =
          test(spv::OpUGreaterThan, mark, number(plain != 0 ? 0 : kPlainBit));
      out_.if_then(both(conflicts, test(spv::OpINotEqual, key, get(kOwnKey))), [&] {
        const uint32_t group = op(spv::OpBitwiseXor, out_.plus(key, UINT32_MAX), get(kOwnKeyMask));
        const uint32_t pair = op(spv::OpIAdd, op(spv::OpIMul, get(kOwnBatch), number(kMaxBatches)),
                                 op(spv::OpShiftRightLogical, group, number(layout_.batch_shift)));
        out_.atomic(spv::OpAtomicUMin, number(layout_.pairs_word + 2 * index), pair);
        out_.atomic(spv::OpAtomicUMin, number(layout_.pairs_word + 2 * index + 1),
                    out_.uint_op(spv::OpNot, {pair}));
      });
    });
  }

  // Two invocations are at the same dynamic instance of a barrier only if they came through the
  // same calls, and are in the same trip of each loop.
  void find_ways_to_barriers() {
    std::set<size_t> places;
    for (const Site& site : sites_)
      if (site.ends_phase()) places.insert(site.place);
    const auto has_place = [&](size_t begin, size_t end) {
      return places.lower_bound(begin) != places.lower_bound(std::max(begin, end));
    };
    std::set<uint32_t> functions;
    for (size_t known = SIZE_MAX; known != places.size() + functions.size();) {
      known = places.size() + functions.size();
      for (const spirv::Block& block : analysis_.flow.blocks()) {
        if (has_place(block.label, block.tail)) functions.insert(block.function);
        for (size_t place = block.label; place < block.tail; ++place)
          if (analysis_.at(place).op() == spv::OpFunctionCall &&
              functions.contains(analysis_.at(place)[3]) && places.insert(place).second)
            calls_.push_back(place);
      }
    }
    for (const spirv::Block& block : analysis_.flow.blocks()) {
      if (analysis_.at(block.tail).op() != spv::OpLoopMerge) continue;
      const spirv::Block& merge =
          analysis_.flow.blocks()[analysis_.flow.index_of(analysis_.at(block.tail)[1])];
      if (has_place(block.label, merge.label))
        loops_.push_back({block.label, block.tail, merge.label, merge.tail});
    }
  }

  // Emits a hash of the place and of the trips that the loops around it have made.
  uint32_t emit_trips(size_t place) {
    uint32_t hash = emit_mix(out_, number(place), number(0));
    for (uint32_t i = 0; i < loops_.size(); ++i)
      if (loops_[i].header < place && place < loops_[i].merge)
        hash = emit_mix(out_, hash, get(kPrivateWords + i));
    return hash;
  }

  void track_ways_to_barriers() {
    for (const size_t place : calls_) {
      const uint32_t outer = get(kCallHash);
      set(kCallHash, emit_mix(out_, op(spv::OpIAdd, outer, emit_trips(place)), number(0)));
      out_.insert_before(place, out_.take_code());
      set(kCallHash, outer);
      // This code must come before whatever was inserted for the instruction after the call.
      const Words code = out_.take_code();
      Words call = analysis_.at(place).copy();
      call.insert(call.end(), code.begin(), code.end());
      out_.replace(place, call);
    }
    for (uint32_t i = 0; i < loops_.size(); ++i) {
      add_to(kPrivateWords + i, number(1));
      out_.insert_before(loops_[i].header_tail, out_.take_code());
      set(kPrivateWords + i, number(0));
      out_.insert_before(loops_[i].merge_tail, out_.take_code());
    }
  }

  void emit_main() {
    const Shader& shader = analysis_.shader;
    const uint32_t group =
        out_.minimum(out_.position_in(spv::BuiltInWorkgroupId, shader.base_group, shader.groups),
                     number(layout_.groups - 1));
    const uint32_t local = out_.position_in(spv::BuiltInLocalInvocationId, {}, size_);
    const uint32_t shift = number(layout_.batch_shift);
    const uint32_t batch = op(spv::OpShiftRightLogical, group, shift);
    const uint32_t choice = out_.load(out_.plus(batch, kChoiceWords));
    const uint32_t position =
        op(spv::OpIAdd, op(spv::OpShiftLeftLogical, out_.plus(choice, UINT32_MAX), shift),
           op(spv::OpBitwiseAnd, group, number((1U << layout_.batch_shift) - 1)));
    set(kIsLogging, choice);
    set(kOwnInvocation,
        op(spv::OpIAdd, op(spv::OpIMul, position, number(layout_.group_size)), local));
    set(kOwnBatch, batch);
    set(kOwnMode, out_.load(number(kModeWord)));
    set(kOwnKeyMask, out_.load(number(kKeyMaskWord)));
    set(kOwnKey, out_.plus(op(spv::OpBitwiseXor, group, get(kOwnKeyMask)), 1));
    set(kOwnFirstCell, out_.load(number(kFirstCellWord)));
    set(kLimit, out_.load(number(kLimitWords)));
    out_.if_then(test(spv::OpUGreaterThanEqual, choice, out_.load(number(kSkipWord))), [&] {
      if (found_.tells_subgroups_apart())
        log_always(kStartSite, out_.builtin(spv::BuiltInSubgroupId), number(0));
      out_.call(out_.entry(), {});
      out_.if_then(test(spv::OpIEqual, get(kOwnMode), number(kLogging)),
                   [&] { emit_counts(batch); });
    });
  }

  void emit_counts(uint32_t batch) {
    const uint32_t word = out_.plus(op(spv::OpIMul, batch, number(4)), layout_.counts_word);
    // The sum over the batch must not wrap.
    const uint32_t most = number((UINT32_MAX / layout_.group_size) >> layout_.batch_shift);
    out_.atomic(spv::OpAtomicIAdd, word,
                out_.minimum(op(spv::OpIAdd, get(kAccessCount), phase_accesses()), most));
    out_.if_then(is_set(get(kOtherCount)), [&] {
      out_.atomic(spv::OpAtomicIAdd, out_.plus(word, 1), out_.minimum(get(kOtherCount), most));
    });
    if (std::ranges::none_of(sites_, &Site::ends_phase)) return;
    out_.atomic(spv::OpAtomicUMax, out_.plus(word, 2), get(kBarrierHash));
    out_.atomic(spv::OpAtomicUMax, out_.plus(word, 3),
                out_.uint_op(spv::OpNot, {get(kBarrierHash)}));
  }

  const Analysis& analysis_;
  MemoryMap& memory_;
  const ShaderSites& found_;
  Instrumenter out_;
  std::vector<Site> sites_;
  ReportLayout layout_;
  Groups size_{};
  // The calls and the loops that have a workgroup barrier in them.
  std::vector<size_t> calls_;
  std::vector<Loop> loops_;
  // The ids of the Private variable and of two added functions.
  uint32_t state_ = 0;
  uint32_t log_ = 0;
  uint32_t end_phase_ = 0;
};

}  // namespace

bool is_costly_to_hash(const SiteOperands& operands) {
  const std::optional<AccessPath>& path = operands.path;
  return operands.stored != 0 && path &&
         (path->matrix || (path->buffer != nullptr && !path->buffer->access.read));
}

LoggingShader add_logging(const Analysis& analysis, const Capture& capture, MemoryMap& memory,
                          const ShaderSites& sites, uint32_t max_events, bool all_values,
                          const std::string& compiler) {
  return Logger(analysis, memory, sites).instrument(capture, max_events, all_values, compiler);
}

}  // namespace vkr::races
