#include "replay/commands/run.h"

#include <algorithm>

#include "common/vulkan/tables.h"
#include "replay/commands/each_variant.h"
#include "replay/commands/findings.h"
#include "replay/commands/inspection.h"
#include "replay/commands/isa_writer.h"
#include "replay/gpu/counters.h"
#include "replay/gpu/frame_marker.h"

namespace vkr {
namespace {

Json dump_outputs(Replayer& replayer, const Program& original, const Program& program,
                  const Path& folder) {
  Coverage wanted = program.writable;
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = wanted[i] | original.writable[i];
  replayer.run_once(program, wanted);
  make_folders(folder);
  Json files = Json::array();
  for (const View& view : replayer.capture().views) {
    const auto writes = [&](const Program& some) {
      const spirv::Resource* resource = some.shader.interface.find(view.set, view.binding);
      return resource != nullptr && resource->access.written;
    };
    if (!view.region || !is_writable_descriptor(view.type) ||
        !(writes(original) || writes(program)))
      continue;
    const Path file = folder / (view.set == kAddressedSet
                                    ? strf("addressed{}.bin", view.element)
                                    : strf("set{}-binding{}{}.bin", view.set, view.binding,
                                           view.element > 0 ? strf("-{}", view.element) : ""));
    const ScratchFolder scratch(folder);
    const Path partial = scratch.path() / "output";
    File out = File::create(partial, file);
    replayer.regions()[*view.region].read(
        RangeSet(view.range), false, [&](Range, ByteView bytes, ByteView) { out.write(bytes); });
    fs::rename(partial, file);
    files.push_back(file.string());
  }
  return files;
}

void add_timing(Json& json, Replayer& replayer, const Program& program,
                const MemoryEffects& effects, const RunRequest& request) {
  const std::string obstacle = why_untimeable(replayer.replay_device());
  const Timing timing =
      obstacle.empty() ? time_program(replayer, program, effects, request.timing) : Timing();
  const double median_ns = timing.summary.median;
  if (median_ns <= 0) {
    set_unmeasured(
        json, "time_ns",
        obstacle.empty() ? "the dispatch is shorter than a tick of the device's clock" : obstacle);
  } else {
    json["time_ns"] = summary_json(timing.summary);
    json["time_ns"]["settled"] = timing.settled;
    add_conditions(json, replayer, timing.conditions, request.timing,
                   request.variant.empty() ? std::optional(median_ns) : std::nullopt);
    if (!timing.settled && !request.timing.iterations)
      add_notes(json,
                {"the median had not settled when the time ran out; --budget gives it longer"});
  }
  for (const auto& [key, amount] :
       {std::pair("gflops", request.flops), std::pair("gb_per_s", request.bytes)}) {
    if (amount && median_ns > 0)
      json[key] = *amount / median_ns;
    else if (amount)
      set_unmeasured(json, key, "there is no time");
  }
}

// The first is the time that has been taken already.
Json time_placements(Replayer& replayer, const Shader& shader, const MemoryEffects& effects,
                     double first_ns, const RunRequest& request) {
  std::vector<double> medians_ns{first_ns};
  while (medians_ns.size() < request.placements) {
    replayer.reallocate();
    medians_ns.push_back(
        time_program(replayer, replayer.build(shader), effects, request.timing).summary.median);
  }
  const auto [least, most] = std::ranges::minmax(medians_ns);
  return {{"medians_ns", medians_ns}, {"range", (most - least) / measure::median(medians_ns)}};
}

Json replay(const CaptureFolder& folder, const Shader& captured,
            const std::optional<Shader>& variant, const RunRequest& request,
            const Path& dump_folder) {
  ReplayOptions options = request.replay;
  if (request.counters) options.extras.insert(gpu::kCountersFeature);
  if (request.frames > 0) options.extras.merge(gpu::FrameMarker::extras());
  Replayer replayer(folder, options, {&captured, variant ? &*variant : &captured});
  const bool executes = replayer.replay_device().executes();
  const bool checks = request.check.enabled && executes;
  // Unchecked, a variant can run even where the captured shader cannot.
  const Program original =
      replayer.build(variant && !checks ? *variant : captured, request.isa.wanted());
  std::optional<Program> changed;
  if (variant && checks) changed.emplace(replayer.build(*variant, request.isa.wanted()));
  const Program& program = changed ? *changed : original;

  Json json = identity_json(folder);
  json["variant"] = variant ? Json(variant->label) : Json();
  json["device"] = device_json(replayer.replay_device().physical());
  add_notes(json, folder.capture().notes);
  add_notes(json, replayer.replay_device().notes);
  add_notes(json, program.shader.notes);

  std::optional<MemoryEffects> effects;
  if (checks) {
    Checker checker(replayer, original, request.check);
    const Check check = changed ? checker.check(*changed) : checker.original_check();
    json["check"] = check_json(check);
    if (!changed || check.passed()) effects = checker.effects();
  } else {
    json["check"] = not_checked_json(executes ? "--no-validate was given" : kRunsNothing);
  }
  if (!effects && executes) effects = MemoryEffects::of(program, find_footprint(replayer, program));
  if (!dump_folder.empty() && folder.capture().trimmed)
    add_notes(json, {"in the dumped outputs, bytes that the capture has dropped are 0xC5"});
  if (!dump_folder.empty() && executes)
    json["outputs"] = dump_outputs(replayer, original, program, dump_folder);
  add_timing(json, replayer, program, effects.value_or(MemoryEffects()), request);
  add_statistics(json, replayer.device(), program.pipeline, request.isa.wanted());
  if (request.counters)
    add_counters(json, replayer, program, effects, request.timing);
  else
    set_unmeasured(json, "counters", "--counters was not given");
  if (request.frames > 0) json["frames"] = run_frames(replayer, program, request.frames);
  if (request.placements > 1 && !json["time_ns"].is_null())
    json["placements"] = time_placements(replayer, variant ? *variant : captured, *effects,
                                         json["time_ns"]["median"], request);
  return json;
}

}  // namespace

Result run(const RunRequest& request) {
  if (!request.rgp.empty() && !is_capture(capture_path(request.path)))
    throw Error::bad_input("--rgp takes one capture, and {} is none", request.path.string());
  IsaWriter isa(request.isa);
  const SetVariants set(request.path, {request.variant}, request.selector, request.replay.compiler);
  Result all = for_each_variant(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    const Shader& captured = maker.captured();
    std::optional<Shader> variant;
    if (!request.variant.empty()) variant = maker.make(request.variant);
    Path dump_folder = request.dump_outputs;
    if (!dump_folder.empty() && !is_capture(capture_path(request.path)))
      dump_folder /= folder.path().filename();
    Result result{process::isolated_result(request.replay.isolation, [&] {
      return replay(folder, captured, variant, request, dump_folder);
    })};
    if (request.check.enabled) result.status = status_of_check(result.json["check"]);
    result.json["has_source"] = has_source(folder);
    isa.settle(result.json,
               strf("{}, {}", display_name(folder.capture()), request.variant.label()));
    if (request.rgp.empty()) return result;
    try {
      trace_with_rgp(folder, variant ? *variant : captured, request.replay, request.rgp);
      result.json["rgp"] = request.rgp.string();
    } catch (const Error& error) {
      set_unmeasured(result.json, "rgp", error.what());
      result.status = worse(result.status, error.status());
    }
    return result;
  });
  isa.finish(all);
  return all;
}

}  // namespace vkr
