#include "replay/front/options/variants.h"

#include <algorithm>
#include <bit>

#include "common/format/selector.h"

namespace vkr::options {

Assignment assignment(Value text) {
  const size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  if (equals == std::string::npos || name.empty())
    throw Error::bad_input("\"{}\" is not NAME=VALUE", text);
  return {name, std::string(trim(text.substr(equals + 1)))};
}

VariantOptions& add_variant_options(Command& command, bool several) {
  auto& variants = command.make<VariantOptions>();
  variants.add_to(command, several);
  return variants;
}

void VariantOptions::add_to(Command& command, bool several) {
  using enum ValueKind;
  command.group = "Variant";
  const auto add = [&](ValueKind kind, const char* names, const char* value_name,
                       const std::string& help, std::function<void(Value)> take) -> Option& {
    Option& added = command.option(kind, names, value_name, help, std::move(take));
    added.describes_variant = true;
    return added.repeatable();
  };
  add(kFlag, "--edited", "", "Compile the capture's source/ folder, as it is now",
      [this](Value) { set_source(VariantCode::kEdited, {}); });
  add(kInputPath, "--glsl", "FILE", "Compile this GLSL file, as the captured shader was compiled",
      [this](Value text) { set_source(VariantCode::kGlsl, path_value(text)); });
  add(kAssignment, "-D", "NAME=VALUE",
      "Define a macro, for the GLSL file or else the edited source",
      [this](Value text) {
        assign(
            [](VariantSpec & one) -> auto& { return one.code.defines; },
            text.find('=') == std::string::npos ? text + "=1" : text);
      })
      .as_parameter("defines");
  add(kInputPath, "--spirv", "FILE",
      "Use this SPIR-V file in place of the captured shader. `check` also takes a build's folder "
      "of them",
      [this](Value text) { set_source(VariantCode::kSpirv, path_value(text)); });
  add(kAssignment, "--spec", "ID_OR_NAME=VALUE", "Set a specialization constant, by id or name",
      [this](Value text) {
        assign(
            [](VariantSpec & one) -> auto& { return one.settings.specs; }, text);
      });
  add(kAssignment, "--push", "OFFSET_OR_NAME=VALUE", "Set a push constant, by byte offset or name",
      [this](Value text) {
        assign(
            [](VariantSpec & one) -> auto& { return one.settings.pushes; }, text);
      });
  add(kInteger, "--subgroup-size", "N", "Require this subgroup size; 0 lets the driver choose",
      [this](Value text) {
        const uint64_t size = whole_number(text, 0, 128);
        if (std::popcount(size) > 1) throw Error::bad_input("{} is not a power of two", size);
        current(last().settings.subgroup_size.has_value()).settings.subgroup_size = size;
      });
  add(kText, "--workgroup-size", "X,Y,Z",
      "Change a workgroup size that is fixed in the SPIR-V; give the new grid with --groups",
      [this](Value text) {
        const Groups size = parse_groups(text);
        if (std::ranges::count(size, 0U) > 0) throw Error::bad_input("a size cannot be 0");
        current(last().settings.workgroup_size.has_value()).settings.workgroup_size = size;
      });
  add(kText, "--groups", "X,Y,Z",
      "The workgroup counts, as X,Y,Z or as formulas such as groups_x*2", [this](Value text) {
        VariantSpec& variant =
            current(last().settings.groups || !last().settings.groups_formula.empty());
        if (text.find("groups_") != std::string::npos)
          variant.settings.groups_formula = text;
        else
          variant.settings.groups = parse_groups(text);
      });
  if (command.name != "create")
    add(kText, "--rewrite", "NAME[=VALUE]",
        "Rewrite the SPIR-V and keep its meaning. Different ones combine: " + rewrite_names_text(),
        [this](Value text) {
          const Rewrite rewrite = Rewrite::parse(text);
          std::vector<Rewrite>& all =
              current(std::ranges::count(last().rewrites, rewrite.name, &Rewrite::name) > 0)
                  .rewrites;
          all = with_rewrite(all, rewrite);
        })
        .as_list_parameter("rewrites");
  if (!several) return;
  add(kFlag, "--vs", "", "Start the next variant", [this](Value) {
    variants_.emplace_back();
  }).terminal_only();
  add_file_argument(command);
}

void VariantOptions::add_step_options(Command& command) {
  command.group = "A variant in place of steps";
  Option& bind = command.option(ValueKind::kAssignment, "--bind", "BINDING=MEMORY",
                                "Bind what a step has bound, as in 2=5:1 for binding 1 of step 5, "
                                "or new scratch memory, as in 3=sums:4096",
                                [this](Value text) {
                                  assign(
                                      [](VariantSpec & one) -> auto& { return one.binds; }, text);
                                });
  bind.repeatable().describes_variant = true;
  Option& like = command.option(
      ValueKind::kInteger, "--like-step", "N",
      "Take the shader, constants, grid and bindings that are not given from this step",
      [this](Value text) {
        current(last().base_step.has_value()).base_step = whole_number(text, 0, kMaxSteps);
      });
  like.repeatable().describes_variant = true;
  command
      .option(ValueKind::kFlag, "--then", "", "Start the next shader of the same variant",
              [this](Value) { variants_.back().then.emplace_back(); })
      .repeatable()
      .terminal_only();
}

void VariantOptions::add_file_argument(Command& command) {
  command.group = "Variant";
  Option& added = command.option(
      ValueKind::kInputPath, "VARIANT", "", "A .spv file, or a file of GLSL", [this](Value text) {
        set_source(
            path_value(text).extension() == ".spv" ? VariantCode::kSpirv : VariantCode::kGlsl,
            text);
      });
  added.describes_variant = true;
  added.repeatable().terminal_only();
}

VariantSpec& VariantOptions::current(bool already_has) {
  if (already_has && !variants_.back().then.empty())
    throw Error::bad_input(
        "it is given twice for one shader after --then; start the next variant with --vs");
  if (already_has) variants_.push_back({{last().code.source, last().code.file}});
  return last();
}

void VariantOptions::set_source(VariantCode::Source source, const Path& file) {
  VariantSpec& variant = current(last().code.source != VariantCode::kCaptured);
  variant.code.source = source;
  variant.code.file = file;
}

void VariantOptions::assign(ListOf list_of, Value text) {
  const Assignment given = assignment(text);
  list_of(current(std::ranges::count(list_of(last()), given.name, &Assignment::name) > 0))
      .push_back(given);
}

std::vector<VariantSpec> VariantOptions::all() const {
  std::vector<VariantSpec> variants = variants_;
  std::erase(variants, VariantSpec());
  return variants;
}

VariantSpec VariantOptions::single() const {
  if (variants_.size() > 1)
    throw Error::bad_input("this command takes one variant, and is given \"{}\" and \"{}\"",
                           variants_[0].label(), variants_[1].label());
  return variants_[0];
}

}  // namespace vkr::options
