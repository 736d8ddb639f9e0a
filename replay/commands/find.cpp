#include "replay/commands/find.h"

#include "common/os/program_name.h"
#include "replay/application/profiled_run.h"
#include "replay/find/verdicts.h"

namespace vkr::commands {
namespace {

void expect_consistent_search(const FindRequest& request) {
  if (request.with_infinities && request.kind && request.kind != FaultKind::kNan)
    throw Error::bad_input("--inf goes with `find nan`");
  if (!request.reference.empty() && request.kind != FaultKind::kDiffers)
    throw Error::bad_input("--reference goes with `find differs`");
  if (request.reference == kOriginalReference && os::variable("VKREPLAY_REPLACE").empty())
    throw Error::bad_input(
        "--reference original needs a folder of replacements in VKREPLAY_REPLACE");
  if (!is_vacant(request.output))
    throw Error::bad_input("{} already exists; name another folder", request.output.string());
}

std::string crash_text(const std::string& program, const WatchedRun& run) {
  if (run.has_device_stopped)
    return strf("the device of {} was lost or stopped answering", program);
  if (run.ran.exit.signal != 0 && !run.ran.stopped && !run.ran.interrupted)
    return strf("{} {}", program, run.ran.exit.describe());
  return "";
}

std::string explain_nothing_examined(const FindRequest& request, const std::string& program,
                                     const process::ApplicationResult& ran) {
  if (!ran.layer.failures.empty()) return ran.layer.failures[0];
  if (ran.layer.matches == 0)
    return (ran.has_succeeded() ? "" : strf("{} {}, and ", program, ran.exit.describe())) +
           explain_no_match(request.selector, 0, 0, ran.layer.seen);
  if (!ran.has_succeeded())
    return strf("{} {} before a matching dispatch had run to its end", program,
                ran.exit.describe());
  return "no matching dispatch ran to its end after --skip and --skip-first, with a replacement if "
         "one is needed";
}

// A run is clean only if it has ended well, and every dispatch was examined.
void judge_run(const FindRequest& request, const WatchedRun& run, FindResult& result) {
  const process::ApplicationResult& ran = run.ran;
  const std::string program = os::program_name(request.application);
  result.application = application_end(ran);
  result.notes.add(ran.layer.failures);
  if (!ran.layer.loaded)
    throw Error::could_not("{}{}",
                           ran.has_succeeded() ? "" : strf("{} {}. ", program, ran.exit.describe()),
                           process::explain_not_loaded(program));
  result.crash = crash_text(program, run);
  if (result.found) return result.raise(kDiffers);
  if (result.examined == 0 && result.skipped.empty() && result.not_sought.empty() &&
      result.crash.empty())
    throw Error::could_not("nothing was examined: {}",
                           explain_nothing_examined(request, program, ran));
  if (run.has_device_stopped && request.kind != FaultKind::kHang)
    result.notes.add("`vkreplay find hang` names the dispatch in which the device stops");
  // A program may well report its wrong output by its status.
  if (!ran.has_succeeded() && result.crash.empty())
    result.notes.add(strf("{} {}", program, ran.exit.describe()));
  if (!result.skipped.empty() || !result.not_sought.empty() || !ran.layer.failures.empty() ||
      ran.interrupted || !result.crash.empty())
    result.raise(kCouldNot);
}

std::string next_command(const FindRequest& request, const FoundDispatch& found) {
  const std::string folder = shell_word(request.output.string());
  std::string show =
      strf("vkreplay show {}{}", folder, found.binding.empty() ? "" : " " + found.binding);
  using enum FaultKind;
  if (found.kind == kNan || found.kind == kUnwritten || found.kind == kHang) return show;
  if (found.kind == kUnstable || found.kind == kFault) return "vkreplay sanitize " + folder;
  if (found.kind == kHazard || found.kind == kMisuse) return "vkreplay info " + folder;
  if (const Path original = request.output / "original.spv"; fs::exists(original)) {
    const CaptureFolder capture(request.output);
    const ReplacedDispatch& own = *capture.capture().replaced;
    const bool only_code =
        own.groups == capture.capture().groups &&
        own.push_constants == capture.capture().push_constants &&
        specialization_key(own.pipeline) == specialization_key(capture.capture().pipeline);
    return only_code ? strf("{} --spirv {}", show, shell_word(original.string())) : show;
  }
  return strf("{} --driver {}", show, shell_word(reference_driver(request.reference)));
}

}  // namespace

FindResult find(const FindRequest& request) {
  expect_consistent_search(request);
  const Path output = absolute_path(request.output);
  make_folders(output.parent_path());
  const ScratchFolder scratch(output.parent_path());
  const Path staged = scratch.path() / "found";
  process::ApplicationRun run{
      request.application, {}, request.replay.isolation.driver, request.quiet_stdout};
  run.scratch_parent = scratch.path();
  run.lifetime = request.lifetime;

  // The other kinds never run the application again.
  using enum FaultKind;
  std::optional<os::RepeatedStdin> input;
  if (!request.kind || request.kind == kNan || request.kind == kHazard || request.kind == kMisuse)
    run.input = &input.emplace();

  auto [all, watched] = search_for_faults(request, run, scratch.path());
  FindResult result;
  result.kind = request.kind;
  for (const Fault& fault : all.faults) result.all.push_back(fault.found);
  if (!result.all.empty()) result.found = result.all[0];
  result.examined = all.examined;
  result.skipped = all.skipped;
  result.ranking = all.ranking;
  result.not_sought = all.not_sought;
  result.notes = all.notes;
  judge_run(request, watched, result);
  if (!result.found || !all.faults[0].write_capture) return result;
  all.faults[0].write_capture(staged);
  if (!move_if_vacant(staged, output))
    throw Error::could_not("{} was made by something else in the meantime",
                           request.output.string());
  result.output = request.output.string();
  result.next = next_command(request, *result.found);
  return result;
}

}  // namespace vkr::commands
