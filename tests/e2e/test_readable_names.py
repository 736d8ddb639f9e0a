"""Shaders with no debug name, and rows that differ only in their push constants."""

import html
import re

import pytest

from harness import edit_json
from scenario import Scenario, shader


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_a_shader_is_named_after_its_source_file(system, flag):
    system.write("kernels/blur.rows.comp", shader())
    system.execute("glslangValidator", "-V", flag, "kernels/blur.rows.comp", "-o", "a.spv")
    scenario = Scenario(system).storage("x").storage("y").layouts()
    scenario.pipeline(id="scale", layout="layout", spirv=str(system.folder / "a.spv"))
    command = scenario.bound(("x", 0, None), ("y", 0, None)).submitted().command()
    assert [row["name"] for row in system.json("profile", "--", *command)["dispatches"]] == ["blur"]
    system.vkreplay("capture", "-o", "cap", "--name", "blu*", "--", *command)
    # As an earlier release stored it.
    edit_json(system.folder / "cap/capture.json", lambda capture: capture.update(name=""))
    assert system.json("info", "cap")["name"] == "blur"


def test_reports_and_sets_tell_captures_apart_by_their_push_constants(system):
    command = Scenario(system).usual().submitted(2.0, 4.0).command()
    (system.folder / "set").mkdir()
    for name, occurrence in [("set/a", 0), ("set/b", 1)]:
        system.vkreplay("capture", "-o", name, "--occurrence", occurrence, "--", *command)
    system.vkreplay("report", "set", "--no-replay")
    page = html.unescape((system.folder / "report.html").read_text())
    assert re.findall(r"<h2[^>]*>scale, .*?push0=(\d+)<", page) == ["1073741824", "1082130432"]
    for command in (["run", "--iterations", 1], ["sanitize"], ["compare", "--rewrite=specialize"]):
        text = system.vkreplay(*command, "set").out
        assert re.findall(r"^scale, .*push0=(\d+)$", text, re.M) == ["1073741824", "1082130432"]
