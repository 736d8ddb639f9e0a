"""Applications that use what only newer drivers have, which tests/faults adds to lavapipe."""

import pytest

from harness import VALIDATION, built, edit_json, results_of
from scenario import ONE_TIME, Scenario, shader

SHARED_QUEUES = (
    "VkPhysicalDeviceInternallySynchronizedQueuesFeaturesKHR.internallySynchronizedQueues"
)


@pytest.fixture
def bench(system):
    system.env.update(
        VK_ADD_LAYER_PATH=str(built("tests/newer_layers")),
        VK_INSTANCE_LAYERS=f"VK_LAYER_VKREPLAY_newer_driver:{VALIDATION}",
    )
    return system


def test_the_layer_under_many_threads_that_share_a_queue(bench):
    # With this feature, the threads use the queue without a lock of their own.
    scenario = Scenario(bench, SHARED_QUEUES).layouts()
    start = len(scenario.script["steps"])
    scenario.storage("x").storage("y").program("scale", shader())
    scenario.bound(("x", 0, None), ("y", 0, None))
    for groups in [1, 2, 3, 4] * 5:
        scenario.label(text="frame").begin(cmd="cmd", usage=ONE_TIME)
        scenario.label(cmd="cmd", text="pass").work(groups=groups).label(cmd="cmd")
        scenario.end(cmd="cmd").submit(cmds=["cmd"]).label()
    command = scenario.threads(count=4, steps=scenario.print().take_steps(start)).command()
    done = bench.execute(
        *command, env=bench.layer_env(output="set", each=1, occurrence=7, profile="log")
    )
    assert results_of(done) and sorted(results_of(done)) == sorted(
        results_of(bench.execute(*command))
    )
    assert "another thread's work" not in done.err and "stopped working" not in done.err
    assert len(list(bench.folder.glob("set/*/capture.json"))) == 4
    if built("bin/vkreplay").exists():
        assert "synchronized queues are enabled" in bench.vkreplay("check", "set").text
        bench.vkreplay("check", "set", env={"VK_INSTANCE_LAYERS": VALIDATION})
        assert bench.json("profile", "--log", "log")["count"] == 80


def test_an_extension_that_the_tables_lack_is_noted(bench):
    def notes(result):
        return [note for note in result["notes"] if "does not know" in note]

    scenario = Scenario(bench, "VK_VKREPLAY_unknown", SHARED_QUEUES).usual().submitted()
    [note] = notes(bench.capture(scenario))
    assert "VK_VKREPLAY_unknown" in note
    assert notes(bench.json("run", "cap", "--iterations", 1)) == [note]
    # A newer layer knows the extension, and so stores no note.
    edit_json(bench.folder / "cap/capture.json", lambda capture: capture.update(notes=[]))
    assert notes(bench.json("run", "cap", "--iterations", 1)) == [note]
