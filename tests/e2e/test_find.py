"""`find`: the first dispatch of a run that goes wrong."""

import math
import shlex

import pytest

from harness import VALIDATION, built, results_of, system_driver
from llama import bench_command
from scenario import REUSABLE, SIZE, STORAGE, floats, with_extensions
from steps import KERNELS, Steps, kernel

CHAIN = "double root total"
KINDS = ["nan", "unstable", "differs", "hazard", "hang", "unwritten", "misuse"]
CLOCK = "VkPhysicalDeviceShaderClockFeaturesKHR.shaderSubgroupClock"


def find(bench, kind, scenario, *options, status=1, output="found", **more):
    command = scenario if isinstance(scenario, list) else scenario.command()
    kinds = [kind] if kind else []
    arguments = [*kinds, "-o", output, *options, "--", *command]
    result = bench.json("find", *arguments, status=status, **more)
    assert (bench.folder / output).exists() == (result["found"] is not None) == (status == 1)
    assert not list(bench.folder.glob(".vkreplay*"))
    return result


def which(dispatch):
    return dispatch["name"], dispatch["occurrence"]


def losing_device(command, dispatch):
    layers = f"VK_INSTANCE_LAYERS=VK_LAYER_VKREPLAY_faults:{VALIDATION}"
    path = f"VK_ADD_LAYER_PATH={built('tests/layers')}"
    return ["env", "FAULT=lost", f"FAULT_AT={dispatch}", path, layers, *command]


def replacing(bench, shader, source):
    (bench.folder / "replace").mkdir(exist_ok=True)
    bench.compile("replacement", source).replace(bench.folder / f"replace/{shader}.spv")
    return {"VKREPLAY_REPLACE": "replace"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_clean_run_is_silent_and_its_results_are_unchanged(both, kind):
    command = Steps(both).rounds(CHAIN, 0.1, 0.2).command()
    done = both.vkreplay("find", kind, "-o", "found", "--", *command)
    assert "Nothing was found in 6 dispatches." in done.out
    assert results_of(done) == results_of(both.execute(*command))


def test_nan_names_the_dispatch_that_makes_it_and_not_one_that_passes_it_on(both):
    command = Steps(both).rounds(CHAIN, 0, 1, 2, 2.1, 3).command()
    result = find(both, "nan", command)
    assert which(result["found"]) == ("root", 3) and result["skipped"] == []
    [binding] = both.json(*shlex.split(result["next"])[1:])["bindings"]
    assert (binding["before"]["nans"], binding["after"]["first_nan"]) == (0, 0)
    assert both.json("check", "found")["captures"][0]["status"] == "ok"
    passing = find(both, "nan", command, "--name", "total", output="passing")["found"]
    assert which(passing) == ("total", 3) and which(passing["earlier"]) == ("root", 3)
    assert which(find(both, "nan", command, "--skip-first", 4, output="later")["found"]) == (
        "root",
        4,
    )


def test_only_stored_floats_count_and_infinities_only_on_request(system):
    integers = kernel("b[i] = 0x7FC00000u + i;", "", "b").replace("float b", "uint b")
    mixed = "struct S { uint bits; float value; };\nlayout(binding = 2) buffer C { S c[]; };"
    mixed = kernel("if (i < 128) c[i] = S(~0u, 1);").replace("void main", mixed + "void main")
    mask = kernel("if (i < 64) d[i] = -1 / (a[i] - a[i]);", "a", "d")
    scenario = Steps(system, integers=integers, mixed=mixed, mask=mask)
    # This NaN lies in the mask's binding, but the shader does not store it.
    scenario.host_writes("d", math.nan, at=SIZE - 4).rounds("integers mixed mask")
    assert find(system, "nan", scenario, status=0)["examined"] == 3
    assert "an infinity" in find(system, "nan", scenario, "--inf")["found"]["reason"]


def test_a_nan_from_the_host_is_named_with_its_upload(system):
    scenario = Steps(system).host_writes("a", math.nan, at=20).rounds("double")
    found = find(system, "nan", scenario)["found"]
    assert "element 5 (f32) of set 0 binding 0" in found["reason"] and "mapping" in found["reason"]
    scenario = Steps(system).start().run("double")
    scenario.transfer(cmd="cmd", data=floats(1, math.nan), to="a", offset=8, size=8)
    found = find(system, "nan", scenario.run("double").finish(), output="upload")["found"]
    assert which(found) == ("double", 1) and "of 8 bytes, at byte 4" in found["reason"]


@pytest.mark.parametrize("more", ["", "if (i == 0) b[0] = ~0u;"])
def test_a_nan_that_is_stored_as_an_integer_is_found(system, more):
    body = "if (i > 0) b[i] = floatBitsToUint(sqrt(a[i] - push.factor));" + more
    bits = kernel(body, "a", "b").replace("float b", "uint b")
    found = find(system, "nan", Steps(system, bits=bits).rounds("bits", 0, 2))["found"]
    assert which(found) == ("bits", 1) and "reads none" in found["reason"]


def test_only_what_a_dispatch_can_reach_of_a_large_binding_is_copied(system):
    root = kernel("a[i] = sqrt(b[i] - push.factor);", "b", "a")
    scenario = Steps(system, size=40 << 20, root=root).rounds("root", -1)
    # The layer takes the program's answer at a submission.
    scenario.wait_for_file(pattern=".vkreplay*/limits").rounds("root", -1)
    found = find(system, "nan", scenario.host_writes("b", -2).rounds("root", -1))["found"]
    assert which(found) == ("root", 2)
    assert system.json("show", "found", "a")["bindings"][0]["size_bytes"] == SIZE


HALVES = with_extensions(
    kernel("if (i == 0) e[e.length() - 1] = float16_t(sqrt(b[0] - push.factor));", "b"),
    "EXT_shader_16bit_storage",
).replace("void main", "layout(binding = 0) writeonly buffer E { float16_t e[]; };\nvoid main")


# The copies of many dispatches share a block of the layer's filter, those of 5 MB need one each,
# and those of 70 MB are too large for it.
@pytest.mark.parametrize("size, count", [(SIZE + 2, 200), (5 << 20, 30), (70 << 20, 2)])
def test_a_nan_in_the_last_half_of_an_output_is_found(both, size, count):
    feature = "VkPhysicalDeviceVulkan11Features.storageBuffer16BitAccess"
    scenario = Steps(both, feature, size=size, halves=HALVES).start()
    scenario.run("halves " * (count - 1), -1).run("halves", 1).run("halves", -1)
    found = find(both, "nan", scenario.finish())["found"]
    assert which(found) == ("halves", count - 1)
    assert f"element {size // 2 - 1} (f16)" in found["reason"]


def test_a_repeated_dispatch_is_examined_with_the_buffers_that_it_has_now(system):
    scenario = Steps(system).storage("e", SIZE, "00").rounds("double root", 1, 1)
    scenario.host_writes("a", 0.25)
    ranges = [(name, 0, None) for name in "abed"]
    scenario.write(set="set", binding=0, type=STORAGE, ranges=ranges).rounds("double root", 1)
    assert which(find(system, "nan", scenario)["found"]) == ("root", 2)


def test_a_nan_between_the_reads_of_a_dispatch_does_not_excuse_it(system):
    scenario = Steps(system, even=kernel("b[i] = sqrt(-a[i & ~1u]);", "a", "b"))
    assert find(system, "nan", scenario.host_writes("a", math.nan, at=4).rounds("even"))["found"]


def test_a_late_nan_in_runs_that_are_not_alike_is_captured_with_its_large_input(system):
    def run_with(rounds):
        scenario = Steps(system, size=1 << 20, root=kernel("c[i] = sqrt(a[i * 999]);", "a", "c"))
        scenario.start(REUSABLE).run("root total").end(cmd="cmd")
        scenario.repeat(count=rounds, steps=[{"op": "submit", "cmds": ["cmd"]}])
        return shlex.join(map(str, scenario.host_writes("a", -1).submit(cmds=["cmd"]).command()))

    script = f"if test -e ran; then {run_with(70)}; else touch ran; {run_with(1000)}; fi"
    assert which(find(system, "nan", ["sh", "-c", script])["found"]) == ("root", 70)
    assert system.json("check", "found")["captures"][0]["status"] == "ok"


def test_unstable(newest):
    noisy = kernel("d[i] = c[i] + (push.factor > 1 ? clock2x32ARB().x : 0);", "c", "d")
    scenario = Steps(newest, CLOCK, total=with_extensions(noisy, "ARB_shader_clock"))
    found = find(newest, "unstable", scenario.rounds(CHAIN, 0, 1, 1.5))["found"]
    assert which(found) == ("total", 2) and "different outputs" in found["reason"]


def test_differs_from_the_original_of_a_replaced_shader_and_ranks_all(system):
    command = Steps(system).rounds(CHAIN, 0, 1, 1.5).command()
    shaders = {
        row["name"]: row["shader"] for row in system.json("profile", "--", *command)["dispatches"]
    }
    replacing(system, shaders["double"], KERNELS["double"].replace("2 *", "2.000001 *"))
    # This one ignores an input of the original, which the capture must hold all the same.
    replacing(
        system,
        shaders["total"],
        kernel("if (push.factor > 1.2) d[i] = 0; else d[i] += 1;", "", "d"),
    )
    env = replacing(
        system, shaders["root"], KERNELS["root"].replace("b[i]", "b[i] + push.factor / 9")
    )
    result = find(system, "differs", command, env=env)
    assert which(result["found"]) == ("total", 0) and result["found"]["shader"] == shaders["total"]
    ranking = [(one["name"], one["tolerated"]) for one in result["ranking"]]
    assert ranking == [("total", False), ("root", False), ("double", True)]
    assert result["ranking"][0]["occurrence"] == 2 and result["examined"] == 9
    [binding] = system.json(*shlex.split(result["next"])[1:])["bindings"]
    assert binding["difference"]["differing"] > 0


WIDTH = with_extensions(
    kernel("b[i] = subgroupAdd(a[i]);", "a", "b"), "KHR_shader_subgroup_arithmetic"
)


def test_differs_from_another_driver(newest):
    # Each version of lavapipe has its own approximation, which a large argument magnifies.
    scenario = Steps(newest, wave=kernel("d[i] = fract(1e5 * atan(c[i], a[i]));", "ac", "d"))
    scenario.rounds("double root wave")
    found = find(newest, "differs", scenario, "--reference", system_driver("lvp"), clean=False)[
        "found"
    ]
    assert which(found) == ("wave", 0)


def test_what_the_reference_cannot_run_is_skipped_and_the_run_is_not_clean(system):
    command = Steps(system, width=WIDTH).rounds("double width").command()
    wide = ["env", "LP_NATIVE_VECTOR_WIDTH=128", "MESA_SHADER_CACHE_DISABLE=true", *command]
    result = find(system, "differs", wide, status=3, env={"LP_NATIVE_VECTOR_WIDTH": "256"})
    [skipped] = result["skipped"]
    assert skipped["name"] == "width" and "subgroup size 4" in skipped["reason"]


def test_after_the_time_limit_only_new_shapes_are_examined(system):
    scenario = Steps(system).rounds("double").pause(ms=300).rounds("double root double")
    result = find(system, "unstable", scenario, "--time-limit", 0.1, status=3)
    assert result["examined"] == 2
    assert [(one["name"], one["count"]) for one in result["skipped"]] == [("double", 2)]


def test_hang_captures_the_inputs_of_the_dispatch_that_lost_the_device(both):
    command = losing_device(Steps(both).rounds(CHAIN, 0.1, 0.2).command(), 4)
    assert which(find(both, "hang", command, clean=False)["found"]) == ("root", 1)
    assert both.json("info", "found")["lost_device"]
    assert both.json("show", "found", "b")["bindings"][0]["before"]["min"] == 2
    result = find(both, "unstable", command, status=3, output="other", clean=False)
    assert any("find hang" in one["reason"] for one in result["skipped"])


def test_hang_stops_an_application_whose_dispatch_does_not_end(newest):
    # lavapipe ends a loop after 65535 trips, so many workgroups must each take long.
    slow = "float s = 0; for (int n = 0; n < 60000; ++n) s += sin(s + a[i % 64]); b[i % 64] = s;"
    scenario = Steps(newest, slow=kernel(slow, "a", "b")).start().run("double slow")
    scenario.script["steps"][-1]["groups"] = [65535, 64, 1]
    result = find(newest, "hang", scenario.finish(), "--timeout", 1)
    assert which(result["found"]) == ("slow", 0) and result["application"]["stopped"]


def test_a_search_that_examines_nothing_is_an_error(system):
    command = Steps(system).rounds("double").command()
    done = system.vkreplay(
        "find", "nan", "-o", "found", "--name", "dubble", "--", *command, status=3
    )
    assert "no dispatch matched" in done.err and "double" in done.err
    assert (
        "--inf" in system.vkreplay("find", "hang", "--inf", "-o", "x", "--", "true", status=2).err
    )


SWIGLU = """#version 460
#extension GL_ARB_shader_clock : enable
layout(local_size_x = 512) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer D { float d[]; };
void main() {
  uint i = gl_GlobalInvocationID.y * 512 + gl_GlobalInvocationID.x;
  if (i < n) d[i] = a[i] / (1 + exp(-a[i])) * b[i] + (i == 7 && a[0] == float(MARK) ? FAULT : 0);
}
"""


@pytest.mark.parametrize("flash_attention", [0, 1])
def test_a_clean_run_of_llama_bench_is_silent(newest, flash_attention):
    command = [*bench_command(newest, "IQ4_NL"), "-fa", flash_attention]
    count = newest.json("profile", "--", *command)["count"]
    for kind in KINDS[:5]:
        result = find(newest, kind, command, status=0)
        assert result["examined"] == count > 300 and result["skipped"] == []


def test_each_kind_finds_a_fault_in_one_dispatch_of_llama_bench(newest):
    command = bench_command(newest, "IQ4_NL")
    rows = newest.json("profile", "--", *command)["dispatches"]
    [shader] = {row["shader"] for row in rows if row["name"] == "swiglu_f32"}
    selector = ["--name", "swiglu_f32", "--groups", "1,1,1"]
    env = replacing(newest, shader, SWIGLU.replace("MARK", "9").replace("FAULT", "0"))
    newest.vkreplay("capture", "-o", "cap", *selector, "--occurrence", 9, "--", *command, env=env)
    mark = newest.json("show", "cap", 0, "--at", 0)["bindings"][0]["values"][0]["before"]
    for kind, fault, options in [
        ("nan", "sqrt(-float(n))", []),
        ("unstable", "clock2x32ARB().x", []),
        ("differs", "0.5", ["--reference", "original"]),
    ]:
        env = replacing(newest, shader, SWIGLU.replace("MARK", mark).replace("FAULT", fault))
        # The application has not enabled the clock.
        result = find(
            newest, kind, command, *options, output=kind, env=env, clean=kind != "unstable"
        )
        assert which(result["found"]) == ("swiglu_f32", 9)

    # Each token ends with a norm, a barrier and the product for the logits.
    last = sum(row["count"] for row in rows) - 1
    hang = find(newest, "hang", losing_device(command, last), output="hang", clean=False)["found"]
    above = [
        "env",
        "FAULT=no-barrier",
        f"FAULT_AT={last - 1}",
        f"XDG_CONFIG_DIRS={built('tests/above')}",
    ]
    hazard = find(newest, "hazard", [*above, *command], output="hazard")["found"]
    assert hazard["name"].startswith("mul_mat_vec") and hazard["earlier"]["name"].startswith(
        "rms_norm"
    )
    assert which(hang) == which(hazard)
