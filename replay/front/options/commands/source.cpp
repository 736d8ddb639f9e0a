#include "replay/commands/source.h"

#include "replay/front/options/shared.h"
#include "replay/report/source_text.h"

namespace vkr::options {

Command source_command() {
  Command command({Job::kOneShader, 2}, "source", "Put the shader's editable source in DIR/source/",
                  "vkreplay source matvec\n  vkreplay source matvec --build llama.cpp/build\n  "
                  "vkreplay source blur -- make -B shaders");
  auto& request = command.make<commands::SourceRequest>();
  command.application_help =
      "A build command that compiles the shader. It starts in the workspace, with no shell";
  add_capture_argument(command, request.path);
  add_steps_option(command);
  // These two name the user's own tree, which lies outside an MCP workspace and is only read.
  command.path(ValueKind::kText, "--build", "BUILD_DIR", "The build folder of ggml or llama.cpp",
               request.build);
  command.path(ValueKind::kText, "--file", "FILE", "The shader's source file, which is only read",
               request.file);
  command.option(ValueKind::kText, "--flags", "FLAGS",
                 "The compiler's options for that file, in one argument",
                 [&](Value text) { request.flags = text; });
  command
      .option(
          ValueKind::kText, "--compile", "COMMAND",
          "Your own compiler for any language, as in 'slangc {in} -target spirv -o {out}'. It is "
          "remembered on this machine, and not in the capture",
          [&](Value text) { request.compile = text; })
      .terminal_only();
  command.flag("--assembly", "Give SPIR-V assembly, even where GLSL can be had", request.assembly);
  command.integer("--candidates",
                  "Compile up to so many variants in the search (default for --build: 48)",
                  request.candidates, 1);
  command.flag("--force", "Discard edits that are there", request.force);
  command.flag("--patch", "Print the edits as a patch for `git apply`", request.patch)
      .terminal_only();
  add_replay_options(command, request.replay);
  command.common = {"--build", "--file", "--flags", "--patch", "--force"};
  command.tools = {
      {.name = "recover_source",
       .description = "Puts editable source in the capture, and proves that it compiles to the "
                      "captured shader. With no option it takes embedded source, else decompiled "
                      "GLSL, else SPIR-V assembly. Next: `read_source` and `edit_source`.",
       .is_listed = true},
      {.name = "get_patch",
       .description = "Gives the edits as a patch for `git apply` in the project's tree. A long "
                      "patch comes in `pages`: join their `patch` texts.",
       .read_only = true,
       .is_listed = true,
       .fixed_arguments = {"--patch"},
       .only = {"capture", "page"},
       .answer = Tool::Answer::kPatchPages}};
  command.execute = [&](Invocation& call) {
    request.build_command = call.application;
    call.text_is_raw = request.patch;
    return call.print(commands::source(request, call.store), report::source_text);
  };
  return command;
}

}  // namespace vkr::options
