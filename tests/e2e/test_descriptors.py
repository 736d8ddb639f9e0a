"""Descriptors beyond plain buffers: texel buffers, inline, mutable, late and bindless ones."""

import struct

import pytest

from scenario import (
    ADDRESSED,
    HEAD,
    INLINE,
    MUTABLE,
    ONE_TIME,
    PARTIALLY_BOUND,
    REUSABLE,
    SIZE,
    STORAGE,
    TEXEL,
    UNIFORM,
    UNIFORM_TEXEL,
    UPDATE_AFTER_BIND,
    USAGE,
    V12,
    V13,
    Scenario,
    floats,
    shader,
    with_extensions,
)

XY = [("x", 0, None), ("y", 0, None)]
RGBA8_UINT, R32_SFLOAT = 41, 100
LATE = V12 + "descriptorBindingStorageBufferUpdateAfterBind"
BINDLESS = [
    LATE,
    V12 + "descriptorBindingPartiallyBound",
    V12 + "runtimeDescriptorArray",
    "VkPhysicalDeviceFeatures.shaderStorageBufferArrayDynamicIndexing",
]
DESCRIPTOR_BUFFER = [
    "VkPhysicalDeviceDescriptorBufferFeaturesEXT.descriptorBuffer",
    V12 + "bufferDeviceAddress",
]


def first_output(bench, name="set0-binding1.bin"):
    bench.vkreplay("run", "cap", "--iterations", 1, "--dump-outputs", "out")
    return struct.unpack_from("<f", (bench.folder / "out" / name).read_bytes())[0]


def test_texel_buffers(both):
    def source(condition):
        return (
            HEAD
            + f"""layout(binding = 0) uniform usamplerBuffer x;
        layout(binding = 1, r32f) uniform imageBuffer y;
        void main() {{ if ({condition})
            imageStore(y, int(i), vec4(texelFetch(x, int(i)).y * push.factor)); }}"""
        )

    scenario = Scenario(both).storage("x", 2 * SIZE).storage("y")
    scenario.layouts([(0, UNIFORM_TEXEL, 1, 0), (1, TEXEL, 1, 0)]).program("scale", source("true"))
    scenario.set(id="set", layout="set layout")
    scenario.write(
        set="set", binding=0, type=UNIFORM_TEXEL, format=RGBA8_UINT, ranges=[("x", 256, SIZE)]
    )
    scenario.write(set="set", binding=1, type=TEXEL, format=R32_SFLOAT, ranges=XY[1:])
    info = both.capture(scenario.submitted(2, 2), "--occurrence", 1)
    assert [(b["element_type"], b["written"]) for b in info["bindings"]] == [
        ("u8", False),
        ("f32", True),
    ]
    done = both.vkreplay("check", "cap", "--spirv", both.compile("part", source("i > 0")), status=1)
    assert "leaves 4 of 1024 bytes" in done.out


@pytest.mark.parametrize("via", ["write", "template", "copy"])
def test_an_inline_uniform_block(both, via):
    source = (
        HEAD
        + """layout(binding = 0) uniform U { vec4 u; }; layout(binding = 1) buffer Y { float y[]; };
        void main() { y[i] = u.x + 10 * u.z; }"""
    )
    scenario = Scenario(both, V13 + "inlineUniformBlock").storage("y")
    scenario.layouts([(0, INLINE, 16, 0), (1, STORAGE, 1, 0)]).program("scale", source)
    for name in ("first", "set"):
        scenario.set(id=name, layout="set layout", more=[INLINE, 16])
    block = {
        "set": "first" if via == "copy" else "set",
        "binding": 0,
        "type": INLINE,
        "set_layout": "set layout",
    }
    scenario.write(**block, data=floats(1, 2, 3, 4))
    scenario.write(
        **block, element=8, data=floats(7), via="template" if via == "template" else "write"
    )
    if via == "copy":
        scenario.copy(source="first", set="set", count=16)
    both.capture(scenario.write(set="set", binding=1, type=STORAGE, ranges=XY[1:]).submitted())
    assert first_output(both) == 71


def test_mutable_descriptors_of_two_types_in_one_binding(newest):
    source = (
        HEAD
        + """layout(binding = 0) uniform U { vec4 u; } us[3];
        layout(binding = 0) buffer Y { float y[]; } ys[3];
        void main() { ys[2].y[i] = us[0].u.x * push.factor; }"""
    )
    scenario = Scenario(
        newest,
        "VkPhysicalDeviceMutableDescriptorTypeFeaturesEXT.mutableDescriptorType",
        BINDLESS[1],
    )
    scenario.storage("x", data=floats(4)).storage("y").layouts(
        [(0, MUTABLE, 3, PARTIALLY_BOUND, [UNIFORM, STORAGE, TEXEL])]
    )
    scenario.program("scale", source).set(id="set", layout="set layout", more=[MUTABLE, 3])
    scenario.write(set="set", binding=0, type=STORAGE, ranges=XY[:1])
    scenario.write(set="set", binding=0, type=UNIFORM, ranges=XY[:1])
    scenario.write(set="set", binding=0, element=1, type=TEXEL, format=R32_SFLOAT, ranges=XY[:1])
    info = newest.capture(
        scenario.write(set="set", binding=0, element=2, type=STORAGE, ranges=XY[1:]).submitted()
    )
    assert [(b["element"], b["type"][19:]) for b in info["bindings"]] == [
        (0, "UNIFORM_BUFFER"),
        (2, "STORAGE_BUFFER"),
    ]
    assert first_output(newest, "set0-binding0-2.bin") == 8


def late(bench):
    scenario = Scenario(bench, LATE).storage("x").storage("y").storage("z", data=floats(9))
    scenario.layouts([(n, STORAGE, 1, UPDATE_AFTER_BIND) for n in range(2)], flags=2)
    return scenario.program("scale", shader()).set(id="set", layout="set layout", pool_flags=2)


@pytest.mark.parametrize("written_before", [False, True])
def test_the_last_write_before_the_submission_counts(newest, written_before):
    scenario = late(newest)
    if written_before:
        scenario.write(set="set", binding=0, type=STORAGE, ranges=XY)
    scenario.recorded(2).write(set="set", binding=0, type=STORAGE, ranges=[("z", 0, None), XY[1]])
    scenario.destroy(id="x").destroy(id="x memory")
    assert newest.capture(scenario.submit(cmds=["cmd"]).print())["memory_bytes"] == 2 * SIZE
    assert first_output(newest) == 18


def test_a_set_that_changes_between_two_submissions(newest):
    scenario = (
        late(newest)
        .write(set="set", binding=0, type=STORAGE, ranges=XY)
        .recorded(2, usage=REUSABLE)
    )
    scenario.submit(cmds=["cmd"]).write(set="set", binding=0, type=STORAGE, ranges=[("z", 0, None)])
    newest.capture(scenario.submit(cmds=["cmd"]).print(), "--occurrence", 1)
    assert first_output(newest) == 18


def test_a_buffer_that_is_newer_than_the_recording_is_refused(newest):
    scenario = late(newest).recorded(2).storage("new")
    scenario.write(set="set", binding=0, type=STORAGE, ranges=[("new", 0, None), XY[1]])
    assert "made after the dispatch was recorded" in newest.refusal(
        scenario.submit(cmds=["cmd"]).print()
    )


def bindless(bench, count):
    source = (
        HEAD
        + """layout(binding = 0) readonly buffer X { float v[]; } x[];
        layout(binding = 1) buffer Y { float y[]; };
        void main() { y[i] = x[int(push.factor)].v[0]; }"""
    )
    scenario = (
        Scenario(bench, *BINDLESS).storage("x", 16 * count, floats(*range(4 * 61))).storage("y")
    )
    scenario.layouts(
        [(0, STORAGE, count, UPDATE_AFTER_BIND | PARTIALLY_BOUND), (1, STORAGE, 1, 0)], flags=2
    )
    scenario.program("scale", with_extensions(source, "EXT_nonuniform_qualifier"))
    scenario.set(id="set", layout="set layout", pool_flags=2, more=[STORAGE, count])
    scenario.write(
        set="set", binding=0, element=5, type=STORAGE, ranges=[("x", 0, 16)], repeat=count - 6
    )
    return scenario.write(set="set", binding=1, type=STORAGE, ranges=XY[1:]).submitted(count - 1)


def test_a_partially_bound_array_of_a_million(newest):
    count = 999_000
    # The validation layers take minutes over the full size, so they check a smaller case.
    newest.capture(bindless(newest, 2000), output="small")
    del newest.env["VK_INSTANCE_LAYERS"]
    info = newest.capture(bindless(newest, count))
    assert info["bindings"][0]["elements"] == count - 5 and len(info["bindings"]) == 33
    assert (newest.folder / "cap/capture.json").stat().st_size < 20_000
    assert first_output(newest) == 4 * ((count - 6) % 61)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_descriptor_buffer(newest, when):
    scenario = Scenario(newest, *DESCRIPTOR_BUFFER)
    usage = ADDRESSED | 0x600000
    scenario.storage("x", 2 * SIZE, floats(3), usage=USAGE | ADDRESSED).storage(
        "y", usage=USAGE | ADDRESSED
    )
    scenario.storage("table", 4096, "00", usage=usage).layouts(flags=0x10).program(
        "scale", shader(), flags=0x20000000
    )

    def put():
        for binding, place in enumerate([("x", 256, SIZE), ("y", 0, SIZE)]):
            scenario.put_descriptor(
                memory="table memory", offset=1024, binding=binding, type=STORAGE, range=place
            )

    if when == "before":
        put()
    scenario.begin(cmd="cmd", usage=ONE_TIME).bind_descriptor_buffer(
        cmd="cmd", buffer="table", usage=usage, offset=1024
    )
    scenario.work(sets=[]).end(cmd="cmd")
    if when == "after":
        put()
    assert newest.capture(scenario.submit(cmds=["cmd"]).print())["memory_bytes"] == 2 * SIZE
    assert first_output(newest) == 6
