"""Commands on a set report everything that they skip, and never overwrite the user's files."""

import shlex
import shutil

import pytest

from harness import edit, system_driver
from scenario import ONE_TIME, Scenario, shader

MODES = shader(
    """
#if MODE == 1
    y[i] = x[i] * push.factor;
#else
    y[i] = x[i] + push.factor;
#endif
"""
)


@pytest.fixture
def bench(system):
    """A set of two grids of "times", and of "plus" from the same file."""
    scenario = Scenario(system).usual().program("times", MODES, glslc=["-DMODE=1"])
    scenario.program("plus", MODES, glslc=["-DMODE=2"]).begin(cmd="cmd", usage=ONE_TIME)
    scenario.work(pipeline="times", groups=2).work(pipeline="times").work(pipeline="plus")
    system.application = scenario.end(cmd="cmd").submit(cmds=["cmd"]).print().command()
    arguments = ["capture", "-o", "set", "--each", "--", *system.application]
    system.shared(__name__, "set", lambda: system.json(*arguments))
    return system


def recover(bench, capture, mode):
    file = bench.write("modes.comp", MODES)
    flags = f"--flags=--target-env=vulkan1.2 -DMODE={mode}"
    return bench.folder / bench.json("source", f"set/{capture}", "--file", file, flags)["main"]


@pytest.mark.parametrize(
    "command",
    [
        ["check"],
        ["run", "--iterations", 1],
        ["sanitize"],
        ["branches"],
        ["compare", "--iterations", 1],
        ["tune", "--push", "factor=2", "--iterations", 1],
    ],
    ids=lambda command: command[0],
)
def test_an_edit_in_one_capture_is_tested_on_all_of_its_shader(bench, command):
    edit(recover(bench, "times-2x1x1", 1), "y[i] = x[i] *", "if (i < 128) y[i] = x[i] *")
    result = bench.json(command[0], "set", "--edited", *command[1:], status=1)
    assert [one["groups"][0] for one in result["captures"]] == [2, 4]
    assert "left out plus-4x1x1: there is no source" in result["notes"][0]


def test_a_file_that_does_not_compile_for_one_of_its_shaders(bench):
    recover(bench, "times-2x1x1", 1), recover(bench, "plus-4x1x1", 2)
    typo = bench.write("typo.comp", MODES.replace("+ push", "+ psuh"))
    assert "name one" in bench.vkreplay("check", "set", "--glsl", typo, status=2).err
    result = bench.json("check", "set", "--glsl", "typo.comp", "--name", "times")
    assert [one["variant"] for one in result["captures"]] == ["--glsl typo.comp"] * 2
    text = bench.vkreplay("check", "set", "--glsl", typo, "--name", "plus", status=2).out
    assert f"{typo}:" in text and "psuh" in text
    assert "matches" in bench.vkreplay("run", "set/plus-4x1x1", "--name", "times", status=2).err


@pytest.mark.parametrize("stranger", ["more.vkr", "more"])
def test_a_pack_or_a_set_within_a_set(bench, stranger):
    bench.vkreplay("pack", "set", "-o", "more.vkr")
    bench.vkreplay("unpack", "more.vkr")
    shutil.move(bench.folder / stranger, bench.folder / "set")
    for command in ("check", "stats"):
        assert f"set/{stranger} is a pack or a set" in bench.vkreplay(command, "set", status=2).err


def test_stats_takes_captures_and_files_at_any_depth(bench):
    system_driver("radeon")
    bench.compile("set/more/plain", shader())
    result = bench.json("stats", "set", "--target", "navi21")
    assert [one["key"] for one in result["captures"]][2:] == ["times-4x1x1", "more/plain.spv"]


@pytest.mark.parametrize("limit", [["--max-vgprs", 256], ["--no-new-spills"]])
def test_a_variants_limit_is_not_met_on_a_target_that_is_not_there(bench, limit):
    system_driver("radeon")
    command = ["stats", "set", "--push", "factor=3", "--target", "navi21", *limit]
    bench.vkreplay(*command)
    assert "cannot be checked" in bench.vkreplay(*command, "--target", "gfx1201", status=3).out


def test_try_checks_the_shapes_that_it_was_not_given(bench):
    spirv = bench.compile("sum", shader("y[i] = x[i] + x[i];"))
    options = ["--rounds", 1, "--no-wall-time", "--iterations", 1, "--", *bench.application]
    result = bench.json("try", "set/times-2x1x1", spirv, *options)
    assert {one["groups"][0]: one["checked"] for one in result["shapes"]} == {2: True, 4: True}
    assert [one["groups"][0] for one in result["further_checks"]] == [4]


def test_source_keeps_what_it_ignores_and_leaves_it_out_of_the_patch(bench):
    folder = recover(bench, "times-2x1x1", 1).parent
    strays = [bench.write(folder / name, "mine") for name in (".git/HEAD", "a~", "#a#", ".notes")]
    bench.compile("built", shader()).rename(folder / "built.spv")
    assert bench.vkreplay("source", "set", "--patch").out == ""
    assert "edits" in bench.vkreplay("source", "set/times-2x1x1", status=2).err
    (folder / "built.spv").unlink()
    recover(bench, "times-2x1x1", 1)
    assert [stray.read_text() for stray in strays] == ["mine"] * 4


def test_an_output_replaces_only_its_like(bench):
    mine = bench.write("mine.comp", "void main() {}")
    application = ["--", *bench.application]
    for before, after in [
        (["profile", "-o"], application),
        (["profile", "--csv"], application),
        (["profile", "--trace"], application),
        (["check", "set", "--junit"], []),
        (["stats", "set", "--target", "navi21", "--isa"], []),
        (["report", "set", "--no-replay", "-o"], []),
    ]:
        assert "mine.comp is there" in bench.vkreplay(*before, mine, *after, status=2).err
        bench.vkreplay(*before, "out", *after), bench.vkreplay(*before, "out", *after)
        (bench.folder / "out").unlink()
    bench.vkreplay("pgo", "set/plus-4x1x1", "-o", "set/plus-4x1x1/shader.spv", status=2)
    assert mine.read_text() == "void main() {}"


def test_the_next_command_that_is_suggested_runs(bench):
    one = "set/times-4x1x1"
    for command, status, then, its_status in [
        (["trim", "set"], 0, "pack", 0),
        (["check", "set", "--push", "factor=3"], 1, "sanitize", 1),
        (["sanitize", "set"], 0, "branches", 0),
        (["branches", one], 0, "pgo", 0),
        (["sanitize", one, "--groups", 2], 1, "compare", 1),
        (["stats", one, "--groups", 2, "--target", "navi21"], 0, "compare", 1),
    ]:
        words = shlex.split(bench.vkreplay(*command, status=status).out.splitlines()[-1])
        assert words[:3] == ["Next:", "vkreplay", then]
        bench.vkreplay(*words[2:], status=its_status)
