#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string escaped(const std::string& text) {
  // Through JSON and back, which replaces whatever is not UTF-8.
  const std::string clean = Json::parse(json_line(printable(text)));
  std::string out;
  for (size_t i = 0; i < clean.size(); ++i) {
    const char c = clean[i];
    // XML has no U+FFFE or U+FFFF.
    const bool barred =
        i >= 2 && (c == '\xBE' || c == '\xBF') && clean.compare(i - 2, 2, "\xEF\xBF") == 0;
    if (std::string_view("<>&\"\n").find(c) != std::string_view::npos)
      out += strf("&#{};", static_cast<int>(c));
    else
      out += barred ? '\xBD' : c;
  }
  return out;
}

}  // namespace

std::string check_junit(const Json& result) {
  std::string cases;
  size_t failures = 0;
  size_t errors = 0;
  for (const Json& entry : result["captures"]) {
    const Json& check = entry["check"];
    const std::string verdict = check["verdict"];
    const std::string suite = entry.contains("device") ? device_line(entry["device"])
                                                       : plain(entry["driver"], "vkreplay");
    cases += strf("    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3f}\">\n",
                  escaped(plain(entry["path"]) +
                          (entry["variant"].is_null() ? "" : " " + plain(entry["variant"]))),
                  escaped(suite), entry["wall_s"].get<double>());
    if (verdict != "bit-exact" && verdict != "within-tolerance") {
      const bool is_error = verdict == "not-checked";
      ++(is_error ? errors : failures);
      cases += strf("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                    is_error ? "error" : "failure", verdict,
                    escaped(plain(check["reason"], "the output differs from the application's")),
                    escaped(check_lines(check)));
    }
    cases += "    </testcase>\n";
  }
  const std::string totals = strf(R"(name="vkreplay check" tests="{}" failures="{}" errors="{}")",
                                  result["captures"].size(), failures, errors);
  return strf(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n{1}  "
      "</testsuite>\n</testsuites>\n",
      totals, cases);
}

}  // namespace vkr::report
