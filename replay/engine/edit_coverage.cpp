#include "replay/engine/edit_coverage.h"

#include "replay/instrument/first_differences.h"

namespace vkr {

EditCoverage::EditCoverage(Replayer& replayer, const Shader& captured, const Shader& variant) {
  if (captured.spirv == variant.spirv) return;
  const Analysis analysis(variant);
  const std::set<size_t> blocks = find_first_differences(Analysis(captured), analysis);
  if (blocks.empty()) return;
  const size_t entry =
      analysis.flow.index_of(analysis.module.entry_point(variant.state.entry_point)[2]);
  // The driver decides how often a cooperative matrix's callback runs, so a mark there may be lost.
  for (const size_t block : blocks)
    if (block == entry || analysis.flow.is_callback(analysis.flow.blocks()[block].function)) return;
  where_ = analysis.flow.line_at(analysis.flow.blocks()[*blocks.begin()].tail);
  marked_.emplace(replayer, mark_blocks(analysis, replayer.capture(), blocks));
}

void EditCoverage::run(const Bytes& push_constants) {
  if (!marked_) return;
  marked_->program().set_push_constants(push_constants);
  if (marked_->run()[0] != 0) marked_.reset();
}

}  // namespace vkr
