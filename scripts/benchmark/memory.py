"""Measures the memory and the time that capturing a large dispatch or a bindless heap takes."""

import json
import shutil
import struct
from typing import Any

from player import STORAGE_BUFFER, STORAGE_USAGE, one_dispatch
from results import table
from rig import Argument, Rig, execute
from speed import megabytes_in, peak

MUTABLE, UNIFORM_BUFFER = 1000351000, 6
V12 = "VkPhysicalDeviceVulkan12Features."
HEAP_FEATURES = [
    "VkPhysicalDeviceMutableDescriptorTypeFeaturesEXT.mutableDescriptorType",
    "VkPhysicalDeviceFeatures.shaderStorageBufferArrayDynamicIndexing",
    V12 + "descriptorBindingStorageBufferUpdateAfterBind",
    V12 + "descriptorBindingUniformBufferUpdateAfterBind",
    V12 + "descriptorBindingPartiallyBound",
    V12 + "runtimeDescriptorArray",
]
# lavapipe binds at most 128 MiB to one descriptor, so each buffer is bound in four parts.
COPY_IN_PARTS = """#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) readonly buffer In { uvec4 v[]; } source[4];
layout(binding = 1) writeonly buffer Out { uvec4 v[]; } target[4];
#define COPY(n) target[n].v[i] = source[n].v[i] + 1
void main() {
  for (uint i = gl_GlobalInvocationID.x; i < count; i += 256 * 4096) {
    COPY(0); COPY(1); COPY(2); COPY(3);
  }
}
"""
HEAP_SHADER = """#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint pushed; };
layout(binding = 0) readonly buffer In { uint v[]; } inputs[];
layout(binding = 0) writeonly buffer Out { uint v[]; } outputs[];
void main() {
  outputs[1].v[gl_GlobalInvocationID.x] = inputs[INDEX].v[gl_GlobalInvocationID.x] + 1;
}
"""


def layer_alone(rig: Rig, application: list[Argument]) -> list[Argument]:
    output = rig.work / "layer-alone"
    shutil.rmtree(output, ignore_errors=True)
    variables = {**rig.layer_environment(), "VKREPLAY_OUTPUT": str(output)}
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *application]


def large(rig: Rig) -> None:
    """The target is that the layer needs at most 1.6 times the bound memory."""
    glsl = rig.work / "parts.comp"
    glsl.write_text(COPY_IN_PARTS)
    size_bytes = 499_999_744
    application = one_dispatch(rig, glsl, size_bytes, 4096, size_bytes // 64, parts=4)
    bound_mb = 2 * size_bytes / 1e6
    alone_mb = peak(application)[0]
    layer_mb = peak(layer_alone(rig, application))[0] - alone_mb
    capture: list[Argument] = [rig.program, "capture", "-o", rig.work / "large", "--force", "--"]
    row = [
        f"{bound_mb:.0f} MB",
        f"{alone_mb:.0f} MB",
        f"{layer_mb:.0f} MB, {layer_mb / bound_mb:.2f} times",
        "{:.0f} MB, {:.2f} s".format(*peak([*capture, *application])),
    ]
    table(
        "Peak memory when half of the bound memory is written (target: 1.6 times)",
        ["bound", "application", "the layer adds", "`capture`"],
        [row],
    )


def heap_application(rig: Rig, index: str) -> list[Argument]:
    """A million mutable descriptors name 250 buffers of 4 MiB. Each word of those is 900002."""
    count, buffers, size_bytes = 1_000_000, 250, 4 << 20
    glsl, spirv, script = (rig.work / f"heap.{kind}" for kind in ("comp", "spv", "json"))
    glsl.write_text(HEAP_SHADER.replace("INDEX", index))
    execute(["glslc", "--target-env=vulkan1.2", glsl, "-o", spirv])
    word = struct.pack("<I", 900_002).hex()
    steps: list[dict[str, Any]] = []
    for n in range(buffers):
        place: dict[str, Any] = dict(memory=f"m{n}", offset=0, size=size_bytes)
        steps += [
            dict(op="memory", id=f"m{n}", size=size_bytes, data=word),
            dict(place, op="buffer", id=f"b{n}", usage=STORAGE_USAGE),
        ]
    # The flags are those for update-after-bind and for a partially bound array.
    binding = (0, MUTABLE, count, 5, [STORAGE_BUFFER, UNIFORM_BUFFER])
    ranges = [(f"b{n}", 0, None) for n in range(buffers)]
    where: dict[str, Any] = dict(set="set", binding=0, type=STORAGE_BUFFER)
    steps += [
        dict(op="set_layout", id="sets", bindings=[binding], flags=2),
        dict(op="layout", id="layout", sets=["sets"], push_bytes=4),
        dict(op="pipeline", id="work", name="heap", layout="layout", spirv=str(spirv)),
        dict(op="set", id="set", layout="sets", pool_flags=2, more=[MUTABLE, count]),
        dict(where, op="write", ranges=ranges, times=count // buffers),
        dict(op="begin", cmd="cmd", usage=1),
        dict(op="push", cmd="cmd", layout="layout", data=word),
        dict(op="bind_pipeline", cmd="cmd", pipeline="work"),
        dict(op="bind_sets", cmd="cmd", layout="layout", sets=["set"], offsets=[]),
        dict(op="dispatch", cmd="cmd", groups=[64, 1, 1]),
        dict(op="end", cmd="cmd"),
        dict(op="submit", cmds=["cmd"]),
    ]
    script.write_text(json.dumps({"features": HEAP_FEATURES, "minor": 3, "steps": steps}))
    return [rig.test_program("player"), script]


def heap(rig: Rig) -> None:
    """The target is that capturing adds less than 2 s and 100 MB to the application."""
    rows = []
    output = rig.work / "heap"
    for name, index in (("a push constant", "pushed"), ("a buffer", "inputs[0].v[0]")):
        application = heap_application(rig, index)
        capture: list[Argument] = [rig.program, "capture", "-o", output, "--force", "--"]
        commands = [application, layer_alone(rig, application), [*capture, *application]]
        cells = ["{:.0f} MB, {:.2f} s".format(*peak(command)) for command in commands]
        rows.append([name, *cells, f"{megabytes_in(output):.2f} MB"])
    table(
        "A heap of a million descriptors that name 1 GB (target: 2 s and 100 MB more)",
        ["the index is in", "application", "with the layer", "`capture`", "on disk"],
        rows,
    )
