#include "replay/commands/compare.h"

#include <algorithm>

#include "replay/commands/each_variant.h"
#include "replay/commands/history.h"
#include "replay/commands/isa_writer.h"
#include "replay/commands/prediction.h"

namespace vkr {
namespace {

// The limit is broken by a measured slowdown. Where sampling ended with no telling, CI must not
// pass in silence either.
ExitStatus apply_limit(Json& entry, double max_slowdown) {
  if (entry["time_ratio"].is_null())
    return entry["check"]["verdict"] == "differs" ? kFine : kCouldNot;
  const double limit = 1 + max_slowdown;
  const Json& interval = entry["interval"];
  const bool broken = entry["verdict"] == "slower" && entry["time_ratio"] > limit;
  const bool kept =
      !broken && (entry["verdict"] != "unsure" || (!interval.is_null() && interval[1] <= limit));
  entry["within_limit"] = broken || kept ? Json(kept) : Json();
  if (broken)
    add_notes(entry, {strf("it is over the limit of {:g}% slower", 100 * max_slowdown)});
  else if (!kept)
    add_notes(entry, {"it is not known to be within --max-slowdown; more rounds may tell "
                      "(--budget, --iterations)"});
  if (broken) return kDiffers;
  return kept ? kFine : kCouldNot;
}

Result compare_one(const CaptureFolder& folder, VariantMaker& maker, const CompareRequest& request,
                   IsaWriter& isa) {
  if (request.variants.empty() && maker.source() == nullptr)
    throw Error::bad_input(
        "no variant is given; name one (--spirv, --glsl, --spec and so on), or run `vkreplay "
        "source {}` and edit",
        shell_word(folder.path().string()));
  const std::vector<VariantSpec> variants = or_edited(request.variants);
  ContestOptions options = request.contest;
  if (request.max_slowdown) {
    options.rules.limit = 1 + *request.max_slowdown;
    // What counts as the same is within the limit. Nothing can be shown to be within 0.
    options.rules.threshold = std::min(
        options.rules.threshold,
        *request.max_slowdown > 0 ? *request.max_slowdown : measure::PairedTimingRules().threshold);
  }

  Result result = hold_contest(folder, maker, variants, options);
  Json json = identity_json(folder);
  json.update(result.json);
  isa.settle(json["baseline"], json["variants"], json["name"]);
  for (size_t i = 0; i < variants.size(); ++i) {
    Json& entry = json["variants"][i];
    if (entry["shader"] == folder.capture().shader &&
        (variants[i].uses_edits() || variants[i].source == VariantSpec::kGlsl))
      add_notes(entry, {"it compiles to the captured SPIR-V, byte for byte"});
    if (request.max_slowdown)
      result.status = worse(result.status, apply_limit(entry, *request.max_slowdown));
  }
  if (request.keep_history && !json["baseline"].is_null())
    add_to_history(folder, "compare", maker, variants, json);
  return {json, result.status};
}

}  // namespace

Result compare(const CompareRequest& request) {
  IsaWriter isa(request.contest.isa);
  const SetVariants set(request.path, or_edited(request.variants), request.selector,
                        request.contest.replay.compiler);
  Prediction prediction;
  Result result = for_each_variant(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    Result one = compare_one(folder, maker, request, isa);
    prediction.add(folder.capture(), one.json["variants"]);
    return one;
  });
  prediction.finish(result.json);
  isa.finish(result);
  return result;
}

std::string inputs_fingerprint(const CompareRequest& request) {
  std::string all;
  // An editor may be half way through saving, and that is a state like any other.
  const auto add = [&](const std::function<std::string()>& read) {
    try {
      all += short_hash(bytes_of(read()));
    } catch (const std::exception& error) {
      all += error.what();
    }
  };
  for (const VariantSpec& variant : request.variants)
    if (!variant.file.empty())
      add([&] {
        return variant.source == VariantSpec::kGlsl ? json_line(read_with_includes(variant.file))
                                                    : read_file(variant.file);
      });
  for (const Path& capture : list_captures(request.path))
    add([&] { return json_line(read_tree(capture, "source")); });
  return all;
}

}  // namespace vkr
