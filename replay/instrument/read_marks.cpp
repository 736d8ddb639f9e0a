#include "replay/instrument/read_marks.h"

#include <algorithm>

namespace vkr {
namespace {

// Each descriptor has a table in the report buffer. Its first word is the size of the descriptor's
// range. Then each page has two words, for the reads that start in it: their lowest start, and
// their highest end. The start is stored inverted, so that 0 means that there was no read.
constexpr uint32_t kPageShift = 12;
constexpr size_t kMaxViews = 1 << 16;
constexpr uint64_t kMaxBoundBytes = 32ULL << 30;

uint64_t pages_in(uint64_t size_bytes) { return (size_bytes >> kPageShift) + 1; }

}  // namespace

ReadMarks::ReadMarks(const Analysis& analysis, const Capture& capture)
    : analysis_(analysis), capture_(capture), paths_(find_accesses(analysis)) {
  const spirv::Interface& interface = analysis.shader.interface;
  for (const spirv::Resource& resource : interface.resources)
    if (resource.kind != spirv::Resource::kOther && resource.set != kAddressedSet &&
        resource.access.read && !resource.access.escapes && !resource.holds_addresses)
      followed_.insert(&resource);
  const spirv::Usage usage = spirv::find_usage(analysis.module, analysis.entry_function());
  for (const AccessPath& path : paths_) {
    const auto root = usage.roots.find(path.root);
    if (path.read && root != usage.roots.end() && (!path.exact || path.buffer == nullptr))
      std::erase_if(followed_, [&](const spirv::Resource* resource) {
        return std::ranges::count(resource->variables, root->second) > 0;
      });
  }
  uint64_t bound_bytes = 0;
  for (const View& view : capture.views) {
    bound_bytes += view.range.size();
    if (view.range.size() >= UINT32_MAX) followed_.erase(interface.find(view.set, view.binding));
  }
  if (capture.views.size() > kMaxViews || bound_bytes > kMaxBoundBytes) followed_.clear();
}

InstrumentedShader ReadMarks::instrument() {
  Instrumenter instrumenter(analysis_);
  const uint32_t spare = instrumenter.reserve(Words(3));
  DescriptorTable tables(instrumenter, analysis_, capture_, spare, [&](const View& view) {
    if (!view.region ||
        !followed_.contains(analysis_.shader.interface.find(view.set, view.binding)))
      return spare;
    Words table(1 + 2 * pages_in(view.range.size()));
    table[0] = view.range.size();
    return tables_.emplace_back(&view, instrumenter.reserve(table)).second;
  });
  const uint32_t uint = instrumenter.uint_type();
  const uint32_t mark = instrumenter.procedure({uint, uint, uint}, [&](const Words& parameters) {
    const uint32_t begin = instrumenter.minimum(parameters[1], instrumenter.load(parameters[0]));
    const uint32_t page =
        instrumenter.uint_op(spv::OpShiftRightLogical, {begin, instrumenter.constant(kPageShift)});
    uint32_t word = instrumenter.uint_op(
        spv::OpIAdd, {parameters[0], instrumenter.uint_op(spv::OpIAdd, {page, page})});
    for (const uint32_t value : {instrumenter.uint_op(spv::OpNot, {begin}), parameters[2]}) {
      word = instrumenter.plus(word, 1);
      instrumenter.if_then(instrumenter.bool_op(spv::OpULessThan, {instrumenter.load(word), value}),
                           [&] { instrumenter.atomic(spv::OpAtomicUMax, word, value); });
    }
  });
  for (const AccessPath& path : paths_) {
    if (!path.read || !followed_.contains(path.buffer)) continue;
    const Span span = emit_span(instrumenter, analysis_, path);
    instrumenter.call(mark, {tables.emit_lookup(path), span.begin, span.end});
    instrumenter.insert_before(path.place, instrumenter.take_code());
  }
  return instrumenter.finish_shader("");
}

std::vector<RangeSet> ReadMarks::read(const Words& report) const {
  std::vector<std::pair<uint32_t, Range>> all;
  for (const auto& [view, table] : tables_)
    for (uint64_t page = 0; page < pages_in(view->range.size()); ++page) {
      const uint64_t begin = ~report[table + 1 + 2 * page];
      const uint64_t end = std::min<uint64_t>(report[table + 2 + 2 * page], view->range.size());
      if (begin < end)
        all.emplace_back(*view->region, Range{view->range.begin + begin, view->range.begin + end});
    }
  std::ranges::sort(all, {}, [](const auto& entry) { return entry.second.begin; });
  std::vector<RangeSet> regions(capture_.regions.size());
  for (const auto& [region, range] : all) regions[region].add(range);
  return regions;
}

}  // namespace vkr
