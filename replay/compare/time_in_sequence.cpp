#include "replay/compare/time_in_sequence.h"

#include "common/os/signals.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/timing/interleaved_timing.h"

namespace vkr {
namespace {

struct SequenceTimes {
  double captured_ns = 0;
  std::vector<TimeRatio> speeds;
};

struct TimeReplays {
  StepVariants::Replays replays;
  ComparisonOptions options;

  SequenceTimes run() const;
};

SequenceTimes TimeReplays::run() const {
  const Shader captured = captured_shader(replays.folder);
  std::vector<const Shader*> shaders{&captured};
  for (const Shader& variant : replays.variants) shaders.push_back(&variant);
  Replayer replayer(replays.folder, options.replay, shaders);
  std::deque<Program> built;
  std::vector<const Program*> programs;
  for (const Shader* shader : shaders)
    programs.push_back(&built.emplace_back(replayer.build(*shader)));
  // The variants are right, so they write no more than the steps did.
  MemoryEffects effects;
  for (const Region& region : replayer.capture().regions)
    effects.written.push_back(bytes_in(region.after));
  effects.written = effects.written | replayer.capture().scratch;
  TimingOptions timing = options.timing;
  timing.budget_s = timing.budget_s.value_or(2);
  const InterleavedTimes times =
      time_interleaved(replayer, programs, effects, timing, options.rules);
  SequenceTimes result{times.times[0].median};
  for (const measure::PairedTiming& paired : times.paired_timings)
    result.speeds.push_back(paired.rounds() > 0 ? TimeRatio::of(paired) : TimeRatio());
  return result;
}

}  // namespace

void time_in_sequence(const CaptureFolder& folder, const StepVariants& variants,
                      const std::function<StepShaders(size_t)>& shaders_of_variant,
                      std::vector<uint32_t> like_steps, const ComparisonOptions& options,
                      Comparison& result) {
  // Steps that are further away would only add noise.
  constexpr uint32_t kReach = 24;
  const StepRange steps = folder.steps();
  const StepRange window{steps.first - std::min(steps.first, kReach),
                         std::min(steps.last + kReach, all_steps(folder.stored()).last)};
  if (window == steps || !result.baseline || !result.baseline->time ||
      !options.replay.input.empty())
    return;
  std::erase_if(like_steps, [&](uint32_t step) { return !window.contains(step); });
  std::vector<VariantResult*> right;
  std::deque<StepShaders> shaders;
  std::vector<const StepShaders*> all;
  std::vector<std::string> labels;
  for (size_t i = 0; i < result.variants.size(); ++i) {
    if (!result.variants[i].is_right_and_timed()) continue;
    right.push_back(&result.variants[i]);
    all.push_back(&shaders.emplace_back(shaders_of_variant(i)));
    labels.push_back(result.variants[i].label);
  }
  if (right.empty()) return;
  try {
    const StepVariants::Replays replays = variants.among(window, all, labels, like_steps);
    const SequenceTimes times =
        process::ask(options.replay.isolation, TimeReplays{replays, options});
    const double alone_ns =
        result.baseline->time->median * static_cast<double>(1 + like_steps.size());
    for (size_t i = 0; i < right.size(); ++i)
      right[i]->in_sequence = {window.text(), times.captured_ns, times.speeds[i],
                               times.captured_ns / alone_ns, like_steps};
  } catch (const Error& error) {
    os::throw_if_interrupted();
    result.notes.add(
        strf("the variants could not be timed among the other steps: {}", error.what()));
  }
}

}  // namespace vkr
