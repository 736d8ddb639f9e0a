// The commands of the editing loop.
#include <thread>

#include "common/os/signals.h"
#include "replay/cli/options.h"
#include "replay/commands/compare.h"
#include "replay/commands/history.h"
#include "replay/commands/pack.h"
#include "replay/commands/source.h"
#include "replay/commands/tune.h"
#include "replay/report/report.h"

namespace vkr::cli {
namespace {

[[noreturn]] void watch(const CompareRequest& request,
                        const std::function<std::string(const Json&)>& text) {
  for (;;) {
    const std::string compared = inputs_fingerprint(request);
    try {
      print_text(text(compare(request).json));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      print_progress(error.what());
    }
    print_progress("waiting for a change; Ctrl-C ends");
    // Until the files have changed, and then stood still for a moment.
    for (std::string last = compared;;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      os::throw_if_interrupted();
      const std::string now = inputs_fingerprint(request);
      if (std::exchange(last, now) == now && now != compared) break;
    }
  }
}

}  // namespace

Command source_command() {
  const auto shared = std::make_shared<SourceRequest>();
  SourceRequest& request = *shared;
  Command command{
      "source", "Put the shader's editable source in DIR/source/",
      "vkreplay source matvec --build llama.cpp/build\n  vkreplay source blur -- make -B shaders"};
  command.takes_application = true;
  add_capture_argument(command, request.path);
  command.option("--build", "BUILD_DIR", "The build folder of ggml or llama.cpp",
                 [&](Value text) { request.build = path_value(text); });
  command.option("--file", "FILE", "The shader's source file",
                 [&](Value text) { request.file = path_value(text); });
  command.option("--flags", "FLAGS", "The compiler's options for --file, in one argument",
                 [&](Value text) { request.flags = text; });
  command.flag("--assembly", "SPIR-V assembly, even where GLSL can be had", request.assembly);
  command.option("--candidates", "N",
                 "Compile up to N variants in the search (default for --build: 48)",
                 [&](Value text) { request.candidates = whole_number(text, 1); });
  command.flag("--force", "Discard edits that are there", request.force);
  command.flag("--patch", "Print the edits as a patch for `git apply`", request.patch);
  add_replay_options(command, request.replay);
  command.execute = [shared](const Invocation& invocation) {
    shared->build_command = invocation.application;
    if (!shared->patch) shared->path = unpacked_for_editing(shared->path);
    return source(*shared);
  };
  command.text = report::source_text;
  command.text_is_raw = [shared] { return shared->patch; };
  return command;
}

Command compare_command() {
  struct State {
    CompareRequest request;
    VariantOptions variants;
    bool markdown = false;
    bool watches = false;
  };
  const auto state = std::make_shared<State>();
  CompareRequest& request = state->request;
  Command command{"compare", "Check variants, and time them against the captured shader",
                  "vkreplay compare matvec --edited --nmse 1e-7\n  vkreplay compare matvec a.spv "
                  "b.comp --vs --spec 0=64"};
  add_capture_argument(command, request.path);
  command.flag("--watch", "Compare again whenever a source file is saved", state->watches);
  command.flag("--markdown", "Print a table for a pull request", state->markdown);
  command.option("--max-slowdown", "PERCENT", "Exit with 1 if a variant is slower by more",
                 [&](Value text) { request.max_slowdown = percentage(text); });
  command.flag("--no-history", "Do not keep this run in DIR/history/", request.keep_history, false);
  command.flag("--no-validate", "Skip the output check", request.contest.check.enabled, false);
  add_isa_options(command, request.contest.isa, true);
  state->variants.add_to(command, true);
  add_set_options(command, request.selector);
  add_contest_options(command, request.contest);
  command.text = [state](const Json& result) {
    return (state->markdown ? report::compare_markdown : report::compare_text)(result);
  };
  command.execute = [state, text = command.text](const Invocation& invocation) {
    if (invocation.json && (state->watches || state->markdown))
      throw Error::bad_input("--json goes with neither --watch nor --markdown");
    state->request.variants = state->variants.all();
    if (state->watches) watch(state->request, text);
    return compare(state->request);
  };
  return command;
}

Command tune_command() {
  const auto shared = std::make_shared<TuneRequest>();
  TuneRequest& request = *shared;
  SpaceSpec& space = request.space;
  request.progress = print_progress;
  Command command{"tune", "Search defines, specialization constants and subgroup sizes",
                  "vkreplay tune matvec --spec 'THREADS=32..256:*2' --spec ROWS=1,2,4 --groups "
                  "'ceil(rows/ROWS)' --nmse 1e-7"};
  add_capture_argument(command, request.path);
  command.option("--max-candidates", "N",
                 "Search rather than try all, above this many (default 200)",
                 [&](Value text) { request.max_candidates = whole_number(text, 1, 100'000); });
  command.flag("--restart", "Do not resume an interrupted search", request.restart);
  command.flag("--no-history", "Do not keep this run in DIR/history/", request.keep_history, false);
  command.group = "Space (VALUES: 1,2,4 or 1..8 or 32..256:32 or 32..256:*2 or {FORMULA})";
  const auto parameter = [&](const char* names, const char* value_name, const char* help,
                             SpaceSpec::Kind kind) {
    command
        .option(names, value_name, help,
                [&space, kind](Value text) {
                  space.parameters.push_back({kind, kind == SpaceSpec::kSubgroupSize
                                                        ? Assignment{"subgroup_size", text}
                                                        : assignment(text)});
                })
        .repeats = true;
  };
  parameter("-D", "NAME=VALUES", "A macro", SpaceSpec::kDefine);
  parameter("--spec", "ID_OR_NAME=VALUES", "A specialization constant", SpaceSpec::kSpec);
  parameter("--push", "OFFSET_OR_NAME=VALUES", "A push constant", SpaceSpec::kPush);
  parameter("--subgroup-size", "VALUES", "The required subgroup size", SpaceSpec::kSubgroupSize);
  parameter("--let", "NAME=VALUES", "A variable for formulas only", SpaceSpec::kLet);
  command
      .option("--where", "FORMULA", "Try only candidates for which this holds",
              [&](Value text) { space.constraints.push_back(text); })
      .repeats = true;
  command.option("--groups", "X,Y,Z", "Formulas for the workgroup counts",
                 [&](Value text) { space.groups = text; });
  const auto from = [&space](VariantSpec::Source source, const Path& file) {
    if (space.base.source != VariantSpec::kCaptured)
      throw Error::bad_input("give only one of --edited, --glsl and --spirv");
    space.base = {source, file};
  };
  command.option("--edited", "", "Start from the source in DIR/source/",
                 [from](Value) { from(VariantSpec::kEdited, {}); });
  command.option("--glsl", "FILE", "Start from this GLSL",
                 [from](Value text) { from(VariantSpec::kGlsl, path_value(text)); });
  command.option("--spirv", "FILE", "Start from this SPIR-V",
                 [from](Value text) { from(VariantSpec::kSpirv, path_value(text)); });
  add_set_options(command, request.selector);
  add_contest_options(command, request.contest);
  command.execute = [shared](const Invocation&) { return tune(*shared); };
  command.text = report::tune_text;
  return command;
}

Command history_command() {
  const auto request = std::make_shared<HistoryRequest>();
  Command command{"history", "List a capture's earlier comparisons",
                  "vkreplay history matvec --show 3"};
  add_capture_argument(command, request->path);
  command.option("--show", "N", "That run in full, with its edit",
                 [request](Value text) { request->show = whole_number(text); });
  command.execute = [request](const Invocation&) { return history(*request); };
  command.text = [request](const Json& result) {
    try {
      return report::history_text(result);
    } catch (const std::exception& error) {
      throw Error::bad_input("run {} in {} is damaged: {}", request->show.value_or(0),
                             (request->path / "history").string(), error.what());
    }
  };
  return command;
}

}  // namespace vkr::cli
