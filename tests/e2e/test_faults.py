"""Faults in the driver below the layer, and applications that stress the layer."""

import itertools
import json
import re
import shutil
import signal
import struct

import pytest

from harness import VALIDATION, built, results_of
from scenario import REUSABLE, Scenario, factor_of, floats, shader

XY = [("x", 0, None), ("y", 0, None)]


def under(bench, fault, scenario, validation=VALIDATION):
    """The application's command, with the layer of tests/faults below ours."""
    layers = f"VK_INSTANCE_LAYERS=VK_LAYER_VKREPLAY_faults:{validation}".rstrip(":")
    return [
        "env",
        f"FAULT={fault}",
        f"VK_ADD_LAYER_PATH={built('tests/layers')}",
        layers,
        *scenario.command(),
    ]


def test_staging_memory_that_cannot_be_had(both):
    scenario = Scenario(both).usual().submitted()
    done = both.vkreplay(
        "capture", "-o", "cap", "--", *under(both, "no-staging", scenario), status=3
    )
    assert "staging memory could not be allocated" in done.err
    assert results_of(done) == results_of(both.execute(*scenario.command()))
    both.assert_nothing_left("cap")


def test_after_a_failure_the_application_gets_its_own_pipeline_and_grid(system):
    own, other = shader("y[i] += x[i] * push.factor;"), shader("y[i] -= 7 * push.factor;")

    def application(**first):
        # The layer fails in the dispatch of "b". Then "a" dispatches with what it has bound.
        scenario = Scenario(system).usual(own).program("other", other)
        scenario.begin(cmd="a", usage=REUSABLE).work(cmd="a", **first).recorded(2, cmd="b")
        if first:
            scenario.work(cmd="a")
        else:
            scenario.dispatch(cmd="a", groups=[4, 1, 1])
        return scenario.end(cmd="a").submit(cmds=["a", "b"]).print()

    replaced = system.capture(application())["shader"]
    rule = {"when": {}, "then": {"groups": [1, 1, 1], "push_constants": floats(5)}}
    rules = {"format": "vkreplay-replace", "version": 1, "rules": [rule]}
    system.write(f"swap/{replaced}.json", json.dumps(rules))
    system.compile(f"swap/{replaced}", other)
    done = system.execute(
        *under(system, "one-pool", application()),
        env=system.layer_env(replace="swap", profile="log"),
    )
    assert "the layer has stopped working" in done.err and "is replaced" in done.err
    expected = application(pipeline="other", groups=1, factor=5)
    assert results_of(done) == results_of(system.execute(*expected.command()))


def test_memory_that_is_not_coherent(both):
    scenario = (
        Scenario(both)
        .storage("x", type=1)
        .storage("y", type=1)
        .layouts()
        .program("scale", shader())
    )
    command = under(both, "non-coherent", scenario.bound(*XY).submitted(3), validation="")
    done = both.vkreplay("capture", "-o", "cap", "--", *command)
    assert "bit-exact" in done.out and results_of(done) == results_of(both.execute(*command))
    assert (
        "VK_MEMORY_PROPERTY_HOST_COHERENT_BIT"
        not in both.json("info", "cap")["bindings"][0]["memory"]
    )
    both.vkreplay("run", "cap", "--iterations", 1, "--dump-outputs", "out")
    assert struct.unpack_from("<f", (both.folder / "out/set0-binding1.bin").read_bytes()) == (3,)


@pytest.mark.parametrize("usage", [1, REUSABLE])
def test_a_dispatch_that_loses_the_device_leaves_its_inputs(system, usage):
    command = under(system, "lost", Scenario(system).usual().submitted(3, usage=usage))
    done = system.vkreplay("capture", "-o", "cap", "--", *command)
    assert "its inputs and no outputs" in done.out and "VK_ERROR_DEVICE_LOST" in done.err
    run = system.json("run", "cap", "--iterations", 1, "--dump-outputs", "out", status=3)
    assert run["check"]["verdict"] == "not-checked" and "lost its device" in run["check"]["reason"]
    assert struct.unpack_from("<f", (system.folder / "out/set0-binding1.bin").read_bytes()) == (3,)


def test_a_device_that_is_lost_earlier_leaves_nothing(system):
    command = under(system, "lost-before", Scenario(system).usual().submitted())
    assert (
        "lost before it ran"
        in system.vkreplay("capture", "-o", "cap", "--", *command, status=3).err
    )
    system.assert_nothing_left("cap")


def test_unknown_structs_are_passed_on_and_noted(system):
    scenario = Scenario(system).usual().submitted()
    scenario.script["strange"] = True
    command = under(system, "", scenario, validation="")
    done = system.vkreplay("capture", "-o", "cap", "--", *command)
    seen = [
        re.findall("^strange struct in (.*)", run.out, re.M)
        for run in (done, system.execute(*command))
    ]
    assert seen[0] == seen[1] and set(seen[0]) == {
        "a buffer",
        "memory",
        "a pipeline",
        "a submission",
    }
    assert "sType 1999999000" in system.json("info", "cap")["notes"][0]


def test_a_folder_that_cannot_be_written(system):
    command = Scenario(system).usual().submitted().command()
    done = system.execute(*command, env=system.layer_env(output="/proc/cap"))
    assert "cannot" in done.err and "/proc" in done.err and results_of(done)
    assert "/proc" in system.vkreplay("capture", "-o", "/proc/cap", "--", *command, status=3).err


def test_an_application_that_is_killed_while_the_layer_writes_leaves_no_capture(system):
    """tests/killer kills it before each change in turn, until one comes after the first blob."""
    command = Scenario(system).usual().submitted().command()
    env = system.layer_env(output="set/cap")
    killer = {**env, "LD_PRELOAD": str(built("tests/libkiller.so"))}
    killer.update(KILLER_COUNT="count", KILLER_FOLDER=str(system.folder))
    for number in itertools.count(1):
        shutil.rmtree(system.folder / "set", ignore_errors=True)
        system.write("count", "")
        killer["KILLER_AT"] = str(number)
        system.execute(*command, env=killer, status=-signal.SIGKILL, start_new_session=True)
        if list(system.folder.glob("set/.vkreplay*/capture/blobs/*")):
            break
    assert "neither a capture nor a set" in system.vkreplay("check", "set", status=2).err
    system.execute(*command, env=env)
    assert len(system.json("check", "set")["captures"]) == 1


@pytest.mark.parametrize("each", [0, 1])
def test_two_processes_with_one_output_folder(system, each):
    commands = [
        Scenario(system).usual().pause(ms=1500).submitted(factor).command() for factor in (2, 3)
    ]
    running = [
        system.start(*command, env=system.layer_env(output="cap", each=each))
        for command in commands
    ]
    said = "".join("".join(process.communicate()) for process in running)
    assert [process.returncode for process in running] == [0, 0] and said.count("result y") == 2
    assert (
        said.count("already exists") == 1 - each
        and len(system.json("check", "cap")["captures"]) == 1 + each
    )
    assert not list(system.folder.glob("**/.vkreplay*"))


def test_the_layer_under_many_threads(system):
    # Each thread makes, uses and destroys its own buffers, pipeline and set.
    scenario = Scenario(system).layouts()
    start = len(scenario.script["steps"])
    scenario.storage("x").storage("y").program("scale", shader()).bound(*XY)
    for groups in (1, 2, 3, 4):
        scenario.submitted(2, 3, groups=groups)
    for name in ("scale", "x", "y", "x memory", "y memory"):
        scenario.destroy(id=name)
    scenario.threads(
        count=4, steps=[{"op": "repeat", "count": 5, "steps": scenario.take_steps(start)}]
    )
    command = scenario.command()
    done = system.execute(
        *command, env=system.layer_env(output="set", each=1, occurrence=7, profile="log")
    )
    assert (
        set(results_of(done)) == set(results_of(system.execute(*command)))
        and len(results_of(done)) == 160
    )
    assert len(list(system.folder.glob("set/*/capture.json"))) == 4
    if built("bin/vkreplay").exists():
        system.vkreplay("check", "set")
        assert system.json("profile", "--log", "log")["count"] == 160


def test_two_devices_at_a_time_and_a_forked_child(both):
    # The validation layer hangs in a forked child's exit().
    del both.env["VK_INSTANCE_LAYERS"]
    inner = Scenario(both).usual().submitted(5)
    scenario = (
        Scenario(both)
        .usual()
        .recorded(6)
        .nested(script=inner.script)
        .submit(cmds=["cmd"])
        .fork()
        .submitted(7)
    )
    assert [
        factor_of(both.capture(scenario, "--occurrence", n, output=f"cap{n}")) for n in range(3)
    ] == [5, 6, 7]


def test_a_million_dispatches_do_not_grow_the_layer(newest):
    scenario = Scenario(newest).usual().recorded(*[1] * 2, groups=0)
    start = len(scenario.script["steps"])
    scenario.begin(cmd="cmd", usage=1).work(groups=0)
    scenario.repeat(
        count=999, steps=[{"op": "dispatch", "cmd": "cmd", "groups": [0, 1, 1], "barrier": False}]
    )
    steps = scenario.end(cmd="cmd").submit(cmds=["cmd"]).take_steps(start)
    scenario.repeat(count=100, steps=steps).print_memory_use().repeat(
        count=900, steps=steps
    ).print_memory_use()
    env = {
        **newest.layer_env(output="never", name="absent", profile="log", light=1),
        "VK_INSTANCE_LAYERS": "",
        "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=1:verify_asan_link_order=0",
    }
    early, late = map(
        int, re.findall(r"resident (\d+)", newest.execute(*scenario.command(), env=env).out)
    )
    assert late - early < 4 << 20 and newest.json("profile", "--log", "log")["count"] == 1_000_000


def test_a_shader_module_of_200_mb(system):
    scenario = Scenario(system).usual().submitted()
    path = system.folder / next(
        step["spirv"] for step in scenario.script["steps"] if "spirv" in step
    )
    code = path.read_bytes()
    # OpSourceExtension, with the longest string there can be, beside the OpSource.
    at = code.index(struct.pack("<3I", 0x30003, 2, 450))
    path.write_bytes(
        code[:at]
        + (struct.pack("<I", 0xFFFF0004) + b"x" * (4 * 0xFFFE - 1) + b"\0") * 763
        + code[at:]
    )
    del system.env["VK_INSTANCE_LAYERS"]
    assert system.capture(scenario)["spirv_bytes"] > 200e6
