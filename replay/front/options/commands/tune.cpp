#include "replay/commands/tune.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/tune_text.h"

namespace vkr::options {
namespace {

void add_space_options(Command& command, SpaceSpec& space) {
  using enum ValueKind;
  command.group = "Space (VALUES: 1,2,4 or 1..8 or 32..256:32 or 32..256:*2 or {FORMULA})";
  const auto parameter = [&space](SpaceSpec::Kind kind) {
    return [&space, kind](Value text) { space.parameters.push_back({kind, assignment(text)}); };
  };
  command
      .option(kAssignment, "-D", "NAME=VALUES", "Values for a macro", parameter(SpaceSpec::kDefine))
      .as_parameter("defines");
  command.option(kAssignment, "--spec", "ID_OR_NAME=VALUES",
                 "Values for a specialization constant, by id or name",
                 parameter(SpaceSpec::kSpec));
  command.option(kAssignment, "--push", "OFFSET_OR_NAME=VALUES",
                 "Values for a push constant, by byte offset or name", parameter(SpaceSpec::kPush));
  command
      .option(kText, "--subgroup-size", "VALUES", "Values for the required subgroup size",
              [&](Value text) {
                space.parameters.push_back({SpaceSpec::kSubgroupSize, {"subgroup_size", text}});
              })
      .repeatable();
  command
      .option(kText, "--rewrite", "NAME[=VALUES]",
              "A rewrite. Repeat it for other values, or give none for its usual ones: " +
                  rewrite_names_text(),
              [&](Value text) { space.rewrites.push_back(Rewrite::parse(text)); })
      .as_list_parameter("rewrites");
  command.option(kAssignment, "--let", "NAME=VALUES",
                 "Values for a variable that only formulas use", parameter(SpaceSpec::kLet));
  command
      .option(kText, "--where", "FORMULA", "Try only candidates for which this formula holds",
              [&](Value text) { space.constraints.push_back(text); })
      .as_list_parameter("where");
  command.text("--groups", "X,Y,Z", "Formulas for the workgroup counts, such as ceil(4096/ROWS)",
               space.groups);
  const auto start_from = [&space](VariantCode::Source source) {
    return [&space, source](Value text) {
      if (space.base.code.source != VariantCode::kCaptured)
        throw Error::bad_input("give only one of --edited, --glsl and --spirv");
      space.base.code = {source, source == VariantCode::kEdited ? Path() : path_value(text)};
    };
  };
  command.option(kFlag, "--edited", "", "Start from the capture's edited source",
                 start_from(VariantCode::kEdited));
  command.option(kInputPath, "--glsl", "FILE", "Start from this GLSL file",
                 start_from(VariantCode::kGlsl));
  command.option(kInputPath, "--spirv", "FILE", "Start from this SPIR-V file",
                 start_from(VariantCode::kSpirv));
}

}  // namespace

Command tune_command() {
  Command command({Job::kOneShader, 4}, "tune",
                  "Search defines, specialization constants, subgroup sizes and rewrites",
                  "vkreplay tune matvec --nmse 1e-7\n  vkreplay tune matvec --spec "
                  "'THREADS=32..256:*2' --spec ROWS=1,2,4 --groups "
                  "'ceil(rows/ROWS)' --nmse 1e-7");
  auto& request = command.make<commands::TuneRequest>();
  add_capture_argument(command, request.path);
  add_steps_option(command);
  command.integer("--max-candidates",
                  "If the space has more candidates, search it and try only so many (default 200)",
                  request.max_candidates, 1, 100'000);
  command.flag("--restart", "Do not resume an interrupted search", request.restart);
  add_no_history_option(command, request.keep_history);
  add_description_option(command, request.description_files);
  add_no_rewrites_option(command, request.tries_rewrites);
  add_space_options(command, request.space);
  add_set_options(command, request.selector);
  add_comparison_options(command, request.comparison);
  add_allow_suspect_option(command, request.allow_suspect);
  command.common = {"-D",       "--spec",   "--rewrite", "--where",
                    "--groups", "--edited", "--nmse",    "--name"};
  command.tools = {
      {.name = "tune",
       .description =
           "Searches constants, macros and rewrites, checks each candidate, and gives the "
           "`winner` or null. Given no values, it finds the space itself. Values are a "
           "list (1,2,4), a range (1..8, 32..256:32, "
           "32..256:*2) or a formula ({2*ROWS}). Formulas know constants by name or as "
           "spec0, spec1, and the captured grid as groups_x.",
       .is_listed = true}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::tune(request, call.store), report::tune_text);
  };
  return command;
}

}  // namespace vkr::options
