"""`try` runs the bytes that it checked, and checks them wherever the application runs them."""

import os
import shlex
import shutil
import subprocess

import pytest

from harness import capture_arguments, edit
from scenario import ADDRESSED, ONE_TIME, SIZE, USAGE, V12, Scenario, shader, with_extensions

BRIEF = ["--rounds", 1, "--no-wall-time", "--iterations", 1]
BIASED = "layout(constant_id = 0) const int BIAS = 0;"
ORIGINAL = shader("y[i] = x[i] * push.factor + BIAS;", BIASED)
RIGHT = shader("y[i] = BIAS + push.factor * x[i];", BIASED)


def start(bench):
    return Scenario(bench).usual(ORIGINAL).begin(cmd="cmd", usage=ONE_TIME)


def captured(bench, scenario):
    """Ends the scenario, captures its first dispatch, and returns its command."""
    command = scenario.end(cmd="cmd").submit(cmds=["cmd"]).print().command()
    bench.vkreplay("capture", "-o", "cap", "--", *command)
    return command


def in_script(script, command):
    """The command, started by a shell script as "$@"."""
    return ["sh", "-c", script, "sh", *command]


def tried(bench, source, command, *options, **more):
    spirv = bench.compile("variant", source)
    return bench.json("try", "cap", spirv, *BRIEF, *options, "--", *command, **more)


def coverage(result):
    keys = ("checked", "push_kinds", "push_kinds_checked")
    return sorted(tuple(shape[key] for key in keys) for shape in result["shapes"])


@pytest.mark.parametrize(
    "further, mistake",
    [
        ({"factor": 3}, "x[i] * 2 + BIAS"),
        ({"groups": 4}, "x[i % 128] * push.factor + BIAS"),
        ({"pipeline": "biased"}, "x[i] * push.factor"),
    ],
)
def test_a_variant_that_is_wrong_on_a_further_dispatch_never_runs(system, further, mistake):
    scenario = start(system).program("biased", ORIGINAL, constants=[5]).work(groups=2)
    command = captured(system, scenario.work(**{"groups": 2, **further}))
    wrong = shader(f"y[i] = {mistake};", BIASED)
    result = tried(system, wrong, command, "--keep", "swap", status=1)
    assert result["rejected"] and result["ran"] is False and result["gpu_time"] is None
    assert not (system.folder / "swap").exists()
    (check,) = result["further_checks"]
    assert check["variant"]["check"]["verdict"] == "differs"

    shown = system.vkreplay("history", "cap", "--show", 2).out
    assert f"{check['name']}, {check['groups'][0]},1,1 groups" in shown
    assert check["capture"] in shown
    assert "wrong" in system.vkreplay("history", "cap").out
    system.vkreplay(*capture_arguments(check["capture"], command))
    system.vkreplay("check", check["name"], "--spirv", "variant.spv", status=1)


def test_a_right_variant_is_checked_on_every_shape_and_push_constant(system):
    scenario = start(system).program("biased", ORIGINAL, constants=[5]).work().work().work(3)
    command = captured(system, scenario.work(pipeline="biased"))
    result = tried(system, RIGHT, command)
    assert coverage(result) == [(True, 1, 1), (True, 2, 2)] and len(result["further_checks"]) == 2

    result = tried(system, RIGHT, command, "--no-validate")
    assert coverage(result) == [(False, 1, 0), (False, 2, 0)] and not result["further_checks"]
    assert "not checked on any shape" in str(result["notes"])


def test_further_shapes_are_checked_with_the_users_tolerance(system):
    command = captured(system, start(system).work().work(3))
    close = shader("y[i] = x[i] * (push.factor == 3 ? 3.000001 : push.factor) + BIAS;", BIASED)
    tried(system, close, command, status=1)
    assert coverage(tried(system, close, command, "--nmse", 1e-7)) == [(True, 2, 2)]


def test_of_many_push_constants_a_sample_is_checked_and_called_so(system):
    scenario = start(system)
    for factor in range(2, 32):
        scenario.work(factor, groups=1)
    result = tried(system, RIGHT, captured(system, scenario))
    assert coverage(result) == [(False, 30, 17)] and "only a sample" in str(result["notes"])
    assert "17 of 30" in system.vkreplay("history", "cap", "--show", 2).out


def test_device_addresses_differ_only_by_their_alignment(system):
    source = with_extensions(
        """#version 450
        layout(local_size_x = 64) in;
        layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };
        layout(push_constant) uniform P { Floats x; Floats y; };
        void main() { y.v[gl_GlobalInvocationID.x] = 2 * x.v[gl_GlobalInvocationID.x]; }""",
        "EXT_buffer_reference",
    )
    scenario = Scenario(system, V12 + "bufferDeviceAddress")
    for name in "xy":
        scenario.storage(name, SIZE, usage=USAGE | ADDRESSED)
    scenario.layouts(push_bytes=16).program("scale", source).begin(cmd="cmd", usage=ONE_TIME)
    scenario.bind_pipeline(cmd="cmd", pipeline="scale")
    for offset in (0, 64, 4):
        scenario.push(cmd="cmd", layout="layout", data="", addresses=[("x", offset), ("y", 0)])
        scenario.dispatch(cmd="cmd", groups=[1, 1, 1])
    assert coverage(tried(system, source, captured(system, scenario))) == [(True, 2, 2)]


def test_a_shape_that_cannot_be_captured_forbids_a_gain(system):
    slow = "float s = x[i]; for (int n = 0; n < 20000; ++n) s = sin(s); y[i] = x[i] + int(s > 2);"
    scenario = Scenario(system).usual(shader(slow)).begin(cmd="cmd", usage=ONE_TIME)
    command = captured(system, scenario.work().work(groups=2))
    unless_capturing = in_script('[ -n "$VKREPLAY_PICKS" ] || exec "$@"', command)
    fast = system.compile("fast", shader("y[i] = x[i];"))
    options = ["--rounds", 6, "--no-wall-time", "--iterations", 1]
    result = system.json("try", "cap", fast, *options, "--", *unless_capturing, status=3)
    assert "scale, 2,1,1 groups" in result["unchecked_reason"]
    assert coverage(result) == [(False, 1, 0), (True, 1, 1)]
    assert result["gpu_time"]["time_ratio"] < 0.5
    assert {one["verdict"] for one in (result["gpu_time"], *result["shapes"])} == {"unsure"}


def test_a_shape_that_only_the_variants_runs_have_is_not_checked(system):
    command = captured(system, start(system).work())
    more = start(system).work().work(groups=2).end(cmd="cmd").submit(cmds=["cmd"]).print().command()
    script = f'ls "$VKREPLAY_REPLACE"/*.spv && exec {shlex.join(map(str, more))}; exec "$@"'
    result = tried(system, RIGHT, in_script(script, command), status=3)
    assert "scale, 2,1,1 groups" in result["unchecked_reason"]


def test_the_bytes_that_were_checked_are_the_bytes_that_run(system):
    command = captured(system, start(system).work().work(3))
    system.write("variant.comp", RIGHT)
    system.write("wrong.comp", shader("y[i] = 0;"))
    # The source changes as soon as it has been compiled.
    swap = f"cp {system.folder}/wrong.comp {system.folder}/variant.comp"
    script = f'#!/bin/sh\nglslc "$@" || exit\ncase "$*" in *variant.comp*) {swap};; esac\n'
    compiler = system.write("bin/glslc", script)
    compiler.chmod(0o755)
    options = ["--glsl", "variant.comp", "--compiler", compiler, "--keep", "swap", *BRIEF]
    done = system.vkreplay("try", "cap", *options, "--", *command)
    assert (system.folder / "variant.comp").read_text() != RIGHT
    assert len({line for line in done.err.splitlines() if line.startswith("result y")}) == 1


def indirect(bench, *grids):
    data = "".join(f"{count:02x}000000" + "01000000" * 2 for count in grids)
    scenario = start(bench).storage("grid", data=data)
    for index in range(len(grids)):
        scenario.work(indirect="grid", offset=12 * index)
    return captured(bench, scenario)


def test_an_indirect_dispatch_gets_new_push_constants_but_no_new_grid(system):
    command = indirect(system, 2, 0)
    halved = shader("y[i] = x[i] * (push.factor / 2) + BIAS;", BIASED)
    result = tried(system, halved, command, "--push", "factor=4")
    assert result["ran"] and coverage(result) == [(True, 1, 1)]
    refused = system.vkreplay("try", "cap", "--groups", 2, "--", *command, status=2)
    assert "indirect dispatch" in refused.err


def test_an_indirect_dispatch_is_checked_with_other_grids(system):
    wrong = shader("y[i] = x[i % 128] * push.factor + BIAS;", BIASED)
    result = tried(system, wrong, indirect(system, 2, 4), status=1)
    assert result["further_checks"][-1]["groups"] == [4, 1, 1]


@pytest.mark.parametrize("kind", ["file", "pipe"])
def test_every_run_gets_the_same_stdin(system, kind):
    command = in_script('cksum >> sums; exec "$@"', captured(system, start(system).work().work(3)))
    text = system.write("input", "".join(f"{n}\n" for n in range(50000)))
    spirv = system.compile("variant", RIGHT)
    for arguments in (["try", "cap", spirv, "--rounds", 1], ["capture", "-o", "top", "--top", 1]):
        with text.open() as file:
            if kind == "file":
                system.vkreplay(*arguments, "--", *command, stdin=file)
            else:
                with subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as writer:
                    system.vkreplay(*arguments, "--", *command, stdin=writer.stdout)
    sums = (system.folder / "sums").read_text().splitlines()
    assert len(sums) == 9 and len(set(sums)) == 1 and sums[0].endswith(f" {text.stat().st_size}")


def test_a_pipe_that_stays_open_is_not_waited_for(system):
    script = 'read line; echo "$line" >> lines; exec "$@"'
    command = in_script(script, captured(system, start(system).work()))
    read_end, write_end = os.pipe()
    try:
        os.write(write_end, b"first\nsecond\n")
        tried(system, RIGHT, command, stdin=read_end)
    finally:
        os.close(read_end)
        os.close(write_end)
    assert (system.folder / "lines").read_text() == "first\n" * 4


def test_try_leaves_its_result_in_the_history(system):
    command = captured(system, start(system).work())
    main = system.json("source", "cap", "--file", system.write("mine.comp", ORIGINAL))["main"]
    edit(system.folder / main, "x[i] * push.factor", "push.factor * x[i]")
    system.json("try", "cap", *BRIEF, "--no-history", "--", *command)
    assert system.json("history", "cap")["runs"] == []
    result = system.json("try", "cap", *BRIEF, "--", *command)
    run = system.json("history", "cap")["runs"][-1]
    assert run["command"] == "try" and "+void main() { y[i] = push.factor" in run["edit"]
    assert run["variants"][0]["time_ratio"] == result["gpu_time"]["time_ratio"]
    shown = system.json("history", "cap", "--show", run["number"])["run"]["result"]
    assert (shown["gpu_time"], shown["shapes"]) == (result["gpu_time"], result["shapes"])
    system.vkreplay("report", "cap", "--no-replay")
    assert "all GPU time" in (system.folder / "report.html").read_text()


@pytest.mark.parametrize("selection", [["--name", "scale"], ["--top", 1]])
def test_a_capture_under_a_replacement_has_its_shader_and_the_pipelines_name(system, selection):
    command = captured(system, start(system).work().work())
    file = system.write(f"swap/{system.json('info', 'cap')['shader']}.spv", "junk")
    arguments = ["capture", "-o", "new", *selection, "--", *command]
    refused = system.vkreplay(*arguments, env={"VKREPLAY_REPLACE": "swap"}, status=3)
    assert "VKREPLAY_REPLACE" in refused.err
    system.assert_nothing_left("new")

    shutil.copy(system.compile("negated", shader("y[i] = -x[i];")), file)
    (one,) = system.json(*arguments, env={"VKREPLAY_REPLACE": "swap"})["captures"]
    assert (system.folder / one["path"] / "shader.spv").read_bytes() == file.read_bytes()
    assert one["name"] == "scale" and one["in_application"]["count"] == 2
