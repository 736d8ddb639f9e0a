#include "replay/commands/probing.h"

#include "common/os/signals.h"
#include "replay/commands/findings.h"
#include "replay/engine/instrumented_run.h"
#include "replay/engine/interleaved_timing.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

Json overhead_json(Replayer& replayer, const Program& plain, const Program& probed) {
  if (!why_untimeable(replayer.replay_device()).empty()) return nullptr;
  const MemoryEffects effects = MemoryEffects::of(plain, find_footprint(replayer, plain));
  const InterleavedTimes result = time_interleaved(replayer, {&plain, &probed}, effects,
                                                   {.caches = Caches::kWarm, .budget_s = 0.3}, {});
  const double plain_ns = result.times[0].median;
  const double probed_ns = result.times[1].median;
  if (plain_ns <= 0) return nullptr;
  return {{"plain_ns", plain_ns}, {"instrumented_ns", probed_ns}, {"ratio", probed_ns / plain_ns}};
}

}  // namespace

Shader make_subject(VariantMaker& maker, const ProbeRequest& request) {
  VariantSpec spec = request.variant;
  const bool compiles = spec.uses_edits() || spec.source == VariantSpec::kGlsl;
  spec.with_lines = compiles && request.use_source;
  Shader plain = maker.make(spec);
  if (!request.use_source || compiles || spec.source != VariantSpec::kCaptured ||
      maker.source() == nullptr || maker.source()->recipe.call.tool == Tool::kAssembler ||
      Analysis(plain).flow.has_lines())
    return plain;
  try {
    spec.with_lines = true;
    return maker.make(spec);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    plain.notes.push_back(
        strf("there are no lines, since the source did not compile: {}", error.what()));
    return plain;
  }
}

Words run_probed(const CaptureFolder& folder, const Shader& subject,
                 const InstrumentedShader& probed, const ProbeRequest& request, Json& json,
                 bool subject_is_safe) {
  const Shader captured = captured_shader(folder);
  const Json sent = process::isolated_result(request.replay.isolation, [&] {
    Replayer replayer(folder, request.replay, {&captured, &probed.shader});
    if (!replayer.replay_device().executes()) throw Error::could_not("{}", kRunsNothing);
    const Program original = replayer.build(captured);
    Checker checker(replayer, original, request.check);
    const InstrumentedRun run(replayer, probed);
    Check check = checker.check_once(run.program());
    Json found = {{"device", device_json(replayer.replay_device().physical())},
                  {"report", to_hex(bytes_of(run.report()))}};
    // One run shows that instrumenting did no harm, and not that a variant is right.
    if (!request.variant.empty() && subject_is_safe) {
      Check whole = checker.check(replayer.build(subject));
      if (whole.verdict >= check.verdict) check = std::move(whole);
    } else if (!subject_is_safe && check.passed()) {
      check = {OutputVerdict::kNotChecked, "it could not be run as it is"};
    }
    found["check"] = check_json(check);
    add_notes(found, replayer.replay_device().notes);
    add_notes(found, run.program().shader.notes);
    if (request.overhead)
      found["overhead"] = overhead_json(replayer, replayer.build(subject), run.program());
    return found;
  });
  for (const char* key : {"device", "check", "overhead"})
    if (sent.contains(key)) json[key] = sent[key];
  if (request.overhead && json["overhead"].is_null())
    set_unmeasured(json, "overhead", "the dispatch cannot be timed");
  add_notes(json, folder.capture().notes);
  add_notes(json, sent["notes"]);
  if (request.variant.empty() && json["check"]["verdict"] == "differs")
    add_notes(
        json,
        {"if `vkreplay check` passes, instrumenting changed the result: the shader has a race or "
         "an undefined value, or the driver rounds it otherwise now, which a tolerance covers"});
  const Bytes bytes = from_hex(sent["report"].get<std::string>()).value();
  Words report(probed.report.size());
  std::memcpy(report.data(), bytes.data(), bytes.size());
  return report;
}

Json line_json(const spirv::SourceLine& where) {
  if (where.line == 0) return {{"file", nullptr}, {"line", nullptr}};
  return {{"file", Path(where.file).lexically_normal().string()}, {"line", where.line}};
}

Json findings_json(const std::vector<Finding>& findings) {
  Json all = Json::array();
  std::map<std::pair<std::string, spirv::SourceLine>, size_t> places;
  for (const Finding& finding : findings) {
    std::string gist = finding.message;
    if (finding.where.line != 0) std::erase_if(gist, [](char c) { return c >= '0' && c <= '9'; });
    const auto [place, is_new] = places.try_emplace({gist, finding.where}, all.size());
    if (is_new) {
      Json entry = {{"kind", finding.kind}, {"message", finding.message}};
      entry.update(line_json(finding.where));
      entry.update({{"index", finding.kind == "index" ? or_null(finding.value) : Json()},
                    {"limit", or_null(finding.limit)},
                    {"invocation", or_null(finding.invocation)},
                    {"count", nullptr},
                    {"permitted", finding.permitted}});
      all.push_back(entry);
    }
    Json& count = all[place->second]["count"];
    if (finding.count != 0) count = finding.count + (count.is_null() ? 0 : count.get<uint64_t>());
  }
  return all;
}

}  // namespace vkr
