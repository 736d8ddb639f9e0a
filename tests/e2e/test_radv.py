"""Where RADV and amdgpu differ from lavapipe, against the layer of tests/faults/mock_gpu.cpp."""

import glob
import json
import re
import shutil

import pytest

from harness import VALIDATION, built, edit_json
from scenario import HEAD, MUTABLE, STORAGE, Scenario, shader
from test_stats import need_chosen_chip, on_shim

# Workgroups beyond the captured four change nothing.
GUARDED = shader(
    "if (i < 256 && N > 0) y[i] = x[i] * push.factor;", "layout(constant_id = 0) const int N = 4;"
)
# Its output is right only if it sees the whole grid, and each workgroup runs once.
WIDE = shader(
    "uint at = (gl_GlobalInvocationID.y * gl_NumWorkGroups.x) * 64 + i;"
    "if (at % 7 != 0) y[at] += gl_NumWorkGroups.y + x[at % 256];"
)


def on_gpu(**settings):
    return {
        "VK_ADD_LAYER_PATH": str(built("tests/layers")),
        "VK_INSTANCE_LAYERS": f"{VALIDATION}:VK_LAYER_VKREPLAY_mock_gpu",
        **{f"MOCK_{name.upper()}": str(value) for name, value in settings.items()},
    }


def logged(done, key):
    return [int(value) for value in re.findall(rf"^mock .*\b{key}=(\d+)", done.err, re.M)]


def quick_capture(bench, scenario, output="cap"):
    options = ["--no-validate", "--no-profile", "-o", output]
    bench.vkreplay("capture", *options, "--", *scenario.command())


@pytest.fixture
def bench(system):
    scenario = Scenario(system).usual(GUARDED).submitted()
    system.shared(__name__, "cap", lambda: quick_capture(system, scenario))
    return system


def losing(bench, command, *arguments, **settings):
    """Runs a command that must lose the GPU exactly once, and returns its result."""
    done = bench.vkreplay(command, "--json", *arguments, env=on_gpu(**settings), status=None)
    assert done.err.count("mock reset") == 1 and done.returncode in (1, 3), done.text[-3000:]
    return json.loads(done.out)


def test_workers_that_share_a_discrete_gpu_find_the_one_faulty_shader(system):
    scenario = Scenario(system).usual().submitted()
    for name, body in [("fine", "y[i] = x[i] + 1;"), ("racy", "y[0] = x[i] + i;")]:
        scenario.program(name, shader(body)).recorded(2.0, pipeline=name, cmd=f"{name} cmd")
        scenario.submit(cmds=[f"{name} cmd"])
    command = ["find", "fault", "--json", "-o", "found", "--", *scenario.command()]
    result = json.loads(system.vkreplay(*command, env=on_gpu(), status=1).out)
    assert {one["name"] for one in result["all"]} == {"racy"} and result["examined"] == 3


def test_each_pool_of_counters_needs_one_pass(bench):
    need_chosen_chip()
    env = {**on_shim(bench), **on_gpu()}
    done = bench.vkreplay("run", "cap", "--json", "--counters", "--no-validate", env=env)
    assert len(logged(done, "passes")) > 1 and set(logged(done, "passes")) == {1}
    assert sum(logged(done, "counters")) == len(json.loads(done.out)["counter_names"])


def test_mutable_descriptors_survive_bindings_that_replay_adds(newest):
    source = (
        HEAD
        + """layout(binding = 0) buffer Y { float y[]; };
        layout(binding = 1) readonly buffer X { float x[]; };
        void main() { y[i] += x[i] * push.factor; }"""
    )
    feature = "VkPhysicalDeviceMutableDescriptorTypeFeaturesEXT.mutableDescriptorType"
    scenario = Scenario(newest, feature).storage("x").storage("y")
    scenario.layouts([(n, MUTABLE, 1, 0, [STORAGE]) for n in range(2)]).program("scale", source)
    scenario.set(id="set", layout="set layout", more=[MUTABLE, 2])
    for binding, name in enumerate("yx"):
        scenario.write(set="set", binding=binding, type=STORAGE, ranges=[(name, 0, None)])
    quick_capture(newest, scenario.submitted())
    done = newest.vkreplay("check", "cap", "--groups", 4, "--quick", env=on_gpu())
    assert "binding of 4 is kept" in done.err and "dropped" not in done.err


def test_replay_times_the_barrier_that_profile_times(bench):
    application = Scenario(bench).usual().submitted().command()
    profile = bench.vkreplay("profile", "--", *application, env=on_gpu())
    replay = bench.vkreplay("run", "cap", "--iterations", 3, env=on_gpu())
    timed = [set(re.findall(r"^mock timed .*", done.text, re.M)) for done in (profile, replay)]
    assert timed[0] == timed[1] and len(timed[0]) == 1


def test_a_trace_that_overflows_is_tried_larger_and_then_reported(bench):
    def trace(status, size="", needed=100 << 20):
        env = {**on_gpu(trace_bytes=needed), "RADV_THREAD_TRACE_BUFFER_SIZE": size}
        options = ["--no-validate", "--iterations", 1, "--rgp", "a.rgp"]
        return bench.vkreplay("run", "cap", *options, env=env, status=status).out

    assert "does not fit in RADV's buffer of 65536 bytes" in trace(3, size="65536")
    assert "traced no submission at all" in trace(3, size="16")
    assert not (bench.folder / "a.rgp").exists()
    trace(0)
    assert (bench.folder / "a.rgp").read_text() == "1 dispatch"
    assert not glob.glob("/tmp/scale.vkreplay-*_mock.rgp")


def test_radv_experimental_is_recorded(system):
    command = ["env", "RADV_EXPERIMENTAL=bfloat16", *Scenario(system).usual().submitted().command()]
    done = system.vkreplay("capture", "--no-profile", "-o", "cap", "--", *command)
    assert "RADV_EXPERIMENTAL was bfloat16, and is unset" in done.out


def test_an_instrumented_dispatch_runs_in_slices(system):
    scenario = Scenario(system).usual(WIDE, output_size=4 * 64 * 50 * 21)
    scenario.begin(cmd="cmd", usage=1).push(cmd="cmd", layout="layout", data="00000000")
    scenario.bind_pipeline(cmd="cmd", pipeline="scale")
    scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
    scenario.dispatch(cmd="cmd", groups=[50, 21, 1]).end(cmd="cmd").submit(cmds=["cmd"])
    quick_capture(system, scenario)
    for command in ("sanitize", "branches"):
        done = system.vkreplay(command, "cap", "--json", env=on_gpu())
        assert json.loads(done.out)["check"]["verdict"] == "bit-exact"
        # Two runs track the stores, and the others have the command's own instrumentation.
        slices = logged(done, "sliced")
        assert sum(slices) in range(3 * 1050, 9 * 1050, 1050) and max(slices) <= 1050 // 4


def test_large_copies_are_divided_among_submissions(bench):
    def enlarge(capture):
        capture["trimmed"] = True
        capture["regions"][1]["size_bytes"] = 600 << 20

    # The drm-shim copies nothing, so the size costs no time. Reading counters restores the inputs.
    need_chosen_chip()
    edit_json(bench.folder / "cap/capture.json", enlarge)
    env = {**on_shim(bench), **on_gpu()}
    done = bench.vkreplay("run", "cap", "--counters", "--no-validate", env=env)
    assert 256 << 20 < max(logged(done, "bytes")) <= 512 << 20


def test_a_slow_dispatch_gets_a_submission_of_its_own_and_a_warning(bench):
    env = on_gpu(slow_groups=4, slow_ms=510)
    options = ["--no-validate", "--iterations", 1]
    done = bench.vkreplay("run", "cap", *options, env=env)
    assert max(logged(done, "slow")) == 1 and "a dispatch that cannot be split" in done.out


def test_compare_stops_at_a_lost_gpu_and_keeps_what_it_knows(bench):
    variants = "--groups 3 --vs --groups 6 --vs --groups 5 --vs --groups 5,2,1".split()
    result = losing(bench, "compare", "cap", *variants, lose_groups=5)
    assert [(one["status"], one["check"]["verdict"]) for one in result["variants"]] == [
        ("wrong", "differs"),
        ("not-checked", "bit-exact"),
        ("failed", "not-checked"),
        ("not-checked", "not-checked"),
    ]
    assert "VK_ERROR_DEVICE_LOST" in result["stopped"]


def test_a_set_stops_at_a_lost_gpu(bench):
    for name in "ab":
        shutil.copytree(bench.folder / "cap", bench.folder / "set" / name)
    for command in ("compare", "check"):
        captures = losing(bench, command, "set", "--groups", 5, lose_groups=5)["captures"]
        assert "it was not run, because earlier the GPU was lost" in captures[1]["error"]["message"]


def test_tune_stops_at_a_lost_gpu_and_resumes_without_the_culprit(bench):
    search = ["cap", "--spec", "N=4..6", "--groups", "N", "--iterations", 1, "--quick"]
    result = losing(bench, "tune", *search, lose_groups=5)
    assert result["stopped"] and result["winner"] is None and not result["exhaustive"]
    assert [one["status"] for one in result["candidates"]] == ["failed"]
    done = bench.vkreplay("tune", "--json", *search, env=on_gpu(lose_groups=5))
    assert "mock reset" not in done.err and len(json.loads(done.out)["candidates"]) == 3


def test_a_variant_is_not_ok_if_the_gpu_is_lost_on_a_derived_input(bench):
    # Only the kernel that derives inputs has 32 bytes of push constants here.
    options = ["cap", "--groups", 5, "--junit", "j"]
    (entry,) = losing(bench, "check", *options, lose_push=32)["captures"]
    assert '<error type="not-checked"' in (bench.folder / "j").read_text()
    assert entry["status"] == "not-checked" and "--quick" in str(entry["notes"])
    search = ["cap", "--spec", "N=5", "--iterations", 1]
    result = losing(bench, "tune", *search, lose_push=32)
    assert result["winner"] is None and "with --input signs" in result["stopped"]
