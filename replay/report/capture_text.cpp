#include "replay/report/capture_text.h"

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string single_capture_text(const NewCapture& one) {
  Table table;
  table.add(
      {"folder", strf("{} ({})", one.capture.path, size_text(one.size_on_disk_bytes.value_or(0)))});
  table.add({"replay", check_lines(one.check)});
  if (one.in_application)
    table.add({"in the application", in_application_line(one.in_application)});
  return strf("Captured {}\n{}{}", title(one.capture), table.text("  "), note_lines(one.notes));
}

std::string captured_set_text(const std::vector<NewCapture>& captures) {
  Table table({"capture", ">size", ">time there", ">share", "replay"});
  for (const NewCapture& one : captures) {
    const InApplication known = one.in_application.value_or(InApplication());
    table.add({one.capture.path, size_text(one.size_on_disk_bytes.value_or(0)),
               known.median_ns ? time_text(*known.median_ns) : "-", percent(known.share),
               check_lines(one.check)});
  }
  return strf("Captured {} dispatches\n{}", captures.size(), table.text("  "));
}

}  // namespace

std::string capture_text(const CaptureResult& result) {
  const std::vector<NewCapture>& captures = result.captures;
  std::string text;
  if (captures.size() == 1) text = single_capture_text(captures[0]);
  if (captures.size() > 1) text = captured_set_text(captures);
  for (const NewCapture& failed : result.failed)
    text += strf(
        "Not kept, since its replay does not prove it (--no-validate would keep it, for `sanitize` "
        "to look for stray reads): {}\n{}",
        title(failed.capture), indented(check_lines(failed.check)));
  for (const std::string& refusal : result.refused) text += strf("Left out: {}\n", refusal);
  return text + note_lines(result.notes) +
         (captures.empty() ? "" : next_line("run", result.output));
}

std::string trim_text(const TrimResult& result) {
  Table table({"capture", ">before", ">now", "replay"});
  std::string notes;
  for (const TrimmedCapture& one : result.captures) {
    table.add({one.capture.path, size_text(one.size_before_bytes),
               size_text(one.size_on_disk_bytes.value_or(one.size_before_bytes)),
               check_lines(one.check)});
    notes += note_lines(one.notes);
  }
  return table.text() + notes + next_line(result.is_pack ? "check" : "pack", result.path);
}

}  // namespace vkr::report
