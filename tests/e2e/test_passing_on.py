"""Tuned folders that are packed, renewed for another shader or device, and given edits."""

import shutil
import tarfile

import pytest

import harness
from harness import edit_json, results_of
from later_runs import applied, optimize, optimize_with_rewrites
from requests_app import SOURCE, description, requests

BRIEF = ["--no-wall-time", "--quick", "--exact"]
LENGTHS = [8000] * 3
# It is right only for the count of steps that the application has.
EDIT = SOURCE.replace("k < steps", "k < 200")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    bench = harness.Bench(tmp_path_factory.mktemp("made"), "system")
    assert optimize(bench, requests(bench, LENGTHS), *description(bench), *BRIEF)["changes"]
    return bench.folder


@pytest.fixture
def command(system, made):
    shutil.copytree(made / "tuned", system.folder / "tuned")
    return requests(system, LENGTHS)


def test_a_pack_has_the_changes_and_no_data(system, made, command):
    shutil.copytree(made / "tuned.captures", system.folder / "tuned.captures")
    packed = system.json("pack", "tuned")
    assert (packed["changes"], packed["count"]) == (1, 0) and packed["size_bytes"] < 30_000
    with tarfile.open(system.folder / "tuned.vkr") as archive:
        assert not any("blobs" in name or "capture" in name for name in archive.getnames())
    system.vkreplay("pack", "tuned", "--force")
    shutil.rmtree(system.folder / "tuned")
    done = system.vkreplay("apply", "tuned.vkr", "--", *command)
    assert results_of(done) == results_of(system.execute(*command))
    assert "replaced 24 of 24 dispatches (100.0%)" in done.err
    assert system.json("unpack", "tuned.vkr")["changes"] == 1 and applied(system, command)


def test_profile_marks_what_apply_has_replaced(system, command):
    profile = [harness.built("bin/vkreplay"), "profile", "--", *requests(system, [8000, 4])]
    rows = system.vkreplay("apply", "tuned", "--", *profile).out
    assert [" 2000,1,1 " in row for row in rows.splitlines() if "(replaced)" in row] == [True]


def test_after_an_update_one_command_renews_the_folder(system, command):
    updated = requests(system, LENGTHS, SOURCE.replace("s + n", "s - n"))
    result = system.json("apply", "tuned", "--", *updated)
    assert result["replaced"] == 0 and [one["name"] for one in result["stale"]] == ["tiles"]
    assert result["renew"] == "vkreplay optimize -o tuned-new --from tuned -- player ARGUMENTS"
    # Of these values a search with one candidate would try only the nearest.
    space = [{"values": {"THREADS": "1,2,4,8,16", "LENGTH": "4,8,16"}}]
    options = [*description(system, spaces=space), *BRIEF, "--no-rewrites", "--max-candidates", 1]
    result = system.json("optimize", "-o", "new", "--from", "tuned", *options, "--", *updated)
    (change,) = result["changes"]
    assert [one["new"] for one in change["settings"][:2]] == ["16", "16"]
    assert system.json("apply", "new", "--", *updated)["replaced"] == 24


def test_constants_from_elsewhere_need_a_description_here(system, command):
    options = ["-o", "new", "--from", "tuned", *BRIEF, "--no-rewrites", "--max-candidates", 1]
    assert system.json("optimize", *options, "--", *command)["changes"] == []
    done = system.vkreplay("optimize", "-o", "new", "--from", ".", "--", *command, status=2)
    assert "neither a folder" in done.err


def keep_edit(bench, command):
    bench.vkreplay("capture", "-o", "cap", "--", *command)
    bench.write("shaders/edit.comp", EDIT)
    options = ["--glsl", "shaders/edit.comp", "--rounds", 1, "--quick", "--no-wall-time"]
    return bench.json("try", "cap", *options, "--keep", "tuned", "--", *command)


def test_a_second_edit_leaves_no_backup_of_rule_files(system, command):
    keep_edit(system, command)
    system.write("shaders/edit.comp", EDIT + "const int unused = 1;")
    options = ["--glsl", "shaders/edit.comp", "--rounds", 1, "--quick", "--no-wall-time"]
    system.vkreplay("try", "cap", *options, "--keep", "tuned", "--", *command)
    assert not list((system.folder / "tuned").glob("*.old")) and applied(system, command)


def test_an_edit_joins_the_folder_and_later_searches_build_on_it(system, command):
    assert "is removed, since the new change" in str(keep_edit(system, command)["notes"])
    (source,) = (system.folder / "tuned/edits").glob("*/edit.comp")
    assert source.read_text() == EDIT and applied(system, command)
    assert "| edit |" in (system.folder / "tuned/changes.md").read_text()
    result = optimize_with_rewrites(system, command, *description(system), *BRIEF)
    *rewritten, edit = result["changes"]
    assert edit["edit"] == str(source.parent.relative_to(system.folder / "tuned"))
    assert rewritten and result["outcome"] == "faster" and applied(system, command)
    for change in rewritten:
        assert change["basis"] == "vouched" and change["variant"].startswith("--spirv ")


def test_an_edit_that_is_wrong_on_a_new_workload_stops_applying(system):
    keep_edit(system, requests(system, LENGTHS))
    other = requests(system, LENGTHS, uses=(201,))
    assert optimize(system, other, *BRIEF)["changes"] == []
    assert not list((system.folder / "tuned").glob("*.spv")) and not applied(system, other)


def test_an_edit_from_someone_else_needs_accept(system):
    command = requests(system, LENGTHS)
    keep_edit(system, command)
    system.vkreplay("pack", "tuned", "-o", "theirs.vkr")
    shutil.rmtree(system.folder / "tuned")
    result = optimize(system, command, "--from", "theirs.vkr", *BRIEF)
    (suggestion,) = [one for one in result["suggestions"] if one["edit"]]
    assert result["changes"] == [] and not applied(system, command)
    assert (system.folder / "tuned" / suggestion["edit"] / "edit.comp").read_text() == EDIT
    system.vkreplay("optimize", "-o", "tuned", "--accept", suggestion["id"])
    assert applied(system, command)


def test_code_that_claims_to_be_a_rewrite_is_not_taken_over(system):
    command = requests(system, LENGTHS)
    keep_edit(system, command)
    (system.folder / "tuned").rename(system.folder / "theirs")
    (code,) = (system.folder / "theirs").glob("*.spv")
    claim = [{"name": "coarsen", "value": "2", "summary": "", "hint": ""}]
    edit_json(
        system.folder / "theirs/optimize.json",
        lambda file: file["changes"][0].update(rewrites=claim, edit=None, basis="equivalent"),
    )
    optimize_with_rewrites(system, command, "--from", "theirs", *BRIEF)
    kept = [one.read_bytes() for one in system.folder.glob("tuned/**/*.spv")]
    assert kept and code.read_bytes() not in kept


def test_an_edit_is_not_added_to_a_folder_for_another_device(system, command):
    edit_json(system.folder / "tuned/device.json", lambda tie: tie.update(driver_info="0.1"))
    system.vkreplay("capture", "-o", "cap", "--", *command)
    options = ["--spec", "0=4", "--keep", "tuned", "--", *command]
    assert "was captured on" in system.vkreplay("try", "cap", *options, status=2).err


def test_an_edit_that_needs_a_feature_which_the_application_lacks_is_not_kept(system, command):
    system.vkreplay("capture", "-o", "cap", "--", *command)
    system.write("edit.comp", SOURCE.replace("s + n;", "float(double(s) + n);"))
    options = ["--glsl", "edit.comp", "--rounds", 1, "--quick", "--no-wall-time"]
    done = system.vkreplay("try", "cap", *options, "--keep", "new", "--", *command, status=2)
    assert "shaderFloat64" in done.err and not (system.folder / "new").exists()
