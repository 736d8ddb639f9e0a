#include "replay/instrument/access_checks.h"

#include <algorithm>

#include "common/base/text.h"
#include "replay/instrument/address_alignment.h"
#include "replay/instrument/texel_bounds.h"
#include "replay/spirv/analysis/integer_ranges.h"

namespace vkr {
namespace {

// Each check owns kWords words of the report buffer: the number of failures, and then the value,
// the limit and the global invocation id of the first failure.
enum Word { kCount, kValue, kLimit, kInvocation, kWords = kInvocation + 3 };
// The count of failures is clamped to this, so that it never wraps to 0.
constexpr uint32_t kMaxCount = 1U << 30;

}  // namespace

AccessChecks::AccessChecks(const Analysis& analysis, const Capture& capture, bool clamp_indices)
    : analysis_(analysis),
      capture_(capture),
      clamp_indices_(clamp_indices),
      instrumenter_(analysis),
      sizes_(instrumenter_, analysis, capture, UINT32_MAX, bound_bytes),
      misalignments_(instrumenter_, analysis, capture, 0, [&](const View& view) -> uint32_t {
        return view.region
                   ? (capture.regions[*view.region].allocation_offset + view.range.begin) % 16
                   : 0;
      }) {}

uint32_t AccessChecks::add(Kind kind, const AccessPath& path, const std::string& name,
                           uint32_t value, uint32_t limit) {
  uint32_t failed = 0;
  if (kind == kMatrixStride || kind == kMatrixAddress || kind == kDeviceAddress)
    failed = instrumenter_.bool_op(
        spv::OpINotEqual,
        {instrumenter_.uint_op(spv::OpUMod, {value, limit}), instrumenter_.constant(0)});
  else
    failed = instrumenter_.bool_op(kind == kIndex ? spv::OpUGreaterThanEqual : spv::OpUGreaterThan,
                                   {value, limit});
  const bool permitted = kind == kRange && may_leave_range(analysis_, capture_, path);
  sites_.push_back({kind, path.place, name, path.written, instrumenter_.reserve(Words(kWords)),
                    permitted, memory_text(analysis_, path)});
  instrumenter_.call(report_function_,
                     {failed, instrumenter_.constant(sites_.back().word), value, limit});
  return failed;
}

// Returns the id of the length that the step's index must stay below. Returns 0 if no check is
// needed, because the composite has no declared length or the index cannot pass it.
uint32_t AccessChecks::length_of(const AccessPath& path, size_t step) {
  const spirv::Instruction& type = path.steps[step].composite;
  std::optional<uint64_t> length;
  if (type.op() == spv::OpTypeVector || type.op() == spv::OpTypeMatrix)
    length = type[3];
  else if (type.op() == spv::OpTypeArray)
    length = analysis_.types.value(type[3]);
  else if (step == 0 && path.picks_descriptor)
    length = sizes_.count(path.buffer);
  else
    return 0;
  if (!length) return emit_index(instrumenter_, analysis_, type[3]);
  const uint32_t index = path.steps[step].index;
  if (analysis_.types.value(index).value_or(UINT64_MAX) < *length ||
      integer_bound(analysis_, index, 0) < std::min<uint64_t>(*length, INT8_MAX))
    return 0;
  return instrumenter_.constant(std::min<uint64_t>(*length, UINT32_MAX));
}

void AccessChecks::check_path(const AccessPath& path) {
  Words chain{path.root};
  for (size_t i = 0; i < path.steps.size(); ++i) {
    chain.push_back(path.steps[i].index);
    const uint32_t length = length_of(path, i);
    if (length == 0) continue;
    const uint32_t index = emit_index(instrumenter_, analysis_, path.steps[i].index);
    add(kIndex, path, path.steps[i].name, index, length);
    if (clamp_indices_)
      chain.back() = instrumenter_.minimum(index, instrumenter_.plus(length, UINT32_MAX));
  }
  if (path.buffer != nullptr || path.matrix) {
    const Span span = emit_span(instrumenter_, analysis_, path);
    Words failures = path.matrix ? check_matrix(path, span) : Words();
    if (path.buffer != nullptr) {
      const uint32_t size = sizes_.emit_lookup(path);
      failures.push_back(add(kRange, path, path.name, span.end, size));
      partly_checked_ += path.exact ? 0 : 1;
      for (size_t i = path.picks_descriptor ? 1 : 0; clamp_indices_ && i < path.steps.size(); ++i)
        if (path.steps[i].composite.op() == spv::OpTypeRuntimeArray)
          chain[i + 1] = instrumenter_.select(
              instrumenter_.bool_op(spv::OpUGreaterThan, {span.end, size}),
              instrumenter_.constant(0), emit_index(instrumenter_, analysis_, path.steps[i].index));
    }
    if (clamp_indices_ && path.matrix && !failures.empty()) confine_matrix(path, failures, chain);
  }
  if (clamp_indices_ && !path.steps.empty()) {
    Words& access = instrumenter_.amend(path.place);
    access[path.word] =
        instrumenter_.value(spv::OpAccessChain, analysis_.type_of(access[path.word]), chain);
  }
  check_address(path);
  instrumenter_.insert_before(path.place, instrumenter_.take_code());
}

void AccessChecks::check_address(const AccessPath& path) {
  const uint32_t alignment = required_alignment(analysis_, path);
  if (alignment <= 1 || is_aligned_by_layout(analysis_, path, alignment)) return;
  const uint32_t pointer = analysis_.at(path.place)[path.word];
  add(kDeviceAddress, path, path.name, emit_misalignment(instrumenter_, pointer, alignment),
      instrumenter_.constant(alignment));
  if (!clamp_indices_) return;
  Words& access = instrumenter_.amend(path.place);
  access[path.word] =
      emit_aligned(instrumenter_, analysis_.type_of(pointer), access[path.word], alignment);
}

void AccessChecks::check_texels() {
  for (const TexelAccess& access : find_texel_accesses(analysis_)) {
    for (const TexelBound& bound : emit_texel_bounds(instrumenter_, analysis_, capture_, access)) {
      sites_.push_back({kTexel, access.place, access.name, access.written,
                        instrumenter_.reserve(Words(kWords)), bound.permitted, access.memory,
                        bound.axis});
      instrumenter_.call(
          report_function_,
          {instrumenter_.bool_op(spv::OpUGreaterThanEqual, {bound.value, bound.limit}),
           instrumenter_.constant(sites_.back().word), bound.value, bound.limit});
    }
    instrumenter_.insert_before(access.place, instrumenter_.take_code());
  }
}

// A matrix reaches beyond the element that its pointer names, and a GPU faults if it is misaligned.
// So an access that fails a check starts at the first element, with the least valid stride.
void AccessChecks::confine_matrix(const AccessPath& path, const Words& failures, Words& chain) {
  uint32_t failed = failures[0];
  for (const uint32_t other : std::span(failures).subspan(1))
    failed = instrumenter_.bool_op(spv::OpLogicalOr, {failed, other});
  const auto zero_if_failed = [&](uint32_t value) {
    return instrumenter_.select(failed, instrumenter_.constant(0), value);
  };
  for (size_t i = path.picks_descriptor ? 1 : 0; i < path.steps.size(); ++i)
    if (const AccessPath::Step& step = path.steps[i]; step.composite.op() != spv::OpTypeStruct)
      chain[i + 1] = zero_if_failed(chain[i + 1] == step.index
                                        ? emit_index(instrumenter_, analysis_, step.index)
                                        : chain[i + 1]);
  // Only a load may have a stride of 0.
  const uint64_t least_stride =
      path.written ? std::max<uint64_t>(path.matrix->alignment_bytes() / path.matrix->unit_bytes, 1)
                   : 0;
  Words& access = instrumenter_.amend(path.place);
  access[path.written ? 4 : 5] =
      instrumenter_.select(failed, instrumenter_.constant(least_stride),
                           emit_index(instrumenter_, analysis_, path.matrix->stride));
}

Words AccessChecks::check_matrix(const AccessPath& path, const Span& span) {
  Words failures;
  const MatrixLayout& matrix = *path.matrix;
  const uint32_t alignment = instrumenter_.constant(matrix.alignment_bytes());
  const std::optional<uint64_t> stride = analysis_.types.value(matrix.stride);
  if (!stride)
    failures.push_back(add(
        kMatrixStride, path, path.name,
        instrumenter_.times(emit_index(instrumenter_, analysis_, matrix.stride), matrix.unit_bytes),
        alignment));
  // The start of memory that is reached through a device address is unknown, so the end cannot be
  // checked there. check_address() checks the alignment.
  if (analysis_.module.definition(path.root).op() != spv::OpVariable) return failures;
  const uint32_t start =
      path.buffer != nullptr ? misalignments_.emit_lookup(path) : instrumenter_.constant(0);
  failures.push_back(add(kMatrixAddress, path, path.name,
                         instrumenter_.uint_op(spv::OpIAdd, {span.begin, start}), alignment));
  const uint64_t size_bytes = analysis_.types.size_bytes(analysis_.module.pointee_of(path.root));
  if (path.buffer == nullptr && size_bytes != 0)
    failures.push_back(add(kMatrixEnd, path, path.name, span.end,
                           instrumenter_.constant(std::min<uint64_t>(size_bytes, UINT32_MAX))));
  return failures;
}

void AccessChecks::check_component(size_t place) {
  const spirv::Instruction& instruction = analysis_.at(place);
  if (instruction.op() != spv::OpVectorExtractDynamic &&
      instruction.op() != spv::OpVectorInsertDynamic)
    return;
  const spirv::Instruction vector = analysis_.module.definition(analysis_.type_of(instruction[3]));
  if (vector.op() != spv::OpTypeVector) return;
  add(kIndex, {.place = place, .written = instruction.op() == spv::OpVectorInsertDynamic},
      "a vector", emit_index(instrumenter_, analysis_, instruction[instruction.size() - 1]),
      instrumenter_.constant(vector[3]));
  instrumenter_.insert_before(place, instrumenter_.take_code());
}

void AccessChecks::add_checks(bool with_callback_loads) {
  const uint32_t uint = instrumenter_.uint_type();
  report_function_ = instrumenter_.procedure(
      {instrumenter_.bool_type(), uint, uint, uint}, [&](const Words& parameters) {
        instrumenter_.if_then(parameters[0], [&] {
          const uint32_t earlier =
              instrumenter_.atomic(spv::OpAtomicIAdd, parameters[1], instrumenter_.constant(1));
          instrumenter_.atomic(spv::OpAtomicUMin, parameters[1], instrumenter_.constant(kMaxCount));
          instrumenter_.if_then(
              instrumenter_.bool_op(spv::OpIEqual, {earlier, instrumenter_.constant(0)}), [&] {
                Words details{parameters[2], parameters[3]};
                for (uint32_t axis = 0; axis < 3; ++axis)
                  details.push_back(instrumenter_.builtin(spv::BuiltInGlobalInvocationId, axis));
                instrumenter_.for_each(details, [&](uint32_t i, uint32_t fact) {
                  instrumenter_.store(
                      instrumenter_.uint_op(spv::OpIAdd,
                                            {instrumenter_.plus(parameters[1], kValue), i}),
                      fact);
                });
              });
        });
      });
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  for (const AccessPath& path : find_accesses(analysis_)) {
    const auto block = std::ranges::upper_bound(blocks, path.place, {}, &spirv::Block::terminator);
    if (with_callback_loads || path.written || !analysis_.flow.is_callback(block->function))
      check_path(path);
  }
  for (const size_t place : analysis_.places()) check_component(place);
  check_texels();
}

void AccessChecks::add_light_checks() {
  add_checks(false);
  store_zeros_as_output(instrumenter_, analysis_, capture_);
}

InstrumentedShader AccessChecks::instrument(const std::string& compiler, bool keep_output) {
  add_checks(true);
  if (!keep_output) store_zeros_as_output(instrumenter_, analysis_, capture_);
  return instrumenter_.finish_shader(compiler);
}

std::vector<Finding> AccessChecks::read(const Words& report) const {
  std::vector<Finding> findings;
  for (const Site& site : sites_) {
    const uint32_t* words = &report[site.word];
    if (words[kCount] == 0) continue;
    const uint32_t value = words[kValue];
    const uint32_t limit = words[kLimit];
    const std::string access = strf("{} {}", site.written ? "store to" : "load from", site.name);
    // The kind of finding and its message, in the order of Kind.
    const std::pair<FindingKind, std::string> texts[] = {
        {FindingKind::kIndex, strf("a {} has the index {}, and it has {}", access,
                                   static_cast<int32_t>(value), count_text(limit, "element"))},
        {FindingKind::kRange, strf("a {} ends at byte {}{}, but only {} bytes are bound", access,
                                   value, value == UINT32_MAX ? " or later" : "", limit)},
        {FindingKind::kIndex,
         strf("a cooperative-matrix {} ends at byte {}, and it has {}", access, value, limit)},
        {FindingKind::kAlignment,
         strf("a cooperative-matrix {} has a stride of {} bytes, and Vulkan requires "
              "a multiple of {}",
              access, value, limit)},
        {FindingKind::kAlignment,
         strf("a cooperative-matrix {} starts at byte {}, and Vulkan requires a multiple of {}",
              access, value, limit)},
        {FindingKind::kAlignment, strf("a {} needs a device address that is a multiple of {}, and "
                                       "it is {} bytes past one",
                                       access, limit, value)},
        {FindingKind::kRange, strf("a {} has the {} coordinate {}, and the valid ones are 0 to {}",
                                   access, site.axis, static_cast<int32_t>(value), limit - 1)}};
    findings.push_back({texts[site.kind].first, texts[site.kind].second,
                        analysis_.flow.line_at(site.place), site.place, value, limit,
                        Groups{words[kInvocation], words[kInvocation + 1], words[kInvocation + 2]},
                        words[kCount], site.permitted,
                        strf("{} {}", site.written ? "store to" : "load from", site.memory)});
  }
  return findings;
}

}  // namespace vkr
