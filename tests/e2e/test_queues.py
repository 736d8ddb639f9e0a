"""A GPU with a compute-only queue, which tests/faults adds to lavapipe below validation."""

import re

import pytest

from harness import VALIDATION, built, edit_json, results_of
from scenario import Scenario
from test_images import D32, READ_ONLY, SAMPLE, Picture


@pytest.fixture
def bench(system):
    system.env.update(
        FAULT="compute-queue",
        VK_ADD_LAYER_PATH=str(built("tests/layers")),
        VK_INSTANCE_LAYERS=f"{VALIDATION}:VK_LAYER_VKREPLAY_faults",
    )
    return system


def on_family(family, scenario):
    scenario.script["family"] = family
    return scenario


def families(done):
    """Returns the queue families that the driver was asked for."""
    return [int(number) for number in re.findall(r"^queue family (\d)$", done.text, re.M)]


@pytest.mark.parametrize(
    "family, kind, other", [(0, "graphics", "compute"), (1, "compute", "graphics")]
)
def test_replay_takes_the_applications_queue(bench, family, kind, other):
    info = bench.capture(on_family(family, Scenario(bench).usual().submitted()))
    assert info["queue"] == {"family": family, "graphics": kind == "graphics"}
    assert f"{kind}, family {family}" in bench.vkreplay("info", "cap").out
    for command in (["run"], ["compare", "--groups", 4]):
        command = [command[0], "cap", *command[1:], "--iterations", 1]
        assert families(bench.vkreplay(*command)) == [family]
        assert bench.json(*command)["conditions"]["queue"] == kind
        asked = bench.vkreplay(*command, "--queue", other)
        assert families(asked) == [1 - family] and "can change times" not in asked.text


def test_a_set_from_two_queues_is_checked_on_each(bench):
    for family in (0, 1):
        bench.capture(
            on_family(family, Scenario(bench).usual().submitted()), output=f"set/{family}"
        )
    assert set(families(bench.vkreplay("check", "set"))) == {0, 1}


def test_a_device_without_that_queue(bench):
    bench.capture(on_family(1, Scenario(bench).usual().submitted()))
    plain = {"FAULT": ""}
    out = bench.vkreplay("run", "cap", "--iterations", 1, env=plain).out
    assert "uses a compute queue and this replay a graphics one" in out and "bit-exact" in out
    refused = bench.vkreplay("run", "cap", "--queue", "compute", env=plain, status=3)
    assert "has no compute-only queue" in refused.err


def test_a_capture_that_names_no_queue_runs_on_the_first(bench):
    bench.capture(on_family(1, Scenario(bench).usual().submitted()))
    edit_json(bench.folder / "cap/capture.json", lambda capture: capture.pop("queue"))
    assert families(bench.vkreplay("run", "cap", "--iterations", 1)) == [0]


def sampling_depth(bench):
    scenario = Picture(bench).filled("in", SAMPLE, READ_ONLY, D32, data="0000803e", aspect=2)
    scenario.view(id="view", image="in", format=D32, aspect=2).sampler(id="sampler", compare=1)
    return scenario.sampling(
        "y[i] = textureLod(t, vec3(p / 16.0, 0.4), 0);",
        "layout(binding = 0) uniform sampler2DShadow t;",
        ("view", "sampler", READ_ONLY),
    ).submitted()


def test_depth_is_never_copied_on_a_compute_queue(bench):
    # The test application fills the image by such a copy, which validation would report.
    command = on_family(1, sampling_depth(bench)).command()
    unchecked = {"VK_INSTANCE_LAYERS": "VK_LAYER_VKREPLAY_faults"}
    done = bench.vkreplay("capture", "-o", "cap", "--", *command, env=unchecked, status=3)
    assert "holds depth or stencil and is used on a compute-only queue" in done.err
    assert results_of(done) == results_of(bench.execute(*command, env=unchecked)) != []

    bench.capture(sampling_depth(bench))
    refused = bench.vkreplay("run", "cap", "--queue", "compute", status=3)
    assert "only a graphics queue can copy" in refused.err
