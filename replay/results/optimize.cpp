#include "replay/results/optimize.h"

namespace vkr {

void ChangedSetting::fields(Fields& f) {
  f.key("name", name);
  f.key("id", id);
  f.key("old", old_value);
  f.key("new", new_value);
}

void ShapeChange::fields(Fields& f) {
  capture.fields(f);
  f.key("variant", variant);
  f.key("settings", settings);
  f.key("status", status);
  f.key("check", check);
  f.key("findings", findings);
  speed.fields(f);
  f.key("replay", replay);
  f.key("share", share);
  f.key("is_new", is_new);
  f.key_or_null("reason", reason);
  f.key("rule", rule);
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
  notes.fields(f);
}

void OptimizeResult::fields(Fields& f) {
  f.derived_key("format", std::string(kFormat));
  f.derived_key("version", kVersion);
  f.key("output", output);
  f.key("application", application);
  f.key("device", device);
  f.key("tolerance", tolerance);
  f.key("gpu_time", gpu_time);
  f.key("running_time", running_time);
  f.key("wall_time", wall_time);
  f.key("rounds", rounds);
  f.key("changes", changes);
  f.key("rejected", rejected);
  f.key("shapes", shapes);
  notes.fields(f);
}

}  // namespace vkr
