"""profile, diff and capture --top."""

import csv
import json
import re
import shutil
from collections import Counter

import pytest

from harness import ROOT, capture_arguments, edit_json, results_of
from llama import bench_command
from scenario import ONE_TIME, REUSABLE, SIMULTANEOUS, Scenario, floats, shader

# Its time is in proportion to the push constant.
LOOP = shader("float s = x[i]; for (int n = 0; n < int(push.factor); ++n) s = sin(s); y[i] = s;")
V12 = "VkPhysicalDeviceVulkan12Features."


def mixed(bench):
    """Three rounds of a long loop, two short ones and a scaling, after a warm-up of each."""
    scenario = Scenario(bench).usual().program("loop", LOOP)
    for _ in range(4):
        scenario.begin(cmd="cmd", usage=ONE_TIME)
        for steps in (20000, 1000, 1000):
            scenario.work(steps, pipeline="loop")
        scenario.work(2, groups=2).end(cmd="cmd").submit(cmds=["cmd"])
    return scenario.print()


def counts(profile):
    return {(row["name"], row["groups"][0]): row["count"] for row in profile["dispatches"]}


@pytest.mark.parametrize("mode", [[], ["--light"]])
def test_rows_are_ranked_and_the_application_is_unchanged(both, mode):
    command = mixed(both).command()
    done = both.vkreplay(
        "profile", "--json", "-o", "p.json", "--skip-first", 1, *mode, "--", *command
    )
    assert results_of(done) == results_of(both.execute(*command))
    profile = json.loads(done.out)
    assert profile == json.loads((both.folder / "p.json").read_text()) | {"result_of": "profile"}
    assert list(counts(profile).items()) == [(("loop", 4), 11), (("scale", 2), 3)]
    loop, scale = profile["dispatches"]
    assert loop["total_ns"] + scale["total_ns"] == pytest.approx(profile["total_ns"])
    assert loop["share"] > 0.8 and loop["push_kinds"] == 2 and loop["max_ns"] > 5 * loop["min_ns"]
    assert scale["ns_per_invocation"] == pytest.approx(scale["median_ns"] / 128)


def test_a_split_row_leads_to_the_command_that_captures_it(system):
    command = mixed(system).command()
    profile = system.json("profile", "--split", "push", "--name", "loop", "--", *command)
    rows = [(row["push_constants"], row["count"]) for row in profile["dispatches"]]
    assert rows == [(floats(20000), 4), (floats(1000), 8)]
    for row, steps in zip(profile["dispatches"], (20000, 1000)):
        shutil.rmtree(system.folder / "loop", ignore_errors=True)
        system.vkreplay(*capture_arguments(row["capture"], command))
        assert float(system.json("info", "loop")["push_constants"][0]["value"]) == steps


def test_sizes_tell_shapes_apart(system):
    scenario = Scenario(system).usual().submitted().storage("large", 4096)
    scenario.bound(("large", 0, None), ("y", 0, None)).submitted(2, 2)
    profile = system.json("profile", "--light", "--split", "sizes", "--", *scenario.command())
    assert {row["sizes_bytes"][0]: row["count"] for row in profile["dispatches"]} == {
        1024: 1,
        4096: 2,
    }


def test_the_light_mode_adds_no_barrier_and_shares_overlapped_time(newest):
    scenario = Scenario(newest).usual(shader("if (push.factor < 0) y[i] = x[i];"))
    newest.env["VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "0"
    scenario.begin(cmd="cmd", usage=ONE_TIME).work(groups=1, barrier=False).work(groups=3).work(
        groups=2
    )
    command = scenario.end(cmd="cmd").submit(cmds=["cmd"]).command()
    trace = {"LVP_CMD_DEBUG": "1"}
    done = newest.vkreplay("profile", "--json", "--light", "--", *command, env=trace)
    assert (
        done.err.count("PIPELINE_BARRIER")
        == 2
        == newest.execute(*command, env=trace).err.count("PIPELINE_BARRIER")
    )
    rows = {row["groups"][0]: row for row in json.loads(done.out)["dispatches"]}
    assert [rows[groups]["overlapped"] for groups in (1, 2, 3)] == [1, 0, 1]
    assert rows[3]["total_ns"] == pytest.approx(3 * rows[1]["total_ns"])


def test_the_coarse_mode_times_whole_command_buffers_and_gives_only_the_total(newest):
    command = Scenario(newest).usual().submitted(1, 2, 3).submitted(4, 5).command()
    for mode, timestamps in [("light", 7), ("coarse", 4)]:
        options = ["--json", f"--{mode}", "--", *command]
        done = newest.vkreplay("profile", *options, env={"LVP_CMD_DEBUG": "1"})
        profile = json.loads(done.out)
        assert (profile["mode"], done.err.count("WRITE_TIMESTAMP")) == (mode, timestamps)
        assert profile["count"] == 5 and profile["total_ns"] > 0
        assert (profile["dispatches"][0]["total_ns"] is None) == (mode == "coarse")


@pytest.mark.parametrize("mode", [[], ["--light"]])
def test_command_buffers_that_are_reused_or_long(both, mode):
    scenario = Scenario(both).usual().recorded(*[2] * 70, usage=REUSABLE)
    scenario.recorded(2, cmd="never", groups=1)
    scenario.repeat(count=30, steps=[{"op": "submit", "cmds": ["cmd"]}])
    profile = both.json("profile", *mode, "--", *scenario.command())
    assert counts(profile) == {("scale", 4): 2100} and profile["dispatches"][0]["timed"] == 2100


def test_a_command_buffer_that_is_submitted_again_while_it_runs(newest):
    scenario = (
        Scenario(newest, V12 + "timelineSemaphore").usual(LOOP).recorded(5000, usage=SIMULTANEOUS)
    )
    scenario.submit(cmds=["cmd", "cmd"], gated=True, wait="none").submit(cmds=["cmd"], wait="idle")
    row = newest.json("profile", "--", *scenario.command())["dispatches"][0]
    assert row["count"] == row["timed"] == 3 and row["min_ns"] > 0


def test_secondary_command_buffers(both):
    scenario = Scenario(both).usual().begin(cmd="inner", usage=SIMULTANEOUS, secondary=True)
    scenario.work(5, "inner", groups=1).end(cmd="inner").begin(cmd="cmd", usage=ONE_TIME).work(4)
    scenario.execute(cmd="cmd", secondary="inner").work(4).execute(cmd="cmd", secondary="inner")
    profile = both.json("profile", "--", *scenario.end(cmd="cmd").submit(cmds=["cmd"]).command())
    assert counts(profile) == {("scale", 4): 2, ("scale", 1): 2}
    assert "1 of 4 dispatches could not be timed" in profile["notes"][0]


@pytest.mark.parametrize("how", ["kill", "_exit", "exit"])
def test_it_survives_the_end_of_the_application(system, how):
    scenario = Scenario(system).usual().submitted(1, 2, 3).leave(how=how)
    profile = system.json("profile", "--", *scenario.command())
    assert profile["dispatches"][0]["timed"] == 3
    assert ("SIGKILL" in "".join(profile["notes"])) == (how == "kill")


def test_warm_up_and_the_last_seconds(system):
    command = (
        Scenario(system).usual().submitted(groups=1).pause(ms=1500).submitted(groups=2).command()
    )
    for window in (["--skip", 1], ["--last", 1]):
        assert counts(system.json("profile", *window, "--", *command)) == {("scale", 2): 1}
    assert "none of the 2" in system.vkreplay("profile", "--skip", 99, "--", *command, status=3).err


def test_csv_trace_and_shaders(system):
    scenario = Scenario(system).usual().program('=1+"é",', shader("y[i] = 1;")).submitted(1, 2)
    scenario.submitted(pipeline='=1+"é",')
    profile = system.json(
        "profile",
        "--csv",
        "out/p.csv",
        "--trace",
        "t.json",
        "--dump-shaders",
        "spv",
        "--",
        *scenario.command(),
    )
    with open(system.folder / "out/p.csv", newline="") as file:
        assert {row["name"]: row["count"] for row in csv.DictReader(file)} == {
            "scale": "2",
            '\'=1+"é",': "1",
        }
    events = [
        e
        for e in json.loads((system.folder / "t.json").read_text())["traceEvents"]
        if e["ph"] == "X"
    ]
    assert [event["name"] for event in events] == ["scale", "scale", '=1+"é",']
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in zip(events, events[1:]))
    assert sum(event["dur"] for event in events) == pytest.approx(
        profile["total_ns"] / 1000, abs=0.01
    )
    assert {path.stem for path in (system.folder / "spv").iterdir()} == {
        row["shader"] for row in profile["dispatches"]
    }


def test_the_layer_alone_with_two_processes_and_a_cut_log(system):
    command = Scenario(system).usual().submitted(1, 2).command()
    for _ in range(2):
        system.execute(*command, env=system.layer_env(profile="log"))
    assert counts(system.json("profile", "--log", "log")) == {("scale", 4): 4}
    log = system.folder / "log"
    log.write_bytes(log.read_bytes()[:-5])
    profile = system.json("profile", "--log", "log")
    assert profile["count"] == 2 and "middle of a block" in profile["notes"][0]
    log.write_bytes(b"junk" * 100)
    assert "not a log" in system.vkreplay("profile", "--log", "log", status=2).err
    done = system.execute(*command, env=system.layer_env(profile="absent/log"))
    assert "cannot write" in done.err and results_of(done)


def test_nothing_to_time(system):
    assert "never loaded" in system.vkreplay("profile", "-o", "p.json", "--", "true", status=3).err
    assert not (system.folder / "p.json").exists()


def test_a_run_that_speeds_up_is_warned_of(system):
    # With this many different push constants, the dispatches are merged into one row.
    scenario = Scenario(system).usual().program("loop", LOOP)
    scenario.submitted(*range(20000, 20010), *range(500, 510), pipeline="loop")
    for command in (["profile"], ["capture", "-o", "top", "--top", 1]):
        notes = system.json(*command, "--", *scenario.command())["notes"]
        assert "times as long at first as at the end" in str(notes)
    assert system.json("profile", "--skip-first", 10, "--", *scenario.command())["notes"] == []


def test_counts_equal_those_of_the_driver(newest):
    command = bench_command(newest, "IQ4_NL")
    profile = newest.json("profile", "--", *command)
    # Gallium's tracer counts dispatches inside the driver, and this run does not load our layer.
    newest.execute(*command, env={"GALLIUM_TRACE": "trace.xml", "VK_INSTANCE_LAYERS": ""})
    trace = (newest.folder / "trace.xml").read_text(errors="replace")
    grids = re.findall(r"<member name='grid'><array>(.*?)</array>", trace)
    theirs = Counter(tuple(map(int, re.findall(r"\d+", grid))) for grid in grids)
    ours = Counter()
    for row in profile["dispatches"]:
        ours[tuple(row["groups"])] += row["count"]
    assert ours == theirs and profile["count"] > 400


def test_diff_pairs_rows_across_builds_and_ranks_them(system):
    shutil.copy(ROOT / "tests/samples/profile-v1.json", system.folder / "b.json")

    def change(profile):
        rows = {row["name"]: row for row in profile["dispatches"]}
        profile["dispatches"].append({**rows["scale"], "name": "new", "shader": "1" * 16})
        for key in ("total_ns", "median_ns"):
            rows["loop"][key] *= 1.2
            rows["scale"][key] *= 3
        rows["loop"]["shader"] = "0" * 16
        rows["scale"].update(groups=[6, 1, 1], invocations=384)

    edit_json(system.folder / "b.json", change)
    a = ROOT / "tests/samples/profile-v1.json"
    result = system.json("diff", a, "b.json")
    ranked = {
        key: [(pair["name"], round(pair["ratio"], 3)) for pair in result[key]]
        for key in result
        if key.startswith("by_")
    }
    assert ranked == {
        "by_total": [("loop", 1.2), ("scale", 3)],
        "by_dispatch": [("scale", 3), ("loop", 1.2)],
        "by_invocation": [("loop", 1.2)],
    }
    assert [row["name"] for row in result["only_in_b"]] == ["new"] and not result["only_in_a"]
    assert len(system.json("diff", a, "b.json", "--threshold", "25%")["by_total"]) == 1
    assert len(system.json("diff", a, "b.json", "--count", 1)["by_dispatch"]) == 1
    assert "Only in B" in system.vkreplay("diff", a, "b.json").out
    edit_json(system.folder / "b.json", lambda profile: profile.update(version=99))
    assert "b.json" in system.vkreplay("diff", a, "b.json", status=2).err


def test_a_stored_log_still_opens(system):
    assert counts(system.json("profile", "--log", ROOT / "tests/samples/profile-v1.log")) == {
        ("loop", 4): 12,
        ("scale", 2): 4,
    }


def test_top_takes_the_costliest_shapes_in_their_steady_state(both):
    result = both.json(
        "capture",
        "-o",
        "top",
        "--top",
        2,
        "--skip-first",
        1,
        "--stop",
        "--",
        *mixed(both).command(),
    )
    infos = [both.json("info", capture["path"]) for capture in result["captures"]]
    assert [float(info["push_constants"][0]["value"]) for info in infos] == [20000, 1000]
    assert [info["in_application"]["count"] for info in infos] == [3, 8]
    assert all(info["occurrence"] >= 6 for info in infos)
    long, short = (info["in_application"] for info in infos)
    assert long["share"] > short["share"] > 0 and long["median_ns"] > short["median_ns"]
    assert long["shader_share"] == pytest.approx(long["share"] + short["share"])


def test_top_says_so_when_the_second_run_is_shorter(system):
    first, second = (
        mixed(system).command(),
        Scenario(system).usual().program("loop", LOOP).submitted().command(),
    )
    script = f"[ -e ran ] && exec {second[0]} {second[1]}; touch ran; exec {first[0]} {first[1]}"
    done = system.vkreplay("capture", "-o", "top", "--top", 1, "--", "sh", "-c", script, status=3)
    assert "nothing was captured" in done.err
    system.assert_nothing_left("top")
