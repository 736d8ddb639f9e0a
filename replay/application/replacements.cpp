#include "replay/application/replacements.h"

#include <algorithm>

#include "common/format/replace_rules.h"

namespace vkr {

void write_replacements(const SetVariants& set, const VariantSpec& spec, const Path& folder) {
  std::map<std::string, std::vector<ReplaceRule>> rules;
  make_folders(folder);
  for (const Path& path : set.captures().captures) {
    const CaptureFolder source(path);
    const Capture& capture = source.capture();
    const Shader variant = set.maker_for(source)->make(spec);
    write_file(folder / (capture.shader + ".spv"), bytes_of(variant.spirv));
    ReplaceRule rule{{capture.pipeline}, {variant.state}};
    if (spec.groups || !spec.groups_formula.empty() || !spec.pushes.empty()) {
      rule.when.groups = capture.groups;
      rule.then.groups = variant.groups;
    }
    if (!spec.pushes.empty()) {
      rule.when.push_constants = capture.push_constants;
      rule.then.push_constants = variant.push_constants;
    }
    if ((rule.when.groups || !spec.specs.empty() || spec.subgroup_size) &&
        std::ranges::count(rules[capture.shader], rule) == 0)
      rules[capture.shader].push_back(rule);
  }
  for (const auto& [shader, list] : rules) write_replace_rules(folder / (shader + ".json"), list);
}

}  // namespace vkr
