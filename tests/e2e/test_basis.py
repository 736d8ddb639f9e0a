"""`apply` makes only changes that have a basis, and only where it holds."""

import json
import random
import shutil

import pytest

from harness import ROOT, results_of
from later_runs import CASES, SIZE, Run, applied, described, elements, optimize, rows, tiles

BRIEF = ["--no-wall-time", "--quick", "--exact"]
SCALED = "groups_x * captured_C / C"


@pytest.mark.parametrize("name", CASES)
def test_what_only_passes_tests_is_never_applied(system, name):
    case = CASES[name]
    first = case.command(system, case.first)
    result = optimize(system, first, "--no-wall-time", "--quick")
    (shape,) = result["shapes"]
    is_left_alone = any(note.endswith(": CIRCULAR") for note in shape["notes"])
    assert result["changes"] == [] and (shape["candidates"] > 0) != is_left_alone
    assert not applied(system, first) and not applied(system, case.command(system, case.later))
    if "grows" in name and "length" not in name:
        # With so few alive, a grid that covers too little gives the right output too.
        for suggestion in result["suggestions"] + result["rejected"]:
            size, grid = (one["new"].split(",")[0] for one in suggestion["settings"])
            assert int(size) * int(grid) == SIZE


def draw_case(generator):
    """A shader, its true description, and a test for whether a later length may be replaced."""
    kind = generator.choice([rows, tiles, elements])
    if kind is rows:
        lengths = generator.sample(range(1, 9), 6) + [generator.randrange(60, 128)]
        return rows(lengths * 2, []), "8", {"where": ["n <= C"]}, lambda n: n <= 8
    if kind is tiles:
        tile = generator.choice([8, 16])
        lengths = [tile * k for k in generator.sample(range(2, 14), 6)]
        more = {"where": ["n % C == 0"], "groups": SCALED}
        return tiles(lengths * 2, []), str(tile), more, lambda n: n % tile == 0
    lengths = generator.sample(range(1, SIZE), 6)
    return elements(lengths * 2, []), "32", {"groups": "ceil(n / C)"}, lambda n: True


@pytest.mark.parametrize("seed", [0, 1, 5, 7])
def test_no_later_run_is_changed(system, seed):
    generator = random.Random(seed)
    case, values, more, holds = draw_case(generator)
    options = [*described(system, values, **more), *BRIEF]
    (change,) = optimize(system, case.command(system, case.first), *options)["changes"]
    assert (change["basis"], change["description"]) == ("described", "the test's shader")
    seen = [n for n in case.first.lengths if holds(n)]
    low, high = min(seen), max(seen)
    limit = 128 if case.constant == 128 else min(2 * high, SIZE)
    later = [generator.randint(1, limit) for _ in range(40)]
    values = [generator.uniform(-9, 9) for _ in range(53)]
    assert applied(system, case.command(system, Run([*later, high, low], values=values)))
    outside = [n for n in [*later, high + 1] if not (holds(n) and low <= n <= high)]
    assert not applied(system, case.command(system, Run(outside, values=values)))


def test_a_second_run_removes_a_change_that_is_wrong_on_its_workload(system):
    case = CASES["the picture is no longer flat"]
    flat, other = (case.command(system, run) for run in (case.first, case.later))
    options = [*described(system, "16", push_constants={}), *BRIEF]
    (change,) = optimize(system, flat, *options)["changes"]
    done = system.vkreplay("apply", "tuned", "--", *other)
    assert results_of(done) != results_of(system.execute(*other))
    result = optimize(system, other, *options)
    assert result["changes"] == [] and result["rounds"] == 0
    earlier, found_again = result["rejected"]
    assert (earlier["id"], earlier["is_new"], earlier["status"]) == (change["id"], False, "wrong")
    assert "removed from the folder" in earlier["reason"] and found_again["status"] == "wrong"
    assert not applied(system, other) and not applied(system, flat)


def test_a_suggestion_is_applied_once_it_is_accepted(system):
    case = elements([SIZE] * 8, [])
    command = case.command(system, case.first)
    result = optimize(system, command, "--no-wall-time")
    (suggestion,) = result["suggestions"]
    assert suggestion["basis"] is None and 0 < suggestion["gain"] < 1
    assert "other-inputs" in str(suggestion["checked"]) and suggestion["not_checked"]
    assert not applied(system, command)
    shutil.copytree(system.folder / "tuned", system.folder / "fresh")

    accept = ["optimize", "-o", "tuned", "--accept"]
    assert suggestion["id"] in system.vkreplay(*accept, "nothing", status=2).err
    result = system.json(*accept, suggestion["id"])
    assert [one["basis"] for one in result["changes"]] == ["vouched"]
    assert result["suggestions"] == [] and applied(system, command)
    case.groups -= 37
    other_grid = case.command(system, Run([SIZE - 37]))
    assert not applied(system, other_grid)

    shutil.rmtree(system.folder / "tuned")
    shutil.copytree(system.folder / "fresh", system.folder / "tuned")
    system.vkreplay(*accept, suggestion["id"], "--everywhere")
    assert applied(system, other_grid)

    shutil.rmtree(system.folder / "tuned")
    draft = system.folder / f"fresh/suggestions/{suggestion['id']}.json"
    assert json.loads(draft.read_text()) == suggestion["draft_description"]
    (change,) = optimize(system, command, "--description", draft, *BRIEF)["changes"]
    assert (change["basis"], change["variant"]) == ("described", suggestion["variant"])


def test_another_programs_matmul_is_not_ggmls(system):
    ids = "".join(f"layout(constant_id = {k}) const uint C{k} = 32;" for k in range(1, 11))
    source = f"""layout(local_size_x_id = 0) in; {ids}
    void main() {{ y[i] = n + {" + ".join(f"C{k}" for k in range(1, 11))}; }}"""
    case = elements([1], [])
    case.source, case.groups = source, 64
    command = case.command(system, case.first)
    command[1].write_text(command[1].read_text().replace('"name": "scale"', '"name": "matmul_f32"'))
    (shape,) = optimize(system, command, *BRIEF)["shapes"]
    assert (shape["name"], shape["description"]) == ("matmul_f32", None)


def test_a_folder_of_0_2_0_opens_and_is_not_applied(system):
    shutil.unpack_archive(ROOT / "tests/samples/optimized-v1.tar", system.folder)
    (line,) = system.vkreplay("apply", "tuned", "--", "true").err.splitlines()
    assert "renew them with `vkreplay optimize -o tuned -- APP`" in line
    error = system.json("optimize", "-o", "tuned", "--accept", "0", status=2)["error"]
    (change,) = system.json("optimize", "-o", "tuned", "--accept", error["message"][-8:])["changes"]
    assert change["settings"][0]["name"] == "workgroup size" and change["basis"] == "vouched"
    assert system.vkreplay("apply", "tuned", "--", "true").err == ""
