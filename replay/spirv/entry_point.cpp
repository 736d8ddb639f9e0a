#include "replay/spirv/entry_point.h"

#include "replay/spirv/editor.h"

namespace vkr::spirv {

Words with_entry_point(const Module& module, const std::string& name,
                       const std::string& only_if_named) {
  Editor editor(module);
  std::vector<size_t> places;
  for (size_t place = 0; place < module.instructions().size(); ++place)
    if (const Instruction& one = module.instructions()[place];
        one.op() == spv::OpEntryPoint && one[1] == spv::ExecutionModelGLCompute)
      places.push_back(place);
  if (places.size() != 1) return editor.finish();
  const Instruction& old = module.instructions()[places[0]];
  const std::string old_name = old.string(3);
  if (old_name == name || (!only_if_named.empty() && old_name != only_if_named))
    return editor.finish();
  Words operands = string_words(name);
  operands.insert(operands.begin(), {old[1], old[2]});
  const std::span<const uint32_t> interface = old.from(3 + string_words(old_name).size());
  operands.insert(operands.end(), interface.begin(), interface.end());
  editor.replace(places[0], instruction(spv::OpEntryPoint, operands));
  return editor.finish();
}

}  // namespace vkr::spirv
