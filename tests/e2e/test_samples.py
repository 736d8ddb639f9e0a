"""Files that each format version stored must keep opening. Never regenerate these samples."""

import shutil

from harness import ROOT, results_of
from scenario import Scenario, shader

SAMPLES = ROOT / "tests/samples"


def test_the_captures_replay(system):
    samples = sorted(SAMPLES.glob("capture-v*"))
    verdicts = [c["check"]["verdict"] for c in system.json("check", *samples)["captures"]]
    assert verdicts == ["bit-exact"] * len(samples) and samples


def test_a_packed_set_of_trimmed_and_hashed_captures(system):
    pack = shutil.copy(SAMPLES / "set-v1.vkr", system.folder)
    infos = system.json("info", pack)["captures"]
    assert [(info["trimmed"], info["outputs_hashed"]) for info in infos] == [(True, True)] * 2
    assert [info["in_application"]["count"] for info in infos] == [3, 3]
    runs = system.json("run", pack, "--caches", "app", "--iterations", 1)["captures"]
    assert [run["check"]["verdict"] for run in runs] == ["bit-exact"] * 2
    system.vkreplay("check", pack, "--spirv", system.compile("v", shader("y[i] = 1;")), status=1)


def test_a_capture_from_a_compute_queue(system):
    sample = SAMPLES / "capture-v1-queue"
    assert system.json("info", sample)["queue"] == {"family": 1, "graphics": False}
    assert "uses a compute queue" in system.vkreplay("run", sample, "--iterations", 1).out


def test_replacement_rules(system):
    scenario = Scenario(system).usual().submitted(2)
    name = system.capture(scenario)["shader"]
    system.write(f"swap/{name}.json", (SAMPLES / "replace-v1.json").read_text())
    swapped = system.execute(*scenario.command(), env=system.layer_env(replace="swap"))
    seven = Scenario(system).usual().submitted(7)
    assert results_of(swapped) == results_of(system.execute(*seven.command()))


def test_the_stored_recipe_and_history_of_version_1_open(system):
    sample = SAMPLES / "capture-v1"
    system.vkreplay("check", sample, "--edited")
    assert "+// An edit." in system.vkreplay("source", sample, "--patch").out
    text = system.vkreplay("history", sample, "--show", 1).out
    assert "+// An edit." in text and "bit-exact" in text
