#include "replay/check/inputs/edit_coverage.h"

#include "replay/instrument/first_differences.h"

namespace vkr {

EditCoverage::EditCoverage(Replayer& replayer, const Shader& captured, const Shader& variant) {
  if (captured.spirv == variant.spirv) return;
  const Analysis analysis(variant);
  const Analysis of_captured(captured);
  const std::set<size_t> blocks = find_first_differences(of_captured, analysis);
  if (blocks.empty()) return;
  if (Branches branches{BranchEdges(of_captured), BranchEdges(analysis)};
      branches.of_captured.may_be_deleted_in(branches.of_variant)) {
    const Capture& capture = replayer.capture();
    captured_edges_.emplace(replayer, branches.of_captured.instrument(of_captured, capture));
    variant_edges_.emplace(replayer, branches.of_variant.instrument(analysis, capture));
    branches_ = std::move(branches);
  }
  const size_t entry =
      analysis.flow.index_of(analysis.module.entry_point(variant.state.entry_point)[2]);
  // The driver decides how often a cooperative matrix's callback runs, so a mark there may be lost.
  for (const size_t block : blocks)
    if (block == entry || analysis.flow.is_callback(analysis.flow.blocks()[block].function)) return;
  where_ = analysis.flow.line_at(analysis.flow.blocks()[*blocks.begin()].tail);
  marked_.emplace(replayer, mark_blocks(analysis, replayer.capture(), blocks));
}

void EditCoverage::run(const std::function<void(Program&)>& adapt) {
  const auto report_of = [&](InstrumentedRun& instrumented) {
    adapt(instrumented.program());
    return instrumented.run();
  };
  if (marked_ && report_of(*marked_)[0] != 0) marked_.reset();
  if (!branches_) return;
  branches_->of_captured.add_run(report_of(*captured_edges_));
  branches_->of_variant.add_run(report_of(*variant_edges_));
  if (!branches_->of_captured.may_be_deleted_in(branches_->of_variant)) branches_.reset();
}

std::optional<EditCoverage::Untested> EditCoverage::untested() const {
  if (marked_) return Untested{where_};
  if (!branches_) return std::nullopt;
  const auto deleted = branches_->of_captured.find_deleted(branches_->of_variant);
  return deleted ? std::optional(Untested{*deleted, true}) : std::nullopt;
}

}  // namespace vkr
