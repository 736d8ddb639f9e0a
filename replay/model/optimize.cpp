#include "replay/model/optimize.h"

#include "common/base/text.h"
#include "common/os/program_name.h"

namespace vkr {
namespace {

// Version 1 kept a change only because it passed tests, and it stored the whole command line.
void upgrade_version_1(OptimizeResult& result) {
  for (const ShapeChange& change : std::exchange(result.changes, {}))
    result.suggestions.push_back({change, change.share * (1 - change.replay.ratio.value_or(1))});
  if (!result.suggestions.empty())
    result.notes.add(
        "this result is from vkreplay 0.2.0. Its changes have no basis, so they are now "
        "suggestions, and `apply` leaves them out; run `optimize` again to renew them");
  result.application = {os::program_name(result.application)};
}

}  // namespace

void ChangedSetting::fields(Fields& f) {
  f.key("name", name);
  f.key("id", id);
  f.key("old", old_value);
  f.key("new", new_value);
}

void SizeRange::fields(Fields& f) {
  f.key("least_workgroups", least);
  f.key("most_workgroups", greatest);
}

void ShapeEffect::fields(Fields& f) {
  f.key("groups", groups);
  f.key("sizes", sizes);
  f.key("share", share);
  f.key("time_ratio", time_ratio);
}

void ShapeChange::fields(Fields& f) {
  capture.fields(f);
  f.key("variant", variant);
  f.key("settings", settings);
  judgement.fields(f, VariantStatus::kNotChecked);
  f.key("check", check);
  f.key("findings", findings);
  speed.fields(f);
  f.key("replay", replay);
  f.key("share", share);
  f.key("is_new", is_new);
  f.key_or_null("reason", reason);
  f.key("rule", rule);
  f.derived_key("basis", rule.basis);
  if (f.reads() && !f.has("id")) {
    id = id_of(*this);
    return;
  }
  f.key("id", id);
  f.key_or_null("description", description);
  f.key("conditions", conditions);
  f.key_or_default("rewrites", rewrites);
  f.key_or_default("range", range);
  f.key_or_default("sizes", sizes);
  f.key_or_default("on_pipeline", on_pipeline);
  if (!f.reads() || f.has("edit")) f.key_or_null("edit", edit);
}

std::string id_of(const ShapeChange& change) {
  constexpr size_t kIdDigits = 8;
  ReplaceRule rule = change.rule;
  rule.basis.reset();
  return short_hash(bytes_of(change.capture.shader + rule_checksum(rule))).substr(0, kIdDigits);
}

void DraftDescription::fields(Fields& f) {
  struct DraftSpace {
    Named<std::string> values;
    void fields(Fields& f) { f.key("values", values); }
  };
  struct Entry {
    DraftDescription& draft;
    void fields(Fields& f) {
      f.key("title", draft.title);
      f.derived_key("comment",
                    std::string("A draft. Read the shader, and add to `where` each condition that "
                                "these values need, before you give this file to --description."));
      std::array shaders{draft.shader};
      f.key("shaders", shaders);
      f.key("constants", draft.constants);
      f.derived_key("where", std::vector<std::string>());
      f.key("groups", draft.groups);
      std::array spaces{DraftSpace{draft.values}};
      f.key("spaces", spaces);
      draft.shader = shaders[0];
      draft.values = spaces[0].values;
    }
  };
  f.derived_key("format", std::string(kDescriptionsFormat));
  f.derived_key("version", kDescriptionsVersion);
  std::array entries{Entry{*this}};
  f.key("descriptions", entries);
}

void Suggestion::fields(Fields& f) {
  ShapeChange::fields(f);
  f.key("gain", gain);
  f.key("checked", checked);
  f.key("not_checked", not_checked);
  f.key("draft_description", draft);
  f.key("rule_everywhere", rule_everywhere);
}

void SearchedShape::fields(Fields& f) {
  capture.fields(f);
  f.key("count", count);
  f.key("share", share);
  f.key("bounds", bounds);
  f.key_or_null("description", description);
  f.key("candidates", candidates);
  f.key("resumed", resumed);
  f.key("exhaustive", exhaustive);
  f.key("best_ratio", best_ratio);
  f.key_or_default("refusals", refusals);
  if (!f.reads() || f.has("reason")) f.key_or_null("reason", reason);
  notes.fields(f);
}

void OptimizeResult::fields(Fields& f) {
  f.derived_key("format", std::string(kFormat));
  f.derived_key("version", version);
  f.key("output", output);
  f.key("application", application);
  f.key("device", device);
  f.key("tolerance", tolerance);
  f.key_or_default("outcome", outcome);
  f.key("gpu_time", gpu_time);
  f.key("running_time", running_time);
  f.key("wall_time", wall_time);
  f.key("rounds", rounds);
  f.key("changes", changes);
  f.key_or_default("suggestions", suggestions);
  f.key("rejected", rejected);
  f.key("shapes", shapes);
  notes.fields(f);
  if (f.reads() && !f.has("suggestions")) upgrade_version_1(*this);
}

}  // namespace vkr
