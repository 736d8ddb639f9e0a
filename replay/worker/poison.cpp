#include "replay/worker/poison.h"

#include <algorithm>

#include "replay/worker/footprint.h"
#include "replay/worker/inputs/input_plan.h"

namespace vkr {
namespace {

uint8_t poisoned(uint8_t byte, uint64_t offset, Poison poison) {
  return poison.value_or(byte ^ (offset % 4 == 0 ? 1 : 0));
}

// Applies poisoned() to each byte, fast enough for outputs of hundreds of megabytes.
void poison_all(std::span<uint8_t> bytes, uint64_t offset, Poison poison) {
  if (poison) {
    std::ranges::fill(bytes, *poison);
    return;
  }
  for (size_t at = (4 - offset % 4) % 4; at < bytes.size(); at += 4)
    bytes[at] = poisoned(bytes[at], 0, std::nullopt);
}

// Returns the words among `bytes` in which the last run's output differs from the application's.
RangeSet wrong_words(RegionMemory& region, const RangeSet& bytes) {
  RangeSet wrong;
  region.read(bytes.coarsened(1024), true, [&](Range piece, ByteView actual, ByteView expected) {
    for (const Range& range : measure::differing_bytes(expected, actual))
      wrong.add({piece.begin + range.begin, piece.begin + range.end});
  });
  return wrong.aligned(4) & bytes;
}

}  // namespace

bool holds_addresses(const Capture& capture, size_t region) {
  return std::ranges::any_of(capture.views, [&](const View& view) {
    return view.region == region && view.holds_addresses;
  });
}

void apply_poison(Replayer& replayer, const Coverage& where, Poison poison) {
  for (size_t i = 0; i < where.size(); ++i) {
    if (where[i].empty()) continue;
    replayer.regions()[i].edit(
        where[i].coarsened(1024), false, [&](Range piece, std::span<uint8_t> bytes, ByteView) {
          for (const Range& range : RangeSet(piece) & where[i])
            poison_all(bytes.subspan(range.begin - piece.begin, range.size()), range.begin, poison);
        });
  }
}

bool holds_poison(Replayer& replayer, const Coverage& where, Poison poison) {
  bool holds = true;
  for (size_t i = 0; i < where.size(); ++i) {
    if (where[i].empty()) continue;
    replayer.regions()[i].read(
        where[i].coarsened(1024), true, [&](Range piece, ByteView actual, ByteView captured) {
          for (const Range& range : RangeSet(piece) & where[i])
            for (uint64_t at = range.begin; holds && at < range.end; ++at)
              holds = actual[at - piece.begin] == poisoned(captured[at - piece.begin], at, poison);
        });
  }
  return holds;
}

void remove_poison(Replayer& replayer, const Coverage& where, Poison poison) {
  for (size_t i = 0; i < where.size(); ++i) {
    if (where[i].empty()) continue;
    replayer.regions()[i].edit(
        where[i].coarsened(1024), true,
        [&](Range piece, std::span<uint8_t> actual, ByteView captured) {
          for (const Range& range : RangeSet(piece) & where[i])
            for (uint64_t at = range.begin - piece.begin; at < range.end - piece.begin; ++at)
              if (actual[at] == poisoned(captured[at], piece.begin + at, poison))
                actual[at] = captured[at];
        });
  }
}

// Output that the shader cannot read always qualifies. Other output qualifies, word by word, if
// poisoning it does not change the shader's result.
Coverage find_poisonable_bytes(Replayer& replayer, const Program& original, const Coverage& output,
                               const std::function<bool(const Coverage&, Poison)>& survives) {
  constexpr int kMaxAttempts = 6;
  // In more output than this, every loaded word that the dispatch changed counts as input.
  constexpr uint64_t kMaxSearchedBytes = 1 << 20;
  const Coverage atomic =
      accessible_bytes(replayer.capture(), original.shader, &spirv::Access::atomic);
  std::optional<Coverage> loaded;
  std::optional<Coverage> steering;
  Coverage safe(output.size());
  for (size_t i = 0; i < safe.size(); ++i) {
    RegionMemory& region = replayer.regions()[i];
    // Adds the bytes to `safe` if all of it can then be poisoned together.
    const auto try_to_add = [&](const RangeSet& bytes) {
      if (bytes.empty()) return true;
      Coverage trial = safe;
      trial[i] = trial[i] | bytes;
      const auto survives_trial = [&](Poison poison) { return survives(trial, poison); };
      // Zero comes before the large values, because it is harmless in a loop count.
      if (!survives_trial(std::nullopt) || !survives_trial(0) ||
          !std::ranges::all_of(kPoisons,
                               [&](uint8_t byte) { return byte == 0 || survives_trial(byte); }))
        return false;
      safe = std::move(trial);
      return true;
    };
    safe[i] = output[i] - original.readable[i];
    RangeSet rest = output[i] & original.readable[i];
    // Bytes that may feed a device address are left alone, since poisoning could crash the run.
    if (!rest.empty() && holds_addresses(replayer.capture(), i)) {
      if (!steering) steering = find_steering_bytes(replayer, original.shader);
      rest = rest - (*steering)[i];
    }
    if (rest.empty()) continue;
    if ((rest & atomic[i]).empty() && try_to_add(rest)) continue;

    // Some words are input. Those that the shader never loads are not.
    if (!loaded) loaded = find_shadowed_bytes(replayer, original, Shadowed::kLoads);
    if (try_to_add(rest - (*loaded)[i])) rest = rest & (*loaded)[i];
    // Nor are those that it loads only after it has stored to them. A word that is updated in place
    // comes out wrong when it is poisoned, so such words are left out until the output is right.
    rest = rest - atomic[i];
    for (int attempt = 0; attempt < kMaxAttempts && !try_to_add(rest); ++attempt) {
      RangeSet wrong =
          rest.size_bytes() <= kMaxSearchedBytes ? wrong_words(region, rest) : RangeSet();
      if (wrong.empty()) wrong = region.changed().aligned(4) & rest;
      if (wrong.empty()) break;
      rest = rest - wrong;
    }
  }
  return safe;
}

}  // namespace vkr
