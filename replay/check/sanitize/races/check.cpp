#include "replay/check/sanitize/races/check.h"

#include <algorithm>

#include "common/base/text.h"
#include "replay/check/sanitize/races/runs.h"
#include "replay/check/sanitize/races/search.h"

namespace vkr::races {
namespace {

// An event takes 16 bytes.
constexpr uint32_t kMaxEventsInFull = 1 << 21;
constexpr uint32_t kMaxEventsOfVariant = 1 << 19;
constexpr size_t kMaxNamedGroups = 8;

std::string access_text(const Site& site, const std::string& memory) {
  if (site.atomic) return "an atomic operation on " + memory;
  return strf("a {}{} {}", site.execution != kInvocation ? "cooperative-matrix " : "",
              site.written ? "store to" : "load from", memory);
}

std::vector<uint64_t> region_addresses_of(CheckContext& context) {
  std::vector<uint64_t> addresses;
  if (!context.analysis.shader.interface.follows_device_addresses) return addresses;
  addresses.resize(context.capture().regions.size());
  for (const View& view : context.capture().views)
    if (view.set == kAddressedSet && view.region) {
      const RegionMemory& region = context.replayer.regions()[*view.region];
      addresses[*view.region] = region.work().buffer().address() + region.start_offset();
    }
  return addresses;
}

class RaceCheck {
 public:
  explicit RaceCheck(CheckContext& context)
      : context_(context),
        analysis_(context.analysis),
        region_addresses_(region_addresses_of(context)),
        memory_(analysis_, context.capture(), region_addresses_),
        found_(find_sites(analysis_, memory_)) {}

  CheckOutcome run() {
    const Groups& groups = analysis_.shader.groups;
    if (found_.needs_run(analysis_) && std::ranges::count(groups, 0U) == 0) {
      examine(false);
      if (std::ranges::any_of(races_, [&](const Race& race) { return depends_on_values(race); }))
        examine(true);
      for (const DivergentBarrier& barrier : barriers_) report(barrier);
      for (const Race& race : races_) report(race);
      describe_coverage();
      outcome_.places = found_.sites.size() - (kStrideSite + 1);
    }
    found_.not_checked.insert(memory_.not_checked().begin(), memory_.not_checked().end());
    outcome_.not_checked.insert(outcome_.not_checked.end(), found_.not_checked.begin(),
                                found_.not_checked.end());
    return std::move(outcome_);
  }

 private:
  void examine(bool all_values) {
    const LoggingShader shader =
        add_logging(analysis_, context_.capture(), memory_, found_,
                    context_.depth == CheckDepth::kFull ? kMaxEventsInFull : kMaxEventsOfVariant,
                    all_values, context_.compiler);
    layout_ = shader.layout;
    recording_ = record_events(context_, shader, found_, memory_.first_written());
    barriers_ = find_divergent_barriers(shader.sites, recording_.log);
    // Nothing is defined after such a barrier, and the races would only repeat its finding.
    std::vector<bool> ignored(recording_.log.groups);
    for (const DivergentBarrier& barrier : barriers_)
      ignored[barrier.invocation / layout_.group_size] = true;
    races_ = find_races(shader.sites, recording_.log, !found_.has_vulkan_memory_model, ignored);
  }

  // Whether these are two stores that might turn out to store the same value.
  bool depends_on_values(const Race& race) const {
    const SiteOperands& first = found_.operands[race.sites[0]];
    const SiteOperands& second = found_.operands[race.sites[1]];
    return first.stored != 0 && second.stored != 0 &&
           (is_costly_to_hash(first) || is_costly_to_hash(second));
  }

  Groups group_id(uint32_t index) const {
    Groups id = analysis_.shader.base_group;
    for (size_t axis = 0; axis < 3; index /= analysis_.shader.groups[axis++])
      id[axis] += index % analysis_.shader.groups[axis];
    return id;
  }

  Groups global_id(uint32_t invocation) const {
    const Groups size = workgroup_size_of(analysis_.shader);
    Groups id = group_id(recording_.groups[invocation / layout_.group_size]);
    uint64_t local = invocation % layout_.group_size;
    for (size_t axis = 0; axis < 3; local /= size[axis++])
      id[axis] = id[axis] * size[axis] + local % size[axis];
    return id;
  }

  Finding finding_at(FindingKind kind, uint32_t site, uint32_t invocation) const {
    const size_t place = found_.sites[site].place;
    return {.kind = kind,
            .where = analysis_.flow.line_at(place),
            .place = place,
            .invocation = global_id(invocation)};
  }

  void report(const DivergentBarrier& barrier) {
    Finding finding = finding_at(FindingKind::kBarrier, barrier.site, barrier.invocation);
    const auto known = std::ranges::find(outcome_.findings, finding.place, &Finding::place);
    if (known != outcome_.findings.end()) {
      ++known->count;
      return;
    }
    const std::string absent = groups_text(global_id(barrier.absent));
    if (barrier.times_of_absent == 0)
      finding.message =
          strf("only part of a workgroup reaches a barrier: invocation {} never does", absent);
    else if (barrier.times != barrier.times_of_absent)
      finding.message = strf(
          "a workgroup does not reach a barrier equally often: one invocation does so {}, and "
          "invocation {} does so {}",
          count_text(barrier.times, "time"), absent, count_text(barrier.times_of_absent, "time"));
    else
      finding.message = strf(
          "a workgroup does not reach a barrier together: invocation {} does so through another "
          "call, in another trip of a loop, or after another barrier",
          absent);
    finding.subject = "a workgroup barrier";
    finding.count = 1;
    outcome_.findings.push_back(std::move(finding));
  }

  void report(const Race& race) {
    const Site& first = found_.sites[race.sites[0]];
    const Site& second = found_.sites[race.sites[1]];
    const char* where = race.between_groups ? "in another workgroup" : "in the same workgroup";
    const char* why = race.same_value                 ? "; all the stores have the same value"
                      : race.lacks_coherence          ? ", because the memory is not coherent"
                      : first.atomic && second.atomic ? ", because their scope is too narrow"
                                                      : "";
    Finding finding = finding_at(FindingKind::kRace, race.sites[0], race.invocations[0]);
    finding.message = strf("{} races with {} {}{}", access_text(first, first.name),
                           access_text(second, second.name), where, why);
    std::array<std::string, 2> accesses{access_text(first, first.memory_name),
                                        access_text(second, second.memory_name)};
    std::ranges::sort(accesses);
    finding.subject = strf("{} and {} {}", accesses[0], accesses[1], where);
    finding.count = race.count;
    finding.permitted = race.same_value;
    finding.other_where = analysis_.flow.line_at(second.place);
    finding.other_invocation = global_id(race.invocations[1]);
    outcome_.findings.push_back(std::move(finding));
  }

  void describe_coverage() {
    const Words& groups = recording_.groups;
    std::vector<std::string>& notes = outcome_.not_checked;
    if (groups.size() < layout_.groups) {
      std::vector<std::string> names;
      for (size_t i = 0; i + 1 < std::min(groups.size(), kMaxNamedGroups); ++i)
        names.push_back(groups_text(group_id(groups[i])));
      if (groups.size() > kMaxNamedGroups) names.emplace_back("others spread over the grid");
      names.push_back(groups_text(group_id(groups.back())));
      notes.push_back(
          strf("data races within a workgroup were checked in only {} of the {} workgroups: {}",
               groups.size(), layout_.groups, join(names, "; ")));
    }
    if (recording_.lacks_accesses)
      notes.emplace_back(
          "a workgroup makes too many accesses to check them all for data races, so long loops "
          "were checked only in some of their trips");
    if (recording_.log.is_cut_short)
      notes.push_back(
          strf("data races and barriers were checked only in the first {} accesses and barriers",
               layout_.max_events));
    if (recording_.lacks_memory)
      notes.emplace_back(
          "the shader writes so much memory that data races between workgroups were searched for "
          "only in the first part of it");
  }

  CheckContext& context_;
  const Analysis& analysis_;
  const std::vector<uint64_t> region_addresses_;
  MemoryMap memory_;
  ShaderSites found_;
  ReportLayout layout_;
  Recording recording_;
  std::vector<DivergentBarrier> barriers_;
  std::vector<Race> races_;
  CheckOutcome outcome_;
};

}  // namespace
}  // namespace vkr::races

namespace vkr {

CheckOutcome check_races(CheckContext& context) { return races::RaceCheck(context).run(); }

}  // namespace vkr
