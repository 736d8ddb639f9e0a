#include "replay/report/phrases.h"

#include "common/format/capture.h"

namespace vkr::report {
namespace {

std::string element_text(const Json& element) {
  return strf("[{}] is {} instead of {}", plain(element["index"]), plain(element["actual"]),
              plain(element["expected"]));
}

std::string mismatch_lines(const Json& mismatch) {
  const bool typed = mismatch["type"] != "unknown";
  const std::string name = mismatch["name"];
  std::string text =
      strf("\n{}{}: {} of {} {} differ",
           binding_text(mismatch["set"].is_null() ? kAddressedSet : mismatch["set"].get<uint32_t>(),
                        mismatch["binding"], mismatch["element"]),
           name.empty() ? "" : " (" + name + ")", plain(mismatch["differing"]),
           plain(mismatch["compared"]), typed ? plain(mismatch["type"]) + " elements" : "bytes");
  for (const auto& [key, what] :
       {std::pair("beyond_tolerance", "beyond the tolerance"), std::pair("new_nans", "new NaN"),
        std::pair("new_infinities", "new infinite")})
    if (mismatch[key] != 0) text += strf(", {} {}", plain(mismatch[key]), what);
  text += "\n  first: " + element_text(mismatch["first"]);
  if (!typed) return text;
  const auto number = [&](const char* key) {
    return mismatch[key].is_null() ? "inf" : strf("{:.3g}", mismatch[key].get<double>());
  };
  return text +
         strf("\n  worst: {}\n  largest finite errors: absolute {}, relative {}, {} ULP; NMSE {}",
              element_text(mismatch["worst"]), number("max_absolute"), number("max_relative"),
              plain(mismatch["max_ulps"]), number("nmse"));
}

}  // namespace

std::string plain(const Json& value, const std::string& if_null) {
  if (value.is_null()) return if_null;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string grid(const Json& groups) {
  return strf("{},{},{}", plain(groups[0]), plain(groups[1]), plain(groups[2]));
}

std::string title(const Json& result) {
  return strf("{}, {} groups, shader {}", plain(result["name"]), grid(result["groups"]),
              plain(result["shader"]));
}

std::string device_line(const Json& device) {
  return join(split(plain(device["name"]) + "\n" + plain(device["driver_info"]), "\n"), ", ");
}

std::string check_lines(const Json& check) {
  std::string text = check["verdict"];
  if (check["runs"] != 0) text += strf(" ({})", count_text(check["runs"], "run"));
  if (!check["reason"].is_null()) text += ": " + plain(check["reason"]);
  for (const Json& mismatch : check["mismatches"]) text += mismatch_lines(mismatch);
  return text;
}

std::span<const StatisticName> statistic_names() {
  static constexpr StatisticName kNames[] = {{"vgprs", "VGPRs"},
                                             {"sgprs", "SGPRs"},
                                             {"lds_bytes", "LDS bytes"},
                                             {"spilled_vgprs", "spilled VGPRs"},
                                             {"spilled_sgprs", "spilled SGPRs"},
                                             {"scratch_bytes", "scratch bytes"},
                                             {"waves", "waves"},
                                             {"instructions", "instructions"},
                                             {"code_bytes", "code bytes"}};
  return kNames;
}

std::string ratio_text(const Json& variant) {
  return variant["time_ratio"].is_null() ? "-"
                                         : strf("{:.3f}", variant["time_ratio"].get<double>());
}

std::string median_text(const Json& entry) {
  return entry["time_ns"].is_null() ? "-" : time_text(entry["time_ns"]["median"]);
}

std::string verdict_text(const Json& variant) {
  if (variant.contains("error")) return "failed";
  if (variant["check"]["verdict"] == "differs") return "wrong";
  return plain(variant["verdict"]) +
         (variant.value("findings", Json()).empty() ? "" : ", breaks a rule");
}

std::string driver_of(const Json& target) {
  if (target["device"].is_null()) return plain(target["driver"]);
  const std::string info = target["device"]["driver_info"];
  return info.substr(0, info.find(" (LLVM"));
}

std::string gpu_of(const Json& target) {
  if (!target["target"].is_null())
    return strf("{} ({})", plain(target["target"]), plain(target["gfx"]));
  return target["device"].is_null() ? "-" : plain(target["device"]["name"]);
}

std::string with_tolerance(const Json& variant, const Json& result) {
  return std::string(trim(plain(variant, "") + " " + result.value("tolerance", "")));
}

std::string next_line(const char* command, const Json& result, const std::string& options) {
  return strf("Next: vkreplay {} {}{}\n", command, shell_word(plain(result["path"])),
              options.empty() ? "" : " " + options);
}

std::string place_text(const Json& entry) {
  if (!entry["line"].is_null()) return strf("{}:{}", plain(entry["file"]), plain(entry["line"]));
  return entry.contains("block") ? "block %" + plain(entry["block"]) : "";
}

std::string finding_line(const Json& finding) {
  const std::string place = place_text(finding);
  std::string text = (place.empty() ? "" : place + ": ") + plain(finding["message"]);
  if (!finding["invocation"].is_null())
    text += strf(" (invocation {}; {})", grid(finding["invocation"]),
                 count_text(finding["count"], "time"));
  return text;
}

std::string statistics_line(const Json& statistics) {
  std::vector<std::string> parts;
  for (const auto& [key, text] : statistic_names())
    if (!statistics[key].is_null()) parts.push_back(strf("{} {}", plain(statistics[key]), text));
  // A driver whose names we do not know.
  if (parts.empty())
    for (const auto& item : statistics["driver"].items())
      parts.push_back(strf("{}: {}", item.key(), plain(item.value())));
  return join(parts, ", ");
}

std::string mix_line(const Json& entry) {
  if (!entry.contains("instruction_mix")) return "";
  if (entry["instruction_mix"].is_null())
    return "no ISA: " + plain(entry["unmeasured"]["instruction_mix"]);
  std::vector<std::string> parts;
  for (const auto& kind : entry["instruction_mix"].items())
    parts.push_back(strf("{} {}", plain(kind.value()), kind.key()));
  return join(parts, ", ");
}

std::string percent(const Json& share) {
  return share.is_null() ? "-" : strf("{:.1f}%", 100 * share.get<double>());
}

std::string interval_text(const Json& interval) {
  return interval.is_null()
             ? "-"
             : strf("{:.3f} to {:.3f}", interval[0].get<double>(), interval[1].get<double>());
}

std::string in_application_line(const Json& result) {
  const Json known = result.value("in_application", Json());
  if (known.is_null()) return "";
  if (known["median_ns"].is_null())
    return "not timed, since capturing was under way; `capture --top` times it in a run of its own";
  return strf(
      "{} median over {}{}", time_text(known["median_ns"]), count_text(known["count"], "dispatch"),
      known["share"].is_null() ? "" : strf(", {} of its GPU time", percent(known["share"])));
}

std::string conditions_line(const Json& conditions) {
  const std::string caches = conditions["caches"];
  return strf("{}{}, caches {}{}{}", plain(conditions["mode"]),
              conditions["restored"] == true ? ", memory restored each time" : "",
              caches == "app" ? "as in the application" : caches,
              caches == "flushed" ? strf(" with {} MB", plain(conditions["flush_mb"])) : "",
              conditions.value("queue", "") == "compute" ? ", compute queue" : "");
}

std::string unmeasured(const Json& result, const char* key) {
  return "none: " + plain(result["unmeasured"][key]);
}

std::string note_lines(const Json& result) {
  std::string text;
  for (const Json& note : result.value("notes", Json::array()))
    text += strf("note: {}\n", plain(note));
  return text;
}

std::string each_capture(const Json& result, std::string (*one)(const Json&)) {
  if (!result.contains("captures")) return one(result);
  std::vector<std::string> parts;
  for (const Json& capture : result["captures"])
    parts.push_back(capture.contains("error") ? strf("{}: {}\n", plain(capture["path"]),
                                                     plain(capture["error"]["message"]))
                                              : one(capture));
  return join(parts, "\n") + note_lines(result);
}

}  // namespace vkr::report
