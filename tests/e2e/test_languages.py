"""Source in any language: `source --compile`, entry points, and SPIR-V from newer compilers."""

import json
import shutil

import pytest

from harness import CONDA, edit, newest_driver
from scenario import Scenario, shader, with_extensions
from test_mcp import Server

HLSL = """#include "gain.hlsli"
[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
[numthreads(64, 1, 1)]
void scale(uint3 id : SV_DispatchThreadID) { y[id.x] = x[id.x] * GAIN + offset; }
"""
# The script's path and the include folder are relative, and have spaces.
COMMAND = """'my tools/compile' -fentry-point=scale -I "my lib" -DGAIN=3 {in} -o {out}"""
RECIPE = "cap/source/.vkreplay/recipe.json"
QUICK = ["--iterations", 2, "--quick"]


def scenario_of(bench, spirv, **pipeline):
    scenario = Scenario(bench).storage("x").storage("y").layouts()
    scenario.pipeline(
        id="scale", name="scale", layout="layout", spirv=str(bench.folder / spirv), **pipeline
    )
    return scenario.bound(("x", 0, None), ("y", 0, None)).submitted()


@pytest.fixture
def hlsl(system):
    """A capture of an HLSL shader, with its source and the command that compiles it."""
    script = '#!/bin/sh\ntouch ran\nexec glslc -xhlsl -fshader-stage=comp "$@"\n'
    system.write("my tools/compile", script).chmod(0o755)
    system.write("my lib/gain.hlsli", "static const float offset = 1;\n")
    system.write("my src/my scale.hlsl", HLSL)
    words = ["-fentry-point=scale", "-Imy lib", "-DGAIN=3", "my src/my scale.hlsl", "-o", "a.spv"]
    system.execute("my tools/compile", *words)
    system.command = scenario_of(system, "a.spv", entry="scale").command()
    system.vkreplay("capture", "-o", "cap", "--", *system.command)
    result = system.json("source", "cap", "--file", "my src/my scale.hlsl", "--compile", COMMAND)
    assert result["match"] == "identical" and "my lib" in result["command"]
    assert result["files"] == ["cap/source/my lib/gain.hlsli", "cap/source/my src/my scale.hlsl"]
    (system.folder / "ran").unlink()
    return system


def statuses(bench, *options, **more):
    return [one["status"] for one in bench.json("compare", *options, *QUICK, **more)["variants"]]


def test_the_command_compiles_edits_and_macros_from_any_folder(hlsl):
    source = hlsl.folder / "cap/source"
    edit(source / "my lib/gain.hlsli", "= 1", "= OFFSET")
    patch = hlsl.vkreplay("source", "cap", "--patch").out
    hlsl.execute("git", "apply", "--check", hlsl.write("edit.patch", patch))
    tuned = hlsl.json("tune", "cap", "-D", "OFFSET=1,2", "--quick")["candidates"]
    assert sorted(one["check"]["verdict"] for one in tuned) == ["bit-exact", "differs"]
    variant = ["--edited", "-D", "OFFSET=(3-2)"]
    hlsl.vkreplay("try", "cap", *variant, "--rounds", 1, *QUICK, "--", *hlsl.command)
    hlsl.vkreplay("pack", "cap", "-o", "elsewhere.vkr")
    hlsl.folder = source
    variants = [*variant, "--vs", *variant, "-D", "GAIN=4"]
    assert statuses(hlsl, "../../elsewhere.vkr", *variants, status=1) == ["ok", "wrong"]


def test_the_commands_errors_are_few_and_name_the_editable_file(hlsl):
    errors = "#error wrong\n" * 80
    edit(hlsl.folder / "cap/source/my src/my scale.hlsl", "[numthreads", errors + "[numthreads")
    text = hlsl.vkreplay("check", "cap", "--edited", status=2).text
    assert "cap/source/my src/my scale.hlsl:4" in text and len(text.splitlines()) < 15
    assert "more errors" in text


def test_another_machine_runs_no_command_until_its_user_gives_one(hlsl):
    assert b"my tools" not in (hlsl.folder / RECIPE).read_bytes()
    edit(hlsl.folder / "cap/source/my lib/gain.hlsli", "= 1", "= 2")
    hlsl.vkreplay("pack", "cap", "-o", "sent.vkr")
    hlsl.env["XDG_STATE_HOME"] = str(hlsl.folder / "other")
    assert "--compile" in hlsl.vkreplay("check", "sent.vkr", "--edited", status=3).text
    assert not (hlsl.folder / "ran").exists()
    assert hlsl.json("source", "sent.vkr", "--compile", COMMAND)["match"] == "identical"
    hlsl.vkreplay("check", "sent.vkr", "--edited", "--quick", status=1)
    assert "= 2" in (hlsl.folder / "sent/source/my lib/gain.hlsli").read_text()


def test_a_recipe_cannot_steer_the_command(hlsl):
    recipe = (hlsl.folder / RECIPE).read_text()
    shutil.copy(hlsl.folder / "my src/my scale.hlsl", hlsl.folder / "cap/source/other.hlsl")
    for change, status in [
        ({"command_key": "../compilers"}, 2),
        ({"command_key": "0" * 32}, 3),
        ({"flags": ["-DGAIN=4"]}, 2),
        ({"main": "other.hlsl"}, 3),
    ]:
        hlsl.write(RECIPE, json.dumps({**json.loads(recipe), **change}))
        hlsl.vkreplay("check", "cap", "--edited", status=status)
    server = Server(hlsl)
    refusal = server.refusal("recover_source", capture="cap", compile=COMMAND)
    assert "compile is not known" in refusal
    server.process.communicate()
    assert not (hlsl.folder / "ran").exists()


def test_a_generator_in_a_shell_for_a_set(system):
    system.write("a.template", shader("y[i] = x[i] * @GAIN@ + BIAS;"))
    system.compile("a", shader("y[i] = x[i] * 3.0 + BIAS;"), "-DBIAS=1.0")
    scenario = scenario_of(system, "a.spv").recorded(2, cmd="more", groups=2).submit(cmds=["more"])
    system.vkreplay("capture", "-o", "set", "--each", "--", *scenario.print().command())
    command = 'sh -c "(sed s/@GAIN@/3.0/ {in} | glslc --target-env=vulkan1.2 -fshader-stage=comp'
    command += ' {defines} - -o {out})"'
    edit(system.folder / "a.template", "void", "#ifndef BIAS\n#define BIAS 1.0\n#endif\nvoid")
    first, second = system.json("source", "set", "--file", "a.template", "--compile", command)[
        "captures"
    ]
    assert first["match"] == second["match"] == "identical"
    edit(system.folder / first["main"], "BIAS 1.0", "BIAS 2.0")
    checks = system.json("check", "set", "--edited", "--quick", status=1)["captures"]
    assert [one["check"]["verdict"] for one in checks] == ["differs"] * 2
    system.vkreplay("check", "set", "--edited", "-D", "BIAS=(3.0 - 2.0)", "--quick")


def test_a_command_that_cannot_work_is_named(system):
    system.compile("a", shader("y[i] = x[i];"), "-g")
    system.vkreplay("capture", "-o", "cap", "--", *scenario_of(system, "a.spv").command())
    for command, status, complaint in [
        ("glslc {in}", 2, "{out}"),
        ("glslc '{in} {out}", 2, "closing quote"),
        ("no-such-compiler {in} {out}", 2, "no-such-compiler is not a program"),
        ("true {in} {out}", 1, "wrote no SPIR-V"),
        ("cp {in} {out}", 1, "not SPIR-V"),
    ]:
        options = ["--file", "a.comp", "--compile", command]
        assert complaint in system.vkreplay("source", "cap", *options, status=status).text
    assert not (system.folder / "state").exists()
    # With no file, the command compiles the embedded source. This one drops its -D arguments.
    command = """sh -c 'glslc "$0" -o "$1"' {in} {out}"""
    assert system.json("source", "cap", "--compile", command)["origin"] == "embedded"
    assert "-D did not change" in system.vkreplay("compare", "cap", "-D", "x=y", *QUICK).out


def test_glsl_stands_in_for_an_entry_point_of_another_name(system):
    source = with_extensions(
        shader("y[i] = x[i] + zeros[i % 64];", "shared float zeros[64] = {};"),
        "EXT_null_initializer",
    )
    main = system.compile("a", source)
    system.write("b.spv", "").write_bytes(main.read_bytes().replace(b"main", b"work"))
    scenario = scenario_of(system, "b.spv", entry="work")
    scenario.script["features"] = [
        "VkPhysicalDeviceVulkan13Features.shaderZeroInitializeWorkgroupMemory"
    ]
    system.vkreplay("capture", "-o", "cap", "--", *scenario.command())
    result = system.json("source", "cap")
    assert result["origin"] == "spirv-cross"
    assert "zeros[64] = {" in (system.folder / result["main"]).read_text()
    assert statuses(system, "cap", "--edited", "--vs", "a.comp", "--vs", "a.spv") == ["ok"] * 3


@pytest.mark.parametrize("debug", [["glslc", "-g", "-std=460"], ["glslang", "-V", "-gVS"]])
def test_embedded_source_from_a_newer_compiler_has_no_version(system, debug):
    newest_driver()
    source = shader("y[i] = x[i] * 3.0;").replace("#version 450\n", "")
    version = ["--glsl-version", "460"] if debug[0] == "glslang" else []
    system.write("a.comp", source)
    system.execute(CONDA / "bin" / debug[0], *debug[1:], *version, "a.comp", "-o", "a.spv")
    # The system's validation layer is older than this SPIR-V.
    system.env["VK_INSTANCE_LAYERS"] = ""
    system.vkreplay("capture", "-o", "cap", "--", *scenario_of(system, "a.spv").command())
    assert system.json("source", "cap")["origin"] == "embedded"
    assert (system.folder / "cap/source/a.comp").read_text() == source
