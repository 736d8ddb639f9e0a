"""`vkreplay tune`."""

import signal

import pytest

from harness import built
from scenario import HEAD, Scenario, shader

# Each invocation does PER elements. The work is least at TILE = 3, and TILE = 5 is quick and wrong.
SOURCE = (
    HEAD
    + """
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(constant_id = 0) const int TILE = 1;
layout(constant_id = 1) const uint PER = 1;
#ifndef WORK
#define WORK 2000
#endif
void main() {
  float s = x[i];
  for (int n = 0; TILE != 5 && n < 20 + WORK * abs(TILE - 3); ++n) s = sin(s) + 2;
  for (uint at = i * PER; at < (i + 1) * PER; ++at)
    y[at] = s > -1 && TILE != 5 ? x[at] * push.factor : 0;
}"""
)


@pytest.fixture
def bench(system):
    system.capture(Scenario(system).usual(SOURCE).submitted())
    return system


def test_a_small_space_is_searched_whole_and_a_wrong_candidate_cannot_win(bench):
    done = bench.vkreplay("tune", "cap", "--spec", "TILE=1..5")
    assert "Winner: --spec TILE=3" in done.out and "1 wrong" in done.out and "5 of 5" in done.err
    result = bench.json("history", "cap", "--show", 1)["run"]["result"]
    assert result["exhaustive"] and result["variants"][0]["verdict"] == "faster"
    assert result["variants"][0]["time_ratio"] != result["candidates"][0]["time_ratio"]
    assert result["candidates"][-1]["check"]["verdict"] == "differs"
    assert [path.name for path in (bench.folder / "cap/history").iterdir()] == ["0001.json"]


def test_constraints_formulas_and_the_grid(bench):
    bench.write("a.comp", SOURCE)
    result = bench.json(
        "tune",
        "cap",
        "--glsl",
        "a.comp",
        "--let",
        "k=0..4",
        "--spec",
        "PER={2^k}",
        "-D",
        "WORK=1,2",
        "--where",
        "WORK % 2 == 1 || spec1 == 4",
        "--groups",
        "groups_x / PER, 1",
        "--iterations",
        1,
    )
    assert sorted(c["label"].removeprefix("--glsl a.comp -D ") for c in result["candidates"]) == [
        "WORK=1 --spec PER=1 --groups 4,1,1",
        "WORK=1 --spec PER=2 --groups 2,1,1",
        "WORK=1 --spec PER=4 --groups 1,1,1",
        "WORK=2 --spec PER=4 --groups 1,1,1",
    ]
    assert {c["check"]["verdict"] for c in result["candidates"]} == {"bit-exact"}
    assert result["winner"] is None


def test_a_large_space_keeps_to_its_budget(bench):
    result = bench.json(
        "tune",
        "cap",
        "--spec",
        "TILE=-10..4",
        "--let",
        "a=1..1000",
        "--let",
        "b=1..1000",
        "--max-candidates",
        6,
        "--iterations",
        1,
    )
    assert not result["exhaustive"] and 1 < len(result["candidates"]) <= 6


def test_nothing_right_is_exit_1(bench):
    assert "No candidate" in bench.vkreplay("tune", "cap", "--spec", "TILE=5", status=1).out


def test_an_interrupted_search_resumes(bench):
    options = ["tune", "cap", "--spec", "TILE=-24..4", "--iterations", 1]
    process = bench.start(built("bin/vkreplay"), *options)
    assert "12 of 29" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "resumes" in process.communicate(timeout=60)[1] and process.returncode == -signal.SIGINT
    # A search that is killed can leave a part of a line.
    (state,) = (bench.folder / "cap/history").glob("tune-*.json")
    state.write_text(state.read_text() + '{"format":"vkre')
    result = bench.json(*options)
    assert result["resumed"] >= 12 and len(result["candidates"]) == 29


def test_a_search_only_appends_to_its_state(bench):
    options = ["tune", "cap", "--spec", "TILE=3", "--spec", "PER=1..60"]
    bench.write("a.comp", SOURCE.replace("at = i * PER; at < (i + 1) * PER", "at = i; at <= i"))
    process = bench.start(built("bin/vkreplay"), *options, "--glsl", "a.comp", "--iterations", 1)
    assert "12 of 60" in process.stderr.readline()
    (state,) = (bench.folder / "cap/history").glob("tune-*.json")
    with state.open() as first:
        assert "24 of 60" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
        assert first.read() == state.read_text()


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--where", "TILE > 2"], "nothing to search"),
        (["--spec", "TILE=4..1"], "rising range"),
        (["--spec", "TILE=1,2", "--where", "TLIE > 1"], "It may use: PER, TILE"),
        (["--spec", "TILE=1,2", "--where", "TILE = 1"], "needs =="),
        (["--spec", "TILE=1,2", "--where", "TILE > 2"], "no candidate is left"),
        (["--spec", "TILE=1", "--spec", "0=2"], "given twice"),
        (["--spec", "SIZE=1"], "no specialization constant SIZE"),
    ],
)
def test_a_wrong_space_is_named(bench, options, complaint):
    assert complaint in bench.vkreplay("tune", "cap", *options, status=2).err


def test_without_a_space_a_shader_with_nothing_to_vary_is_refused(system):
    system.capture(Scenario(system).usual(shader("y[i] = gl_LocalInvocationID.x;")).submitted())
    assert "nothing to search" in system.vkreplay("tune", "cap", "--no-rewrites", status=2).err
