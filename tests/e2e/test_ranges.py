"""A change covers the range of sizes in which it is right and wins."""

import json
import re

from harness import results_of
from later_runs import optimize, optimize_with_rewrites
from requests_app import SOURCE, TILE, description, requests

BRIEF = ["--no-wall-time", "--quick", "--exact"]
# Lengths of like time share a search. Each comes several times, so that a busy moment does not make
# one of them seem slow.
REPEATS, LAYERS = 4, 2


def counted(bench, command):
    """The result of `apply`. The application's output must be the same without it."""
    done = bench.vkreplay("apply", "tuned", "--", *command)
    assert results_of(done) == results_of(bench.execute(*command)) != []
    return bench.json("apply", "tuned", "--", *command)


def test_a_described_change_for_one_length_serves_shorter_ones(system):
    (change,) = optimize(system, requests(system, [8000] * 3), *description(system), *BRIEF)[
        "changes"
    ]
    assert (change["basis"], change["sizes"]) == ("described", "n=8000 steps=200")
    least, most = change["range"].values()
    assert least <= 500 and most == 8000 // TILE
    (sizes,) = [check for check in change["checks"] if check["name"] == "sizes"]
    assert sizes["outcome"] == "passed" and "n 7999; n 7997; n 1999; n 1997" in sizes["reason"]

    result = counted(system, requests(system, [7999, 4097, 2001, 8001, 1], layers=1))
    assert (result["dispatches"], result["replaced"], result["missed_by_size"]) == (5, 3, 2)
    assert [(one["id"], one["hits"]) for one in result["changes"]] == [(change["id"], 3)]
    assert counted(system, requests(system, [8000], uses=(201,)))["replaced"] == 0


def test_constants_that_are_wrong_one_past_a_tile_are_rejected(system):
    # With longer tiles than the application's, the last is left out unless it is whole.
    source = SOURCE.replace("  for (uint i", "if (TILE > 4 && end % TILE != 0) return; for (uint i")
    result = optimize(system, requests(system, [8000] * 3, source), *description(system), *BRIEF)
    (rejected,) = result["rejected"]
    assert result["changes"] == [] and result["outcome"] == "nothing-helps"
    assert rejected["reason"].startswith("with n 7999, its output is wrong")


def test_a_mix_of_lengths_needs_a_search_for_each_use_and_not_for_each_length(system):
    mix = requests(system, [6100, 6503, 7000, 7501, 8000] * REPEATS, uses=(120, 200), layers=LAYERS)
    result = optimize(system, mix, *description(system), *BRIEF)
    assert [shape["count"] for shape in result["shapes"]] == [40, 40]
    assert len(result["changes"]) == 2 and result["outcome"] == "faster"
    other = counted(system, requests(system, [2222, 4567, 7777], uses=(120, 200)))
    assert other["replaced"] == other["dispatches"] == 48

    markdown = (system.folder / "tuned/changes.md").read_text()
    assert markdown.count("| tiles | THREADS 16; LENGTH 16 |") == 1
    assert "loses on none of 2 shapes" in markdown and "steps=120" in markdown


def test_constants_that_win_on_one_shape_are_tried_alone_on_the_next(system):
    command = requests(system, [8000] * REPEATS, uses=(120, 200), layers=LAYERS)
    spaces = [{"values": {"THREADS": "8,16", "LENGTH": "16,32"}}]
    options = [*description(system, spaces=spaces), *BRIEF, "--no-rewrites", "--max-candidates", 3]
    done = system.vkreplay("optimize", "--json", "-o", "tuned", *options, "--", *command)
    steps = re.findall(r"(\d+) candidates?, the best at ([\d.]+)", done.text)
    assert [int(count) for count, _ in steps[:2]] == [3, 1] and float(steps[1][1]) < 0.9
    assert all(shape["candidates"] <= 3 for shape in json.loads(done.out)["shapes"])


def test_an_equivalent_change_folds_only_what_all_lengths_share(system):
    # Only a known count of steps lets the driver drop the loop.
    source = SOURCE.replace("s = floor(s * 0.75) + k", "if (steps == 7) s = sin(s)")
    mix = requests(
        system, [6503, 7000, 7501, 8000] * REPEATS, source, (900,), LAYERS, constants=(8, 8)
    )
    # One shape may get a change of its own as well, if folding all of its values is faster still.
    changes = optimize_with_rewrites(system, mix, *BRIEF)["changes"]
    (change,) = [one for one in changes if one["range"]]
    assert change["basis"] == "equivalent" and "specialize=push:4-7 " in change["variant"] + " "
    assert change["range"]["most_workgroups"] is None
    for steps, replaced in ((900, 16), (7, 0)):
        later = requests(system, [8191, 4001], source, uses=(steps,), constants=(8, 8))
        assert counted(system, later)["replaced"] == replaced


def test_a_size_must_name_what_the_description_has(system):
    system.vkreplay("capture", "-o", "cap", "--", *requests(system, [64], layers=1))
    option = description(system, size={"name": "m", "axis": "x", "tile": "LENGTH"})
    assert "size.name is not one of" in system.vkreplay("tune", "cap", *option, status=2).err
