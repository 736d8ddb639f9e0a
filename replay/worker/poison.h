// Runs shaders with parts of their output overwritten beforehand (poisoned), and finds out which
// parts can be overwritten without changing what the captured shader computes.
#pragma once

#include "replay/worker/replayer.h"

namespace vkr {

// Repeated through a value of any float type, these bytes give a NaN, zero, a small number, a large
// positive number and a large negative number. No single one is enough: for each of them there is
// an operation (min, max, and, or, or a comparison) whose result it does not affect.
inline constexpr uint8_t kPoisons[] = {0xFF, 0x00, 0x3C, 0x7B, 0xFB};

// The byte to overwrite memory with. Without a value, the lowest bit of each 4-byte word is flipped
// instead. That is tried first, because an arbitrary value in a loop count or a lock could hang the
// GPU.
using Poison = std::optional<uint8_t>;

void apply_poison(Replayer& replayer, const Coverage& where, Poison poison);
// Whether the bytes of `where` are still as apply_poison() left them. The dispatch that was
// captured must not have changed them.
bool holds_poison(Replayer& replayer, const Coverage& where, Poison poison);
// Gives those bytes of `where` their captured values that are still as apply_poison() left them.
// The dispatch that was captured must not have changed them.
void remove_poison(Replayer& replayer, const Coverage& where, Poison poison);

// Returns the bytes of `output` that are not also input of `original`. `survives` must run
// `original` with the given bytes poisoned, and return whether its output is unaffected.
Coverage find_poisonable_bytes(Replayer& replayer, const Program& original, const Coverage& output,
                               const std::function<bool(const Coverage&, Poison)>& survives);

bool holds_addresses(const Capture& capture, size_t region);

}  // namespace vkr
