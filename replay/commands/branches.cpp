#include "replay/commands/branches.h"

#include <algorithm>

#include "replay/commands/each_variant.h"
#include "replay/commands/findings.h"
#include "replay/instrument/branch_counters.h"
#include "replay/spirv/embedded.h"

namespace vkr {
namespace {

Json share(uint64_t part, uint64_t whole) {
  return whole == 0 ? Json() : Json(static_cast<double>(part) / static_cast<double>(whole));
}

class Describer {
 public:
  Describer(const Analysis& analysis, const BranchProfile& profile)
      : analysis_(analysis), flow_(analysis.flow), profile_(profile) {}

  void describe(Json& json) {
    json.update({{"subgroup_size", profile_.subgroup_size},
                 {"branches", Json::array()},
                 {"loops", Json::array()},
                 {"blocks", Json::array()}});
    for (const LoopCounts& loop : profile_.loops) {
      Json entry = place_json(loop.header);
      entry.update({{"entries", loop.entries},
                    {"iterations", loop.iterations},
                    {"trips", share(loop.iterations, loop.entries)}});
      json["loops"].push_back(entry);
      if (loop.test) tests_[*loop.test] = entry["trips"];
    }
    size_t uncounted = 0;
    for (size_t i = 0; i < flow_.blocks().size(); ++i) {
      const spirv::Block& block = flow_.blocks()[i];
      if (flow_.is_callback(block.function)) {
        uncounted += block.is_conditional ? 1 : 0;
        continue;
      }
      if (block.is_conditional) json["branches"].push_back(branch_json(i));
      Json entry = place_json(i);
      entry.update({{"invocations", profile_.blocks[i].invocations}, {"instructions", weigh(i)}});
      json["blocks"].push_back(entry);
    }
    json["sources"] = sources_json();
    if (uncounted > 0)
      add_notes(json, {strf("not counted: {} in functions that cooperative-matrix instructions "
                            "call, where Vulkan allows no subgroup operations",
                            uncounted)});
  }

 private:
  struct Heat {
    uint64_t invocations = 0;  // In its most-run block.
    double instructions = 0;
  };

  Json place_json(size_t index) const {
    const spirv::Block& block = flow_.blocks()[index];
    const std::string function = analysis_.module.name(block.function);
    Json json = line_json(flow_.line_at(block.tail));
    json.update({{"block", block.id},
                 {"function", function.empty() ? strf("%{}", block.function)
                                               : function.substr(0, function.find('('))}});
    return json;
  }

  Json branch_json(size_t index) const {
    const spirv::Block& block = flow_.blocks()[index];
    const BlockCounts& counts = profile_.blocks[index];
    const spirv::Instruction& last = analysis_.at(block.terminator);
    const bool is_switch = last.op() == spv::OpSwitch;
    Json json = place_json(index);
    json.update(
        {{"kind", is_switch                ? "switch"
                  : tests_.contains(index) ? "loop"
                                           : "if"},
         {"invocations", counts.invocations},
         {"taken", is_switch ? counts.invocations - counts.invocations_by_target[0]
                             : counts.invocations_by_target[0]},
         {"visits", counts.visits},
         {"divergent_fraction", share(counts.splits, counts.visits)},
         {"idle_fraction", share(counts.idle_lanes, counts.idle_lanes + counts.invocations)}});
    if (counts.invocations == 0)
      for (const char* key : {"divergent_fraction", "idle_fraction"})
        set_unmeasured(json, key, "no invocation reached it");
    if (tests_.contains(index)) json["trips"] = tests_.at(index);
    if (!is_switch) return json;
    std::map<uint32_t, std::vector<Json>> values{{last[2], {"default"}}};
    for (const spirv::SwitchCase& one : spirv::cases_of(analysis_.module, last))
      values[one.target].emplace_back(
          sign_extended(bits_of(bytes_of(one.literal)), 4 * one.literal.size()));
    for (size_t way = 0; way < block.targets.size(); ++way)
      json["cases"].push_back({{"values", values[block.targets[way]]},
                               {"invocations", counts.invocations_by_target[way]}});
    return json;
  }

  // Adds the block's instructions to their lines, and returns their number. A line holds only from
  // where the block itself gives it.
  uint64_t weigh(size_t index) {
    const spirv::Block& block = flow_.blocks()[index];
    const uint64_t invocations = profile_.blocks[index].invocations;
    uint64_t instructions = 0;
    Heat* heat = nullptr;
    for (size_t place = block.label + 1; place <= block.terminator; ++place) {
      const uint32_t op = analysis_.at(place).op();
      if (flow_.is_line(place)) {
        heat = &lines_[flow_.line_at(place)];
        heat->invocations = std::max(heat->invocations, invocations);
      } else if (op != spv::OpVariable && op != spv::OpPhi && op != spv::OpSelectionMerge &&
                 op != spv::OpLoopMerge && op != spv::OpBranch) {
        ++instructions;
        total_ += static_cast<double>(invocations);
        if (heat != nullptr) heat->instructions += static_cast<double>(invocations);
      }
    }
    return instructions;
  }

  Json sources_json() const {
    const Embedded embedded = read_embedded(analysis_.shader.spirv);
    std::map<std::string, std::string> texts(embedded.files.begin(), embedded.files.end());
    std::map<std::string, Json> files;
    for (const auto& [where, heat] : lines_) {
      if (where.line == 0) continue;
      Json& file = files[where.file];
      if (file.is_null())
        file = {{"file", line_json(where)["file"]},
                {"text", texts.contains(where.file) ? Json(texts[where.file]) : Json()}};
      file["lines"].push_back({{"line", where.line},
                               {"invocations", heat.invocations},
                               {"share", total_ > 0 ? heat.instructions / total_ : 0}});
    }
    Json all = Json::array();
    for (const auto& [name, file] : files) all.push_back(file);
    return all;
  }

  const Analysis& analysis_;
  const spirv::Flow& flow_;
  const BranchProfile& profile_;
  std::map<size_t, Json> tests_;  // Trips, by the block that tests a loop's condition.
  std::map<spirv::SourceLine, Heat> lines_;
  double total_ = 0;
};

}  // namespace

Result branches(const ProbeRequest& request) {
  const SetVariants set(request.path, {request.variant}, request.selector, request.replay.compiler);
  return for_each_variant(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    const Shader subject = make_subject(maker, request);
    const Analysis analysis(subject);
    const BranchCounters counters(analysis);
    Result result{identity_json(folder)};
    result.json["variant"] = request.variant.empty() ? Json() : Json(subject.label);
    const Words report = run_probed(folder, subject, counters.instrument(request.replay.compiler),
                                    request, result.json);
    Describer(analysis, counters.read(report)).describe(result.json);
    result.status = status_of_check(result.json["check"]);
    return result;
  });
}

}  // namespace vkr
