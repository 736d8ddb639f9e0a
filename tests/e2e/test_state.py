"""The ways in which an application can set a dispatch up."""

import json
import struct

import pytest

from scenario import (
    HEAD,
    ONE_TIME,
    PARTIALLY_BOUND,
    SIZE,
    STORAGE,
    STORAGE_DYNAMIC,
    UNIFORM_DYNAMIC,
    USAGE,
    V12,
    V13,
    V14,
    Scenario,
    factor_of,
    floats,
    shader,
)

THREE = [(n, STORAGE, 1, 0) for n in range(3)]
XY = [("x", 0, None), ("y", 0, None)]


def test_info_names_what_the_shader_names(both):
    source = shader(
        "y[i] = x[i] * push.factor + GAIN + (ON ? 1 : 0);",
        "layout(constant_id = 0) const int GAIN = 1;layout(constant_id = 7) const bool ON = true;",
    )
    scenario = Scenario(both).usual(source, constants=[2**32 - 5]).submitted(0.25)
    info = both.capture(scenario)
    assert (info["name"], info["groups"], info["workgroup_size"]) == (
        "scale",
        [4, 1, 1],
        [64, 1, 1],
    )
    assert [(b["name"], b["size_bytes"], b["read"], b["written"]) for b in info["bindings"]] == [
        ("x", SIZE, True, False),
        ("y", SIZE, False, True),
    ]
    assert [(c["name"], c["value"], c["default"]) for c in info["spec_constants"]] == [
        ("GAIN", "-5", False),
        ("ON", "true", True),
    ]
    assert [(c["name"], c["value"]) for c in info["push_constants"]] == [("factor", "0.25")]
    text = both.vkreplay("info", "cap", env={"VK_DRIVER_FILES": "/nowhere"}).out
    assert "GAIN" in text and "written" in text


def test_bindings_that_overlap_through_two_buffers_still_overlap(both):
    # Each invocation reads back, through another binding, what it has just written.
    source = (
        HEAD
        + """
        layout(binding = 0) coherent buffer A { float a[]; };
        layout(binding = 1) coherent buffer B { float b[]; };
        layout(binding = 2) buffer C { float c[]; };
        void main() { a[i + 64] = push.factor + i; memoryBarrierBuffer(); c[i] = b[i]; }"""
    )
    scenario = Scenario(both).storage("x", 2 * SIZE).storage("y").layouts(THREE)
    scenario.buffer(id="alias", memory="x memory", offset=256, size=SIZE, usage=USAGE)
    scenario.program("scale", source).bound(("x", 0, None), ("alias", 0, None), ("y", 0, None))
    info = both.capture(scenario.submitted())
    assert [(b["region"], b["offset"]) for b in info["bindings"]] == [(0, 0), (0, 256), (1, 0)]
    both.vkreplay("run", "cap", "--iterations", 1, "--dump-outputs", "out")
    assert struct.unpack_from("<2f", (both.folder / "out/set0-binding2.bin").read_bytes()) == (2, 3)


@pytest.mark.parametrize("declared", ["", "layout(binding = 2) buffer Z { float z[]; };"])
def test_a_stale_binding_is_left_alone(both, declared):
    scenario = Scenario(both).storage("x").storage("y").storage("z").layouts(THREE)
    scenario.program("scale", shader(more=declared)).bound(*XY, ("z", 0, None))
    scenario.destroy(id="z").destroy(id="z memory").storage("takes its handle")
    assert len(both.capture(scenario.submitted())["bindings"]) == 2


def test_an_unused_binding_is_captured_and_may_be_destroyed_before_the_submit(newest):
    bindings = [(n, STORAGE, 1, PARTIALLY_BOUND) for n in range(3)]
    scenario = Scenario(newest, V12 + "descriptorBindingPartiallyBound")
    scenario.storage("x").storage("y").storage("z").layouts(bindings)
    scenario.program("scale", shader(more="layout(binding = 2) buffer Z { float z[]; };"))
    scenario.bound(*XY, ("z", 0, None)).recorded(2).destroy(id="z").destroy(id="z memory")
    assert len(newest.capture(scenario.submit(cmds=["cmd"]).print())["bindings"]) == 3


def test_dynamic_offsets_arrays_and_a_gap_between_sets(both):
    source = (
        HEAD
        + """
        layout(binding = 1) readonly buffer X { float v[]; } x[2];
        layout(binding = 4) uniform U { vec4 u; };
        layout(set = 2, binding = 0) buffer Y { float y[]; };
        void main() { y[i] = x[0].v[i] * u.y + x[1].v[i] * push.factor; }"""
    )
    scenario = Scenario(both).storage("x", 8 * SIZE).storage("y", 2 * SIZE)
    scenario.set_layout(id="a", bindings=[(4, UNIFORM_DYNAMIC, 1, 0), (1, STORAGE_DYNAMIC, 2, 0)])
    scenario.set_layout(id="gap", bindings=[]).set_layout(id="b", bindings=[(0, STORAGE, 1, 0)])
    scenario.layout(id="layout", sets=["a", "gap", "b"], push_bytes=4).program("scale", source)
    scenario.set(id="first", layout="a").set(id="last", layout="b")
    scenario.write(set="first", binding=1, type=STORAGE_DYNAMIC, ranges=[("x", 256, SIZE)] * 2)
    scenario.write(set="first", binding=4, type=UNIFORM_DYNAMIC, ranges=[("x", 0, 16)])
    scenario.write(set="last", binding=0, type=STORAGE, ranges=[("y", 512, None)])
    scenario.begin(cmd="cmd", usage=ONE_TIME)
    scenario.bind_sets(cmd="cmd", layout="layout", first=2, sets=["last"])
    scenario.work(sets=["first"], offsets=[512, 2048, 4096]).end(cmd="cmd")
    info = both.capture(scenario.submit(cmds=["cmd"]).print())
    assert [b["size_bytes"] for b in info["bindings"]] == [SIZE, SIZE, 16, 2 * SIZE - 512]


@pytest.mark.parametrize("via", ["template", "copy"])
def test_templates_and_copies(both, via):
    scenario = (
        Scenario(both).usual().storage("other", 2 * SIZE).set(id="second", layout="set layout")
    )
    scenario.write(
        set="second",
        binding=0,
        type=STORAGE,
        via="template",
        set_layout="set layout",
        ranges=[("other", 0, None), ("y", 0, None)],
    )
    if via == "copy":
        scenario.copy(source="second", set="set", count=2)
    info = both.capture(scenario.submitted(sets=["set" if via == "copy" else "second"]))
    assert info["bindings"][0]["size_bytes"] == 2 * SIZE


@pytest.mark.parametrize("via", ["push", "push_template", "push2", "push_template2"])
def test_push_descriptors_add_up(newest, via):
    if via == "push_template2":
        # Validation layers 1.4.341 do not see this command bind its set, with or without our layer.
        newest.env["VK_LAYER_MESSAGE_ID_FILTER"] = "VUID-vkCmdDispatch-None-08600"
    scenario = Scenario(newest, "VK_KHR_push_descriptor", V14 + "maintenance6")
    scenario.storage("x").storage("y").layouts(flags=1).program("scale", shader())
    scenario.begin(cmd="cmd", usage=ONE_TIME)
    for binding, buffer in enumerate(XY):
        scenario.write(
            via=via,
            cmd="cmd",
            layout="layout",
            set_layout="set layout",
            binding=binding,
            type=STORAGE,
            ranges=[buffer],
        )
    scenario.work(sets=[]).end(cmd="cmd").submit(cmds=["cmd"]).print()
    assert len(newest.capture(scenario)["bindings"]) == 2


def test_the_forms_of_maintenance5_and_6(newest):
    scenario = Scenario(
        newest, V14 + "maintenance5", V14 + "maintenance6", V13 + "synchronization2"
    )
    scenario.storage("x", usage2=True).storage("y", usage2=True).layouts()
    scenario.program("scale", shader(), inline_code=True).bound(*XY).begin(
        cmd="cmd", usage=ONE_TIME
    )
    scenario.push(cmd="cmd", layout="layout", data=floats(6), second_form=True)
    scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], second_form=True)
    scenario.bind_pipeline(cmd="cmd", pipeline="scale").dispatch(cmd="cmd", groups=[4, 1, 1])
    scenario.end(cmd="cmd").submit(cmds=["cmd"], second_form=True).print()
    assert factor_of(newest.capture(scenario)) == 6


def test_features_subgroup_size_base_group_and_memory_type_are_kept(both):
    scenario = Scenario(both, V13 + "subgroupSizeControl", "VkPhysicalDeviceFeatures.shaderInt64")
    scenario.usual(flags=0x10, require_subgroup_size=True).submitted(groups=2, base=1)
    info = both.capture(scenario)
    assert info["base_group"] == [1, 0, 0] and info["written_bytes"] == SIZE // 2
    assert info["pipeline"]["required_subgroup_size"] in (4, 8, 16, 32, 64)
    assert info["pipeline"]["flags"] == ["VK_PIPELINE_CREATE_2_DISPATCH_BASE_BIT"]
    assert "VkPhysicalDeviceFeatures.shaderInt64" in info["device"]["features"]
    assert (info["device"]["driver_name"] == "llvmpipe") != both.is_gpu
    region = json.loads((both.folder / "cap/capture.json").read_text())["regions"][0]
    assert "VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT" in region["memory_properties"]


def test_a_secondary_command_buffer(both):
    scenario = Scenario(both).usual().begin(cmd="inner", usage=ONE_TIME, secondary=True)
    scenario.work(5, "inner").end(cmd="inner").begin(cmd="cmd", usage=ONE_TIME).work(4)
    scenario.execute(cmd="cmd", secondary="inner").end(cmd="cmd").submit(cmds=["cmd"]).print()
    assert factor_of(both.capture(scenario, "--occurrence", 1)) == 5


def test_a_wait_that_is_submitted_before_its_signal(both):
    scenario = Scenario(both, V12 + "timelineSemaphore").usual().recorded(2)
    assert factor_of(both.capture(scenario.submit(cmds=["cmd"], gated=True).print())) == 2


def test_a_null_descriptor(newest):
    scenario = Scenario(newest, "VkPhysicalDeviceRobustness2FeaturesKHR.nullDescriptor")
    scenario.storage("y").layouts().program("scale", shader("y[i] = x[i] + push.factor;"))
    info = newest.capture(scenario.bound((None, 0, None), ("y", 0, None)).submitted())
    assert info["bindings"][0]["region"] is None


def test_an_indirect_dispatch_has_the_grid_that_the_gpu_wrote(both):
    scenario = Scenario(both).usual().storage("grid", data="01000000")
    scenario.program("count", shader("y[4] = 3;", output="uint")).set(
        id="other", layout="set layout"
    )
    scenario.write(set="other", binding=0, type=STORAGE, ranges=[("x", 0, None), ("grid", 0, None)])
    scenario.begin(cmd="cmd", usage=ONE_TIME).work(pipeline="count", sets=["other"], groups=1)
    scenario.work(indirect="grid", offset=16).end(cmd="cmd").submit(cmds=["cmd"]).print()
    info = both.capture(scenario, "--name", "scale")
    assert info["indirect"] and info["groups"] == [3, 1, 1] and info["written_bytes"] == 3 * 256


def test_a_shader_object(newest):
    scenario = Scenario(newest, "VkPhysicalDeviceShaderObjectFeaturesEXT.shaderObject")
    source = shader("y[i] = x[i] * push.factor + N;", "layout(constant_id = 0) const int N = 1;")
    info = newest.capture(scenario.usual(source, object=True, constants=[5]).submitted())
    assert info["spec_constants"][0]["value"] == "5"


@pytest.mark.parametrize("pool", [False, True])
def test_a_command_buffer_that_is_reset_and_recorded_again(both, pool):
    scenario = Scenario(both).usual().recorded(9).reset(cmd="cmd", pool=pool).submitted(3)
    assert factor_of(both.capture(scenario)) == 3


def test_layouts_that_are_destroyed_early(both):
    scenario = Scenario(both, V13 + "maintenance4").usual().destroy(id="layout")
    scenario.layout(id="layout", sets=["set layout"], push_bytes=4).destroy(id="set layout")
    assert factor_of(both.capture(scenario.submitted(3))) == 3


def test_imported_memory_is_replayed_as_imported(newest):
    scenario = Scenario(newest, "VK_EXT_external_memory_host")
    scenario.storage("x", imported=True).storage("y").layouts().program("scale", shader())
    info = newest.capture(scenario.bound(*XY).submitted())
    assert [binding["imported"] for binding in info["bindings"]] == [True, False]
    for choice, expected in [
        ("auto", [True, False]),
        ("host", [True, True]),
        ("device", [False, False]),
    ]:
        run = newest.json("run", "cap", "--memory", choice, "--iterations", 1)
        assert ["imported" in memory for memory in run["conditions"]["memory"]] == expected


def test_a_range_above_4_gib(newest):
    start = (4 << 30) + 4096
    scenario = Scenario(newest).storage("x", start=start).storage("y").layouts()
    # lavapipe serves more than the 2 GiB that it says an allocation may have.
    newest.env["VK_LAYER_MESSAGE_ID_FILTER"] = (
        "VUID-vkAllocateMemory-pAllocateInfo-01713,0x9db21593"
    )
    newest.capture(scenario.program("scale", shader()).bound(*XY).submitted())
    regions = json.loads((newest.folder / "cap/capture.json").read_text())["regions"]
    assert regions[0]["allocation_offset"] == start
