"""Bindless heaps, descriptors that a capture lacks, and the memory that the layer needs."""

import re
import struct

import pytest

from harness import settings
from scenario import (
    HEAD,
    MUTABLE,
    PARTIALLY_BOUND,
    REUSABLE,
    SAMPLED,
    SIZE,
    STORAGE,
    STORAGE_IMAGE,
    UNIFORM,
    UPDATE_AFTER_BIND,
    V12,
    Scenario,
    floats,
    shader,
    with_extensions,
)

MB = 1 << 20
FEATURES = [
    "VkPhysicalDeviceMutableDescriptorTypeFeaturesEXT.mutableDescriptorType",
    "VkPhysicalDeviceFeatures.shaderStorageBufferArrayDynamicIndexing",
    "VkPhysicalDeviceFeatures.shaderUniformBufferArrayDynamicIndexing",
    V12 + "descriptorBindingStorageBufferUpdateAfterBind",
    V12 + "descriptorBindingUniformBufferUpdateAfterBind",
    V12 + "descriptorBindingPartiallyBound",
    V12 + "runtimeDescriptorArray",
    V12 + "shaderStorageBufferArrayNonUniformIndexing",
]
BLOCKS = """layout(binding = 0) readonly buffer In { float v[]; } inputs[];
    layout(binding = 0) writeonly buffer Out { uint v[]; } outputs[];
    layout(binding = 1) readonly buffer Table { uint table[]; };
    #define PUSHED floatBitsToUint(push.factor)
    // The layer does not evaluate this.
    #define OPAQUE(index) uint(float(index) + 0.5)
"""


def pushed(index):
    """The float that has the bits of the index."""
    return struct.unpack("<f", struct.pack("<I", index))[0]


def heap_shader(body):
    source = HEAD + BLOCKS + f"void main() {{ {body} }}"
    return with_extensions(source, "EXT_nonuniform_qualifier")


def heap(bench, body, count=1000, buffers=10, size=SIZE, table=(0,)):
    """Element 0 is the buffer y. From element 1 on, the buffers b0, b1, ... repeat."""
    scenario = Scenario(bench, *FEATURES).storage("y", data="00")
    scenario.storage("table", 4 * len(table), struct.pack(f"<{len(table)}I", *table).hex())
    for n in range(buffers):
        scenario.storage(f"b{n}", size, floats(n + 1))
    scenario.layouts(
        [
            (0, MUTABLE, count, UPDATE_AFTER_BIND | PARTIALLY_BOUND, [STORAGE, UNIFORM]),
            (1, STORAGE, 1, 0),
        ],
        flags=2,
    )
    scenario.program("scale", heap_shader(body))
    scenario.set(id="set", layout="set layout", pool_flags=2, more=[MUTABLE, count])
    where = {"set": "set", "binding": 0, "type": STORAGE}
    ranges = [(f"b{n}", 0, None) for n in range(buffers)]
    scenario.write(**where, ranges=[("y", 0, None)])
    scenario.write(**where, element=1, ranges=ranges, times=(count - 1) // buffers)
    return scenario.write(set="set", binding=1, type=STORAGE, ranges=[("table", 0, None)])


def elements_of(info):
    return [b["element"] for b in info["bindings"] if b["binding"] == 0]


def failure(bench, scenario):
    done = bench.vkreplay("capture", "-o", "cap", "--", *scenario.command(), status=3)
    bench.assert_nothing_left("cap")
    return done.out


def layer_bytes(bench, scenario, output):
    """How much more memory the application holds after the dispatch if the layer captures it."""
    command = scenario.print_memory_use().command()
    alone, captured = (
        int(re.search(r"resident (\d+)", bench.execute(*command, env=env).out)[1])
        for env in ({}, bench.layer_env(output=output))
    )
    assert (bench.folder / output / "capture.json").exists()
    # A sanitizer keeps freed memory, and a GPU's staging memory is not counted as resident.
    return 0 if settings["sanitized"] or bench.is_gpu else captured - alone


def test_a_heap_of_a_million_costs_only_what_the_dispatch_reaches(newest):
    # The validation layers take minutes over this size. The other tests run under them.
    del newest.env["VK_INSTANCE_LAYERS"]
    body = "outputs[0].v[i] = uint(inputs[PUSHED + 1].v[i]);"
    scenario = heap(newest, body, 1_000_000, 40, 4 * MB)
    scenario.destroy(id="b5").recorded(pushed(900_000)).submit(cmds=["cmd"])
    assert layer_bytes(newest, scenario, "cap") < 100e6
    newest.vkreplay("trim", "cap")
    info = newest.json("info", "cap")
    assert elements_of(info) == [0, 900_001] and info["bindings"][0]["elements"] == 1_000_000
    assert info["trimmed"] and info["size_on_disk_bytes"] < 50_000


def test_info_names_the_block_that_is_used_with_each_element(newest):
    body = "outputs[PUSHED].v[i] = uint(inputs[nonuniformEXT(table[i % 2])].v[i]);"
    info = newest.capture(heap(newest, body, table=(995 - 10, 42)).submitted(pushed(0)))
    rows = [(b["element"], b["name"], b["element_type"], b["written"]) for b in info["bindings"]]
    assert rows[:-1] == [
        (0, "outputs", "u32", True),
        (42, "inputs", "f32", False),
        (985, "inputs", "f32", False),
    ]
    other = newest.compile("other", heap_shader(body.replace("% 2]", "% 2] + 10")))
    done = newest.vkreplay("check", "cap", "--spirv", other, status=3)
    assert "binding 0[52]" in done.text and "VKREPLAY_DESCRIPTORS=0.0:52,0.0:995" in done.text


def test_an_index_that_only_a_replay_finds_keeps_only_its_resources(newest):
    scenario = heap(newest, "outputs[0].v[i] = uint(inputs[OPAQUE(PUSHED)].v[i]);", 100)
    info = newest.capture(scenario.destroy(id="b0").submitted(pushed(87)))
    assert elements_of(info) == [0, *range(7, 91, 10)] and info["memory_bytes"] == 2 * SIZE + 4


def test_a_descriptor_beyond_the_budget_is_named_and_never_passes_by_luck(newest):
    # The output is right with any descriptor in place of the missing one.
    body = "outputs[0].v[i] = inputs[OPAQUE(PUSHED)].v[i] == 12345.0 ? 1 : 2;"
    scenario = heap(newest, body, 100, size=MB).submitted(pushed(88))
    newest.env["VKREPLAY_STAGING_MB"] = "3"
    message = failure(newest, scenario)
    assert "uses set 0 binding 0[88]" in message and "VKREPLAY_STAGING_MB" in message
    newest.env["VKREPLAY_DESCRIPTORS"] = re.search(r"VKREPLAY_DESCRIPTORS=(\S+)", message)[1]
    assert 88 in elements_of(newest.capture(scenario))


def test_a_heap_that_is_written_after_the_recording(newest):
    scenario = heap(newest, "outputs[0].v[i] = uint(inputs[PUSHED].v[i]);").storage("z", 2 * SIZE)
    scenario.recorded(pushed(500))
    scenario.write(set="set", binding=0, element=500, type=STORAGE, ranges=[("z", 0, None)])
    info = newest.capture(scenario.submit(cmds=["cmd"]).print())
    assert info["bindings"][1]["size_bytes"] == 2 * SIZE


@pytest.mark.parametrize(
    "kind, declaration, value",
    [
        (STORAGE, "layout(binding = 2) buffer Z { float z[]; };", "z[i]"),
        (
            STORAGE_IMAGE,
            "layout(binding = 2, r32f) uniform image2D z;",
            "imageLoad(z, ivec2(i, 0)).x",
        ),
        (SAMPLED, "layout(binding = 2) uniform texture2D z;", "texelFetch(z, ivec2(0), 0).x"),
    ],
    ids=["buffer", "storage image", "sampled image"],
)
def test_a_binding_that_was_never_written_matters_only_if_it_is_used(
    newest, kind, declaration, value
):
    def source(limit):
        body = f"y[i] = x[i]; if (push.factor > {limit}) if ({value} == 12345.0) y[i] = 0;"
        return with_extensions(shader(body, declaration), "EXT_samplerless_texture_functions")

    scenario = Scenario(newest).storage("x").storage("y", data="00")
    scenario.layouts([(0, STORAGE, 1, 0), (1, STORAGE, 1, 0), (2, kind, 1, 0)])
    scenario.program("scale", source(5)).bound(("x", 0, None), ("y", 0, None)).submitted(2)
    # As in FFmpeg, the application itself breaks a rule here. The replays below do not.
    validation = newest.env.pop("VK_INSTANCE_LAYERS")
    info = newest.capture(scenario)
    newest.env["VK_INSTANCE_LAYERS"] = validation
    assert any("set 0 binding 2 was never written" in note for note in info["notes"])
    newest.vkreplay("check", "cap")
    done = newest.vkreplay("check", "cap", "--spirv", newest.compile("uses", source(1)), status=3)
    assert "uses set 0 binding 2 (z), which was never written" in done.text


def test_memory_that_is_only_read_is_copied_once(system):
    # The two bindings touch in one buffer, and the command buffer can be submitted again.
    del system.env["VK_INSTANCE_LAYERS"]
    half = 50 * MB + 256
    scenario = Scenario(system).storage("x", 2 * half).layouts().program("scale", shader())
    scenario.bound(("x", 0, half), ("x", half, half)).recorded(2, usage=REUSABLE)
    assert layer_bytes(system, scenario.submit(cmds=["cmd"]), "cap") < 1.5 * 2 * half + 40e6
    system.vkreplay("check", "cap")


def test_the_variables_for_proton_are_added_to_those_of_the_user(system):
    system.env["VKD3D_CONFIG"] = "dxr"
    script = 'echo "$VKD3D_CONFIG $DXVK_CONFIG"; exec "$@"'
    command = ["sh", "-c", script, "sh", *Scenario(system).usual().submitted().command()]
    done = system.vkreplay("profile", "--", *command)
    assert "dxr,pipeline_library_ignore_spirv dxvk.enableDescriptorHeap = False" in done.text
