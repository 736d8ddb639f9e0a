"""Files that each format version stored must keep opening. Never regenerate these samples.

The samples with 0.1.0 in their names were written by that release, all for one small application.
They cover every stored format, and the --json results that `report` and `stats` read back.
Every folder in tests/samples must be a capture, since the fuzzer and the unit tests read them all.
"""

import ctypes
import html
import json
import re
import shutil
import socket

import pytest

from harness import ROOT, edit_json, results_of, system_driver
from scenario import SIZE, Scenario, shader
from test_stats import HUNGRY

SAMPLES = ROOT / "tests/samples"
CAPTURE = SAMPLES / "capture-v1-0.1.0"
SHADER = "ca94409408a5519e"
STATUS_OF_VERDICT = {"bit-exact": "ok", "differs": "wrong", "not-checked": "failed"}


def stored(name):
    return json.loads((SAMPLES / name).read_text())


def assert_holds(found, expected, path="$"):
    """Every expected value is there, with its type. Objects may have more keys."""
    assert type(found) is type(expected), path
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{path}.{key} is missing"
            assert_holds(found[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for index, pair in enumerate(zip(found, expected)):
            assert_holds(*pair, f"{path}[{index}]")
    else:
        assert found == expected, path


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def bench(system):
    """Has a copy of the release's capture, under the name that the stored results use."""
    shutil.copytree(CAPTURE, system.folder / "cap")
    return system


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


def test_a_sequence_of_version_2_and_a_plan_for_it(system):
    sample = SAMPLES / "capture-v2-sequence"
    steps = system.json("info", sample)["steps"]
    assert [step["name"] for step in steps] == ["double", "root", "double", "total"]
    kinds = {command["kind"] for step in steps for command in step["commands"]}
    assert kinds >= {"barrier", "copy", "fill", "write", "wait"}
    options = ["--plan", SAMPLES / "plan-v1.json", "--no-history", "--quick", "--iterations", 1]
    assert system.json("compare", sample, *options)["variants"][0]["status"] == "ok"


def test_stored_names_and_descriptions_of_version_1(system):
    shutil.copytree(SAMPLES / "capture-v2-names", system.folder / "cap")
    info = system.json("info", "cap")
    lists = ("bindings", "spec_constants", "push_constants")
    names = [one["name"] for key in lists for one in info[key]]
    assert names == ["x", "y", "STEP", "factor", "factor"]
    options = ["--description", SAMPLES / "descriptions-v1.json", "--quick", "--iterations", 1]
    options.append("--no-rewrites")
    (candidate,) = system.json("tune", "cap", *options, status=None)["candidates"]
    assert candidate["label"] == "--spec 3=2 --groups 2,1,1"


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


def test_a_capture_is_described_as_its_release_described_it(bench):
    assert_holds(bench.json("info", "cap"), stored("result-0.1.0-info.json"))


def test_a_capture_that_is_written_again_loses_nothing(bench):
    bench.vkreplay("trim", "cap")
    rewritten = json.loads((bench.folder / "cap/capture.json").read_text())
    assert_holds(rewritten, {**stored(CAPTURE / "capture.json"), "version": 2})


def test_a_pack_gives_back_every_file(system):
    pack = shutil.copy(SAMPLES / "pack-0.1.0.vkr", system.folder)
    system.vkreplay("check", pack, "--edited")
    system.vkreplay("unpack", pack, "-o", "cap")
    assert files_in(system.folder / "cap") == files_in(CAPTURE)


def test_a_recipe_compiles_the_captured_shader_and_the_edit(bench):
    run = stored(CAPTURE / "history/0001.json")
    assert bench.json("source", "cap", "--patch")["patch"] == run["edit"]
    shutil.copy(CAPTURE / "source/.vkreplay/original/scale.comp", bench.folder)
    variants = bench.json("compare", "cap", "--edited", "--vs", "scale.comp", "--iterations", 1)
    assert [variant["shader"] for variant in variants["variants"]] == [
        run["result"]["variants"][0]["shader"],
        SHADER,
    ]


@pytest.mark.parametrize(
    "capture, number, command",
    [("capture-v1", 1, "compare"), (CAPTURE.name, 1, "compare"), (CAPTURE.name, 2, "tune")],
)
def test_history_gives_back_every_stored_value(system, capture, number, command):
    run = stored(f"{capture}/history/{number:04}.json")
    del run["format"], run["version"]
    assert run["command"] == command
    assert_holds(system.json("history", SAMPLES / capture, "--show", number)["run"], run)
    listed = system.json("history", SAMPLES / capture)["runs"][number - 1]
    # Release 0.1.0 stored no status, so the listing derives it from the stored verdict.
    for variant, kept in zip(listed["variants"], run["result"]["variants"]):
        assert variant.pop("status") == STATUS_OF_VERDICT[kept["check"]["verdict"]]
    assert_holds(run["result"]["variants"], listed["variants"])


def tune_state_name(bench):
    """The name under which 0.1.0 keeps a search with the default options on this machine."""
    source = files_in(CAPTURE / "source")
    edited = {name: text.decode() for name, text in sorted(source.items()) if name[0] != "."}
    conditions = [
        socket.gethostname(),
        *(bench.driver, ""),  # VK_DRIVER_FILES, VK_ICD_FILENAMES
        *("", "", 0, 0, ""),  # --device, --driver, --memory, --queue, --compiler
        *(0, None, 0),  # --mode, --flush-mb, --caches
        *({}, None, None, None, None),  # --type, --atol, --rtol, --ulps, --nmse
        "",  # The hash of a --glsl or --spirv file.
        edited,
    ]
    key = (json.dumps(conditions, separators=(",", ":"), ensure_ascii=False) + "\n").encode()
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return f"tune-{xxh3(key, len(key)):016x}.json"


def test_an_interrupted_search_resumes_with_its_stored_results(bench):
    state = bench.folder / "cap/history" / tune_state_name(bench)
    shutil.copy(SAMPLES / "tune-v1-0.1.0.json", state)
    space = ["--spec", "REPEATS=1,300", "--spec", "BIAS=0,1"]
    result = bench.json("tune", "cap", *space, "--iterations", 1)
    assert result["resumed"] == 4 and not state.exists()
    candidates = sorted(result["candidates"], key=lambda candidate: candidate["label"])
    assert_holds(candidates, stored("tune-v1-0.1.0.json")["candidates"])


def test_a_profile_gives_diff_every_row(system):
    for name in ("a.json", "b.json"):
        shutil.copy(SAMPLES / "profile-v1-0.1.0.json", system.folder / name)

    def slow_down(profile):
        for row in profile["dispatches"]:
            row["total_ns"] *= 2

    edit_json(system.folder / "b.json", slow_down)
    result, expected = system.json("diff", "a.json", "b.json"), stored("result-0.1.0-diff.json")
    assert_holds(result["a"], expected["a"])
    assert_holds(*([pair["a"] for pair in one["by_total"]] for one in (result, expected)))


def test_a_profile_log_gives_the_profile_that_its_release_gave(system):
    log = SAMPLES / "profile-v1-0.1.0.log"
    expected = stored("result-0.1.0-profile-of-log.json")
    del expected["notes"]
    assert_holds(system.json("profile", "--split", "push,sizes", "--log", log), expected)


def test_a_replacement_folder_changes_code_constants_and_grid(system):
    def application(spirv, repeats, factor, groups):
        scenario = Scenario(system).storage("x").storage("y", SIZE, "00").layouts()
        scenario.pipeline(id="scale", layout="layout", spirv=str(spirv), constants=[repeats])
        scenario.bound(("x", 0, None), ("y", 0, None))
        return scenario.submitted(factor, groups=groups).command()

    (system.folder / "swap").mkdir()
    for name in (f"{SHADER}.spv", f"{SHADER}.json"):
        shutil.copy(SAMPLES / f"replace-0.1.0-{name}", system.folder / "swap" / name)
    original = application(CAPTURE / "shader.spv", repeats=300, factor=2, groups=4)
    swapped = system.execute(*original, env=system.layer_env(replace="swap", output="swapped"))
    rebuilt = application(f"swap/{SHADER}.spv", repeats=1, factor=3, groups=3)
    assert results_of(swapped) == results_of(system.execute(*rebuilt))
    assert results_of(swapped) != results_of(system.execute(*original))
    assert system.json("info", "swapped")["spec_constants"][0]["value"] == "1"


# Data from each sample that the release's own report showed. The wording around it may change.
SHOWN = {
    "result-0.1.0-branches.json": ["77056", "99.0%", "3.1%", "25.0%", "if (i % 32 == 0) v += 2;"],
    "result-0.1.0-capture.json": [SHADER, "Mesa 22.3.6", "bit-exact"],
    "result-0.1.0-check.json": ["--spec BIAS=1", "differs", "16.714287", "4194304", "0.00748"],
    "result-0.1.0-compare.json": ["135.87 µs", "faster", "0.677", "0.641", "16.714287", "mistake"],
    "result-0.1.0-diff.json": ["3.179 ms", "0.740", "1.482", "287.77 µs", "304 ns"],
    "result-0.1.0-info.json": ["player", "262.86 µs", "59.9%", "2968 B", "REPEATS", "factor"],
    "result-0.1.0-pgo.json": ["keep-loop scale.comp:11", "unsure", "0.965", "152.01 µs"],
    "result-0.1.0-profile.json": ["155.55 µs", "2.122 ms", "86.1%", "2,1,1", "342.37 µs"],
    "result-0.1.0-run.json": ["157.49 µs", "143.04 µs", "262.86 µs", "bit-exact"],
    "result-0.1.0-sanitize.json": ["stray.comp:8", "has the index 3", "-1e+30"],
    "result-0.1.0-stats.json": ["gfx1030", "8 128 0 0 0 0 32 27 136", "+s_cmpk_ge_i32 s1, 0x96"],
    "result-0.1.0-try.json": ["50.59 µs", "774.02 µs", "0.918", "0.532", "50.401 ms", "-46.8%"],
    "result-0.1.0-tune.json": ["--spec REPEATS=1 --spec BIAS=0", "0.381", "0.991", "54.19 µs"],
    "profile-v1-0.1.0.json": ["287.77 µs", "2.624 ms", "181.99 µs"],
    CAPTURE.name: ["n < REPEATS / 2", "0.677", "mistake", "0.381", "0.991"],
}


@pytest.mark.parametrize("name", SHOWN)
def test_report_shows_a_stored_result(system, name):
    assert system.json("report", SAMPLES / name, "--no-replay")["notes"] == []
    page = (system.folder / "report.html").read_text()
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    assert [data for data in SHOWN[name] if data not in text] == []


def test_stats_compares_with_a_stored_baseline(bench):
    system_driver("radeon")
    baseline = SAMPLES / "result-0.1.0-stats.json"
    options = ["--target", "navi21", "--baseline", baseline, "--max-vgpr-gain", 0]
    bench.vkreplay("stats", "cap", *options)
    hungry = Scenario(bench).usual(HUNGRY, output_size=1 << 17, constants=[60]).submitted()
    bench.vkreplay("capture", "-o", "big", "--no-validate", "--", *hungry.command())
    (target,) = bench.json("stats", "big", *options, status=1)["targets"]
    gain = target["statistics"]["vgprs"] - stored(baseline)["targets"][0]["statistics"]["vgprs"]
    assert target["baseline"]["changes"] == [f"gained {gain} VGPRs"]


def test_a_folder_from_optimize_opens(system):
    shutil.unpack_archive(SAMPLES / "optimized-v1.tar", system.folder)
    system.vkreplay("report", "tuned")
    assert "workgroup size 1,1,1" in (system.folder / "report.html").read_text()
    rules = json.loads(next((system.folder / "tuned").glob("?" * 16 + ".json")).read_text())
    assert rules["version"] == 2 and system.json("apply", "tuned", "--", "true")["path"] == "tuned"


def test_a_folder_with_bases_and_suggestions_opens(system):
    shutil.unpack_archive(SAMPLES / "optimized-v2.tar", system.folder)
    assert system.json("apply", "tuned", "--", "true")["notes"] == []
    (draft,) = (system.folder / "tuned/suggestions").iterdir()
    changes = system.json("optimize", "-o", "tuned", "--accept", draft.stem)["changes"]
    assert [one["basis"] for one in changes] == ["vouched", "described"]
    assert changes[1]["conditions"] == ["n % C == 0", "n >= 32 && n <= 192"]
    assert changes[1]["rule"]["when"]["conditions"][0] == ["u32@0", 8, "%", 0, "=="]


def test_descriptions_of_version_2(system):
    system.shared_example()
    options = ["--description", SAMPLES / "descriptions-v2.json", "--quick", "--iterations", 1]
    options.append("--no-rewrites")
    (candidate,) = system.json("tune", "cap", *options, "--nmse", 1e-7)["candidates"]
    assert candidate["label"] == "--spec 1=4 --groups 256,1,1"
