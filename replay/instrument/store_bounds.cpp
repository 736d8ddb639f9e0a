#include "replay/instrument/store_bounds.h"

#include <algorithm>

namespace vkr {

StoreBounds::StoreBounds(const Analysis& analysis, const Capture& capture)
    : analysis_(analysis), capture_(capture), paths_(find_accesses(analysis)) {
  std::erase_if(paths_, [&](const AccessPath& path) {
    return !path.written || path.buffer == nullptr || may_leave_range(analysis, capture, path);
  });
}

InstrumentedShader StoreBounds::instrument(bool keep_output) {
  Instrumenter code(analysis_);
  DescriptorTable sizes(code, analysis_, capture_, UINT32_MAX, [](const View& view) -> uint32_t {
    return std::min<uint64_t>(view.range.size(), UINT32_MAX);
  });
  const uint32_t uint = code.uint_type();
  const uint32_t check = code.procedure({uint, uint, uint}, [&](const Words& parameters) {
    const uint32_t end = parameters[1];
    const uint32_t size = parameters[2];
    code.if_then(code.bool_op(spv::OpUGreaterThan, {end, size}), [&] {
      const uint32_t before_start =
          code.uint_op(spv::OpShiftRightLogical, {end, code.constant(31)});
      code.atomic(spv::OpAtomicUMax, code.uint_op(spv::OpIAdd, {parameters[0], before_start}),
                  code.uint_op(spv::OpISub, {end, size}));
    });
  });
  for (const AccessPath& path : paths_) {
    if (!words_.contains(path.buffer)) words_[path.buffer] = code.reserve({0, 0});
    const uint32_t end = emit_span(code, analysis_, path).end;
    code.call(check, {code.constant(words_[path.buffer]), end, sizes.emit_lookup(path)});
    code.insert_before(path.place, code.take_code());
  }
  if (!keep_output) store_zeros_as_output(code, analysis_, capture_);
  return code.finish_shader("");
}

StrayStoresByBinding StoreBounds::read(const Words& report) const {
  StrayStoresByBinding found;
  for (const auto& [buffer, word] : words_)
    if (report[word] != 0 || report[word + 1] != 0)
      found[{buffer->set, buffer->binding}] = {report[word], report[word + 1] != 0};
  return found;
}

}  // namespace vkr
