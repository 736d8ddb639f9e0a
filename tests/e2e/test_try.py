"""Replay under the application's conditions, predictions, VKREPLAY_REPLACE and try."""

import json
import shutil

import pytest

from harness import edit, edit_json, results_of
from scenario import ONE_TIME, SIZE, STORAGE, Scenario, shader

# Each of PER elements gets REPEATS sines, which the result does not depend on.
SLOW = shader(
    """for (uint e = i * PER; e < (i + 1) * PER; ++e) {
      float s = x[e];
      for (int n = 0; n < REPEATS; ++n) s = sin(s);
      y[e] = x[e] * push.factor + (s > 2 ? 1 : 0);
    }""",
    "layout(constant_id = 0) const int REPEATS = 2000; layout(constant_id = 1) const uint PER = 1;",
)
QUICK = ["--budget", 0.3]


def two_shapes(bench):
    scenario = Scenario(bench).usual(SLOW).program("other", shader("y[i] = -x[i];"))
    for _ in range(4):
        scenario.submitted(pipeline="other").submitted(groups=4).submitted(groups=2)
    return scenario


@pytest.fixture
def top(system):
    system.command = two_shapes(system).command()
    system.vkreplay("capture", "-o", "top", "--top", 3, "--skip-first", 1, "--", *system.command)
    return system


def test_replay_sets_the_caches_up_as_the_application_leaves_them(newest):
    scenario = Scenario(newest).usual().storage("far", 3 << 20).storage("out", 1 << 20)
    scenario.set(id="second", layout="set layout")
    scenario.write(
        set="second", binding=0, type=STORAGE, ranges=[("far", 0, None), ("out", 0, None)]
    )
    for _ in range(4):
        scenario.submitted().submitted(groups=1, sets=["second"])
    newest.capture(scenario)
    history = json.loads((newest.folder / "cap/capture.json").read_text())["cache_history"]
    assert [[tuple(touch.values()) for touch in dispatch] for dispatch in history] == [
        [(None, 1 << 20, True), (None, 3 << 20, False)],
        [(1, SIZE, True), (0, SIZE, False)],
    ]
    for options, caches, size_mb in [
        ([], "warm", 0),
        (["--caches", "app"], "app", 4),
        (["--caches", "cold"], "cold", 64),
        (["--flush-mb", 2], "flushed", 2),
    ]:
        run = newest.json("run", "cap", "--iterations", 1, *options)
        assert (run["conditions"]["caches"], run["conditions"]["flush_mb"]) == (caches, size_mb)
        assert run["in_application"]["count"] == 4


def test_a_capture_without_a_profile_says_so(system):
    system.capture(Scenario(system).usual().submitted(), "--no-profile")
    assert (
        "without a profile"
        in system.json("run", "cap", "--iterations", 1)["unmeasured"]["in_application"]
    )
    assert "does not say how cold" in system.vkreplay("run", "cap", "--caches", "app", status=2).err


def test_a_time_unlike_the_applications_is_warned_of(top):
    path = top.folder / "top/scale-4x1x1"
    edit_json(
        path / "capture.json",
        lambda capture: capture["in_application"].update(median_ns=9e9, spread=0.7),
    )
    for command in (["run"], ["compare", "--groups", 4]):
        out = top.vkreplay(command[0], path, *command[1:], "--iterations", 3).out
        assert "9.000 s median" in out and "in the application, so a gain may not carry over" in out
        assert "had a spread of 70%" in out


def test_placements(top):
    run = top.json("run", "top/scale-4x1x1", "--placements", 3, "--iterations", 2)
    times = run["placements"]["medians_ns"]
    assert len(times) == 3 and times[0] == run["time_ns"]["median"] and min(times) > 0


def test_one_edit_goes_over_every_shape_and_is_weighed_by_shares(top):
    main = top.json("source", "top/scale-4x1x1", "--file", top.write("slow.comp", SLOW))["main"]
    edit(top.folder / main, "n < REPEATS", "n < 3 * REPEATS")
    result = top.json("compare", "top", *QUICK)
    assert [(one["name"], one["groups"][0]) for one in result["captures"]] == [
        ("scale", 2),
        ("scale", 4),
    ]
    shares = [one["in_application"]["share"] for one in result["captures"]]
    ratios = [one["variants"][0]["time_ratio"] for one in result["captures"]]
    (prediction,) = result["predictions"]
    assert prediction["time_ratio"] == pytest.approx(
        1 + sum(s * (r - 1) for s, r in zip(shares, ratios))
    )
    assert min(ratios) > 1.3 and prediction["uncaptured_share"] == pytest.approx(0)
    alone = top.json("compare", "top/scale-4x1x1", *QUICK)["predictions"][0]
    assert alone["uncaptured_share"] == pytest.approx(shares[0])

    gain = top.vkreplay("compare", "top", "--spec", "REPEATS=2")
    assert "Next: vkreplay try top --spec" in gain.out

    other = top.json("source", "top/scale-2x1x1", "--file", "slow.comp")["main"]
    edit(top.folder / other, "n < REPEATS", "n < 3 * REPEATS")
    assert top.vkreplay("source", "top", "--patch").out.count("3 * REPEATS") == 1
    edit(top.folder / other, "n < 3 * REPEATS", "n < 2")
    assert "in one way" in top.vkreplay("compare", "top", status=2).err


def test_a_variant_that_is_wrong_on_one_shape_predicts_nothing(top):
    result = top.json("compare", "top", "--name", "scale", "--groups", 2, *QUICK, status=1)
    assert [one["variants"][0]["check"]["verdict"] for one in result["captures"]] == [
        "bit-exact",
        "differs",
    ]
    assert result["predictions"][0]["time_ratio"] is None


def test_a_file_that_fits_several_shaders_needs_one_named(top):
    spirv = top.compile("plain", shader())
    assert "name one" in top.vkreplay("compare", "top", spirv, status=2).err
    assert len(top.json("compare", "top", spirv, "--name", "scale", *QUICK)["captures"]) == 2


def test_replace_runs_the_file_in_place_of_the_shader(both):
    doubled = shader("y[i] = 2 * x[i] * push.factor;")
    scenario = Scenario(both).usual().submitted(2)
    (both.folder / "swap").mkdir()
    shutil.copy(
        both.compile("doubled", doubled),
        both.folder / f"swap/{both.capture(scenario)['shader']}.spv",
    )
    shutil.copy(both.folder / "doubled.spv", both.folder / "swap/0123456789abcdef.spv")
    done = both.execute(*scenario.command(), env=both.layer_env(replace="swap", output="swapped"))
    assert results_of(done) == results_of(
        both.execute(*Scenario(both).usual().submitted(4).command())
    )
    assert "0123456789abcdef.spv never ran" in done.err and done.err.count("never ran") == 1
    assert (both.folder / "swapped/shader.spv").read_bytes() == (
        both.folder / "doubled.spv"
    ).read_bytes()
    both.vkreplay("check", "swapped")


@pytest.mark.parametrize(
    "source, cause",
    [
        (None, "not SPIR-V"),
        (shader("y[i] = z;", "layout(binding = 5) buffer Z { float z; };"), "binding 5"),
    ],
)
def test_a_replacement_that_does_not_fit_leaves_the_application_alone(system, source, cause):
    scenario = Scenario(system).usual().submitted()
    file = system.write(f"swap/{system.capture(scenario)['shader']}.spv", "junk")
    if source:
        shutil.copy(system.compile("unfit", source), file)
    done = system.execute(*scenario.command(), env=system.layer_env(replace="swap"))
    assert cause in done.err and results_of(done) == results_of(system.execute(*scenario.command()))


def test_try_measures_beside_the_prediction(top):
    result = top.json(
        "try",
        "top",
        "--spec",
        "REPEATS=20000",
        "--rounds",
        6,
        "--skip-first",
        1,
        *QUICK,
        "--",
        *top.command,
    )
    assert [
        (shape["groups"][0], shape["count"])
        for shape in sorted(result["shapes"], key=lambda shape: shape["groups"])
    ] == [(2, 3), (4, 3)]
    for entry in (*result["shapes"], result["gpu_time"]):
        assert entry["time_ratio"] > 1.5 and entry["predicted_ratio"] > 1.5
        assert entry["interval"][0] <= entry["time_ratio"] <= entry["interval"][1]
    assert (
        result["ran"] and result["wall_time"]["original_s"] > 0 and result["wall_time"]["interval"]
    )


@pytest.mark.parametrize("barrier", [False, True])
def test_try_says_when_its_barriers_take_an_overlap_away(system, barrier):
    scenario = Scenario(system).usual(SLOW).storage("z").set(id="second", layout="set layout")
    scenario.write(set="second", binding=0, type=STORAGE, ranges=[("x", 0, None), ("z", 0, None)])
    scenario.begin(cmd="cmd", usage=ONE_TIME).work(barrier=barrier).work(sets=["second"])
    system.capture(scenario.end(cmd="cmd").submit(cmds=["cmd"]).print())
    variant = ["--spec", "REPEATS=10", "--rounds", 1, "--no-wall-time", *QUICK]
    result = system.json("try", "cap", *variant, "--", *scenario.command())
    assert result["shapes"][0]["overlaps"] != barrier
    assert ("--light measures with the overlap" in str(result["notes"])) != barrier


def test_try_says_when_the_prediction_was_wrong(top):
    for path in top.folder.glob("top/*/capture.json"):
        edit_json(path, lambda capture: capture["in_application"].update(share=0.0001))
    variant = ["--spec", "REPEATS=20000", "--rounds", 6, "--skip-first", 1, "--no-wall-time"]
    assert (
        "replay predicted +" in top.vkreplay("try", "top", *variant, *QUICK, "--", *top.command).out
    )


def test_constants_and_a_grid_change_only_the_captured_dispatches(both):
    # The dispatch of 3 groups comes with no new bind, and must get the application's pipeline back.
    scenario = Scenario(both).usual(SLOW).begin(cmd="cmd", usage=ONE_TIME).work(5)
    scenario.push(cmd="cmd", layout="layout", data="00004040").dispatch(cmd="cmd", groups=[3, 1, 1])
    scenario.end(cmd="cmd").submit(cmds=["cmd"]).print()
    both.capture(scenario)
    variant = ["--spec", "PER=4", "--groups", "groups_x/4", "--rounds", 1, "--keep", "swap", *QUICK]
    done = both.vkreplay("try", "cap", *variant, "--", *scenario.command())
    assert len(set(results_of(done))) == 2 and len(results_of(done)) == 12
    assert "4,1,1 groups" in done.out and "3,1,1 groups" not in done.out
    both.execute(*scenario.command(), env=both.layer_env(replace="swap", output="swapped"))
    assert both.json("info", "swapped")["groups"] == [1, 1, 1]


def test_push_constants_are_changed_and_put_back(system):
    def application(first):
        scenario = Scenario(system).usual().begin(cmd="cmd", usage=ONE_TIME).work(first)
        if first != 3:
            scenario.push(cmd="cmd", layout="layout", data="00004040")
        return (
            scenario.dispatch(cmd="cmd", groups=[1, 1, 1])
            .end(cmd="cmd")
            .submit(cmds=["cmd"])
            .print()
        )

    system.capture(application(3))
    command = application(3).command()
    system.vkreplay(
        "try",
        "cap",
        "--push",
        "factor=7",
        "--no-validate",
        "--rounds",
        1,
        "--keep",
        "swap",
        *QUICK,
        "--",
        *command,
    )
    swapped = system.execute(*command, env=system.layer_env(replace="swap"))
    assert results_of(swapped) == results_of(system.execute(*application(7).command()))


def test_try_runs_no_wrong_variant_and_tells_of_one_that_never_ran(top):
    done = top.vkreplay(
        "try", "top", "--name", "scale", "--groups", 1, "--", "touch", "ran", status=1
    )
    assert "did not pass" in done.out and not (top.folder / "ran").exists()
    unrelated = Scenario(top).usual().submitted().command()
    result = top.json("try", "top", "--spec", "REPEATS=20", *QUICK, "--", *unrelated, status=3)
    assert result["ran"] is False and "never ran" in result["notes"][0]
