#include "replay/report/check_junit.h"

#include "replay/model/json.h"
#include "replay/report/check_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string xml_escaped(const std::string& text) {
  const std::string clean = valid_utf8(printable(text));
  std::string out;
  for (size_t i = 0; i < clean.size(); ++i) {
    const char c = clean[i];
    // XML allows neither U+FFFE nor U+FFFF, so they become U+FFFD.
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

std::string check_junit(const CheckResult& result) {
  std::string cases;
  size_t failures = 0;
  size_t errors = 0;
  for (const CheckEntry& entry : result.entries) {
    const OutputCheck& check = entry.check;
    std::string suite = entry.driver.empty() ? "vkreplay" : entry.driver;
    if (entry.device) suite = device_line(*entry.device);
    cases +=
        strf("    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3f}\">\n",
             xml_escaped(entry.capture.path + (entry.variant.empty() ? "" : " " + entry.variant)),
             xml_escaped(suite), entry.wall_s.value_or(0));
    // A variant can pass on the captured inputs and then have its other checks cut short.
    const bool is_error = check.verdict == OutputVerdict::kNotChecked ||
                          (check.passed() && entry.judgement.status == VariantStatus::kNotChecked);
    if (!entry.variant.empty() && !entry.judgement.checks.empty()) {
      cases += "      <properties>\n";
      for (const VariantCheck& one : entry.judgement.checks)
        cases += strf("        <property name=\"{}\" value=\"{}\"/>\n", name_of(one.name),
                      name_of(one.outcome));
      cases += "      </properties>\n";
    }
    if (!check.passed() || is_error) {
      ++(is_error ? errors : failures);
      const std::string reason = check.passed() ? entry.judgement.why_not_checked() : check.reason;
      cases += strf(
          "      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n", is_error ? "error" : "failure",
          name_of(is_error ? OutputVerdict::kNotChecked : check.verdict),
          xml_escaped(reason.empty() ? "the output differs from the application's" : reason),
          xml_escaped(check_entry_lines(entry)));
    } else if (entry.exit_status != kFine) {
      ++failures;
      cases +=
          strf("      <failure type=\"suspect\" message=\"the variant is suspect\">{}</failure>\n",
               xml_escaped(check_entry_lines(entry)));
    }
    if (entry.matched_by && !entry.notes.all().empty())
      cases += strf("      <system-out>{}</system-out>\n", xml_escaped(note_lines(entry.notes)));
    cases += "    </testcase>\n";
  }
  const std::string totals = strf(R"(name="vkreplay check" tests="{}" failures="{}" errors="{}")",
                                  result.entries.size(), failures, errors);
  return strf(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n{1}  "
      "</testsuite>\n</testsuites>\n",
      totals, cases);
}

}  // namespace vkr::report
