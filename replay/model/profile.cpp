#include "replay/model/profile.h"

#include "common/os/program_name.h"
#include "replay/model/private_text.h"

namespace vkr {

void ProfileRow::fields(Fields& f) {
  f.key("name", name);
  f.key_or_default("label", label);
  f.key("shader", shader);
  f.key("groups", groups);
  f.key("count", count);
  f.key_or_default("timed", timed);
  f.key_or_default("overlapped", overlapped);
  f.key_or_default("replaced", replaced);
  f.key("total_ns", total_ns);
  f.key("share", share);
  f.key("median_ns", median_ns);
  f.key("spread", spread);
  f.key("min_ns", min_ns);
  f.key("max_ns", max_ns);
  f.key_or_default("invocations", invocations);
  f.key("ns_per_invocation", ns_per_invocation);
  f.key_or_default("device", device);
  f.key("specialization", specialization);
  f.key_or_default("required_subgroup_size", required_subgroup_size);
  f.key_or_default("push_kinds", push_kinds);
  f.key_or_default("push_constants", push_constants);
  f.key_or_default("sizes_bytes", sizes_bytes);
  f.key_or_default("occurrence", occurrence);
  capture_command_key(f, capture_command);
}

void ProfileChain::fields(Fields& f) {
  f.key("names", names);
  f.key("count", count);
  f.key("launches_saved", launches);
  f.key("barriers_saved", barriers);
  f.key("bytes_saved", bytes);
  f.key("share_saved", share);
  capture_command_key(f, capture_command);
}

void ProfiledApplication::fields(Fields& f) {
  end.fields(f);
  f.key("command", command);
}

void ProfileResult::fields(Fields& f) {
  f.derived_key("schema", kResultSchema);
  f.derived_key("format", std::string(kFormat));
  f.derived_key("version", kVersion);
  f.key_or_default("application", application);
  notes.fields(f);
  // Earlier releases wrote the whole command, and named the program by its path in notes.
  if (f.reads() && application && !application->command.empty()) {
    const std::string path = application->command[0];
    application->command = {os::program_name(application->command)};
    const Notes written = std::exchange(notes, {});
    for (const std::string& note : written.all())
      notes.add(note.starts_with(path) ? application->command[0] + note.substr(path.size()) : note);
  }
  f.key("mode", mode);
  f.key("devices", devices);
  f.key("count", count);
  f.key("total_ns", total_ns);
  f.key("dispatches", rows);
  f.key_or_default("chains", chains);
}

void DiffProfile::fields(Fields& f) {
  f.key("path", path);
  f.key("mode", mode);
  f.key("total_ns", total_ns);
  f.key("devices", devices);
}

void DiffSide::fields(Fields& f) {
  f.key("name", name);
  f.key("shader", shader);
  f.key("groups", groups);
  f.key("rows", rows);
  f.key("count", count);
  f.key("total_ns", total_ns);
  f.key("dispatch_ns", dispatch_ns);
  f.key("invocation_ns", invocation_ns);
}

std::optional<double> time_ns(const DiffSide& side, DiffMeasure measure) {
  if (measure == DiffMeasure::kInvocation) return side.invocation_ns;
  return measure == DiffMeasure::kTotal ? side.total_ns : side.dispatch_ns;
}

void DiffPair::fields(Fields& f) {
  f.derived_key("name", a.name);
  f.key("paired_by", paired_by);
  f.key("a", a);
  f.key("b", b);
  f.key("ratio", ratio);
  f.key("change_ns", change_ns);
}

void DiffResult::fields(Fields& f) {
  f.key("a", a);
  f.key("b", b);
  f.key("paired", paired);
  f.key("threshold", threshold);
  f.key("by_total", by_total);
  f.key("by_dispatch", by_dispatch);
  f.key("by_invocation", by_invocation);
  f.key("only_in_a", only_in_a);
  f.key("only_in_b", only_in_b);
  notes.fields(f);
}

void TriedTime::fields(Fields& f) {
  f.key("original_ns", original_ns);
  f.key("variant_ns", variant_ns);
  speed.fields(f);
  f.key("predicted_ratio", predicted_ratio);
}

void TriedWallTime::fields(Fields& f) {
  f.key("original_s", original_s);
  f.key("variant_s", variant_s);
  speed.fields(f);
}

void TriedShape::fields(Fields& f) {
  f.key("name", name);
  f.key("shader", shader);
  f.key("groups", groups);
  f.key("count", count);
  f.key("overlaps", overlaps);
  time.fields(f);
  f.key("checked", checked);
  f.key_or_default("push_kinds", coverage.push_kinds);
  f.key_or_default("push_kinds_checked", coverage.push_kinds_checked);
  f.key_or_null("unchecked_reason", coverage.problem);
}

void FurtherCheck::fields(Fields& f) {
  f.key("name", name);
  f.key("shader", shader);
  f.key("groups", groups);
  f.key("specialization", specialization);
  f.key("push_constants", push_constants);
  f.key("occurrence", occurrence);
  capture_command_key(f, capture_command);
  f.key("variant", variant);
}

std::vector<const VariantResult*> TryResult::checks() const {
  std::vector<const VariantResult*> all;
  for (const Comparison* one : replay.results())
    for (const VariantResult& checked : one->variants) all.push_back(&checked);
  for (const FurtherCheck& one : further_checks) all.push_back(&one.variant);
  return all;
}

Judgement TryResult::judgement() const {
  Judgement worst{VariantStatus::kOk};
  if (replay.has_errors())
    worst.record({CheckName::kRun, Outcome::kFound, "a capture could not be replayed with it"});
  for (const VariantResult* checked : checks()) worst.merge(checked->judgement);
  if (!unchecked_reason.empty() && !rejected) {
    // A further capture on which the captured shader itself differs says nothing about the variant.
    std::erase_if(worst.checks, [](const VariantCheck& check) {
      return check.name <= CheckName::kOutput && check.outcome == Outcome::kFound;
    });
    worst.record({CheckName::kDispatches, Outcome::kFailed, unchecked_reason});
  }
  return worst;
}

void TryResult::fields(Fields& f) {
  f.key("path", path);
  f.key("variant", variant);
  f.derived_key("status", status());
  f.derived_key("checks", judgement().checks);
  f.key("mode", mode);
  f.key("rounds", rounds);
  f.key("ran", ran);
  f.key("shapes", shapes);
  f.key("gpu_time", gpu_time);
  f.key("wall_time", wall_time);
  f.key("replay", replay);
  f.key_or_default("further_checks", further_checks);
  f.key_or_default("rejected", rejected);
  f.key_or_null("unchecked_reason", unchecked_reason);
  notes.fields(f);
}

}  // namespace vkr
