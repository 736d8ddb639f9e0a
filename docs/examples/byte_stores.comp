#version 450
// Untiles an 8-bit texture in guest memory, one byte for each invocation, as an emulator's
// recompiled shader does. With -D NATIVE=1 it uses 8-bit stores. Otherwise it emulates them, for
// devices that have none.
#if NATIVE
#extension GL_EXT_shader_8bit_storage : require
#endif

layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint width; };
layout(binding = 0) readonly buffer Tiled { uint tiled[]; };

#if NATIVE
layout(binding = 1) writeonly buffer Linear { uint8_t linear[]; };

void store_byte(uint at, uint value) { linear[at] = uint8_t(value); }
#else
layout(binding = 1) buffer Linear { uint linear[]; };

void store_byte(uint at, uint value) {
  uint found = linear[at / 4];
  uint assumed;
  do {
    assumed = found;
    found = atomicCompSwap(linear[at / 4], assumed,
                           bitfieldInsert(assumed, value, int(at % 4 * 8), 8));
  } while (found != assumed);
}
#endif

void main() {
  uint at = gl_GlobalInvocationID.x;
  uvec2 place = uvec2(at % width, at / width);
  uint from = (place.y / 8 * (width / 8) + place.x / 8) * 64 + place.y % 8 * 8 + place.x % 8;
  store_byte(at, bitfieldExtract(tiled[from / 4], int(from % 4 * 8), 8));
}
