// Writes a changed copy of an array, to derive another input from the captured one. The result
// depends only on the source and the push constants. InputDeriver runs this kernel.
#version 450
#extension GL_EXT_control_flow_attributes : require

// kWordsOfVaryGroup in input_deriver.cpp depends on these two sizes.
layout(local_size_x = 128) in;
const uint kWordsEach = 8u;

// The two may be the same memory, unless the change is kShuffle.
layout(set = 0, binding = 0, std430) buffer Source { uint source[]; };
layout(set = 0, binding = 1, std430) buffer Target { uint target[]; };
// For each word of a period, the kind of its low half in bits 0-7 and of its high half in 8-15.
layout(set = 0, binding = 2, std430) readonly buffer Kinds { uint kinds[]; };

layout(push_constant) uniform Push {
  uint first;         // The array's first word in both buffers.
  uint count;         // In words.
  uint period;        // The number of words after which the kinds repeat.
  uint first_kind;    // The array's first entry in `kinds`.
  uint change;
  int amount;
  uint seed;
  uint shared_bytes;  // If not 0, the values in each so many bytes get the same random choices.
};

// These match Change and WordKind in input_plan.h.
const uint kCopy = 0u, kSigns = 1u, kNegative = 2u, kPositive = 3u, kScale = 4u, kZeros = 5u,
           kSomeZeros = 6u, kNoise = 7u, kSomeNoise = 8u, kJitter = 9u, kShuffle = 10u,
           kOffset = 11u;
const uint kKept = 0u, kBits = 1u, kF16 = 2u, kBF16 = 3u, kUnorm8 = 4u, kUnorm16 = 5u, kF32 = 6u,
           kF64High = 7u, kF64Low = 8u, kI32 = 9u, kU32 = 10u, kUFloat11 = 11u, kDepth = 12u;
// RegionMemory::kFiller, which stands for bytes that a trimmed capture has dropped.
const uint kFiller = 0xC5C5C5C5u;

uint hash(uint x) {
  x = (x ^ seed) * 0x9E3779B9u + 0x7F4A7C15u;
  x = (x ^ (x >> 16)) * 0x7FEB352Du;
  x = (x ^ (x >> 15)) * 0x846CA68Bu;
  return x ^ (x >> 16);
}

uint random_at(uint byte) { return hash(shared_bytes != 0u ? byte / shared_bytes : byte); }
bool becomes_zero(uint random) {
  return change == kZeros || (change == kSomeZeros && random >> 30 == 0u);
}
bool becomes_noise(uint random) {
  return change == kNoise || (change == kSomeNoise && random >> 31 == uint(amount));
}

// The largest exponent below `marker` among a few of the array's values that have the same place in
// their period as the one at `bit`.
int typical_exponent(uint bit, uint mantissa_bits, uint exponent_bits, int marker) {
  const uint periods = max(count / period, 1u);
  int largest = 0;
  // lavapipe also runs the side of a branch that no invocation takes, but it leaves a loop early.
  const uint samples = change == kOffset ? 16u : 0u;
  [[dont_unroll]] for (uint i = 0u; i < samples; ++i) {
    const uint word = source[first + hash(i) % periods * period + bit / 32u % period];
    const int exponent =
        int(bitfieldExtract(word, int(bit % 32u + mantissa_bits), int(exponent_bits)));
    if (word != kFiller && exponent < marker) largest = max(largest, exponent);
  }
  return largest;
}

// `bit` is where the value starts in the array.
uint vary_float(uint bits, uint bit, uint mantissa_bits, uint exponent_bits) {
  const uint random = random_at(bit / 8u);
  const uint sign = 1u << (mantissa_bits + exponent_bits);
  const uint mantissa = (1u << mantissa_bits) - 1u;
  const int bias = (1 << (exponent_bits - 1u)) - 1;
  const int exponent = int((bits & (sign - 1u)) >> mantissa_bits);
  // Infinities, NaNs and values near the largest usually mark something, such as a masked element.
  const int marker = 2 * bias - bias / 8;
  if (exponent >= marker) return bits;
  if (becomes_zero(random)) return 0u;
  if (becomes_noise(random))
    return exponent == 0 ? (uint(bias - 1) << mantissa_bits) | (random & mantissa)
                         : bits ^ ((random & mantissa) | (1u << (mantissa_bits - 2u)));
  if (change == kOffset) {
    // The sum with 1.5 times a power of two keeps about half of the value's digits.
    const int typical = typical_exponent(bit, mantissa_bits, exponent_bits, marker);
    const int sum_exponent = (typical == 0 ? bias : typical) + int(mantissa_bits - 1u) / 2;
    if (sum_exponent >= marker || exponent > sum_exponent - 2) return bits;
    const int shift = min(sum_exponent - exponent, 31);
    const uint part = exponent == 0 ? 0u : ((bits & mantissa) + mantissa + 1u) >> shift;
    const uint mean = (2u * uint(sum_exponent) + 1u) << (mantissa_bits - 1u);
    return (bits & sign) != 0u ? mean - part : mean + part;
  }
  if (exponent == 0) return bits;
  if (change == kSigns) return bits ^ (random >> 31 == 0u ? 0u : sign);
  if (change == kNegative) return bits | sign;
  if (change == kPositive) return bits & ~sign;
  const uint kept_bits = min(mantissa_bits, amount == 0 ? 10u : 20u);
  if (change == kJitter) return bits ^ ((random >> 31) << (mantissa_bits - kept_bits));
  if (change == kScale && exponent + amount > 0 && exponent + amount < marker)
    return bits + (uint(amount) << mantissa_bits);
  return bits;
}

uint vary_integer(uint bits, bool is_signed, uint random) {
  const int value = int(bits);
  if (becomes_zero(random)) return 0u;
  if (becomes_noise(random)) return bits + 1u + (random & 7u);
  if (change == kScale && amount > 0) return (bits << amount) | (random & ((1u << amount) - 1u));
  if (change == kScale) return is_signed ? uint(value >> -amount) : bits >> -amount;
  if (!is_signed) return bits;
  if (change == kSigns) return random >> 31 == 0u ? bits : uint(-value);
  if (change == kNegative) return uint(-abs(value));
  return change == kPositive ? uint(abs(value)) : bits;
}

// A channel of a texel, from 0 to `white`. It has no sign, so it is inverted instead.
uint vary_unorm(uint bits, uint white, uint random) {
  if (becomes_zero(random)) return 0u;
  if (becomes_noise(random)) return (random & white) | 1u;
  if (change == kNegative || (change == kSigns && random >> 31 != 0u)) return white - bits;
  if (change == kOffset) return white - (white - bits) / 8u;
  if (change != kScale) return bits;
  return amount > 0 ? min(bits << min(amount, 16), white) : bits >> -amount;
}

uint vary_half(uint kind, uint bits, uint old, uint byte) {
  const uint random = random_at(byte);
  if (kind == kF16 || kind == kBF16)
    return vary_float(bits, 8u * byte, kind == kF16 ? 10u : 7u, kind == kF16 ? 5u : 8u);
  if (kind == kUnorm16) return vary_unorm(bits, 0xFFFFu, random);
  if (kind == kUnorm8)
    return vary_unorm(bits & 0xFFu, 0xFFu, random) |
           vary_unorm(bits >> 8, 0xFFu, random_at(byte + 1u)) << 8;
  if (kind != kBits) return old;
  // The two halves of a word get the same choice, because they may be one value.
  return becomes_noise(random_at(byte & ~3u)) ? bits ^ (1u + (random & 2u)) : bits;
}

bool is_dropped(uint block) {
  const uint start = first + block * period;
  return source[start] == kFiller || source[start + period - 1u] == kFiller;
}

// Blocks are swapped in pairs, so each one ends up in exactly one place.
uint shuffled(uint word) {
  const uint blocks = count / period;
  const uint block = word / period;
  if (block >= blocks) return word;
  const uint other = (hash(0u) % blocks + blocks - block) % blocks;
  if ((blocks > 8u && hash(min(block, other) + 1u) >> 30 == 0u) || is_dropped(block) ||
      is_dropped(other))
    return word;
  return other * period + word % period;
}

uint varied(uint word) {
  if (change == kShuffle) return source[first + shuffled(word)];
  const uint bits = source[first + word];
  const uint old = target[first + word];
  const uint kind = kinds[first_kind + word % period];
  const uint byte = 4u * word;
  if (bits == kFiller) return old;
  if (kind == kF32 || kind == kDepth || kind == kF64High) {
    const bool is_double = kind == kF64High;
    const uint value = vary_float(bits, 8u * byte, is_double ? 20u : 23u, is_double ? 11u : 8u);
    return kind == kDepth ? min(value & 0x7FFFFFFFu, floatBitsToUint(1.0)) : value;
  }
  if (kind == kUFloat11) {
    uint texel = 0u;
    [[dont_unroll]] for (uint at = 0u; at < 32u; at += 11u)
      texel |= (vary_float(bits >> at & 0x7FFu, 8u * byte + at, at < 22u ? 6u : 5u, 5u) & 0x7FFu)
               << at;
    return texel;
  }
  if (kind == kF64Low) return becomes_zero(random_at(byte + 4u)) ? 0u : bits;
  if (kind == kI32 || kind == kU32) return vary_integer(bits, kind == kI32, random_at(byte));
  return vary_half(kind & 0xFFu, bits & 0xFFFFu, old & 0xFFFFu, byte) |
         vary_half(kind >> 8, bits >> 16, old >> 16, byte + 2u) << 16;
}

void main() {
  for (uint i = 0u; i < kWordsEach; ++i) {
    const uint word =
        (gl_WorkGroupID.x * kWordsEach + i) * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (word < count) target[first + word] = varied(word);
  }
}
