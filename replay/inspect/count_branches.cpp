#include "replay/inspect/count_branches.h"

#include <algorithm>

#include "replay/instrument/branch_counters.h"
#include "replay/instrument/findings.h"
#include "replay/spirv/embedded.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

std::optional<double> ratio_of(uint64_t part, uint64_t whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
}

// Turns the raw counts of each block into a result.
class BranchDescriber {
 public:
  BranchDescriber(const Analysis& analysis, const BranchProfile& profile)
      : analysis_(analysis), flow_(analysis.flow), profile_(profile) {}

  void describe(BranchesResult& result) {
    result.subgroup_size = profile_.subgroup_size;
    for (const LoopCounts& loop : profile_.loops) {
      result.loops.push_back({place_of(loop.header), loop.entries, loop.iterations,
                              ratio_of(loop.iterations, loop.entries)});
      if (loop.test) trips_by_test_[*loop.test] = result.loops.back().trips;
    }
    size_t uncounted = 0;
    for (size_t i = 0; i < flow_.blocks().size(); ++i) {
      const spirv::Block& block = flow_.blocks()[i];
      if (flow_.is_callback(block.function)) {
        uncounted += block.is_conditional ? 1 : 0;
        continue;
      }
      if (block.is_conditional) result.branches.push_back(describe_branch(i));
      result.blocks.push_back({place_of(i), profile_.blocks[i].invocations, add_to_lines(i)});
    }
    result.sources = describe_sources();
    if (uncounted > 0)
      result.notes.add(
          strf("not counted: {} in functions that cooperative-matrix instructions "
               "call, where Vulkan allows no subgroup operations",
               uncounted));
  }

 private:
  struct LineWork {
    uint64_t invocations = 0;  // Of the line's most frequently run block.
    double executed_instructions = 0;
  };

  BlockPlace place_of(size_t index) const {
    const spirv::Block& block = flow_.blocks()[index];
    const std::string function = analysis_.module.name(block.function);
    return {
        source_place(flow_.line_at(block.tail)), block.id,
        function.empty() ? strf("%{}", block.function) : function.substr(0, function.find('('))};
  }

  BranchCount describe_branch(size_t index) const {
    const spirv::Block& block = flow_.blocks()[index];
    const BlockCounts& counts = profile_.blocks[index];
    const spirv::Instruction& last = analysis_.at(block.terminator);
    BranchCount branch{place_of(index), BranchKind::kIf, counts.invocations,
                       counts.invocations_by_target[0], counts.visits};
    branch.divergent_fraction.value = ratio_of(counts.splits, counts.visits);
    branch.idle_fraction.value =
        ratio_of(counts.idle_lanes, counts.idle_lanes + counts.invocations);
    if (counts.invocations == 0)
      branch.divergent_fraction = branch.idle_fraction = NotMeasured{"no invocation reached it"};
    if (const auto trips = trips_by_test_.find(index); trips != trips_by_test_.end()) {
      branch.kind = BranchKind::kLoop;
      branch.trips = trips->second;
    }
    if (last.op() != spv::OpSwitch) return branch;

    // The first target of a switch is its default case.
    branch.kind = BranchKind::kSwitch;
    branch.taken = counts.invocations - counts.invocations_by_target[0];
    std::map<uint32_t, std::vector<CaseValue>> values_by_target;
    values_by_target[last[2]].emplace_back();
    for (const spirv::SwitchCase& one : spirv::cases_of(analysis_.module, last))
      values_by_target[one.target].push_back(
          {sign_extended(bits_of(bytes_of(one.literal)), 4 * one.literal.size())});
    for (size_t i = 0; i < block.targets.size(); ++i)
      branch.cases.push_back({values_by_target[block.targets[i]], counts.invocations_by_target[i]});
    return branch;
  }

  // Adds the block's executed instructions to their source lines, and returns how many instructions
  // it has. Those before the block's first line marker belong to no line.
  uint64_t add_to_lines(size_t index) {
    const spirv::Block& block = flow_.blocks()[index];
    const uint64_t invocations = profile_.blocks[index].invocations;
    uint64_t instructions = 0;
    LineWork* line = nullptr;
    for (size_t place = block.label + 1; place <= block.terminator; ++place) {
      const uint32_t op = analysis_.at(place).op();
      if (flow_.is_line(place)) {
        line = &lines_[flow_.line_at(place)];
        line->invocations = std::max(line->invocations, invocations);
      } else if (op != spv::OpVariable && op != spv::OpPhi && op != spv::OpSelectionMerge &&
                 op != spv::OpLoopMerge && op != spv::OpBranch) {
        ++instructions;
        executed_instructions_ += static_cast<double>(invocations);
        if (line != nullptr) line->executed_instructions += static_cast<double>(invocations);
      }
    }
    return instructions;
  }

  std::vector<SourceCounts> describe_sources() const {
    const Embedded embedded = read_embedded(analysis_.shader.spirv);
    const std::map<std::string, std::string> texts(embedded.files.begin(), embedded.files.end());
    std::map<std::string, SourceCounts> files;
    for (const auto& [where, work] : lines_) {
      if (where.line == 0) continue;
      SourceCounts& file = files[where.file];
      if (file.lines.empty()) {
        file.file = source_place(where).file;
        if (texts.contains(where.file)) file.text = texts.at(where.file);
      }
      file.lines.push_back(
          {where.line, work.invocations,
           executed_instructions_ > 0 ? work.executed_instructions / executed_instructions_ : 0});
    }
    std::vector<SourceCounts> all;
    for (auto& [name, file] : files) all.push_back(std::move(file));
    return all;
  }

  const Analysis& analysis_;
  const spirv::Flow& flow_;
  const BranchProfile& profile_;
  std::map<size_t, std::optional<double>> trips_by_test_;  // By the block that tests the loop.
  std::map<spirv::SourceLine, LineWork> lines_;
  double executed_instructions_ = 0;
};

}  // namespace

BranchesResult count_branches(const CaptureFolder& folder, VariantMaker& maker,
                              const AnalysisOptions& options) {
  const Shader shader = shader_to_analyse(maker, options);
  const Analysis analysis(shader);
  const BranchCounters counters(analysis);
  BranchesResult result;
  result.capture = identity_of(folder);
  if (!options.variant.empty()) result.variant = shader.label;
  const BranchProfile profile = counters.read(replay_instrumented(
      folder, shader, counters.instrument(options.replay.compiler), options, result));
  BranchDescriber(analysis, profile).describe(result);
  result.exit_status = result.check.exit_status();
  return result;
}

}  // namespace vkr
