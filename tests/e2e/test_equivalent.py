"""Rewrites in the application: `optimize`, `try`, `tune` and the layer."""

import dataclasses
import json

import pytest

from harness import results_of
from later_runs import CASES, applied, optimize_with_rewrites
from scenario import ONE_TIME, Scenario, floats, shader

OBJECTS = "VkPhysicalDeviceShaderObjectFeaturesEXT.shaderObject"
WIDTH, HEIGHT = 96, 64
# With one invocation in a workgroup, lavapipe leaves all but one lane of its vectors idle. Nothing
# tests the ids, so an invocation that runs twice, or that the application did not ask for, shows.
PLANE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float factor; } push;
void main() {
  const uint i = gl_GlobalInvocationID.y * 128 + gl_GlobalInvocationID.x;
  float s = x[i] + gl_NumWorkGroups.x + 1000 * gl_NumWorkGroups.y;
  for (int n = 0; n < 200; ++n) s = s * 0.75 + x[i];
  y[i] += s * push.factor;
}"""
BRIEF = ["--no-wall-time", "--quick"]


def plane(bench, grids, factor=2.0, source=PLANE, objects=False, repeats=1):
    """Dispatches each grid in a command buffer of its own."""
    scenario = Scenario(bench, *[OBJECTS] * objects)
    scenario.storage("x", 4 * 128 * 128).storage("y", 4 * 128 * 128, "00").layouts()
    scenario.program("scale", source, object=objects).bound(("x", 0, None), ("y", 0, None))
    for grid in grids * repeats:
        scenario.begin(cmd="cmd", usage=ONE_TIME).bind_pipeline(cmd="cmd", pipeline="scale")
        scenario.push(cmd="cmd", layout="layout", data=floats(factor))
        scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
        scenario.dispatch(cmd="cmd", groups=[*grid, 1]).end(cmd="cmd").submit(cmds=["cmd"])
    return scenario.print().command()


def keep(bench, command, *rewrites, capture=()):
    """Makes the folder `tuned` with `try`, whatever the speed."""
    bench.vkreplay("capture", "-o", "cap", "--force", *capture, "--", *command)
    options = [word for one in rewrites for word in ("--rewrite", one)]
    options += [*BRIEF, "--iterations", 1, "--rounds", 1, "--keep", "tuned"]
    return bench.json("try", "cap", *options, "--", *command)


def rules_of(bench):
    (file,) = (bench.folder / "tuned").glob("?" * 16 + ".json")
    return json.loads(file.read_text())["rules"]


def test_an_unknown_shader_gets_a_change_that_serves_other_sizes(system):
    command = plane(system, [(WIDTH, HEIGHT)], repeats=16)
    result = optimize_with_rewrites(system, command, "--no-wall-time", "--exact")
    (change,) = [one for one in result["changes"] if one["range"]]
    assert (change["basis"], change["status"], change["description"]) == ("equivalent", "ok", None)
    assert change["range"] == {"least_workgroups": WIDTH * HEIGHT // 2, "most_workgroups": None}
    (regroup,) = [one for one in change["rewrites"] if one["name"] == "regroup"]
    assert f"--rewrite regroup={regroup['value']}" in change["variant"]
    assert regroup["hint"] in (system.folder / "tuned/changes.md").read_text()
    assert result["shapes"][0]["reason"] is None and result["gpu_time"]["time_ratio"] < 1
    assert any("pad does not apply" in one for one in result["shapes"][0]["refusals"])

    assert applied(system, command)
    assert applied(system, plane(system, [(101, 37), (127, 63), (33, 128), (1, 1)], factor=3.0))
    assert not applied(system, plane(system, [(5, 7)]))


@pytest.mark.parametrize(
    "name, rewrites",
    [
        ("a length grows past the workgroup", ["specialize", "coarsen=3"]),
        ("a length is no multiple of the tile", ["specialize"]),
        ("a count in a buffer grows", ["regroup=48", "coarsen=3"]),
        ("the buffer is shorter", ["specialize", "regroup=96"]),
    ],
)
def test_no_rewrite_changes_a_later_run(system, name, rewrites):
    case = CASES[name]
    # Sums of these values are exact, in whatever order the driver adds them.
    runs = (dataclasses.replace(run, values=[1, 2, 5]) for run in (case.first, case.later))
    first, later = (case.command(system, run) for run in runs)
    keep(system, first, *rewrites)
    assert applied(system, first)
    applied(system, later)


def test_a_shape_that_gets_nothing_says_why(system):
    source = shader("y[i] = 1; barrier();")
    command = Scenario(system).usual(source).submitted(2, groups=1).command()
    result = optimize_with_rewrites(system, command, *BRIEF)
    (shape,) = result["shapes"]
    assert shape["reason"] == "no rewrite applies, and it has no constants that may change"
    assert any("work together, through a barrier" in one for one in shape["refusals"])


def test_folded_values_are_the_guard(system):
    source = PLANE.replace("s = x[i]", "s = x[i] + x.length()")
    command = plane(system, [(8, 8)], source=source)
    result = keep(system, command, "specialize")
    assert result["ran"] and [one["basis"] for one in rules_of(system)] == ["equivalent"]
    assert applied(system, command)
    assert not applied(system, plane(system, [(8, 8)], factor=2.5, source=source))
    assert not applied(system, plane(system, [(8, 9), (9, 8)], source=source))


def test_a_shader_object_is_replaced(newest):
    grids = [(WIDTH, HEIGHT), (37, 5)]
    command = plane(newest, grids, objects=True)
    result = keep(newest, command, "regroup=16,4", "swizzle=4")
    checked = {tuple(one["groups"][:2]): one["checked"] for one in result["shapes"]}
    assert checked == dict.fromkeys(grids, True)
    assert applied(newest, command) and applied(newest, plane(newest, [(3, 70)], objects=True))


def test_a_pipeline_for_a_new_size_is_created_after_its_layout_is_destroyed(system):
    keep(system, plane(system, [(8, 8)]), "regroup=8,8")
    command = plane(system, [(9, 9)])
    script = json.loads(command[1].read_text())
    (layout,) = [step for step in script["steps"] if step["op"] == "layout"]
    at = [step["op"] for step in script["steps"]].index("begin")
    script["steps"][at:at] = [{"op": "destroy", "id": "layout"}, layout]
    command[1].write_text(json.dumps(script))
    assert applied(system, command)


def counts(bench, *command):
    done = bench.with_fault("counts").execute(*command, env=bench.layer_env(replace="tuned"))
    return done, done.err.count("created a pipeline"), done.err.count("bound a pipeline")


def test_rules_share_pipelines_and_replacing_adds_no_bind(system):
    scenario = Scenario(system).usual().begin(cmd="cmd", usage=ONE_TIME)
    for factor in (2, 2, 3, 7, 2):
        scenario.work(factor).barrier(cmd="cmd")
    command = scenario.end(cmd="cmd").submit(cmds=["cmd"]).print().command()
    system.vkreplay("capture", "-o", "cap", "--", *command)
    hash_of_shader = system.json("info", "cap")["shader"]
    rules = [{"when": {"push_constants": floats(n)}, "then": {}} for n in range(3, 1003)]
    file = {"format": "vkreplay-replace", "version": 1, "rules": rules}
    system.write(f"tuned/{hash_of_shader}.json", json.dumps(file))
    system.compile(f"tuned/{hash_of_shader}", shader("y[i] = x[i] * push.factor * 1.0;"))
    alone = results_of(system.execute(*command))
    done, created, bound = counts(system, *command)
    assert "is replaced from" in done.err and results_of(done) == alone
    assert (created, bound) == (2, 5)


def test_the_applications_pipeline_runs_after_a_replaced_dispatch_without_a_new_bind(system):
    scenario = Scenario(system).usual(shader("y[i] += x[i] * push.factor;"))
    scenario.begin(cmd="cmd", usage=ONE_TIME).work(2)
    for factor in (3, 2, 2, 5):
        scenario.barrier(cmd="cmd").push(cmd="cmd", layout="layout", data=floats(factor))
        scenario.dispatch(cmd="cmd", groups=[4, 1, 1])
    command = scenario.end(cmd="cmd").submit(cmds=["cmd"]).print().command()
    keep(system, command, "specialize")
    assert applied(system, command)


def test_tune_searches_the_values_of_rewrites(system):
    system.vkreplay("capture", "-o", "cap", "--", *plane(system, [(32, 16)]))
    space = ["--rewrite", "regroup=8,2", "--rewrite", "regroup=4,4", "--rewrite", "coarsen=2,4"]
    result = system.json("tune", "cap", *space, "--iterations", 1, "--quick")
    assert {one["label"] for one in result["candidates"]} == {
        f"--rewrite coarsen={factor} --rewrite regroup={size}"
        for factor in (2, 4)
        for size in ("8,2", "4,4")
    }
    assert {one["status"] for one in result["candidates"]} == {"ok"}
    stats = system.json("stats", "cap", "--rewrite", "swizzle=4", status=None)
    assert "swizzle" in json.dumps(stats["targets"][0]["variants"][0]["rewrites"])
    assert "There are: " in system.vkreplay("compare", "cap", "--rewrite", "fuse", status=2).err
