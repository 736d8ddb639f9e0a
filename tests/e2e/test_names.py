"""Names from recovered source, for SPIR-V that was stripped, and `check --spirv FOLDER`."""

import shutil

import pytest

import harness
from harness import edit
from scenario import Scenario, shader
from test_source import SHADERS, make_ggml

NAMES = "cap/source/.vkreplay/names.json"
SOURCE = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float factor; } push;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Unused { uint y_bits[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(constant_id = 3) const uint STEP = 1;
layout(constant_id = 4) const float factor = 1;
void main() {
  const uint i = gl_GlobalInvocationID.x;
  y[i] = x[i * STEP % 256] * push.factor * factor;
}
"""
QUICK = ["--iterations", 1, "--quick"]


@pytest.fixture(scope="module")
def recovered(tmp_path_factory):
    bench = harness.Bench(tmp_path_factory.mktemp("names"), "system")
    scenario = Scenario(bench).usual(SOURCE, glslc=["-O"]).submitted(2.0, 3.0)
    assert names(bench.capture(scenario)) == [["", ""], ["", ""], [""]]
    bench.vkreplay("source", "cap", "--file", bench.write("my.comp", SOURCE))
    return bench.folder / "cap", scenario.command()


@pytest.fixture
def bench(system, recovered):
    shutil.copytree(recovered[0], system.folder / "cap")
    return system


def names(info):
    lists = ("bindings", "spec_constants", "push_constants")
    return [[one["name"] or "" for one in info[key]] for key in lists]


def test_names_are_shown_with_no_compiler_and_are_accepted(bench):
    info = bench.json("info", "cap", env={"PATH": "/nowhere"})
    assert names(info) == [["x", "y"], ["STEP", "factor"], ["factor"]]
    options = ["--spec", "STEP=2", "--push", "factor=3", "--type", "y_bits=u32"]
    check = bench.json("check", "cap", *options, status=1)["captures"][0]["check"]
    assert [(one["name"], one["type"]) for one in check["mismatches"]] == [("y", "u32")]
    assert "3 (STEP), 4 (factor)" in bench.vkreplay("check", "cap", "--spec", "S=1", status=2).text
    done = bench.vkreplay("check", "cap", "--unordered", "z", status=2)
    assert "0.1 (y or y_bits)" in done.text


def test_an_edit_has_the_names_that_it_declares_now(bench):
    main = bench.folder / "cap/source/my.comp"
    edit(main, "uint STEP = 1;", "uint A = 1; layout(constant_id = 9) const uint STEP = 1;")
    edit(main, "i * STEP", "i * A * (STEP - 1)")
    bench.vkreplay("check", "cap", "--edited", "--spec", "STEP=2", "--quick")


def test_formulas_use_names_and_refuse_an_ambiguous_one(bench):
    # A name that --let gives keeps its meaning, although a constant has that name too.
    space = ["--let", "STEP=1", "--spec", "3={STEP}"]
    assert len(bench.json("tune", "cap", *space, *QUICK)["candidates"]) == 1
    done = bench.vkreplay("tune", "cap", "--spec", "STEP=1,2", "--where", "factor>0", status=2)
    assert "spec4 or push0" in done.err


def test_try_uses_the_names_on_the_dispatches_that_it_captures(bench, recovered):
    options = ["--spec", "STEP=257", "--type", "y=f32", "--rounds", 1, "--no-wall-time", *QUICK]
    result = bench.json("try", "cap", *options, "--", *recovered[1])
    assert [one["variant"]["status"] for one in result["further_checks"]] == ["ok"]


@pytest.mark.parametrize("method", [[], ["--file", "elsewhere.comp"]])
def test_older_source_gains_names_and_keeps_its_edits(bench, method):
    (bench.folder / NAMES).unlink()
    edit(bench.folder / "cap/source/my.comp", "STEP", "MINE")
    assert "only its names are new" in bench.vkreplay("source", "cap", *method).out
    assert "MINE" in (bench.folder / "cap/source/my.comp").read_text()
    assert names(bench.json("info", "cap"))[1] == ["STEP", "factor"]


def test_damaged_names_are_reported_and_repaired(bench):
    bench.write(NAMES, "{")
    assert "names.json" in bench.json("info", "cap")["notes"][0]
    bench.vkreplay("source", "cap")
    assert names(bench.json("info", "cap"))[0] == ["x", "y"]


@pytest.mark.parametrize("command", ["sanitize", "branches"])
def test_an_analysis_takes_a_bare_file(bench, command):
    bench.write("wrong.comp", SOURCE.replace("* factor", "* factor + 1"))
    result = bench.json(command, "cap", "wrong.comp", status=None)
    assert result["variant"] == "--glsl wrong.comp" and result["check"]["verdict"] == "differs"


def test_a_builds_shaders_are_matched_to_a_set(system):
    bodies = {"scale": "x[i] * push.factor", "add": "x[i] + push.factor", "root": "sqrt(x[i])"}
    scenario = Scenario(system).storage("x").storage("y").layouts()
    for name, body in bodies.items():
        spirv = system.compile(f"build/deep/{name}", shader(f"y[i] = {body};"), "-O")
        scenario.pipeline(id=name, name=name, layout="layout", spirv=str(spirv))
    scenario.bound(("x", 0, None), ("y", 0, None))
    for name in bodies:
        scenario.recorded(3.0, pipeline=name).submit(cmds=["cmd"]).print()
    system.vkreplay("capture", "-o", "build/set", "--each", "--", *scenario.command())
    command = ["check", "build/set", "--spirv", "build", "--quick"]
    assert system.vkreplay(*command).out.count(" code ") == 3

    system.compile("build/deep/add", shader("y[i] = x[i] - push.factor;"), "-O")
    (system.folder / "build/deep/root.spv").unlink()
    result = system.json(*command, "--junit", "results.xml", status=1)
    entries = {one["name"]: one for one in result["captures"]}
    assert {name: (one.get("matched_by"), one["status"]) for name, one in entries.items()} == {
        "scale": ("code", "ok"),
        "add": ("name", "wrong"),
        "root": (None, "failed"),
    }
    assert entries["add"]["variant"] == "--spirv build/deep/add.spv"
    assert result["unmatched"] == [entries["root"]["path"]]
    assert "no shader in build matches" in (system.folder / "results.xml").read_text()


def test_a_changed_ggml_shader_is_found_by_what_source_recorded(system):
    tree = make_ggml(system, "")
    command = ["check", "cap", "--spirv", "spv", "--quick"]
    (entry,) = system.json(*command)["captures"]
    assert entry["matched_by"] == "code" and "run with those of the captured" in entry["notes"][0]
    system.vkreplay("source", "cap", "--build", "build")
    source = tree / SHADERS / "scale.comp"
    edit(source, "+ BIAS", "- BIAS")
    generator = ["build/Release/vulkan-shaders-gen", "--glslc", "glslc", "--source", source]
    system.execute(*generator, "--output-dir", "spv")
    (entry,) = system.json(*command, status=1)["captures"]
    assert (entry["variant"], entry["matched_by"]) == ("--spirv spv/scale_f32.spv", "source")
