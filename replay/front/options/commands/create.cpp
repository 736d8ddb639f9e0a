#include "replay/commands/create.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/capture_text.h"

namespace vkr::options {

Command create_command() {
  Command command({Job::kOneShader, 12}, "create",
                  "Make a capture from a shader and files, or change the inputs of one",
                  "vkreplay create -o scale --glsl scale.comp --groups 64 --buffer 0=x.npy "
                  "--buffer 1=zeros:16384\n  vkreplay create matvec -o matvec2 --buffer 1=y.npy");
  auto& request = command.make<commands::CreateRequest>();
  command
      .path(ValueKind::kInputPath, "CAPTURE", "", "A capture to start from (default: none)",
            request.from)
      .as_parameter("capture");
  add_steps_option(command, "Which step of that capture, if it is a sequence");
  command
      .path(ValueKind::kOutputPath, "-o,--output", "DIR", "A new folder for the capture",
            request.output)
      .mandatory();
  const auto add_list = [&](ValueKind kind, const char* name, const char* value, const char* help,
                            std::vector<Assignment>& list) {
    command
        .option(kind, name, value, help, [&list](Value text) { list.push_back(assignment(text)); })
        .repeatable();
  };
  BindingOptions& bindings = request.bindings;
  add_list(ValueKind::kFileAssignment, "--buffer", "BINDING=SOURCE",
           "The contents of a binding: a .npy file, a raw file, zeros:BYTES or random:BYTES[:SEED]",
           bindings.buffers);
  add_list(ValueKind::kFileAssignment, "--image", "BINDING=SOURCE",
           "The texels of an image: a .npy file of the shape (H, W[, C]), zeros:WxH or "
           "random:WxH[:SEED]",
           bindings.images);
  add_list(ValueKind::kAssignment, "--format", "BINDING=FORMAT",
           "The format of an image, such as rgba8 (default: as the shader or the array has it)",
           bindings.formats);
  add_list(ValueKind::kAssignment, "--sampler", "BINDING=FILTER,MODE",
           "nearest or linear, and clamp, border, repeat or mirror (default: nearest,clamp)",
           bindings.samplers);
  add_list(ValueKind::kFileAssignment, "--expect", "BINDING=SOURCE",
           "The right output of a binding (default: what the shader gives)", bindings.expected);
  command.text("--name", "NAME", "The name of the dispatch (default: that of the shader's file)",
               request.name);
  const VariantOptions& variants = add_variant_options(command, false);
  add_replay_options(command, request.replay);
  add_tolerance_options(command, request.check);
  command.common = {"--glsl",  "--spirv",  "--groups", "--buffer",
                    "--image", "--expect", "--push",   "--spec"};
  command.tools = {
      {.name = "create",
       .description =
           "Makes a capture from a shader, buffers and images, so that a kernel can be checked and "
           "tuned "
           "without an application. With `capture`, it changes the inputs of that one."}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    return call.print(commands::create(request, call.store), report::capture_text);
  };
  return command;
}

}  // namespace vkr::options
