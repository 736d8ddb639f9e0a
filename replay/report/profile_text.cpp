#include "replay/report/profile_text.h"

#include <cmath>
#include <set>

#include "replay/model/json.h"
#include "replay/model/private_text.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

std::string row_name(const ProfileRow& row) {
  if (!row.name.empty()) return row.name;
  return row.label.empty() ? "(unnamed)" : strf("(label {})", row.label);
}

std::string replaced_mark(const ProfileRow& row) {
  if (row.replaced == 0) return "";
  return row.replaced == row.count ? " (replaced)" : strf(" ({} replaced)", row.replaced);
}

// The specialization constants that tell a row from others with its name, shader and grid. Such
// rows come from one shader that serves several data types, as ggml's matmul does.
std::string differing_constants(const ProfileRow& row, const std::vector<ProfileRow>& rows) {
  constexpr size_t kMaxShown = 3;
  std::set<uint32_t> ids;
  for (const ProfileRow& other : rows) {
    if (other.groups != row.groups || other.shader != row.shader || other.name != row.name)
      continue;
    for (const auto& [id, value] : row.specialization)
      if (const auto theirs = other.specialization.find(id);
          theirs == other.specialization.end() || theirs->second != value)
        ids.insert(id);
  }
  std::string text;
  size_t shown = 0;
  for (const uint32_t id : ids)
    if (shown++ < kMaxShown) text += strf(" (spec {}={})", id, bits_of(row.specialization.at(id)));
  return text;
}

std::string chains_text(const std::vector<ProfileChain>& chains) {
  constexpr size_t kMaxShown = 3;
  std::string text;
  for (const ProfileChain& chain : std::span(chains).first(std::min(chains.size(), kMaxShown)))
    text += strf("  {}, {}: about {} of the GPU time ({}, {} and {} each time)\n    {}\n",
                 join(chain.names, " + "), count_text(chain.count, "time"), percent(chain.share),
                 count_text(chain.launches, "launch"),
                 count_text(std::lround(chain.barriers), "barrier"), size_text(chain.bytes),
                 chain.capture_command);
  return text.empty() ? "" : "\nFusing these into one shader could save:\n" + text + "\n";
}

// A spreadsheet would run a cell that starts like a formula, so such a cell gets an apostrophe.
std::string csv_text(const std::optional<std::string>& value) {
  if (!value) return "";
  const std::string text = printable(*value);
  const bool like_formula =
      !trim(text).empty() && std::string_view("=+-@").find(trim(text)[0]) != std::string_view::npos;
  return strf("\"{}{}\"", like_formula ? "'" : "", replace_all(text, "\"", "\"\""));
}

std::string csv_number(std::optional<double> value) { return value ? number_text(*value) : ""; }

std::string csv_line(const ProfileRow& row) {
  std::vector<std::string> sizes;
  for (const uint64_t size : row.sizes_bytes.value_or(std::vector<uint64_t>()))
    sizes.push_back(whole_text(size));
  return join(
      {csv_text(row.name), csv_text(row.label), csv_text(row.shader), groups_text(row.groups),
       whole_text(row.count), csv_number(row.total_ns.value), csv_number(row.share.value),
       csv_number(row.median_ns.value), csv_number(row.spread.value), csv_number(row.min_ns.value),
       csv_number(row.max_ns.value), csv_number(row.invocations),
       csv_number(row.ns_per_invocation.value), csv_text(row.push_constants),
       row.sizes_bytes ? csv_text("[" + join(sizes, ",") + "]") : "",
       row.capture_command.empty() ? "" : csv_text(shareable_command(row.capture_command))},
      ",");
}

}  // namespace

std::string difference_of(const ProfileRow& row, const std::vector<ProfileRow>& rows) {
  constexpr size_t kMaxShown = 6;
  if (!row.push_constants && !row.sizes_bytes)
    return row.push_kinds > 1 ? strf("{} kinds", row.push_kinds) : "";
  const std::vector<uint64_t> sizes = row.sizes_bytes.value_or(std::vector<uint64_t>());
  std::vector<std::string> pushed;
  std::set<size_t> differing_sizes;
  for (const ProfileRow& other : rows) {
    if (other.shader != row.shader || other.groups != row.groups ||
        other.specialization != row.specialization)
      continue;
    pushed.push_back(other.push_constants.value_or(""));
    for (size_t i = 0; other.sizes_bytes && i < std::min(sizes.size(), other.sizes_bytes->size());
         ++i)
      if (sizes[i] != (*other.sizes_bytes)[i]) differing_sizes.insert(i);
  }
  std::vector<std::string> parts = push_differences(row.push_constants.value_or(""), pushed);
  for (const size_t i : differing_sizes)
    if (parts.size() < kMaxShown) parts.push_back(size_text(sizes[i]));
  return join(parts, ", ");
}

std::string profile_text(const ProfileResult& result, size_t max_rows) {
  const std::vector<ProfileRow>& rows = result.rows;
  Table table({">#", ">share", ">total", ">count", ">median", ">spread", ">an invocation", "shader",
               "groups", ">occurrence", "name", ""});
  bool hides_kinds = false;
  for (size_t i = 0; i < std::min(max_rows, rows.size()); ++i) {
    const ProfileRow& row = rows[i];
    hides_kinds = hides_kinds || row.push_kinds > 1;
    table.add({whole_text(i + 1), percent(row.share.value), fine_time_text(row.total_ns.value),
               whole_text(row.count), fine_time_text(row.median_ns.value),
               percent(row.spread.value), fine_time_text(row.ns_per_invocation.value),
               row.shader.substr(0, 8), groups_text(row.groups), whole_text(row.occurrence),
               row_name(row) + differing_constants(row, rows) + replaced_mark(row),
               difference_of(row, rows)});
  }
  std::string text =
      strf("{} on {}; {} of GPU time ({})\n\n{}", count_text(result.count, "dispatch"),
           devices_line(result.devices), fine_time_text(result.total_ns.value),
           name_of(result.mode), table.text());
  if (rows.size() > max_rows)
    text += strf("and {} more; --count shows them\n", rows.size() - max_rows);
  if (hides_kinds) text += "Kinds differ in their push constants; --split push tells them apart.\n";
  text += chains_text(result.chains) + note_lines(result.notes);
  if (!rows.empty() && !rows[0].capture_command.empty())
    text +=
        strf("Next, for row 1, and likewise by any row's shader, groups and occurrence:\n  {}\n",
             rows[0].capture_command);
  return text;
}

std::string profile_csv(const ProfileResult& result) {
  std::string text =
      "name,label,shader,groups_x,groups_y,groups_z,count,total_ns,share,median_ns,spread,min_ns,"
      "max_ns,invocations,ns_per_invocation,push_constants,sizes_bytes,capture\r\n";
  for (const ProfileRow& row : result.rows) text += csv_line(row) + "\r\n";
  return text;
}

}  // namespace vkr::report
