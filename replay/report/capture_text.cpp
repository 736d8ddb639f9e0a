#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {

std::string capture_text(const Json& result) {
  const Json& captures = result["captures"];
  std::string text;
  Table table;
  if (captures.size() == 1) {
    const Json& capture = captures[0];
    table.add({"folder",
               strf("{} ({})", plain(capture["path"]), size_text(capture["size_on_disk_bytes"]))});
    table.add({"replay", check_lines(capture["check"])});
    if (!in_application_line(capture).empty())
      table.add({"in the application", in_application_line(capture)});
    text = strf("Captured {}\n{}{}", title(capture), table.text("  "), note_lines(capture));
  } else if (!captures.empty()) {
    table = Table({"capture", ">size", ">time there", ">share", "replay"});
    for (const Json& capture : captures) {
      const Json& known = capture["in_application"];
      const bool timed = !known.is_null() && !known["median_ns"].is_null();
      table.add({capture["path"], size_text(capture["size_on_disk_bytes"]),
                 timed ? time_text(known["median_ns"]) : "-", timed ? percent(known["share"]) : "-",
                 check_lines(capture["check"])});
    }
    text = strf("Captured {} dispatches\n{}", captures.size(), table.text("  "));
  }
  for (const Json& failed : result["failed"]) {
    Table lines;
    lines.add({check_lines(failed["check"])});
    text += strf(
        "Not kept, since its replay does not prove it (--no-validate would keep it, for `sanitize` "
        "to look for stray reads): {}\n{}",
        failed.contains("name") ? title(failed) : plain(failed["path"]), lines.text("  "));
  }
  for (const Json& refusal : result["refused"]) text += strf("Left out: {}\n", plain(refusal));
  text += note_lines(result);
  if (!captures.empty())
    text += strf("Next: vkreplay run {}\n", shell_word(plain(result["output"])));
  return text;
}

std::string trim_text(const Json& result) {
  Table table({"capture", ">before", ">now", "replay"});
  std::string notes;
  for (const Json& capture : result["captures"]) {
    table.add({capture["path"], size_text(capture["size_before_bytes"]),
               size_text(capture.value("size_on_disk_bytes", capture["size_before_bytes"])),
               check_lines(capture["check"])});
    notes += note_lines(capture);
  }
  const bool is_pack = plain(result["path"]).find(".vkr") != std::string::npos;
  return table.text() + notes + next_line(is_pack ? "check" : "pack", result);
}

std::string pack_text(const Json& result) {
  return strf("Wrote {} to {}{}\nNext: vkreplay run {}\n", count_text(result["count"], "capture"),
              plain(result["output"]),
              result.contains("size_bytes") ? strf(" ({})", size_text(result["size_bytes"])) : "",
              shell_word(plain(result["output"])));
}

}  // namespace vkr::report
