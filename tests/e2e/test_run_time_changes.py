"""Source of shaders from which the application removes an extension at run time."""

import shutil
import struct

import harness
from harness import edit
from test_source import SHADERS, capture_spirv, compiled_hash

# The shader declares an extension, and uses one execution mode of it.
CONVERGENT = """#version 450
#extension GL_EXT_subgroup_uniform_control_flow : require
#include "types.glsl"
void main() [[subgroup_uniform_control_flow]] {
  y[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] OPERATOR push.factor + BIAS;
}
"""


def without(path, *opcodes_and_words):
    """Returns the module without the instructions that have such an opcode and such a word."""
    data = path.read_bytes()
    words = struct.unpack(f"<{len(data) // 4}I", data)
    kept, at = list(words[:5]), 5
    while at < len(words):
        one = words[at : at + (words[at] >> 16)]
        if not any(one[0] & 0xFFFF == op and word in one for op, word in opcodes_and_words):
            kept += one
        at += len(one)
    assert len(kept) < len(words)
    return struct.pack(f"<{len(kept)}I", *kept)


def test_what_the_application_removes_is_removed_from_every_variant(system):
    tree = shutil.copytree(harness.ROOT / "tests/fixtures/mini_ggml", system.folder / "ggml")
    source = tree / SHADERS / "scale.comp"
    source.write_text(CONVERGENT)
    system.execute("cmake", "-S", tree, "-B", "build")
    generator = ["build/Release/vulkan-shaders-gen", "--glslc", "glslc", "--source", source]
    system.execute(*generator, "--output-dir", ".")
    extension, mode = (10, struct.unpack("<I", b"SPV_")[0]), (16, 4421)
    stripped = system.folder / "stripped.spv"
    stripped.write_bytes(without(system.folder / "scale_f32_plain.spv", extension, mode))
    capture_spirv(system, stripped, "scale_f32_aligned_0")

    result = system.json("source", "cap", "--build", "build")
    assert (result["match"], result["variant"]) == ("identical", "scale_f32_plain")
    assert result["removals"] == 2
    edit(system.folder / "cap/source/scale.comp", "void main", "// A comment.\nvoid main")
    for variant in (["--edited"], ["--spirv", "scale_f32_plain.spv"], ["--glsl", source]):
        assert compiled_hash(system, *variant, "--quick") == result["shader"]
