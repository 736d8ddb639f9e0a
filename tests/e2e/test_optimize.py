"""`optimize`, `apply`, and `tune` without a space."""

import json
import re
import shutil
import signal
import struct

import pytest

from harness import ROOT, built, edit_json
from later_runs import applied, optimize
from scenario import ONE_TIME, Scenario
from test_report import chromium

COUNT = 1 << 14
# With one invocation in a workgroup, lavapipe leaves all but one lane of its vectors idle. No input
# here is above the limit, so CLAMP and LIMIT change nothing on them.
SOURCE = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 1;
layout(constant_id = 1) const bool CLAMP = true;
layout(constant_id = 2) const int LIMIT = 1000000;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Push { float factor; uint position; } push;
void main() {
  const uint i = gl_GlobalInvocationID.x;
  float s = x[i];
  for (int n = 0; n < 40; ++n) s = s * 0.75 + x[i];
  if (CLAMP) for (int n = 0; n < 20; ++n) s = min(s, LIMIT + n);
  y[i] = s * push.factor + push.position;
}"""
FIXED_SIZE = re.sub(r"layout\(constant_id = 0.*\n", "", SOURCE).replace("_id = 0", " = 1", 1)
# This leaves the search a few values, where a whole one takes half a minute.
DESCRIPTION = {
    "title": "the test's shader",
    "names": ["scale"],
    "constants": {"WIDTH": 0},
    "groups": "groups_x * captured_WIDTH / WIDTH",
    "spaces": [{"values": {"WIDTH": "1,32"}}],
}


def application(bench, source=SOURCE, groups=COUNT, factor=2.0, positions=range(24), **more):
    scenario = Scenario(bench).storage("x", 4 * COUNT).storage("y", 4 * COUNT, "00")
    scenario.layouts(push_bytes=8).program("scale", source, **more)
    scenario.bound(("x", 0, None), ("y", 0, None))
    for position in positions:
        scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="scale")
        scenario.push(cmd="cmd", layout="layout", data=struct.pack("<fI", factor, position).hex())
        scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
        scenario.dispatch(cmd="cmd", groups=[groups, 1, 1]).end(cmd="cmd").submit(cmds=["cmd"])
    return scenario.print().command()


def described(bench, **changes):
    file = {"format": "vkreplay-descriptions", "version": 1}
    text = json.dumps({**file, "descriptions": [{**DESCRIPTION, **changes}]})
    return ["--description", bench.write("own.json", "\ufeff" + text)]


def test_an_unknown_shader_gets_a_suggestion_that_keeps_its_meaning(system):
    command = application(system)
    result = optimize(system, command)
    assert result["changes"] == [] and not applied(system, command)
    (suggestion,) = result["suggestions"]
    assert suggestion["verdict"] == "faster" and "position" in str(suggestion["not_checked"])
    result = optimize(system, command, "--accept", suggestion["id"])
    (change,) = result["changes"]
    assert [one["name"] for one in change["settings"]] == ["THREADS", "workgroups"]
    threads, grid = (one["new"] for one in change["settings"])
    assert grid == f"{COUNT // int(threads)},1,1"
    assert (change["status"], change["check"]["verdict"]) == ("ok", "bit-exact")
    assert change["replay"]["verdict"] == result["gpu_time"]["verdict"] == "faster"
    running = result["running_time"]
    assert 0 < running["variant_ns"] < running["original_ns"]
    assert running["original_ns"] < 1e9 * result["wall_time"]["original_s"]
    (shape,) = result["shapes"]
    assert "CLAMP, LIMIT" in shape["notes"][0] and shape["bounds"]["written_bytes"] == 4 * COUNT

    assert applied(system, command)
    assert applied(system, application(system, positions=[5000]))
    assert not applied(system, application(system, factor=3.0, positions=[0]))
    assert not applied(system, application(system, groups=COUNT // 2, positions=[0]))

    assert f"| THREADS | 1 | {threads} |" in (system.folder / "tuned/changes.md").read_text()
    assert f"THREADS 1 → {threads}" in system.vkreplay("source", "tuned", "--patch").out
    system.vkreplay("report", "tuned", "--no-replay")
    page = chromium(system, "--dump-dom")
    assert page.index("% faster") < page.index(f"THREADS 1 → {threads}") < page.index("<h2")
    assert system.json("check", "tuned", *change["variant"].split(), "--quick")["captures"]


def test_another_workload_adds_to_the_folder(system):
    first, second = (application(system, groups=n, positions=[0] * 24) for n in (COUNT, COUNT // 2))
    options = [*described(system), "--no-wall-time", "--quick", "--exact"]
    (change,) = optimize(system, first, *options)["changes"]
    assert (change["settings"][0]["name"], change["verdict"]) == ("WIDTH", "faster")
    changes = optimize(system, second, *options)["changes"]
    assert [(one["groups"][0], one["is_new"]) for one in changes] == [
        (COUNT // 2, True),
        (COUNT, False),
    ]
    assert applied(system, first) and applied(system, second)

    edit_json(system.folder / "tuned/device.json", lambda tie: tie.update(driver_info="0.1"))
    (line,) = system.vkreplay("apply", "tuned", "--", *first).err.splitlines()
    assert "is not the device that device.json names" in line
    assert "name another folder" in optimize(system, first, status=2)["error"]["message"]


def test_a_folder_is_ignored_on_another_driver(system, newest):
    command = application(system, positions=[0] * 24)
    assert optimize(system, command, *described(system), "--no-wall-time", "--quick")["changes"]
    ignored, renew = newest.vkreplay("apply", "tuned", "--", *command).err.splitlines()
    assert "tuned is ignored: it was made for" in ignored
    assert renew.endswith("vkreplay optimize -o tuned-new --from tuned -- player ARGUMENTS")
    (system.folder / "tuned/device.json").unlink()
    assert "name another folder" in optimize(newest, command, status=2)["error"]["message"]


def test_candidates_that_never_compile_are_waited_for_once(system):
    scenario = Scenario(system).storage("x", 4 * COUNT).storage("y", 4 * COUNT, "00")
    scenario.layouts(push_bytes=8).program("scale", SOURCE)
    scenario.bound(("x", 0, None), ("y", 0, None)).begin(cmd="cmd", usage=0)
    scenario.push(cmd="cmd", layout="layout", data="00" * 8)
    scenario.work(groups=COUNT).work(groups=COUNT // 4).end(cmd="cmd")
    command = scenario.submit(cmds=["cmd"]).print().command()
    options = [*described(system, spaces=[{"values": {"WIDTH": "1,32,512,1024"}}]), "--json"]
    options += ["--timeout", 8, "--quick", "--no-wall-time", "--no-rewrites", "-o", "tuned"]
    done = system.with_fault("compiler-hang", 512).vkreplay("optimize", *options, "--", *command)
    assert sorted(re.findall(r"hanging with (\d+)", done.err)) == ["1024", "512"]
    shapes = json.loads(done.out)["shapes"]
    assert [(one["candidates"], one["best_ratio"] > 0) for one in shapes] == [(3, True)] * 2


def test_experiments_that_never_compile_are_dropped_before_the_timeout(system):
    source = """#version 450
    layout(local_size_x = 8) in;
    layout(constant_id = 0) const uint ROWS = 256;
    layout(binding = 1) writeonly buffer Y { float y[]; };
    void main() {
      for (uint row = gl_WorkGroupID.x * ROWS; row < (gl_WorkGroupID.x + 1) * ROWS; ++row)
        y[row * 8 + gl_LocalInvocationID.x] = row;
    }"""
    command = application(system, source, groups=8, positions=[0])
    system.vkreplay("capture", "-o", "cap", "--", *command)
    options = ["--json", "--timeout", 8, "--iterations", 1, "--quick"]
    done = system.with_fault("compiler-hang", 512).vkreplay("tune", "cap", *options)
    candidates = json.loads(done.out)["candidates"]
    errors = [one["error"]["message"] for one in candidates if "0=512" in one["label"]]
    assert errors and all(one.startswith("it was dropped after") for one in errors)
    assert done.err.count("hanging with 512") <= len(errors)


def test_a_gain_that_skips_work_is_rejected(system):
    source = SOURCE.replace("1000000", "100").replace("n < 20", "n < 300")
    space = {"constants": {"C": 1}, "groups": "groups_x", "spaces": [{"values": {"C": "0"}}]}
    options = described(system, **space)
    command = application(system, source, positions=[0] * 4)
    result = optimize(system, command, *options)
    assert result["changes"] == [] and result["gpu_time"]["verdict"] == "same"
    (rejected,) = result["rejected"]
    assert (rejected["status"], rejected["findings"][0]["kind"]) == ("suspect", "input-dependent")
    assert not applied(system, command)


def test_a_change_must_be_right_with_every_position(system):
    source = SOURCE.replace("+ push.position;", "+ (push.position == 23 ? THREADS : 0);")
    result = optimize(system, application(system, source), *described(system), "--quick")
    assert result["changes"] == []
    assert result["rejected"][0]["reason"].startswith("in occurrence 23, its output is wrong")


def test_a_fixed_workgroup_size_and_a_command_buffer_that_is_recorded_once(system):
    scenario = Scenario(system).storage("x", 4 * COUNT).storage("y", 4 * COUNT, "00")
    scenario.layouts(push_bytes=8).program("scale", FIXED_SIZE)
    scenario.bound(("x", 0, None), ("y", 0, None)).begin(cmd="cmd", usage=0)
    scenario.push(cmd="cmd", layout="layout", data="00" * 8).work(groups=COUNT).end(cmd="cmd")
    command = scenario.submit(cmds=["cmd"]).submit(cmds=["cmd"]).print().command()
    space = {"constants": {}, "spaces": [{"values": {"workgroup_x": "32"}}]}
    options = described(system, **space, groups="groups_x / workgroup_x")
    (change,) = optimize(system, command, *options, "--no-wall-time", "--quick")["changes"]
    assert change["settings"][0]["name"] == "workgroup size" and applied(system, command)


def test_an_interrupted_run_resumes(system):
    options = ["-o", "tuned", "--quick", "--no-wall-time", "--no-rewrites"]
    options += ["--", *application(system)]
    process = system.start(built("bin/vkreplay"), "optimize", *options)
    assert any("the best at" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert "resumes" in process.communicate(timeout=60)[1] and process.returncode == -signal.SIGINT
    done = system.vkreplay("optimize", "--json", "--max-candidates", 1, *options)
    assert "capturing" not in done.err and json.loads(done.out)["shapes"][0]["resumed"] > 0


def test_tune_infers_the_grid_and_runs_nothing_out_of_bounds(system):
    source = """#version 450
    layout(local_size_x = 8) in;
    layout(constant_id = 0) const uint ROWS = 2;
    layout(constant_id = 1) const uint WIDTH = 64;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) writeonly buffer Y { float y[]; };
    void main() {
      for (uint row = gl_WorkGroupID.x * ROWS; row < (gl_WorkGroupID.x + 1) * ROWS; ++row)
        y[row * 8 + gl_LocalInvocationID.x] = x[row * WIDTH + gl_LocalInvocationID.x];
    }"""
    command = application(system, source, groups=128, positions=[0])
    system.vkreplay("capture", "-o", "cap", "--", *command)
    result = system.json("tune", "cap", "--iterations", 1, "--quick")
    outcomes = {one["label"]: one for one in result["candidates"]}
    assert outcomes["--spec 0=16 --groups 16,1,1"]["check"]["runs"] >= 1
    assert outcomes["--spec 0=1"]["status"] == "wrong"
    assert "it was not run, because" in outcomes["--spec 1=128"]["error"]["message"]
    assert "WIDTH is left alone" in str(result["notes"]) and result["exhaustive"]


@pytest.mark.parametrize(
    "changes, complaint",
    [
        ({"were": []}, "were is not a key"),
        ({"spaces": [{"values": {"HEIGHT": "1"}}]}, "HEIGHT is neither"),
        ({"bindings": {"0": "rw"}}, 'is not "r" or "w"'),
        ({"where": ["sqrt(groups_x) > 1"]}, "cannot be evaluated for each dispatch"),
        ({"where": ["WIDHT > 1"]}, 'own.json, in "the test\'s shader": cannot read the formula'),
    ],
)
def test_a_fault_in_a_description_is_named(system, changes, complaint):
    system.vkreplay("capture", "-o", "cap", "--", *application(system, groups=4, positions=[0]))
    assert complaint in system.vkreplay("tune", "cap", *described(system, **changes), status=2).err


def test_what_cannot_be_optimized_is_refused(system):
    system.write("mine/notes.txt", "")
    for options, status, complaint in [
        (["-o", "mine", "--", "true"], 2, "was not made by `optimize`"),
        (["-o", "new", "--exact", "--ulps", 1, "--", "true"], 2, "--exact does not go"),
        (["-o", "new", "--", "true"], 3, "never loaded the layer"),
        (["-o", "new", "--", "sh", "-c", "echo no model; exit 4"], 3, "ended with:\nno model"),
    ]:
        assert complaint in system.vkreplay("optimize", *options, status=status).err
    system.assert_nothing_left("new")
    assert "holds no replacements" in system.vkreplay("apply", "mine", "--", "true", status=2).err


def test_apply_leaves_the_output_and_the_exit_status_to_the_application(system):
    shutil.unpack_archive(ROOT / "tests/samples/optimized-v2.tar", system.folder)
    script = 'echo "$GGML_VK_DEBUG_MARKERS$VKREPLAY_ENABLE"; exit 7'
    assert system.vkreplay("apply", "tuned", "--", "sh", "-c", script, status=7).out == "1\n"


def test_apply_does_not_load_the_layer_for_a_folder_without_changes(system):
    shutil.unpack_archive(ROOT / "tests/samples/optimized-v2.tar", system.folder)
    (rules,) = (system.folder / "tuned").glob("?" * 16 + ".json")
    rules.unlink()
    script = 'echo "$VKREPLAY_ENABLE"'
    assert system.vkreplay("apply", "tuned", "--", "sh", "-c", script).out == "\n"


def test_the_submission_log_tells_works_apart_whatever_replaces_them(both):
    scenario = Scenario(both).usual().submitted(2).submitted(3).submitted(2, groups=1)
    scenario.begin(cmd="cmd", usage=ONE_TIME).end(cmd="cmd").submit(cmds=["cmd"])
    for groups in (1, 2):
        scenario.begin(cmd="inner", usage=ONE_TIME, secondary=True)
        scenario.work(cmd="inner", groups=groups).end(cmd="inner").begin(cmd="cmd", usage=ONE_TIME)
        scenario.execute(cmd="cmd", secondary="inner").end(cmd="cmd").submit(cmds=["cmd"]).print()
    command = scenario.command()
    rules = {"format": "vkreplay-replace", "version": 1}
    rules["rules"] = [{"when": {}, "then": {"groups": [1, 1, 1]}}]
    both.write(f"rules/{both.capture(scenario)['shader']}.json", json.dumps(rules))
    (both.folder / "none").mkdir()
    works = []
    for folder in ("none", "rules"):
        env = both.layer_env(replace=folder, submissions=f"{folder}.log")
        done = both.execute(*command, env=env)
        assert ("is replaced from" in done.err) == (folder == "rules")
        log = (both.folder / f"{folder}.log").read_bytes()
        _, own, times_ns = zip(*struct.iter_unpack("<QQQ", log))
        assert list(times_ns) == sorted(set(times_ns))
        works.append(own)
    assert works[0] == works[1] and [works[0].index(one) for one in works[0]] == [0, 0, 2, 3, 4]
    refused = both.execute(*command, env=both.layer_env(submissions="alone.log"))
    assert "VKREPLAY_SUBMISSIONS: it needs VKREPLAY_REPLACE" in refused.err


def test_try_lets_the_variant_take_turns_with_the_original(system):
    command = application(system, positions=[0] * 8)
    system.vkreplay("capture", "-o", "cap", "--", *command)
    variant = ["--spec", "THREADS=32", "--groups", COUNT // 32, "--quick", "--iterations", 1]
    # With six rounds, one that a busy machine disturbs leaves no verdict.
    options = ["--alternate", "--no-wall-time", "--rounds", 18]
    result = system.json("try", "cap", *variant, *options, "--", *command)
    (shape,) = result["shapes"]
    assert (result["mode"], shape["count"]) == ("light", 8)
    assert shape["verdict"] == result["gpu_time"]["verdict"] == "faster"
