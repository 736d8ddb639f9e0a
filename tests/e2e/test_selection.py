"""Which dispatch is captured."""

import pytest

from scenario import ONE_TIME, REUSABLE, SIMULTANEOUS, Scenario, factor_of, shader

ACCUMULATE = shader("y[i] += x[i] * push.factor;")


def two_pipelines(bench):
    scenario = Scenario(bench).usual().program("shift", shader("y[i] = x[i] + push.factor;"))
    scenario.begin(cmd="cmd", usage=ONE_TIME).work(1).work(2, groups=2)
    scenario.label(cmd="cmd", text="late pass").work(3, pipeline="shift").work(4).label(cmd="cmd")
    return scenario.work(5).end(cmd="cmd").submit(cmds=["cmd"]).print()


@pytest.mark.parametrize(
    "options, factor",
    [
        ([], 1),
        (["--occurrence", "4"], 5),
        (["--name", "sh?ft"], 3),
        (["--groups", "2x1x1"], 2),
        (["--name", "late *", "--occurrence", "1"], 4),
        (["--name", "scale", "--groups", "4, 1, 1", "--occurrence", "2"], 5),
    ],
)
def test_selectors(system, options, factor):
    info = system.capture(two_pipelines(system), *options)
    assert factor_of(info) == factor
    assert info["labels"] == (["late pass"] if factor in (3, 4) else [])


def test_each_writes_a_set_and_a_hash_selects_from_it(system):
    captures = system.capture(two_pipelines(system), "--each", output="set")["captures"]
    assert [(c["path"], factor_of(c)) for c in captures] == [
        ("set/scale-2x1x1", 2),
        ("set/scale-4x1x1", 1),
        ("set/shift-4x1x1", 3),
    ]
    prefix = captures[2]["shader"][:6].upper()
    assert factor_of(system.capture(two_pipelines(system), "--shader", prefix)) == 3


def test_pipelines_that_differ_only_in_constants_are_distinct(system):
    source = shader("y[i] = x[i] * N;", "layout(constant_id = 0) const uint N = 1;")
    scenario = Scenario(system).usual(source, constants=[2]).submitted()
    scenario.program("scale", source, constants=[3]).submitted()
    captures = system.capture(scenario, "--each")["captures"]
    assert [c["spec_constants"][0]["value"] for c in captures] == ["2", "3"]


def test_a_queue_label_selects(both):
    scenario = Scenario(both).usual().submitted(1).label(text="frame").submitted(2).label()
    info = both.capture(scenario, "--name", "frame")
    assert (factor_of(info), info["labels"]) == (2, ["frame"])


def test_a_dispatch_that_is_never_submitted_is_no_occurrence(both):
    scenario = Scenario(both).usual().recorded(7, cmd="idle").recorded(8).submitted(9)
    assert factor_of(both.capture(scenario)) == 9


@pytest.mark.parametrize("occurrence, factor", [(0, 3), (1, 1), (2, 2)])
def test_occurrences_follow_the_order_of_submission(system, occurrence, factor):
    scenario = Scenario(system).usual().recorded(1, 2, cmd="a").recorded(3, cmd="b")
    scenario.submit(cmds=["b", "a"]).print()
    assert factor_of(system.capture(scenario, "--occurrence", occurrence)) == factor


def test_an_occurrence_that_could_not_be_foreseen_is_refused(system):
    scenario = Scenario(system).usual().recorded(1, cmd="a").recorded(2, cmd="b")
    system.env["VKREPLAY_STAGING_MB"] = "0"
    assert "could not be foreseen" in system.refusal(scenario.submit(cmds=["b", "a"]).print())


@pytest.mark.parametrize("one_batch", [False, True])
def test_a_command_buffer_that_is_submitted_again_gives_the_run_asked_for(both, one_batch):
    scenario = Scenario(both).usual(ACCUMULATE)
    scenario.recorded(1, usage=SIMULTANEOUS if one_batch else REUSABLE)
    for cmds in [["cmd"] * 4] if one_batch else [["cmd"]] * 4:
        scenario.submit(cmds=cmds)
    both.capture(scenario.print(), "--occurrence", 2)
    both.vkreplay("run", "cap", "--iterations", 1, "--dump-outputs", "out")
    assert (both.folder / "out/set0-binding1.bin").read_bytes()[:4].hex() == "00004040"  # 3.0


def test_no_match_lists_the_closest_with_grids_and_counts(system):
    lines = system.refusal(two_pipelines(system), "--name", "shfit").splitlines()
    rows = [line.split()[1:4] for line in lines if line.startswith("  ")][1:]
    assert rows == [["4,1,1", "1", "shift"], ["4,1,1", "3", "scale"], ["2,1,1", "1", "scale"]]


def test_too_high_an_occurrence_gives_the_count(system):
    assert "5 dispatches matched" in system.refusal(two_pipelines(system), "--occurrence", 5)


@pytest.mark.parametrize("first_submissions, has_copies", [(1, False), (2, True)])
def test_copies_end_if_no_reusable_command_buffer_is_ever_submitted_again(
    system, first_submissions, has_copies
):
    system.env["VKREPLAY_STAGING_MB"] = "8"
    scenario = Scenario(system).usual(output_size=1 << 20).recorded(1, usage=REUSABLE)
    for _ in range(first_submissions):
        scenario.submit(cmds=["cmd"])
    for _ in range(20):
        scenario.submitted(2, usage=REUSABLE)
    scenario.recorded(3, usage=REUSABLE)
    for _ in range(20):
        scenario.submit(cmds=["cmd"])
    near = system.capture(scenario, "--occurrence", 20 + first_submissions)
    assert factor_of(near) == 3
    far = ["capture", "-o", "far", "--occurrence", 39, "--no-validate", "--", *scenario.command()]
    assert ("no copies" not in system.vkreplay(*far, status=None).err) == has_copies
