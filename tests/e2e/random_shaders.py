"""Seeded shaders in which every invocation records its ids, for testing the rewrites."""

import math
import struct

from scenario import ONE_TIME, STORAGE, UNIFORM, V12, V13, Scenario

SLOTS = 2048
FEATURES = (
    V12 + "vulkanMemoryModel",
    V12 + "vulkanMemoryModelDeviceScope",
    V13 + "maintenance4",
    V13 + "shaderZeroInitializeWorkgroupMemory",
)
# A missing, doubled or extra invocation changes `runs` and its slot's count. Wrong ids change the
# slot's sum. No invocation of the original has the last slot.
TEMPLATE = """#version 450
#extension GL_EXT_null_initializer : require
#extension GL_KHR_shader_subgroup_arithmetic : enable
{pragma}
layout({size}) in;
layout(push_constant) uniform Push {{ uvec3 end; uint turns; int low; }} push;
layout(binding = 0) readonly buffer X {{ uint x[]; }};
layout(binding = 1) buffer Y {{ uint y[]; }};
layout(binding = 2) buffer Record {{ uint runs; uvec2 slots[]; }};
layout(binding = 3) uniform Settings {{ uint limit; ivec2 shift; }} settings;
#define VOLUME (gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z)
{shared}
#define g gl_GlobalInvocationID
#define lane gl_LocalInvocationIndex
uint sum = 7u;
void mix_in(uint value) {{ sum = sum * 31u + value; }}
void mix_in(uvec3 value) {{ for (int k = 0; k < 3; ++k) mix_in(value[k]); }}
void main() {{
  uvec3 total = gl_NumWorkGroups * gl_WorkGroupSize;
  uint slot = min((g.z * total.y + g.y) * total.x + g.x, {last}u);
  mix_in(g); mix_in(gl_WorkGroupID); mix_in(gl_LocalInvocationID); mix_in(total); mix_in(lane);
  atomicAdd(runs, 1u); atomicAdd(slots[slot].x, 1u); atomicAdd(slots[slot].y, sum);
  {body}
  y[4u * slot] = sum; y[4u * slot + 2u] = sum >> 3; y[4u * slot + 1u] = ~sum; {fourth}
}}
"""
STEPS = [
    "if (g.x < push.end.x) mix_in(1u); else mix_in(2u);",
    "if (g.y <= push.end.y - 1u) mix_in(3u);",
    "if (g.x - uint(push.low) < push.end.x) mix_in(4u);",
    "if (g.y + 0xFFFFFFFEu > push.end.y) mix_in(5u);",
    "if (g.x * 0x40000000u >= 0x80000000u) mix_in(6u);",
    "for (int k = 0; k < int(push.turns); ++k) if (g.x < push.end[k]) mix_in(push.end[2 - k]);",
    "if (int(g.x) > push.low) mix_in(7u);",
    "if (all(lessThan(ivec2(g.xy) + settings.shift, ivec2(push.end.xy)))) mix_in(8u);",
    "if (g.x < settings.limit) mix_in(settings.limit);",
    "if (gl_WorkGroupID.x + 1u < gl_NumWorkGroups.x) mix_in(9u);",
    "if (g.x < uint(x.length())) mix_in(x[g.x]);",
    "for (uint k = 0u; k < push.turns; ++k) { if (k == lane) break; mix_in(x[k]); }",
    "sum += x[4u * slot + 1u] - x[4u * slot] + (x[4u * slot + 3u] ^ x[4u * slot + 2u]);",
    "sum += x[2u * slot + 1u] - x[2u * slot + 2u] + 3u * x[2u * slot + 3u];",
    "y[4u * slot] = sum; sum += y[4u * slot + 1u]; y[4u * slot + 1u] = 5u; sum += y[4u * slot];",
]
RETURNS = [
    "if (any(greaterThanEqual(g, push.end))) return;",
    "if ((sum & 7u) == 0u) return;",
    "for (uint k = 0u; k < push.turns; ++k) if (g.x == 3u * k) return;",
]
# Each has a declaration and its use.
SHARED = [
    (
        "shared uint line[VOLUME * 33u];",
        "line[lane * 33u] = sum; barrier(); mix_in(line[(VOLUME - 1u - lane) * 33u]);",
    ),
    (
        "shared uint tile[VOLUME][8];",
        "for (int k = 0; k < 8; ++k) tile[lane][k] = sum + k;"
        " barrier(); mix_in(tile[(lane + 1u) % VOLUME][lane % 8u]);",
    ),
    (
        "shared uint bins[40] = {}; shared uint all_bins = {};",
        "atomicAdd(bins[sum % 40u], 1u); atomicAdd(all_bins, sum);"
        " barrier(); mix_in(bins[lane % 40u] + all_bins);",
    ),
]


def random_shader(random, number, size):
    """Returns the source and the flags of glslc. Every other one has a workgroup work together."""
    version = ("1.0", "1.1", "1.2", "1.3", "1.2")[number % 5]
    steps = random.sample(STEPS, 6)
    declaration = ""
    if number % 2:
        declaration, use = SHARED[number // 2 % len(SHARED)]
        steps.insert(random.randrange(6), use)
        steps.insert(0, "if (gl_WorkGroupID.y == push.turns) return;")
    steps.append(random.choice(RETURNS))
    if number % 2 and version != "1.0":
        steps.append("mix_in(subgroupAdd(lane));")
    ids = random.choice(["", "_id"])
    source = TEMPLATE.format(
        pragma="#pragma use_vulkan_memory_model" if number % 5 == 4 else "",
        size=", ".join(
            f"local_size_{axis}{ids} = {index if ids else size[index]}"
            for index, axis in enumerate("xyz")
        ),
        shared=declaration,
        last=SLOTS - 1,
        body="\n  ".join(steps),
        fourth=random.choice(["", "y[4u * slot + 3u] = slot;"]),
    )
    return source, [f"--target-env=vulkan{version}", ("-O", "-O0", "-g")[number % 3]]


def random_scenario(bench, random, numbers):
    """An application with one dispatch of each of these shaders."""
    scenario = Scenario(bench, *FEATURES)
    scenario.storage("x", 16 * SLOTS, random.randbytes(1021).hex()).storage("y", 16 * SLOTS, "00")
    scenario.storage("record", 8 + 8 * SLOTS, "00")
    scenario.storage("settings", 16, struct.pack("<I4x2i", 24, -1, 2).hex())
    scenario.layouts([*((n, STORAGE, 1, 0) for n in range(3)), (3, UNIFORM, 1, 0)], push_bytes=20)
    scenario.bound(*((name, 0, None) for name in ("x", "y", "record")))
    scenario.write(set="set", binding=3, type=UNIFORM, ranges=[("settings", 0, None)])
    for number in numbers:
        size = groups = [SLOTS]
        while math.prod(size) * math.prod(groups) >= SLOTS:
            size = [random.randint(1, most) for most in (9, 5, 3)]
            groups = [random.randint(least, most) for least, most in ((2, 7), (3, 7), (1, 3))]
        source, flags = random_shader(random, number, size)
        name, cmd = f"random{number}", f"cmd{number}"
        scenario.program(name, source, glslc=flags, constants=size)
        # An end is that of the grid, or lies just inside or outside it.
        ends = [side * count + random.choice([-1, 0, 0, 1]) for side, count in zip(size, groups)]
        pushed = struct.pack("<4Ii", *(max(end, 1) for end in ends), 3, random.choice([-2, 2]))
        scenario.begin(cmd=cmd, usage=ONE_TIME).push(cmd=cmd, layout="layout", data=pushed.hex())
        scenario.bind_pipeline(cmd=cmd, pipeline=name)
        scenario.bind_sets(cmd=cmd, layout="layout", sets=["set"], offsets=[])
        scenario.dispatch(cmd=cmd, groups=groups).barrier(cmd=cmd).end(cmd=cmd).submit(cmds=[cmd])
    return scenario.print()
