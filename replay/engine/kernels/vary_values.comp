// Writes a changed copy of an array, to derive another input from the captured one. The result
// depends only on the source and the push constants. InputDeriver runs this kernel.
#version 450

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
           kSomeZeros = 6u, kNoise = 7u, kSomeNoise = 8u, kJitter = 9u, kShuffle = 10u;
const uint kKept = 0u, kBits = 1u, kF16 = 2u, kBF16 = 3u, kF32 = 4u, kF64High = 5u, kF64Low = 6u,
           kI32 = 7u, kU32 = 8u;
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

uint vary_float(uint bits, uint mantissa_bits, uint exponent_bits, uint random) {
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
  if (exponent == 0) return bits;
  if (change == kSigns) return bits ^ (random >> 31 == 0u ? 0u : sign);
  if (change == kNegative) return bits | sign;
  if (change == kPositive) return bits & ~sign;
  if (change == kJitter) return bits ^ ((random >> 31) << (max(mantissa_bits, 10u) - 10u));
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

uint vary_half(uint kind, uint bits, uint old, uint byte) {
  const uint random = random_at(byte);
  if (kind == kF16) return vary_float(bits, 10u, 5u, random);
  if (kind == kBF16) return vary_float(bits, 7u, 8u, random);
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
  if (kind == kF32) return vary_float(bits, 23u, 8u, random_at(byte));
  if (kind == kF64High) return vary_float(bits, 20u, 11u, random_at(byte));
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
