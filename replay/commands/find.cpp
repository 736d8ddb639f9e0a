#include "replay/commands/find.h"

#include <algorithm>

#include "common/format/watch.h"
#include "common/os/deadline.h"
#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "common/os/system.h"
#include "replay/application/profiled_run.h"
#include "replay/find/dispatch_examiner.h"
#include "replay/find/hazard_examiner.h"
#include "replay/process/progress.h"

namespace vkr::commands {
namespace {

// A search for NaNs runs the application again for each shader whose large inputs it needs.
constexpr size_t kMaxRunsOfSearch = 4;

void expect_consistent_search(const FindRequest& request) {
  if (request.with_infinities && request.kind != FaultKind::kNan)
    throw Error::bad_input("--inf goes with `find nan`");
  if (!request.reference.empty() && request.kind != FaultKind::kDiffers)
    throw Error::bad_input("--reference goes with `find differs`");
  if (request.reference == kOriginalReference && os::variable("VKREPLAY_REPLACE").empty())
    throw Error::bad_input(
        "--reference original needs a folder of replacements in VKREPLAY_REPLACE");
  if (!is_vacant(request.output))
    throw Error::bad_input("{} already exists; name another folder", request.output.string());
}

Watch watch_for(const FindRequest& request) {
  if (request.kind == FaultKind::kNan) return request.with_infinities ? Watch::kInf : Watch::kNan;
  if (request.kind == FaultKind::kHang) return Watch::kHang;
  return request.reference == kOriginalReference ? Watch::kReplaced : Watch::kAll;
}

os::Environment layer_request(const FindRequest& request, const Path& inbox,
                              const std::vector<std::string>& whole_shaders) {
  const auto milliseconds = [](double time_s) {
    return static_cast<uint32_t>(std::min<double>(time_s * 1000, UINT32_MAX));
  };
  const std::string replacements = os::variable("VKREPLAY_REPLACE");
  os::Environment variables{
      {"VKREPLAY_OUTPUT", inbox.string()},
      {"VKREPLAY_REPLACE", replacements.empty() ? "" : absolute_path(replacements).string()},
      {"VKREPLAY_FIND",
       strf("{},{},{},{},{},{}", name_of(watch_for(request)), milliseconds(request.skip_s),
            request.skip_first, milliseconds(request.time_limit_s),
            milliseconds(request.replay.isolation.timeout_s), join(whole_shaders, ","))}};
  if (os::variable("VKREPLAY_STAGING_MB").empty())
    variables["VKREPLAY_STAGING_MB"] = strf("{}", os::physical_memory_bytes() / 4 >> 20);
  // Any dispatch may be the earlier one of a hazard, so the selector is applied only later.
  const Selector selector = request.kind == FaultKind::kHazard ? Selector() : request.selector;
  variables.insert({{"VKREPLAY_NAME", selector.name},
                    {"VKREPLAY_SHADER", selector.shader},
                    {"VKREPLAY_GROUPS", selector.groups ? groups_text(*selector.groups) : ""},
                    {"VKREPLAY_COUNT", request.kind == FaultKind::kHazard ? "1" : ""}});
  return variables;
}

// Hands the captures that the layer writes to an examiner, while the application runs.
class Inbox {
 public:
  Inbox(const Path& parent, Examiner& examiner) : scratch_(parent), examiner_(examiner) {
    make_folders(path());
    make_folders(taken());
  }

  Path path() const { return scratch_.path() / "new"; }

  // Returns false if there was nothing new.
  bool examine_new() {
    constexpr size_t kMaxBatch = 64;
    std::set<Path> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(path()))
      if (!entry.path().filename().string().starts_with('.')) names.insert(entry.path().filename());
    if (names.empty()) return false;
    // A listing may miss a capture that appears meanwhile, and still show the next. A second one
    // cannot.
    for (const fs::directory_entry& entry : fs::directory_iterator(path()))
      if (const Path name = entry.path().filename();
          !name.string().starts_with('.') && name < *names.rbegin())
        names.insert(name);
    std::vector<CaptureFolder> batch;
    for (const Path& name : names) {
      if (batch.size() == kMaxBatch) break;
      fs::rename(path() / name, taken() / name);
      held_.insert(batch.emplace_back(taken() / name).path());
    }
    const std::set<Path> needed = examiner_.examine(batch);
    for (const Path& folder : std::exchange(held_, needed))
      if (!needed.contains(folder)) fs::remove_all(folder);
    return true;
  }

  // Lets a layer that waits for room go on.
  void close() const {
    std::error_code ignored;
    fs::rename(path(), scratch_.path() / "closed", ignored);
  }

 private:
  Path taken() const { return scratch_.path() / "taken"; }

  ScratchFolder scratch_;
  Examiner& examiner_;
  std::set<Path> held_;
};

process::ApplicationResult run_watched(const FindRequest& request, process::ApplicationRun run,
                                       Examiner& examiner,
                                       const std::vector<std::string>& whole_shaders) {
  Inbox inbox(run.scratch_parent, examiner);
  run.request = layer_request(request, inbox.path(), whole_shaders);
  const Deadline limit(request.skip_s + request.time_limit_s);
  const auto show_progress = [&](uint64_t in_layer) {
    process::progress(
        strf("{} examined", count_text(examiner.result.examined + in_layer, "dispatch")));
  };
  bool is_closed = false;
  run.should_stop = [&](const process::LayerStatus& layer) {
    inbox.examine_new();
    show_progress(layer.examined);
    if (!examiner.is_done(limit.passed())) return false;
    inbox.close();
    return is_closed = true;
  };
  process::ApplicationResult ran = process::run_application(run);
  while (!is_closed && !examiner.is_done(false) && inbox.examine_new())
    show_progress(ran.layer.examined);
  examiner.result.examined += ran.layer.examined;
  for (const auto& [key, one] : ran.layer.unexamined)
    if (!examiner.result.found || examiner.result.ranking)
      examiner.skip({one.shape.name.empty() ? one.shape.shader : one.shape.name, one.shape.shader,
                     one.shape.groups},
                    one.reason, one.shape.count);
  return ran;
}

// A run is clean only if it has ended well, and every dispatch was examined.
void judge_run(const FindRequest& request, const process::ApplicationResult& ran,
               FindResult& result) {
  const std::string program = os::program_name(request.application);
  result.application = application_end(ran);
  result.notes.add(ran.layer.failures);
  if (!ran.layer.loaded) throw Error::could_not("{}", process::explain_not_loaded(program));
  if (result.found) return result.raise(kDiffers);
  if (result.examined == 0 && result.skipped.empty())
    throw Error::could_not("nothing was examined: {}",
                           !ran.layer.failures.empty() ? ran.layer.failures[0]
                           : ran.layer.matches == 0 || request.kind == FaultKind::kHazard
                               ? explain_no_match(request.selector, 0, 0, ran.layer.seen)
                               : "no matching dispatch ran to its end after --skip and "
                                 "--skip-first, with a replacement if one is needed");
  // A program may well report its wrong output by its status, but one that is killed leaves work
  // unseen.
  if (!ran.has_succeeded()) result.notes.add(strf("{} {}", program, ran.exit.describe()));
  if (!result.skipped.empty() || !ran.layer.failures.empty() || ran.interrupted ||
      (ran.exit.signal != 0 && !ran.stopped))
    result.raise(kCouldNot);
}

std::string next_command(const FindRequest& request, const FoundDispatch& found) {
  const std::string folder = shell_word(request.output.string());
  std::string show =
      strf("vkreplay show {}{}", folder, found.binding.empty() ? "" : " " + found.binding);
  if (request.kind == FaultKind::kNan) return show;
  if (request.kind == FaultKind::kUnstable) return "vkreplay sanitize " + folder;
  if (request.kind == FaultKind::kHazard) return "vkreplay info " + folder;
  if (request.kind == FaultKind::kHang) return "vkreplay show " + folder;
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

  FindResult result;
  process::ApplicationResult ran;
  if (request.kind == FaultKind::kHazard) {
    HazardExaminer examiner(request, staged);
    ran = run_watched(request, run, examiner, {});
    result = std::move(examiner.result);
  } else {
    std::optional<os::RepeatedStdin> input;
    if (request.kind == FaultKind::kNan) run.input = &input.emplace();
    std::optional<DispatchName> suspect;
    for (std::vector<std::string> whole_shaders;;) {
      DispatchExaminer examiner(request, staged);
      ran = run_watched(request, run, examiner, whole_shaders);
      const bool needs_inputs = !examiner.needs_inputs_of().empty();
      if (needs_inputs) suspect = examiner.suspect();
      if (needs_inputs && whole_shaders.size() + 1 < kMaxRunsOfSearch && !ran.interrupted) {
        process::print_message(strf(
            "{} (occurrence {}) may have stored a NaN; running again to copy its large inputs too",
            suspect->name, suspect->occurrence));
        whole_shaders.push_back(examiner.needs_inputs_of());
        continue;
      }
      if (suspect && !examiner.result.found &&
          (needs_inputs || examiner.result.notes.all().empty()))
        examiner.skip(*suspect, strf("occurrence {} left a NaN in its output, and could not be "
                                     "captured with its inputs in another run",
                                     suspect->occurrence));
      result = std::move(examiner.result);
      break;
    }
  }
  result.kind = request.kind;
  judge_run(request, ran, result);
  if (!result.found) return result;
  if (!move_if_vacant(staged, output))
    throw Error::could_not("{} was made by something else in the meantime",
                           request.output.string());
  result.output = request.output.string();
  result.next = next_command(request, *result.found);
  return result;
}

}  // namespace vkr::commands
