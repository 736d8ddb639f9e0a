#include "replay/search/optimize/smaller_sizes.h"

#include <algorithm>

#include "replay/source/constants.h"
#include "replay/spirv/analysis/builtin_loads.h"
#include "replay/spirv/rewrite/id_mapping.h"

namespace vkr {
namespace {

constexpr double kSecondBudgetS = 1;

struct SmallerDispatch {
  Shader shader;
  std::string text;  // For the user.
};

// Each has a quarter of the tiles of the one before, and the last is the range's end. With a count
// of tiles go the two sizes that fill the last tile least and almost.
std::vector<SmallerDispatch> with_smaller_size(const Shader& captured, const DescribedSize& size,
                                               uint64_t least_workgroups) {
  const uint32_t whole = bits_of(ByteView(captured.push_constants).subspan(size.offset, 4));
  const uint64_t tile = find_spec_constant(captured, strf("{}", size.tile_constant)).bits;
  const uint64_t all_tiles = captured.groups[size.axis];
  if (tile == 0 || all_tiles != (whole + tile - 1) / tile) return {};
  const uint64_t across = SizeRange::size_of(captured.groups) / all_tiles;
  const uint64_t least_tiles = std::min((least_workgroups + across - 1) / across, all_tiles);
  const std::string name = find_push_constant(captured, strf("{}", size.offset)).name;
  std::set<uint32_t, std::greater<>> values;
  for (uint64_t tiles = all_tiles;; tiles = std::max(tiles / 4, least_tiles)) {
    values.insert({static_cast<uint32_t>((tiles - 1) * tile + 1),
                   static_cast<uint32_t>(std::min<uint64_t>(tiles * tile, whole) - 1)});
    if (tiles == least_tiles) break;
  }
  std::vector<SmallerDispatch> all;
  for (const uint32_t value : values) {
    if (value == whole || value <= (least_tiles - 1) * tile) continue;
    Shader& shader = all.emplace_back(SmallerDispatch{captured, strf("{} {}", name, value)}).shader;
    copy_bytes(bytes_at(&value, sizeof value), &shader.push_constants[size.offset]);
    shader.groups[size.axis] = (value + tile - 1) / tile;
  }
  return all;
}

// Whether each workgroup does the same in a smaller grid.
bool can_leave_out_workgroups(const Shader& captured) try {
  const Analysis analysis(captured);
  expect_free_workgroups({{}, analysis}, true);
  const auto loads = find_builtin_loads(analysis, spv::BuiltInNumWorkgroups);
  return loads && loads->empty();
} catch (const Error&) {
  return false;
}

std::vector<SmallerDispatch> with_smaller_grid(const Shader& captured, std::optional<uint32_t> axis,
                                               uint64_t least_workgroups) {
  std::vector<SmallerDispatch> all;
  Groups groups = captured.groups;
  const auto halve = [&] {
    Groups next = groups;
    uint32_t& count = axis ? next[*axis] : *std::ranges::max_element(next);
    count = (count + 1) / 2;
    const bool is_smaller = next != groups && SizeRange::size_of(next) >= least_workgroups;
    if (is_smaller) groups = next;
    return is_smaller;
  };
  while (halve()) {
    halve();
    all.emplace_back(SmallerDispatch{captured, groups_text(groups) + " groups"}).shader.groups =
        groups;
  }
  return all;
}

std::vector<SmallerDispatch> smaller_dispatches(const Finalist& finalist) {
  const TargetSearch& search = *finalist.search;
  const Shader& captured = search.maker.captured();
  const uint64_t least = finalist.change.range->least;
  if (const Description* description = search.search.description();
      description != nullptr && description->size)
    return with_smaller_size(captured, *description->size, least);
  if (finalist.spec.settings.empty() && can_leave_out_workgroups(captured) &&
      can_leave_out_workgroups(search.search.base()))
    return with_smaller_grid(captured, search.target.band.growing_axis, least);
  return {};
}

}  // namespace

VariantResult screen_rule(const TargetSearch& search, const RuledVariant& variant,
                          const Shader& captured, double budget_s) {
  ComparisonOptions options = search.search.comparison();
  options.replay.is_resized = !is_same_dispatch(captured, search.maker.captured());
  options.screening = {.is_brief = true, .guards = true};
  options.timing.budget_s = budget_s;
  const Comparison result =
      screen_shader(search.folder, captured,
                    shader_under_rule(variant, search.folder.capture(), captured), options);
  if (result.stopped) throw Error(kCouldNot, *result.stopped);
  return result.variants[0];
}

void check_smaller_sizes(Finalist& finalist, const Workload& workload) {
  TargetSearch& search = *finalist.search;
  const Capture& capture = search.folder.capture();
  ShapeChange& change = finalist.change;
  const std::vector<SmallerDispatch> smaller = smaller_dispatches(finalist);
  // The application has the sizes of the band, and times the change on them.
  const uint64_t least_seen = search.target.band.seen.least;
  uint64_t least_won = SizeRange::size_of(capture.groups);
  std::vector<std::string> passed;
  std::string lost;
  for (const auto& [shader, text] : smaller) {
    const ShapeKey shape{shape_key(capture).pipeline, shader.groups};
    if (!change.rule.applies_to(shape, shader.push_constants)) continue;
    const uint64_t size = SizeRange::size_of(shader.groups);
    const auto has_lost = [&](const VariantResult& result) {
      return result.speed.verdict == measure::SpeedVerdict::kSlower ||
             (result.speed.ratio.value_or(1) >= 1 && size < least_won);
    };
    const RuledVariant variant{finalist.rule, change.variant, change.rewrites};
    VariantResult result = screen_rule(search, variant, shader);
    // A loss ends the range, so one brief timing on a busy machine must not decide it.
    if (!result.error && result.check.passed() && has_lost(result))
      result = screen_rule(search, variant, shader, kSecondBudgetS);
    if (result.error || !result.check.passed()) {
      change.check = result.check;
      change.judgement.merge(result.judgement);
      change.judgement.record({CheckName::kSizes, Outcome::kFound, "with " + text});
      return;
    }
    passed.push_back(text);
    if (has_lost(result)) {
      lost = text;
      least_won = std::max(least_won, size + 1);
      break;
    }
    least_won = size;
  }
  if (!passed.empty())
    change.judgement.record({CheckName::kSizes, Outcome::kPassed,
                             strf("it is right with {}{}", join(passed, "; "),
                                  lost.empty() ? "" : ". It is no faster with the last")});

  std::optional<SizeRange> range = change.range;
  if (!lost.empty())
    range->least = least_won;
  else if (passed.empty())
    // Rewrites are right at any size, and are taken to gain down to half of what was measured.
    range->least =
        std::max(range->least, finalist.spec.settings.empty() ? (least_seen + 1) / 2 : least_seen);
  if (range->least > SizeRange::size_of(capture.groups)) range.reset();
  const Finalist narrowed = make_finalist(search, finalist.spec, workload, range);
  finalist.rule = narrowed.rule;
  change.rule = narrowed.change.rule;
  change.id = narrowed.change.id;
  change.conditions = narrowed.change.conditions;
  change.range = range;
}

}  // namespace vkr
