#include "replay/optimizer/finalists.h"

#include <algorithm>

#include "replay/jobs/each_capture.h"
#include "replay/jobs/findings.h"
#include "replay/optimizer/target_captures.h"

namespace vkr {
namespace {

constexpr size_t kFinalistsOfTarget = 3;
// A candidate that is further behind the best is unlikely to overtake it in the application.
constexpr double kFinalistLag = 1.04;
// If none passes the checks, the next best are checked, up to so many times.
constexpr size_t kJudgingPasses = 3;
// The checks compile a candidate several times. Where a batch takes this long, only one is checked.
constexpr double kSlowStepS = 10;

std::vector<ChangedSetting> changed_settings(const TargetSearch& search, const Shader& variant) {
  const Shader& captured = search.maker.captured();
  const Description* description = search.search.description();
  std::map<uint32_t, std::string> names;
  if (description != nullptr) names = description->names.spec_constants;
  std::vector<ChangedSetting> settings;
  for (size_t i = 0; i < captured.interface.spec_constants.size(); ++i) {
    const spirv::SpecConstant& old = captured.interface.spec_constants[i];
    const uint64_t bits = variant.interface.spec_constants.at(i).bits;
    names.emplace(old.id, old.name.empty() ? strf("constant {}", old.id) : old.name);
    if (bits != old.bits)
      settings.push_back(
          {names.at(old.id), old.id, scalar_text(old.type, old.bits), scalar_text(old.type, bits)});
  }
  std::ranges::sort(settings, {}, &ChangedSetting::id);
  const auto add = [&](const char* name, const auto& text_of) {
    if (text_of(captured) != text_of(variant))
      settings.push_back({name, std::nullopt, text_of(captured), text_of(variant)});
  };
  if (variant.spirv != captured.spirv)
    add("workgroup size", [](const Shader& shader) {
      const auto [x, y, z] = shader.interface.workgroup_size.value();
      return strf("{},{},{}", x, y, z);
    });
  add("subgroup size", [](const Shader& shader) {
    const uint32_t size = shader.state.required_subgroup_size;
    return size == 0 ? "any" : strf("{}", size);
  });
  add("workgroups", [](const Shader& shader) { return groups_text(shader.groups); });
  return settings;
}

Finalist make_finalist(TargetSearch& search, const VariantSpec& spec) {
  const Capture& capture = search.folder.capture();
  const measure::DispatchClass& dispatches = search.target.dispatches;
  const Shader variant = search.maker.make(spec);
  ShaderRule rule{capture.shader,
                  {{capture.pipeline, capture.groups, dispatches.push_constants},
                   {variant.state, variant.groups}}};
  if (dispatches.ignores_some_pushes()) rule.rule.push_mask = dispatches.push_mask;
  if (variant.spirv != search.maker.captured().spirv) {
    rule.code = variant.spirv;
    rule.rule.code = short_hash(bytes_of(variant.spirv));
  }
  ShapeChange change{identity_of(search.folder), spec.label(), changed_settings(search, variant)};
  change.share = search.target.share;
  change.rule = rule.rule;
  return {&search, spec, change, rule};
}

std::string why_not_ok(const VariantResult& result) {
  if (result.error) return result.error->message;
  if (result.status() == VariantStatus::kSuspect && !result.findings.empty())
    return "it is suspect: " + result.findings.back().message;
  if (result.status() == VariantStatus::kWrong)
    return "its output is wrong: " + first_difference_text(result.check);
  return "its output could not be checked: " + result.check.reason;
}

void take_check(const VariantResult& result, bool allow_suspect, ShapeChange& change) {
  change.status = result.status();
  change.check = result.check;
  change.findings = result.findings;
  if (!may_win(result, allow_suspect)) change.reason = why_not_ok(result);
}

// The best contenders that have not been judged.
std::vector<TriedCandidate*> next_to_judge(TargetSearch& search,
                                           const std::set<TriedCandidate*>& done,
                                           const std::vector<ShapeChange>& existing) {
  const size_t count = search.step_s() > kSlowStepS ? 1 : kFinalistsOfTarget;
  std::vector<TriedCandidate*> next;
  for (TriedCandidate* candidate : search.search.pool().contenders(search.options.allow_suspect)) {
    if (done.contains(candidate)) continue;
    if (next.size() == count || candidate->score >= kPromisingScore ||
        (!next.empty() && candidate->score > kFinalistLag * next[0]->score))
      break;
    const ShapeChange change = make_finalist(search, candidate->spec).change;
    if (std::ranges::count(existing, change.rule, &ShapeChange::rule) > 0) break;
    next.push_back(candidate);
  }
  return next;
}

void add_finalists(TargetSearch& search, const std::vector<ShapeChange>& existing,
                   Finalists& finalists) {
  std::set<TriedCandidate*> done;
  const auto add = [&](TriedCandidate& candidate) {
    const VariantResult& result = *candidate.judged;
    ShapeChange& change = finalists.left.emplace_back(make_finalist(search, candidate.spec)).change;
    take_check(result, search.options.allow_suspect, change);
    change.replay = result.speed;
    if (change.reason.empty() && result.speed.ratio.value_or(1) >= kPromisingScore)
      change.reason = "it was no faster in replay when it was measured afresh";
    if (change.reason.empty() && result.in_sequence &&
        result.in_sequence->speed.verdict == measure::SpeedVerdict::kSlower)
      change.reason = "it was slower among the dispatches that overlap it";
    done.insert(&candidate);
    return change.reason.empty();
  };
  // These were ruled out while the space was inferred.
  for (TriedCandidate* candidate : search.search.pool().ranked())
    if (candidate->judged && !may_win(*candidate->judged, search.options.allow_suspect))
      add(*candidate);
  for (size_t pass = 0; pass < kJudgingPasses; ++pass) {
    const std::vector<TriedCandidate*> next = next_to_judge(search, done, existing);
    if (next.empty()) return;
    const Capture& capture = search.folder.capture();
    process::print_message(strf("checking {} for {}, {} groups",
                                count_text(next.size(), "finalist"), display_name(capture),
                                groups_text(capture.groups)));
    search.search.pool().judge(next);
    bool is_settled = false;
    for (TriedCandidate* candidate : next)
      is_settled = add(*candidate) || may_win(*candidate->judged, search.options.allow_suspect) ||
                   is_settled;
    if (is_settled) return;
  }
}

bool has_other_parameters(const TargetSearch& search) {
  return search.target.dispatches.ignores_some_pushes() ||
         std::ranges::any_of(search.maker.captured().interface.resources, [](const auto& resource) {
           return resource.access.used && resource.kind == spirv::Resource::kUniformBuffer;
         });
}

void check_on_capture(const CaptureFolder& folder, const std::vector<Finalist*>& finalists) {
  const SearchOptions& given = finalists[0]->search->options;
  ComparisonOptions options = given.comparison;
  options.timing = {.iterations = 1, .caches = Caches::kWarm};
  std::vector<VariantSpec> specs;
  for (const Finalist* finalist : finalists) specs.push_back(finalist->spec);
  VariantMaker maker(folder, options.replay.compiler);
  const Comparison result = compare_variants(folder, maker, specs, options);
  if (result.stopped) throw Error(kCouldNot, *result.stopped);
  for (size_t i = 0; i < finalists.size(); ++i) {
    ShapeChange& change = finalists[i]->change;
    const VariantResult& checked = result.variants[i];
    if (!change.reason.empty() ||
        (checked.status() <= change.status && checked.check.verdict <= change.check.verdict))
      continue;
    take_check(checked, given.allow_suspect, change);
    if (!change.reason.empty())
      change.reason = strf("in occurrence {}, {}", folder.capture().occurrence, change.reason);
  }
}

void check_on_occurrences(TargetSearch& search, const std::vector<Finalist*>& finalists,
                          const PickedCaptures& picked) {
  const measure::DispatchClass& dispatches = search.target.dispatches;
  std::set<uint64_t> missing = search.target.other_occurrences;
  search.attempt([&] {
    for (const Path& path : picked.paths) {
      const CaptureFolder folder(path);
      if (!dispatches.has(shape_key(folder.capture()), folder.capture().push_constants)) continue;
      check_on_capture(folder, finalists);
      missing.erase(folder.capture().occurrence);
    }
  });
  for (Finalist* finalist : finalists) {
    if (missing.empty() || !finalist->change.reason.empty()) continue;
    finalist->change.status = VariantStatus::kNotChecked;
    finalist->change.reason =
        "it could not be checked on every dispatch: " +
        (search.problem.empty() ? why_not_captured(picked.ran, dispatches.shape, *missing.begin())
                                : search.problem);
  }
}

}  // namespace

void Finalists::drop_rejected() {
  for (const Finalist& one : left)
    if (!one.change.reason.empty()) rejected.push_back(one.change);
  std::erase_if(left, [](const Finalist& one) { return !one.change.reason.empty(); });
}

Finalists pick_finalists(std::deque<TargetSearch>& searches,
                         const std::vector<ShapeChange>& existing) {
  Finalists finalists;
  for (TargetSearch& search : searches)
    search.attempt([&] { add_finalists(search, existing, finalists); });
  finalists.drop_rejected();
  return finalists;
}

void check_on_other_dispatches(Finalists& finalists, const TrialOptions& options,
                               const Path& scratch_parent) {
  std::map<TargetSearch*, std::vector<Finalist*>> by_target;
  for (Finalist& one : finalists.left)
    if (has_other_parameters(*one.search) && !one.search->target.other_occurrences.empty())
      by_target[one.search].push_back(&one);
  for (const auto& [search, own] : by_target) {
    std::vector<Pick> picks;
    for (const uint64_t occurrence : search->target.other_occurrences)
      picks.push_back({occurrence_key(search->target.dispatches.shape), occurrence});
    process::print_message(strf("checking on {} of {}", count_text(picks.size(), "more dispatch"),
                                display_name(search->folder.capture())));
    const ScratchFolder scratch(absolute_path(scratch_parent));
    make_folders(scratch.path() / "new");
    check_on_occurrences(*search, own,
                         capture_picks(capture_options(options, picks), scratch.path() / "new"));
  }
  finalists.drop_rejected();
}

bool is_for_same_dispatches(const ShapeChange& a, const ShapeChange& b) {
  return a.capture.shader == b.capture.shader && a.rule.when == b.rule.when &&
         a.rule.push_mask == b.rule.push_mask;
}

}  // namespace vkr
