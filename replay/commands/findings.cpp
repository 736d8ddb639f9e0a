#include "replay/commands/findings.h"

#include <cmath>

#include "replay/engine/queue_choice.h"
#include "replay/gpu/executable.h"

namespace vkr {
namespace {

// In the order of Verdict.
constexpr const char* kVerdicts[] = {"bit-exact", "within-tolerance", "not-checked",
                                     "nondeterministic", "differs"};

// Values are text, since JSON has no NaN and loses large integers.
Json element_json(Scalar type, const measure::Element& element) {
  return {{"index", element.index},
          {"expected", scalar_text(type, element.expected)},
          {"actual", scalar_text(type, element.actual)}};
}

Json mismatch_json(const Mismatch& mismatch) {
  const measure::Difference& difference = mismatch.difference;
  return {{"set", mismatch.view->set == kAddressedSet ? Json() : Json(mismatch.view->set)},
          {"binding", mismatch.view->binding},
          {"element", mismatch.view->element},
          {"name", mismatch.name},
          {"type", scalar_name(mismatch.type)},
          {"compared", difference.compared},
          {"differing", difference.differing},
          {"beyond_tolerance", difference.beyond_tolerance},
          {"tolerated", difference.tolerated},
          {"first", element_json(mismatch.type, difference.first)},
          {"worst", element_json(mismatch.type, difference.worst)},
          {"new_nans", difference.new_nans},
          {"new_infinities", difference.new_infinities},
          {"max_absolute", difference.max_absolute},
          {"max_relative", difference.max_relative},
          {"max_ulps", difference.max_ulps},
          {"nmse", difference.nmse},
          {"map", {{"elements_per_cell", difference.map_cell}, {"differing", difference.map}}}};
}

Json statistics_json(const gpu::Executable& executable) {
  // Our name, and what RADV and NVIDIA call it.
  static const std::pair<const char*, std::vector<std::string>> kCommon[] = {
      {"vgprs", {"VGPRs", "Register Count"}},
      {"sgprs", {"SGPRs"}},
      {"lds_bytes", {"LDS size", "Shared Memory Size"}},
      {"spilled_vgprs", {"Spilled VGPRs"}},
      {"spilled_sgprs", {"Spilled SGPRs"}},
      {"scratch_bytes", {"Scratch size", "Local Memory Size"}},
      {"waves", {"Subgroups per SIMD"}},
      {"code_bytes", {"Code size", "Binary Size"}},
      {"instructions", {"Instructions"}}};
  Json driver = Json::object();
  for (const gpu::Statistic& statistic : executable.statistics)
    std::visit([&](auto value) { driver[statistic.name] = value; }, statistic.value);
  Json json;
  for (const auto& [key, names] : kCommon) {
    json[key] = nullptr;
    // NVIDIA's 580 driver adds 2^36 to its local memory size.
    for (const std::string& name : names)
      if (driver.contains(name) && driver[name].is_number_integer())
        json[key] = driver[name].get<uint64_t>() & UINT32_MAX;
  }
  json["subgroup_size"] = executable.subgroup_size != 0 ? Json(executable.subgroup_size) : Json();
  json["driver"] = driver;
  return json;
}

}  // namespace

Json device_json(const gpu::PhysicalDevice& device) {
  return {{"name", device.name()},
          {"driver_name", device.driver_name},
          {"driver_info", device.driver_info}};
}

Json check_json(const Check& check) {
  Json mismatches = Json::array();
  constexpr size_t kMaxShown = 64;
  for (const Mismatch& mismatch : check.mismatches)
    if (mismatches.size() < kMaxShown) mismatches.push_back(mismatch_json(mismatch));
  return {{"verdict", kVerdicts[static_cast<size_t>(check.verdict)]},
          {"reason", check.reason.empty() ? Json() : Json(check.reason)},
          {"runs", check.runs},
          {"mismatches", mismatches}};
}

Json not_checked_json(const std::string& reason) {
  return check_json({OutputVerdict::kNotChecked, reason});
}

ExitStatus status_of_check(const Json& check) {
  const std::string verdict = check.at("verdict");
  if (verdict == "bit-exact" || verdict == "within-tolerance") return kFine;
  return verdict == "not-checked" ? kCouldNot : kDiffers;
}

std::string tolerance_options(const CheckOptions& options) {
  std::vector<std::string> parts;
  const measure::Tolerance& tolerance = options.tolerance;
  for (const auto& [option, value] :
       {std::pair("--atol", tolerance.absolute), std::pair("--rtol", tolerance.relative),
        std::pair("--nmse", tolerance.nmse)})
    if (value) parts.push_back(strf("{} {}", option, *value));
  if (tolerance.ulps) parts.push_back(strf("--ulps {}", *tolerance.ulps));
  for (const auto& [binding, type] : options.types)
    parts.push_back("--type " +
                    shell_word(binding + (binding.empty() ? "" : "=") + scalar_name(type)));
  return join(parts, " ");
}

const char* pace_name(measure::SpeedVerdict pace) {
  constexpr const char* kInOrder[] = {"unsure", "faster", "slower", "same"};
  return kInOrder[static_cast<size_t>(pace)];
}

Json summary_json(const measure::Summary& summary) {
  return {
      {"median", summary.median},
      {"interval", summary.interval ? Json{summary.interval->low, summary.interval->high} : Json()},
      {"spread", summary.spread()},
      {"quartiles", {summary.quartiles.low, summary.quartiles.high}},
      {"min", summary.min},
      {"max", summary.max},
      {"samples", summary.samples},
      {"percentiles", summary.percentiles}};
}

void add_conditions(Json& json, Replayer& replayer, const Conditions& conditions,
                    const TimingOptions& options, std::optional<double> captured_ns) {
  constexpr double kAgreement = 0.1;
  constexpr double kAgreementNs = 1500;
  json["conditions"] = {
      {"mode", options.mode == TimingMode::kStateless ? "stateless" : "sustained"},
      {"restored", conditions.restored},
      {"caches", conditions.caches},
      {"flush_mb", conditions.evicting_bytes >> 20},
      {"queue", queue_kind(replayer.replay_device().physical().draws(replayer.device().family()))},
      {"memory", Json::array()}};
  for (const RegionMemory& region : replayer.regions()) {
    std::vector<std::string> names =
        flag_names("VkMemoryPropertyFlagBits", region.work().buffer().properties());
    if (region.work().buffer().imported()) names.emplace_back("imported");
    json["conditions"]["memory"].push_back(names);
  }

  const Capture& capture = replayer.capture();
  if (!capture.in_application)
    return set_unmeasured(json, "in_application", "the capture was made without a profile");
  Json& known = json["in_application"] = in_application_to_json(capture.in_application);
  const bool comparable = captured_ns > 0.0 && capture.in_application->median_ns > 0.0 &&
                          replayer.replay_device().physical().is(capture.device);
  known["agrees"] = nullptr;
  if (!capture.in_application->median_ns)
    set_unmeasured(known, "median_ns", "none of its dispatches was timed there");
  if (!comparable) return;
  const double there_ns = *capture.in_application->median_ns;
  known["agrees"] =
      std::abs(*captured_ns - there_ns) <= std::max(kAgreement * there_ns, kAgreementNs);
  if (known["agrees"] == true) return;
  constexpr double kUnsteadySpread = 0.25;
  add_notes(json, {strf("the captured shader takes {} here and {} in the application, so a gain "
                        "may not carry over; `vkreplay try` measures it there",
                        time_text(*captured_ns), time_text(there_ns))});
  if (capture.in_application->spread > kUnsteadySpread)
    add_notes(json, {strf("its time in the application had a spread of {:.0f}%, as when the GPU's "
                          "clock is still rising; a new capture may agree better",
                          100 * capture.in_application->spread)});
}

void add_statistics(Json& json, const gpu::Device& device, const gpu::Pipeline& pipeline,
                    bool with_representations) {
  const gpu::Executable executable = gpu::read_executable(device, pipeline, with_representations);
  if (with_representations) json["representations"] = Json::object();
  for (const auto& [name, text] : executable.representations) json["representations"][name] = text;
  if (executable.statistics.empty())
    set_unmeasured(json, "statistics", "the driver lacks VK_KHR_pipeline_executable_properties");
  else
    json["statistics"] = statistics_json(executable);
}

}  // namespace vkr
