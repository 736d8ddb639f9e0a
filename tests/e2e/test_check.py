"""The output check cannot be fooled."""

import xml.etree.ElementTree as ET

import pytest

from harness import edit_json
from scenario import HEAD, SIZE, Scenario, floats, shader

RIGHT = "y[i] = x[i] * push.factor;"
# Writes a first result and reads it back, as a softmax does.
TWO_PASS = "y[i] = x[i]; memoryBarrierBuffer(); y[i] *= push.factor;"
RACY = (
    HEAD.replace("450", "450\n#extension GL_ARB_shader_clock : require")
    + """
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { uint y[]; };
    void main() { y[i] = clock2x32ARB().x; }"""
)
CLOCK = "VkPhysicalDeviceShaderClockFeaturesKHR.shaderSubgroupClock"


def check(bench, source, *options, status=1, **more):
    variant = bench.compile("variant", source)
    return bench.json(
        "run", "cap", "--iterations", 1, "--spirv", variant, *options, status=status, **more
    )["check"]


@pytest.fixture(params=[RIGHT, TWO_PASS], ids=["write-only", "read-write"])
def stale(request, system):
    """A capture whose output buffer held the right answer already, and has zeros after it."""
    scenario = Scenario(system).usual(shader(request.param), output_size=2 * SIZE)
    system.shared_capture(scenario.submitted(2, 2), "--occurrence", 1)
    return system


@pytest.mark.parametrize(
    "body, reason",
    [
        ("", "leaves 1024 of 1024 bytes of output unwritten"),
        ("if (i != 100) " + RIGHT, "leaves 4 of 1024 bytes of output unwritten, from byte 400 of"),
        ("y[i] = y[i] + x[i] * (push.factor - 2);", "already holds the answer"),
        (RIGHT + "if (i == 0) y[300] = 1;", "outside the output"),
        (RIGHT + "if (i == 0) y[300] = 0;", "4 bytes outside the captured shader's output"),
    ],
    ids=["nothing", "part", "copies-itself", "outside", "outside-same-value"],
)
def test_a_wrong_variant_fails_although_the_buffer_held_the_answer(stale, body, reason):
    for tolerance in ([], ["--atol", "1e30"]):
        result = check(stale, shader(body), *tolerance)
        assert result["verdict"] == "differs" and reason in result["reason"]


@pytest.mark.parametrize("body", ["y[i] = x[i] + x[i];", "y[i] = x[i]; y[i] += x[i];"])
def test_a_right_variant_passes(stale, body):
    assert check(stale, shader(body), status=0)["verdict"] == "bit-exact"


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = max(y[i], 2 * x[i]);",
        "y[i] = min(y[i], 2 * x[i]);",
        "y[i] = uintBitsToFloat(floatBitsToUint(y[i]) & floatBitsToUint(2 * x[i]));",
        "y[i] = y[i] > 0 && y[i] < 1e30 ? y[i] : 2 * x[i];",
    ],
    ids=["max", "min", "and", "remembers"],
)
def test_no_one_poison_is_enough(stale, body):
    assert "already holds the answer" in check(stale, shader(body))["reason"]


@pytest.mark.parametrize("body", [RIGHT, TWO_PASS])
def test_a_store_past_the_range_fails_whether_or_not_the_driver_drops_it(both, body):
    both.capture(Scenario(both).usual().submitted())
    assert "bound range" in check(both, shader(body + "y[256 + i] = 1;"))["reason"]
    both.vkreplay("check", "cap", "--groups", 8, status=1)
    robust = Scenario(both, "VkPhysicalDeviceFeatures.robustBufferAccess").usual().submitted()
    both.capture(robust, "--force")
    check(both, shader(body + "y[256 + i] = 1;"), status=0)


@pytest.mark.parametrize("tolerance", [["--nmse", "1e-7"], ["--rtol", "1e-4"]])
def test_a_relative_tolerance_hides_no_nan_in_packed_halves(system, tolerance):
    source = shader("y[i] = packHalf2x16(vec2(x[i], 1000));", output="uint")
    system.capture(Scenario(system).usual(source).submitted())
    broken = source.replace("vec2(x[i],", "vec2(uintBitsToFloat(0x7FC00000u),")
    assert "--type" in check(system, broken, *tolerance)["reason"]
    assert check(system, broken, *tolerance, "--type", "f16")["mismatches"][0]["new_nans"] == 256


def test_a_variant_that_writes_to_an_input_fails(stale):
    result = check(stale, shader(RIGHT + "x[i] = 0;").replace("readonly", ""))
    assert result["verdict"] == "differs" and "binding 0 (x)" in result["reason"]


def test_output_and_input_in_one_binding(both):
    source = shader("y[256 + i] = y[i] * push.factor;")
    scenario = Scenario(both).storage("x").storage("y", 2 * SIZE).layouts().program("scale", source)
    both.capture(scenario.bound(("x", 0, None), ("y", 0, None)).submitted(2, 2), "--occurrence", 1)
    assert check(both, shader("y[256 + i] = y[i] + y[i];"), status=0)["verdict"] == "bit-exact"
    assert check(both, shader(""))["verdict"] == "differs"
    assert check(both, shader("y[256 + i] = max(y[256 + i], y[i]);"))["verdict"] == "differs"


def test_an_in_place_dispatch_that_changes_nothing_still_needs_its_stores(system):
    source = shader("y[i] = max(y[i], push.factor);")
    system.capture(Scenario(system).usual(source).submitted(2, 2), "--occurrence", 1)
    assert "unwritten" in check(system, shader(""))["reason"]


@pytest.mark.parametrize("mode", ["sustained", "stateless"])
def test_an_in_place_dispatch_gets_its_inputs_back_each_time(system, mode):
    # If the shader ran on its own output, it would loop almost forever.
    source = shader(
        "uint n = uint(x[i]); float s = 0; for (uint a = 0; a < n; ++a) "
        "for (uint b = 0; b < n; ++b) s += sin(s + b); y[i] = 1e9 + s;"
    )
    scenario = Scenario(system).storage("x", data=floats(3)).layouts().program("scale", source)
    system.capture(scenario.bound(("x", 0, None), ("x", 0, None)).submitted())
    result = system.json("run", "cap", "--mode", mode, "--iterations", 50, "--timeout", 10)
    assert result["check"]["verdict"] == "bit-exact" and result["conditions"]["restored"]
    assert result["time_ns"]["samples"] == 50


def test_atomics_and_stores_narrower_than_a_word(system):
    swap = shader(
        "uint at = i / 4 * 2, shift = 8 * (i % 3); if (i % 4 == 0) "
        "atomicOr(y[at], (uint(x[i]) & 255u) << shift);",
        output="uint",
    )
    narrow = shader("if (i % 4 == 0) y[i / 4 * 8 + i % 3] = uint8_t(uint(x[i]));", output="uint8_t")
    narrow = narrow.replace("450", "450\n#extension GL_EXT_shader_8bit_storage : require")
    system.capture(Scenario(system).usual(swap).submitted())
    result = system.json("run", "cap", "--iterations", 1, "--spirv", system.compile("v", narrow))
    assert result["check"]["verdict"] == "bit-exact"
    assert any("storageBuffer8BitAccess" in note for note in result["notes"])


def test_a_mismatch_says_where(system):
    system.shared_capture(Scenario(system).usual().submitted())
    result = check(system, shader(RIGHT + "if (i == 7) y[i] += 1; if (i == 9) y[i] += 5;"))
    mismatch = result["mismatches"][0]
    assert (mismatch["binding"], mismatch["name"], mismatch["type"]) == (1, "y", "f32")
    assert (mismatch["differing"], mismatch["compared"]) == (2, 256)
    assert mismatch["first"] == {"index": 7, "expected": "4", "actual": "5"}
    assert mismatch["worst"]["index"] == 9


def test_an_original_that_differs_from_itself_is_not_blamed_on_a_variant(system):
    command = Scenario(system, CLOCK).usual(RACY).submitted().command()
    made = system.json("capture", "-o", "cap", "--", *command)
    assert made["captures"][0]["check"]["verdict"] == "nondeterministic"
    assert (
        system.json("check", "cap", status=1)["captures"][0]["check"]["verdict"]
        == "nondeterministic"
    )
    assert check(system, shader("y[i] = 1;", output="uint"))["verdict"] == "nondeterministic"


def test_a_variant_that_differs_from_itself_is_blamed(system):
    system.capture(Scenario(system, CLOCK).usual().submitted())
    result = check(system, RACY)
    assert result["verdict"] == "differs" and "race" in result["reason"]


def test_a_dispatch_that_writes_nothing_vouches_for_no_variant(system):
    source = shader("if (push.factor < 0) " + RIGHT)
    system.vkreplay(
        "capture", "-o", "cap", "--", *Scenario(system).usual(source).submitted().command()
    )
    assert check(system, shader(""), status=3)["verdict"] == "not-checked"


def test_stores_that_went_missing_since_the_capture_are_found(stale):
    # Imitate a driver that drops work: the buffer ends up right, but less of it is written.
    edit_json(stale.folder / "cap/capture.json", lambda c: c.update(groups=[3, 1, 1]))
    result = stale.json("check", "cap", status=1)["captures"][0]["check"]
    assert result["verdict"] == "differs" and "768 bytes" in result["reason"]


def test_a_capture_that_its_replay_contradicts_is_not_kept(system):
    # The application runs eight invocations in step, and the replay four. The shader has no
    # subgroup operation, so the subgroup size does not excuse the difference.
    source = shader("atomicAdd(y[0], 1); y[i + 1] = atomicOr(y[0], 0);", output="uint")
    command = [
        "env",
        "LP_NATIVE_VECTOR_WIDTH=256",
        *Scenario(system).usual(source).submitted(groups=1).command(),
    ]
    system.env.update(LP_NATIVE_VECTOR_WIDTH="128", MESA_SHADER_CACHE_DISABLE="true")
    assert "Not kept" in system.vkreplay("capture", "-o", "cap", "--", *command, status=1).out
    system.assert_nothing_left("cap")
    system.vkreplay("capture", "-o", "cap", "--no-validate", "--", *command)
    assert (system.folder / "cap").exists()


@pytest.mark.parametrize(
    "source, complaint",
    [
        (shader("y[i] = z[i];", "layout(binding = 5) buffer Z { float z[]; };"), "binding 5 (z)"),
        (
            shader().replace("readonly buffer X { float x[]", "uniform X { float x[4]"),
            "another kind",
        ),
        (
            shader().replace("float factor;", "float factor; float more;"),
            "8 bytes of push constants",
        ),
    ],
    ids=["binding", "kind", "push"],
)
def test_a_changed_interface_is_refused_by_name(system, source, complaint):
    system.shared_capture(Scenario(system).usual().submitted())
    assert (
        complaint
        in system.vkreplay("run", "cap", "--spirv", system.compile("v", source), status=2).err
    )


def test_check_takes_many_and_writes_junit(system):
    system.capture(Scenario(system).usual().submitted(), output="set/good <&>")
    for name in ("wrong", "damaged"):
        system.capture(Scenario(system).usual().submitted(), output=name)
    edit_json(system.folder / "wrong/capture.json", lambda c: c.update(push_constants=floats(3)))
    (system.folder / "damaged/shader.spv").unlink()
    system.vkreplay("check", "set")
    system.vkreplay("check", "set", "wrong", status=1)
    result = system.json("check", "set", "wrong", "damaged", "--junit", "out/junit.xml", status=2)
    assert [c["check"]["verdict"] for c in result["captures"]] == [
        "bit-exact",
        "differs",
        "not-checked",
    ]
    suite = ET.parse(system.folder / "out/junit.xml").getroot()[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(case.get("name"), [part.tag for part in case]) for case in suite] == [
        ("set/good <&>", []),
        ("wrong", ["failure"]),
        ("damaged", ["error"]),
    ]
    system.vkreplay("check", "set", status=3, env={"VK_DRIVER_FILES": "/nowhere"})


def test_a_similar_file_of_a_build_is_taken_only_as_a_guess(system):
    system.vkreplay("capture", "-o", "cap", "--", *Scenario(system).usual().submitted().command())
    (system.folder / "build").mkdir()
    system.compile("build/other", shader("y[i] = push.factor * x[i];"))
    refused = system.vkreplay("check", "cap", "--spirv", "build", "--quick", status=None)
    assert refused.returncode >= 2 and "--guess" in refused.text
    assert "similarity" in system.vkreplay("check", "cap", "--spirv", "build", "--guess").out
