#include <algorithm>
#include <bit>

#include "replay/cli/options.h"

namespace vkr::cli {

void VariantOptions::add_to(Command& command, bool several) {
  command.group = "Variant";
  const auto add = [&](const char* names, const char* value_name, const char* help,
                       std::function<void(Value)> take) {
    command.option(names, value_name, help, std::move(take)).repeats = true;
  };
  add("--edited", "", "The source in DIR/source/, as it is now",
      [this](Value) { set_source(VariantSpec::kEdited, {}); });
  add("--glsl", "FILE", "This GLSL, compiled as the captured shader was",
      [this](Value text) { set_source(VariantSpec::kGlsl, path_value(text)); });
  add("-D", "NAME=VALUE", "Define a macro (in DIR/source/, unless --glsl is given)",
      [this](Value text) {
        assign(&VariantSpec::defines, text.find('=') == std::string::npos ? text + "=1" : text);
      });
  add("--spirv", "FILE", "This SPIR-V in place of the captured",
      [this](Value text) { set_source(VariantSpec::kSpirv, path_value(text)); });
  add("--spec", "ID_OR_NAME=VALUE", "Set a specialization constant",
      [this](Value text) { assign(&VariantSpec::specs, text); });
  add("--push", "OFFSET_OR_NAME=VALUE", "Set a push constant",
      [this](Value text) { assign(&VariantSpec::pushes, text); });
  add("--subgroup-size", "N", "Require this subgroup size; 0 lets the driver choose",
      [this](Value text) {
        const uint64_t size = whole_number(text, 0, 128);
        if (std::popcount(size) > 1) throw Error::bad_input("{} is not a power of two", size);
        current(variants_.back().subgroup_size.has_value()).subgroup_size = size;
      });
  add("--groups", "X,Y,Z", "Dispatch this many workgroups; or formulas, such as groups_x*2",
      [this](Value text) {
        VariantSpec& variant =
            current(variants_.back().groups || !variants_.back().groups_formula.empty());
        if (text.find("groups_") != std::string::npos)
          variant.groups_formula = text;
        else
          variant.groups = parse_groups(text);
      });
  if (!several) return;
  add("--vs", "", "Start the next variant", [this](Value) { variants_.emplace_back(); });
  add("VARIANT", "", "A .spv file, or one of GLSL", [this](Value text) {
    set_source(path_value(text).extension() == ".spv" ? VariantSpec::kSpirv : VariantSpec::kGlsl,
               text);
  });
}

VariantSpec& VariantOptions::current(bool already_has) {
  if (already_has) variants_.push_back({variants_.back().source, variants_.back().file});
  return variants_.back();
}

void VariantOptions::set_source(VariantSpec::Source source, const Path& file) {
  VariantSpec& variant = current(variants_.back().source != VariantSpec::kCaptured);
  variant.source = source;
  variant.file = file;
}

void VariantOptions::assign(std::vector<Assignment> VariantSpec::*list, Value text) {
  const Assignment given = assignment(text);
  const std::vector<Assignment>& so_far = variants_.back().*list;
  (current(std::ranges::find(so_far, given.name, &Assignment::name) != so_far.end()).*list)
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

}  // namespace vkr::cli
