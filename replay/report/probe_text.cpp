// Results of `branches`, `sanitize` and `pgo`.
#include <algorithm>
#include <map>

#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string probe_heading(const Json& result) {
  Table table;
  if (!result["variant"].is_null()) table.add({"variant", result["variant"]});
  table.add({"device", device_line(result["device"])});
  table.add({"output", check_lines(result["check"])});
  if (const Json overhead = result.value("overhead", Json()); !overhead.is_null())
    table.add({"time", strf("{} instrumented, {:.2f} times the plain {}",
                            time_text(overhead["instrumented_ns"]), overhead["ratio"].get<double>(),
                            time_text(overhead["plain_ns"]))});
  return title(result) + "\n" + table.text("  ") + "\n";
}

std::string source_listing(const Json& source, const Json& branches) {
  Table table({">line", ">invocations", ">heat", "branch", plain(source["file"])});
  for (const AnnotatedLine& line : annotate(source, branches))
    if (!line.invocations.empty())
      table.add({strf("{}", line.number), line.invocations, line.heat, line.branches, line.text});
  return table.text() + "\n";
}

std::string block_listing(const Json& result) {
  const auto work = [](const Json& block) {
    return block["invocations"].get<double>() * block["instructions"].get<double>();
  };
  double total = 0;
  for (const Json& block : result["blocks"]) total += work(block);
  std::map<uint64_t, Json> branches;
  for (const Json& branch : result["branches"]) branches[branch["block"]] = branch;
  Table table({"function", ">block", ">invocations", ">heat", "kind", "branch"});
  for (const Json& block : result["blocks"]) {
    const auto branch = branches.find(block["block"]);
    const bool chooses = branch != branches.end();
    if (!chooses && block["instructions"] == 0) continue;
    table.add({block["function"], "%" + plain(block["block"]),
               block["invocations"] == 0 ? "dead" : plain(block["invocations"]),
               work(block) > 0.0005 * total ? percent(work(block) / total) : "",
               chooses ? plain(branch->second["kind"]) : "",
               chooses ? branch_text({branch->second}) : ""});
  }
  return table.text() +
         strf("\nFor lines of source: vkreplay source {}\n", shell_word(plain(result["path"])));
}

std::string one_branches(const Json& result) {
  std::string text = probe_heading(result);
  for (const Json& source : result["sources"]) text += source_listing(source, result["branches"]);
  if (result["sources"].empty()) text += block_listing(result);
  return text +
         strf("Heat is the share of executed SPIR-V instructions. A subgroup has {} lanes here.\n",
              plain(result["subgroup_size"])) +
         note_lines(result);
}

std::string one_sanitize(const Json& result) {
  std::string text = probe_heading(result);
  size_t faults = 0;
  for (const Json& finding : result["findings"]) {
    faults += finding["permitted"] == true ? 0 : 1;
    text += strf(
        "{}: {}\n",
        finding["permitted"] == true ? "permitted by robust buffer access" : plain(finding["kind"]),
        finding_line(finding));
  }
  if (faults > 0)
    text += strf("{}.\n", count_text(faults, "fault"));
  else
    text += strf("No fault in {}, on these inputs.\n", count_text(result["checks"], "check"));
  return text + note_lines(result);
}

std::string one_pgo(const Json& result) {
  std::string text;
  if (result["baseline"].is_null()) {
    text = strf("{}\ninstrumented: {}\n{}", title(result), check_lines(result["check"]),
                note_lines(result));
  } else {
    Json all = result;
    all["variants"] = result["candidates"];
    text = contest_text(all);
  }
  if (result["untried"] != 0)
    text += strf("\n{} colder hints were not tried; --max-candidates gives more.\n",
                 plain(result["untried"]));
  if (!result["withheld"].empty())
    text += "\nRarely taken, but not marked as cold, since subgroups split there:\n";
  for (const Json& hint : result["withheld"])
    text += strf("  {}: {}\n", place_text(hint), plain(hint["reason"]));
  const auto unsure = std::ranges::count_if(result["candidates"], [](const Json& one) {
    return one["verdict"] == "unsure" && !one["time_ratio"].is_null();
  });
  if (result["candidates"].empty()) return text + "\nThere is no hint to try.\n";
  if (result["winner"].is_null())
    return text + (unsure == 0 ? "\nNothing helped.\n"
                               : strf("\nNothing helped clearly; of {} we cannot tell.\n",
                                      count_text(unsure, "hint")));
  const Json& fresh = result["variants"][0];
  text += strf("\nMeasured afresh, this takes {:.3f} of the time ({}):\n",
               fresh["time_ratio"].get<double>(), interval_text(fresh["interval"]));
  for (const Json& hint : result["winner"]["hints"])
    text += strf("  {}: {} ({})\n", place_text(hint),
                 plain(hint["attribute"], "branch weights, which GLSL cannot say"),
                 plain(hint["reason"]));
  const Json& winner = result["winner"];
  return text + "Attributes need GL_EXT_control_flow_attributes.\n" +
         (winner["spirv"].is_null()
              ? unmeasured(winner, "spirv") + "\n"
              : strf("Next: vkreplay try {} --spirv {} -- APP\n", shell_word(plain(result["path"])),
                     shell_word(plain(winner["spirv"]))));
}

}  // namespace

std::string branches_text(const Json& result) {
  return each_capture(result, one_branches) + next_line("pgo", result);
}
std::string sanitize_text(const Json& result) {
  const Json first = result.value("captures", Json::array({result}))[0];
  const Json variant = first.value("variant", Json());
  return each_capture(result, one_sanitize) + next_line(variant.is_null() ? "branches" : "compare",
                                                        result, with_tolerance(variant, first));
}
std::string pgo_text(const Json& result) { return each_capture(result, one_pgo); }

}  // namespace vkr::report
