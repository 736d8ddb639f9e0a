"""What a folder from `optimize` holds, and what becomes of a damaged one."""

import shutil

import pytest

import harness
from harness import edit, edit_json, results_of
from later_runs import SIZE, applied, described, elements, optimize
from scenario import shader

SECRET = "a-private-prompt"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with one change, which has code of its own."""
    bench = harness.Bench(tmp_path_factory.mktemp("made"), "system")
    case = elements([SIZE] * 8, [])
    case.source = case.source.replace("local_size_x_id = 0", "local_size_x = 1")
    command = ["env", f"PROMPT={SECRET}", *case.command(bench, case.first)]
    space = [{"values": {"workgroup_x": "32"}}]
    option = described(bench, "", constants={}, spaces=space, groups="ceil(n / workgroup_x)")
    assert len(optimize(bench, command, *option, "--quick", "--no-wall-time")["changes"]) == 1
    assert applied(bench, command)
    return bench.folder, command


@pytest.fixture
def command(system, made):
    shutil.copytree(made[0] / "tuned", system.folder / "tuned")
    return made[1]


def rules_of(folder):
    (file,) = folder.glob("?" * 16 + ".json")
    return file


def change_bytes(file, change):
    file.write_bytes(change(file.read_bytes()))


def code_of(folder):
    (file,) = (folder / "code").iterdir()
    return file


def as_in_0_2_0(folder):
    def strip(file):
        file["version"] = 2
        del file["device"], file["shader"], file["rules"][0]["basis"], file["rules"][0]["checksum"]

    edit_json(rules_of(folder), strip)


DAMAGE = {
    "does not have the hash": [
        lambda folder: change_bytes(code_of(folder), lambda data: data[:-40]),
        lambda folder: change_bytes(code_of(folder), lambda data: data[:-9] + b"\1" + data[-8:]),
    ],
    "No such file": [lambda folder: code_of(folder).unlink()],
    "not valid JSON": [
        lambda folder: change_bytes(rules_of(folder), lambda data: data[:300]),
        lambda folder: change_bytes(folder / "device.json", lambda data: b""),
    ],
    "checksum": [lambda folder: edit(rules_of(folder), str(SIZE), str(SIZE + 1))],
    "device.json is missing": [lambda folder: (folder / "device.json").unlink()],
    "renew them": [as_in_0_2_0],
}


@pytest.mark.parametrize(
    "cause, damage", [(cause, one) for cause, ways in DAMAGE.items() for one in ways]
)
def test_a_damaged_folder_leaves_the_application_alone(system, command, cause, damage):
    damage(system.folder / "tuned")
    alone = results_of(system.execute(*command))
    for done in (
        system.vkreplay("apply", "tuned", "--", *command),
        system.execute(*command, env=system.layer_env(replace="tuned")),
    ):
        (line,) = done.err.splitlines()
        assert cause in line and results_of(done) == alone


def test_a_folder_that_was_saved_on_windows_still_applies(system, command):
    for file in (system.folder / "tuned").glob("*.json"):
        change_bytes(file, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert applied(system, command)


def test_optimize_renews_a_damaged_folder(system, command):
    change_bytes(code_of(system.folder / "tuned"), lambda data: data[:-40])
    result = optimize(system, command, "--quick", "--no-wall-time")
    assert result["changes"] == [] and "is removed" in result["notes"][0]
    assert system.vkreplay("apply", "tuned", "--", *command).err == ""


@pytest.mark.parametrize("how", ["edited", "added", "mistyped"])
def test_a_rule_file_of_the_users_is_not_lost(system, command, how):
    folder = system.folder / "tuned"
    file = rules_of(folder)
    if how == "edited":
        edit_json(file, lambda rules: rules["rules"].clear())
    elif how == "added":
        file = shutil.copy(code_of(folder), folder / "0123456789abcdef.spv")
    else:
        change_bytes(file, lambda data: data + b"}")
    theirs = file.read_bytes()
    if how == "mistyped":
        brief = ["--time-limit", 5, "--quick", "--no-wall-time"]
        done = system.vkreplay("optimize", "-o", "tuned", *brief, "--", *command)
        assert f"A copy is in tuned/{file.name}.old" in done.err
        assert file.with_suffix(".json.old").read_bytes() == theirs
        return
    for words in (["optimize", "-o", "tuned", "--", *command], ["pack", "tuned"]):
        assert f"{file.name} was edited or added" in system.vkreplay(*words, status=2).err
    assert file.read_bytes() == theirs


def test_a_shader_that_the_user_cut_short_is_not_run(system, command):
    folder = system.folder / "tuned"
    (system.folder / "own").mkdir()
    cut = system.folder / f"own/{rules_of(folder).stem}.spv"
    cut.write_bytes(code_of(folder).read_bytes()[:-4])
    done = system.execute(*command, env=system.layer_env(replace="own"))
    assert "cut short" in done.err and results_of(done) == results_of(system.execute(*command))


def test_the_folder_has_neither_the_command_nor_the_data(system, made):
    folder = made[0] / "tuned"
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".md", ".spv"}
    assert not any(SECRET.encode() in file.read_bytes() for file in files)
    (capture,) = system.json("info", folder)["captures"]
    assert capture["path"].startswith(f"{folder}.captures/")


def test_the_report_leads_with_the_gain_and_has_the_folders_tolerance(system, made, command):
    shutil.copytree(made[0] / "tuned.captures", system.folder / "tuned.captures")

    def page():
        system.vkreplay("report", "tuned")
        return (system.folder / "report.html").read_text()

    assert page().index("Gain by size") < page().index("<svg") < page().index("Changes")
    # This stands for another driver, which rounds differently.
    (capture,) = [one for one in (system.folder / "tuned.captures").iterdir() if one.is_dir()]
    source = shader("y[i] = x[i] / 3;")
    options = ["--groups", 4, "--buffer", "0=random:1024", "--buffer", "1=zeros:1024"]
    system.vkreplay("create", "-o", "exact", "--glsl", system.write("a.comp", source), *options)
    system.vkreplay("run", "exact", "--iterations", 1, "--dump-outputs", "out")
    rounded = bytearray((system.folder / "out/set0-binding1.bin").read_bytes())
    rounded[0] ^= 1
    (system.folder / "y.bin").write_bytes(rounded)
    shutil.rmtree(capture)
    system.vkreplay("create", "exact", "-o", capture, "--expect", "1=raw:y.bin", "--nmse", 1e-7)
    assert "within-tolerance" in page() and ">differs<" not in page()


def test_captures_that_are_gone_are_named(system, command):
    assert "keeps them in tuned.captures" in system.vkreplay("check", "tuned", status=2).err


def test_the_captures_of_0_2_0_move_out_of_the_folder(system, made, command):
    shutil.copytree(made[0] / "tuned.captures", system.folder / "tuned/captures")
    system.vkreplay("check", "tuned")
    options = ["-o", "tuned", "--time-limit", 1, "--quick", "--no-wall-time", "--no-rewrites"]
    assert "capturing" not in system.vkreplay("optimize", *options, "--", *command).err
    assert not (system.folder / "tuned/captures").exists()
    system.vkreplay("check", "tuned.captures")
