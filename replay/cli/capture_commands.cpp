// The commands that make captures, look at them, and check the set-up.
#include "replay/cli/options.h"
#include "replay/commands/capture.h"
#include "replay/commands/doctor.h"
#include "replay/commands/info.h"
#include "replay/commands/pack.h"
#include "replay/report/report.h"

namespace vkr::cli {

namespace {

constexpr const char* kHashHelp = "Keep only hashes of the outputs, for checking bit-exactness";

}  // namespace

Command capture_command() {
  const auto shared = std::make_shared<CaptureRequest>();
  CaptureRequest& request = *shared;
  Command command{
      "capture", "Capture one dispatch of an application, and prove it by replay",
      "vkreplay capture -o matvec --name 'mul_mat_vec_q6_k*' --stop -- llama-bench -m model.gguf"};
  command.takes_application = true;
  command
      .option("-o,--output", "DIR", "Where the capture goes",
              [&](Value text) { request.output = path_value(text); })
      .required = true;
  command.flag("--force", "Replace a capture or a set that is there", request.force);
  command.flag("--stop", "End the application once the capture is whole", request.stop);
  command.flag("--no-validate", "Keep the capture without replaying it", request.prove, false);
  command.flag("--no-trim", "Keep all bound memory, for variants that touch more of it",
               request.trim.drop, false);
  command.flag("--hash-outputs", kHashHelp, request.trim.hash_outputs);
  add_selector_options(command, request.selector);
  command.option("--occurrence", "N", "Which match, from 0, in the order of submission",
                 [&](Value text) { request.occurrence = whole_number(text); });
  command.flag("--each", "Write a set: one capture for each distinct pipeline and grid",
               request.each);
  command.option("--top", "N", "Write a set of the N costliest shapes; the application runs twice",
                 [&](Value text) { request.top = whole_number(text, 1, 1000); });
  add_window_options(command, request.window);
  command.flag("--no-profile", "Do not time the application's dispatches meanwhile",
               request.profiles, false);
  add_replay_options(command, request.replay);
  command.execute = [shared](const Invocation& invocation) {
    shared->application = invocation.application;
    shared->quiet_stdout = invocation.json;
    return capture(*shared);
  };
  command.text = report::capture_text;
  return command;
}

Command info_command() {
  const auto request = std::make_shared<InfoRequest>();
  Command command{"info", "Show what a capture holds; needs no device", "vkreplay info matvec"};
  add_capture_argument(command, request->path);
  command.execute = [request](const Invocation&) { return info(*request); };
  command.text = report::info_text;
  return command;
}

Command trim_command() {
  const auto request = std::make_shared<TrimRequest>();
  Command command{"trim",
                  "Drop what the dispatch does not touch, from a capture that the layer made alone",
                  "vkreplay trim blur --hash-outputs"};
  add_capture_argument(command, request->path);
  command.flag("--hash-outputs", kHashHelp, request->options.hash_outputs);
  add_replay_options(command, request->replay);
  command.execute = [request](const Invocation&) { return trim(*request); };
  command.text = report::trim_text;
  return command;
}

Command pack_command() {
  const auto request = std::make_shared<PackRequest>();
  Command command{"pack", "Put a capture or a set in one file, which every command opens",
                  "vkreplay pack matvec -o matvec.vkr"};
  add_capture_argument(command, request->path);
  command.option("-o,--output", "FILE", "The file (default: the folder's name and .vkr)",
                 [request](Value text) { request->output = path_value(text); });
  command.flag("--force", "Replace a file that is there", request->force);
  command.execute = [request](const Invocation&) { return pack(*request); };
  command.text = report::pack_text;
  return command;
}

Command unpack_command() {
  const auto request = std::make_shared<PackRequest>();
  Command command{"unpack", "Make a folder of a pack, to edit its source and keep a history",
                  "vkreplay unpack matvec.vkr"};
  command.option("FILE", "", "A pack", [request](Value text) { request->path = path_value(text); })
      .required = true;
  command.option("-o,--output", "DIR", "The folder (default: the pack's name without its ending)",
                 [request](Value text) { request->output = path_value(text); });
  command.execute = [request](const Invocation&) { return unpack(*request); };
  command.text = report::pack_text;
  return command;
}

Command doctor_command() {
  const auto request = std::make_shared<DoctorRequest>();
  Command command{"doctor", "Check the loader, the layer, the drivers and the compilers",
                  "vkreplay doctor"};
  command.option("--driver", "ICD.json", "Use only this driver",
                 [request](Value text) { request->isolation.driver = path_value(text); });
  command.execute = [request](const Invocation&) { return doctor(*request); };
  command.text = report::doctor_text;
  return command;
}

}  // namespace vkr::cli
