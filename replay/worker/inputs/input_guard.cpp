#include "replay/worker/inputs/input_guard.h"

#include <algorithm>
#include <utility>

#include "replay/worker/descriptor_use.h"

namespace vkr {
namespace {

constexpr uint32_t kLeastInputTrips = 1U << 15;
constexpr uint32_t kMostInputTrips = 1U << 25;
// A derived input may need this many times the trips of the captured one.
constexpr uint32_t kInputTripMargin = 4;

uint64_t count_at(const std::vector<Finding>& findings, std::optional<size_t> place) {
  uint64_t count = 0;
  for (const Finding& finding : findings) count += finding.place == place ? finding.count : 0;
  return count;
}

}  // namespace

void adapt_to_input(Replayer& replayer, Program& program, const DerivedInput& input) {
  if (!program.own_push_constants) program.own_push_constants = program.shader.push_constants;
  Bytes push_constants = *program.own_push_constants;
  input.apply(push_constants);
  program.set_push_constants(push_constants);
  if (!program.passes && std::ranges::any_of(replayer.capture().regions, [](const Region& region) {
        return region.image != nullptr;
      }))
    replayer.rebind(program);
}

InputGuard::InputGuard(Replayer& replayer, Shader shader)
    : replayer_(replayer), shader_(std::move(shader)), analysis_(shader_) {
  if (!bindings_with_gaps(replayer.capture(), shader_).empty())
    throw Error::could_not("the shader can index descriptors that the capture does not hold");
  instrument({});
  Words report = run_on_captured_input();
  // A shader whose workgroups split as it is, as by an early return, gets only the limit on loops.
  if (hangs_->read(report).split) {
    std::set<size_t> all;
    while (all.size() < analysis_.flow.blocks().size()) all.insert(all.size());
    instrument(all);
    report = run_on_captured_input();
  }
  on_captured_input_ = checks_->read(report);
}

void InputGuard::instrument(const std::set<size_t>& may_split) {
  run_.reset();
  hangs_.reset();
  checks_.emplace(analysis_, replayer_.capture(), true);
  hangs_.emplace(checks_->instrumenter(), analysis_, kLeastInputTrips);
  checks_->add_light_checks();
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  if (checks_->partly_checked() > 0 || std::ranges::any_of(blocks, [&](const spirv::Block& block) {
        return analysis_.flow.is_callback(block.function);
      }))
    throw Error::could_not("accesses through tensor layouts cannot be kept within bounds");
  hangs_->instrument(may_split);
  instrumented_ = checks_->instrumenter().finish_shader("");
}

Words InputGuard::run_on_captured_input() {
  for (trip_limit_ = kLeastInputTrips; trip_limit_ <= kMostInputTrips;
       trip_limit_ *= kInputTripMargin) {
    Words report = run_on({});
    const HangChecks::Outcome outcome = hangs_->read(report);
    if (outcome.most_trips >= trip_limit_ && !outcome.split) continue;
    trip_limit_ = std::max(kLeastInputTrips, kInputTripMargin * outcome.most_trips);
    return report;
  }
  throw Error::could_not("the shader's loops make more than {} trips", kMostInputTrips);
}

Words InputGuard::run_on(const DerivedInput& input) {
  instrumented_.report[0] = trip_limit_;
  // Building a program checks the addresses that it follows, so it is done for each input.
  if (!run_ || shader_.interface.follows_device_addresses) {
    InstrumentedShader changed = instrumented_;
    input.apply(changed.shader.push_constants);
    run_.emplace(replayer_, changed);
  } else {
    run_->set_report_start(instrumented_.report);
    adapt_to_input(replayer_, run_->program(), input);
  }
  return run_->run();
}

InputGuard::Fault InputGuard::find_fault(const DerivedInput& input) {
  Words report;
  try {
    report = run_on(input);
  } catch (const Error& error) {
    if (!shader_.interface.follows_device_addresses) throw;
    return {error.what(), true};
  }
  const HangChecks::Outcome outcome = hangs_->read(report);
  if (outcome.split)
    return {"only some invocations would reach a barrier or a matrix operation", true};
  if (outcome.most_trips >= trip_limit_)
    return {strf("its loops did not end within {} trips", trip_limit_),
            input.size != DerivedInput::Size::kLarger};
  Fault worst;
  const std::vector<Finding> findings = checks_->read(report);
  for (const Finding& found : findings) {
    // Shaders rely on it that a store outside an image has no effect.
    if (found.permitted && !input.image_sizes.empty()) continue;
    const uint64_t known = count_at(on_captured_input_, found.place);
    if (count_at(findings, found.place) <= known) continue;
    if (!worst.is_error) worst = {found.message, known == 0 && !found.permitted};
  }
  return worst;
}

}  // namespace vkr
