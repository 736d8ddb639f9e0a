#include "replay/commands/diff.h"

#include <algorithm>
#include <cmath>

#include "replay/store/saved_results.h"

namespace vkr::commands {
namespace {

using ProfileRows = std::vector<ProfileRow>;

// Moves the rows that have times to `rows`.
DiffProfile load_for_diff(const Path& path, ProfileRows& rows) {
  const ProfileResult profile = read_profile(path);
  if (!profile.total_ns)
    throw Error::bad_input("{}: total_ns is null: the profile has no times", path.string());
  for (const ProfileRow& row : profile.rows)
    if (row.total_ns && row.median_ns) rows.push_back(row);
  return {path.string(), profile.mode, *profile.total_ns, profile.devices};
}

// A row's shape and what --split adds to it, with the parts that a level ignores left empty.
using PairingKey =
    std::tuple<ShapeKey, std::optional<std::string>, std::optional<std::vector<uint64_t>>>;

// Rows whose keys are equal are paired. A row without a name cannot be paired by name.
std::optional<PairingKey> pairing_key(const ProfileRow& row, PairedBy level) {
  const bool by_name_only = level == PairedBy::kName || level == PairedBy::kNameAndGrid;
  const bool by_shader_only = level == PairedBy::kShader || level == PairedBy::kShaderAndGrid;
  if ((by_name_only && row.name.empty()) || (level == PairedBy::kShader && row.shader.empty()))
    return std::nullopt;
  ShapeKey shape{{by_shader_only ? "" : row.name, by_name_only ? "" : row.shader}};
  if (level == PairedBy::kPipeline) shape.pipeline.state.specialization = row.specialization;
  if (level == PairedBy::kName || level == PairedBy::kShader)
    return PairingKey{shape, std::nullopt, std::nullopt};
  shape.groups = row.groups;
  return PairingKey{shape, row.push_constants, row.sizes_bytes};
}

DiffSide combine_rows(const ProfileRows& rows) {
  DiffSide side{rows[0].name, rows[0].shader, rows[0].groups, rows.size()};
  // The sum of the medians, which leaves out slow first dispatches.
  double steady_ns = 0;
  double invocations = 0;
  for (const ProfileRow& row : rows) {
    const auto count = static_cast<double>(row.count);
    side.count += row.count;
    side.total_ns += *row.total_ns;
    steady_ns += *row.median_ns * count;
    invocations += row.invocations > 0.0 ? *row.invocations * count : NAN;
  }
  side.dispatch_ns = steady_ns / std::max(static_cast<double>(side.count), 1.0);
  if (invocations > 0) side.invocation_ns = steady_ns / invocations;
  return side;
}

// Pairs rows by the most that they agree on. The rows without a partner stay in `a` and `b`.
std::vector<DiffPair> pair_rows(ProfileRows& a, ProfileRows& b) {
  std::vector<DiffPair> pairs;
  for (const PairedBy level : {PairedBy::kPipeline, PairedBy::kNameAndGrid,
                               PairedBy::kShaderAndGrid, PairedBy::kName, PairedBy::kShader}) {
    std::map<std::optional<PairingKey>, std::array<ProfileRows, 2>> alike;
    for (const ProfileRow& row : std::exchange(a, {}))
      alike[pairing_key(row, level)][0].push_back(row);
    for (const ProfileRow& row : std::exchange(b, {}))
      alike[pairing_key(row, level)][1].push_back(row);
    for (const auto& [key, sides] : alike) {
      if (key && !sides[0].empty() && !sides[1].empty()) {
        pairs.push_back({level, combine_rows(sides[0]), combine_rows(sides[1])});
        continue;
      }
      a.insert(a.end(), sides[0].begin(), sides[0].end());
      b.insert(b.end(), sides[1].begin(), sides[1].end());
    }
  }
  return pairs;
}

// Totals are ranked by the time that is gained or lost, and the other measures by the factor.
std::vector<DiffPair> largest_changes(const std::vector<DiffPair>& pairs, DiffMeasure measure,
                                      const DiffRequest& request) {
  std::vector<DiffPair> changed;
  for (DiffPair pair : pairs) {
    const double a = time_ns(pair.a, measure).value_or(0);
    const double b = time_ns(pair.b, measure).value_or(0);
    if (a <= 0 || b <= 0 || a == b || std::max(a, b) < std::min(a, b) * (1 + request.threshold))
      continue;
    pair.ratio = b / a;
    pair.change_ns = b - a;
    changed.push_back(pair);
  }
  std::ranges::stable_sort(changed, std::greater(), [&](const DiffPair& pair) {
    return std::abs(measure == DiffMeasure::kTotal ? pair.change_ns : std::log(pair.ratio));
  });
  changed.resize(std::min(changed.size(), request.count));
  return changed;
}

std::vector<DiffSide> costliest_unpaired(const ProfileRows& rows, size_t count) {
  std::vector<DiffSide> sides;
  for (const ProfileRow& row : rows) sides.push_back(combine_rows({row}));
  std::ranges::stable_sort(sides, std::greater(), &DiffSide::total_ns);
  sides.resize(std::min(sides.size(), count));
  return sides;
}

}  // namespace

DiffResult diff(const DiffRequest& request) {
  ProfileRows a;
  ProfileRows b;
  DiffResult result;
  result.a = load_for_diff(request.a, a);
  result.b = load_for_diff(request.b, b);
  const std::vector<DiffPair> pairs = pair_rows(a, b);
  result.paired = pairs.size();
  result.threshold = request.threshold;
  result.by_total = largest_changes(pairs, DiffMeasure::kTotal, request);
  result.by_dispatch = largest_changes(pairs, DiffMeasure::kDispatch, request);
  result.by_invocation = largest_changes(pairs, DiffMeasure::kInvocation, request);
  result.only_in_a = costliest_unpaired(a, request.count);
  result.only_in_b = costliest_unpaired(b, request.count);
  if (result.a.mode != result.b.mode)
    result.notes.add(
        "one profile is exact and the other light, so dispatches that overlap differ for that "
        "alone");
  return result;
}

}  // namespace vkr::commands
