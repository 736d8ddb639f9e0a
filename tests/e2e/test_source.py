"""`vkreplay source`."""

import os
import shutil
import struct

import pytest

import harness
from harness import CONDA, edit, edit_json
from scenario import Scenario, shader

SHADERS = "src/ggml-vulkan/vulkan-shaders"
QUICK = ["--iterations", 2]


def capture_spirv(bench, spirv, name="scale"):
    scenario = Scenario(bench).storage("x").storage("y").layouts()
    scenario.pipeline(id="scale", name=name, layout="layout", spirv=str(spirv))
    return bench.capture(scenario.bound(("x", 0, None), ("y", 0, None)).submitted())


def with_float_controls(path):
    """Adds a capability, an extension and an execution mode, as ggml does at run time."""
    data = path.read_bytes()
    words, instructions = list(struct.unpack(f"<{len(data) // 4}I", data)), []
    header, at = words[:5], 5
    while at < len(words):
        instructions.append(words[at : at + (words[at] >> 16)])
        at += words[at] >> 16
    last = {instruction[0] & 0xFFFF: n for n, instruction in enumerate(instructions)}
    entry = instructions[last[15]][2]
    instructions.insert(last[16] + 1, [4 << 16 | 16, entry, 4461, 32])
    instructions.insert(
        last[17] + 1, [7 << 16 | 10, *struct.unpack("<6I", b"SPV_KHR_float_controls\0\0")]
    )
    instructions.insert(last[17] + 1, [2 << 16 | 17, 4466])
    words = header + [word for instruction in instructions for word in instruction]
    patched = path.parent.parent / "patched.spv"
    patched.write_bytes(struct.pack(f"<{len(words)}I", *words))
    return patched


def make_ggml(bench, name="scale_f32_aligned_l", glslc="glslc"):
    """The fixture in a repository, its build, and a capture of its variant scale_f32."""
    tree = shutil.copytree(harness.ROOT / "tests/fixtures/mini_ggml", bench.folder / "my ggml")
    bench.execute("git", "init", "-q", tree)
    bench.execute("cmake", "-S", tree, "-B", "build")
    (bench.folder / "spv").mkdir()
    bench.execute(
        "build/Release/vulkan-shaders-gen",
        "--glslc",
        glslc,
        "--source",
        tree / SHADERS / "scale.comp",
        "--output-dir",
        "spv",
    )
    capture_spirv(bench, with_float_controls(bench.folder / "spv/scale_f32.spv"), name)
    return tree


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def compiled_hash(bench, *options):
    return bench.json("compare", "cap", *QUICK, *options)["variants"][0]["shader"]


@pytest.mark.parametrize("name", ["scale_f32_aligned_l", ""])
def test_ggml_with_only_its_generator_built(system, name):
    tree = make_ggml(system, name)
    before = snapshot(tree), snapshot(system.folder / "build")
    result = system.json("source", "cap", "--build", "build")
    assert (result["match"], result["variant"], result["additions"]) == (
        "identical",
        "scale_f32",
        3,
    )
    assert result["files"] == ["cap/source/scale.comp", "cap/source/types.glsl"]
    assert "-DBIAS=(1.0 + 0.5)" in result["command"] and "shaderc" in result["compiler_version"]
    assert (snapshot(tree), snapshot(system.folder / "build")) == before
    edit(system.folder / "cap/source/scale.comp", "void main", "// A comment.\nvoid main")
    assert compiled_hash(system, "--edited") == result["shader"]
    assert compiled_hash(system, "--spirv", "spv/scale_f32.spv") == result["shader"]
    shutil.copy(tree / SHADERS / "scale.comp", system.folder / "elsewhere.glsl")
    assert compiled_hash(system, "--glsl", "elsewhere.glsl") == result["shader"]


def test_the_patch_applies_in_the_users_tree(system):
    tree = make_ggml(system)
    system.vkreplay("source", "cap", "--build", "build")
    assert system.vkreplay("source", "cap", "--patch").out == ""
    edit(system.folder / "cap/source/scale.comp", "}\n", '}\n#include "more/new.glsl"')
    edit(system.folder / "cap/source/types.glsl", "layout(local", "// Größe\r\nlayout(local")
    system.write("cap/source/more/new.glsl", "// New.\n")
    system.execute("sh", "-c", '"$0" source cap --patch >edit.patch', harness.built("bin/vkreplay"))
    system.execute("git", "-C", tree, "apply", "../edit.patch")
    for name in ("scale.comp", "types.glsl", "more/new.glsl"):
        assert (tree / SHADERS / name).read_bytes() == (
            system.folder / "cap/source" / name
        ).read_bytes()


def test_edits_are_not_lost_to_a_second_run(system):
    make_ggml(system)
    for _ in range(2):
        system.vkreplay("source", "cap", "--build", "build")
    edit(system.folder / "cap/source/scale.comp", "BIAS", "MINE")
    assert "has edits" in system.vkreplay("source", "cap", status=2).err
    assert "MINE" in (system.folder / "cap/source/scale.comp").read_text()
    system.vkreplay("source", "cap", "--build", "build", "--force")
    assert "MINE" not in (system.folder / "cap/source/scale.comp").read_text()


@pytest.mark.parametrize(
    "new, match",
    [
        ("i = uint(int(gl_GlobalInvocationID.x))", "equivalent"),
        ("i = gl_GlobalInvocationID.x ^ (gl_WorkGroupID.x * 64)", "none"),
    ],
)
def test_a_stale_build_is_named_and_taken_only_if_it_replays_exactly(system, new, match):
    tree = make_ggml(system)
    shutil.copytree(system.folder / "spv", system.folder / "build/vulkan-shaders.spv")
    edit(tree / SHADERS / "scale.comp", "i = gl_GlobalInvocationID.x", new)
    result = system.json("source", "cap", "--build", "build", status=int(match == "none"))
    assert result["match"] == match and "stale" in result["reason"]
    assert (system.folder / "cap/source").exists() == (match != "none")


def test_another_compiler_is_named_and_the_right_one_remembered(system):
    harness.newest_driver()
    make_ggml(system, glslc=CONDA / "bin/glslc")
    result = system.json("source", "cap", "--build", "build")
    assert (result["match"], result["variant"]) == ("equivalent", "scale_f32")
    assert "another compiler" in result["reason"]
    result = system.json("source", "cap", "--build", "build", "--compiler", CONDA / "bin/glslc")
    assert result["match"] == "identical" and compiled_hash(system) == result["shader"]
    # A recipe cannot select a compiler that the user has never chosen on this machine.
    variant = system.json("compare", "cap", *QUICK, env={"XDG_STATE_HOME": "/nowhere"})["variants"][
        0
    ]
    assert variant["shader"] != result["shader"] and "--compiler" in variant["notes"][0]


@pytest.mark.parametrize("compiler", ["glslc -O -mfmt=c", "glslangValidator -V --vn code"])
def test_a_build_command_is_recorded(system, compiler):
    system.write("project/lib/gain.h", "const float gain = GAIN;\n")
    source = shader("y[i] = x[i] * gain;", '#include "gain.h"').replace(
        "450", "450\n#extension GL_GOOGLE_include_directive : require"
    )
    system.write("project/src/a.comp", source)
    system.write("project/src/b.vert", "#version 450\nvoid main() {}\n")
    program, flags = compiler.split(" ", 1)
    program = shutil.which(program)
    system.write(
        "project/build.sh",
        f"cd project/src\n{program} {flags} b.vert -o b.h\n"
        + "".join(f"{program} {flags} -I../lib -DGAIN={n}.0 a.comp -o a{n}.h\n" for n in (2, 3, 4)),
    )
    system.execute(
        program,
        flags.split()[0],
        "-Iproject/lib",
        "-DGAIN=3.0",
        "project/src/a.comp",
        "-o",
        "a.spv",
    )
    capture_spirv(system, system.folder / "a.spv")
    result = system.json("source", "cap", "--", "sh", "project/build.sh")
    assert result["match"] == "identical" and "-DGAIN=3.0" in result["command"]
    assert result["files"] == ["cap/source/lib/gain.h", "cap/source/src/a.comp"]
    shutil.rmtree(system.folder / "project")
    assert compiled_hash(system) == result["shader"]
    assert "up to date" in system.vkreplay("source", "cap", "--", "true", status=3).err


def test_a_file_and_its_flags(system):
    capture_spirv(
        system, system.compile("a", shader("y[i] = x[i] * GAIN;"), "-O", "-DGAIN=(1 + 2)")
    )
    result = system.json("source", "cap", "--file", "a.comp", "--flags", "-O '-DGAIN=(1 + 2)'")
    assert result["match"] == "identical"
    wrong = system.json("source", "cap", "--file", "a.comp", "--flags", "-O -DGAIN=4", status=1)
    assert wrong["match"] == "none" and "differs" in wrong["reason"]
    assert "GAIN" in system.json("source", "cap", "--file", "a.comp", status=1)["reason"]


@pytest.mark.parametrize("compiler", [["glslc", "-g"], ["glslangValidator", "-V", "-g"]])
def test_embedded_source(system, compiler):
    system.write("deep/gain.h", "const float gain = 3.0;  // Three.\n")
    source = shader("y[i] = x[i] * gain;", '#include "gain.h"').replace(
        "450", "450\n#extension GL_GOOGLE_include_directive : require"
    )
    system.execute(*compiler, system.write("deep/a.comp", source), "-o", "a.spv")
    shutil.rmtree(system.folder / "deep")
    capture_spirv(system, system.folder / "a.spv")
    result = system.json("source", "cap")
    assert (result["origin"], result["match"]) == ("embedded", "equivalent")
    assert (system.folder / "cap/source/a.comp").read_text() == source
    assert "Three" in (system.folder / "cap/source/gain.h").read_text()


@pytest.mark.parametrize(
    "path, origin, old, new",
    [
        (os.environ["PATH"], "spirv-cross", "3.0", "4.0"),
        ("/nowhere", "assembly", "OpFMul", "OpFAdd"),
    ],
    ids=["spirv-cross", "assembly"],
)
def test_a_shader_without_source_is_editable(system, path, origin, old, new):
    capture_spirv(system, system.compile("a", shader("y[i] = x[i] * 3.0;"), "-O"))
    system.env["PATH"] = path
    result = system.json("source", "cap")
    assert result["origin"] == origin and (origin != "assembly" or result["match"] == "identical")
    system.vkreplay("check", "cap", "--edited")
    edit(system.folder / result["main"], old, new)
    system.vkreplay("check", "cap", "--edited", status=1)


@pytest.mark.parametrize(
    "change, complaint",
    [
        ({"tool": "./glslc"}, "tool is not glslc"),
        ({"flags": ["-o", "written"]}, "flags is refused"),
        ({"flags": ["-MFwritten"]}, "flags is refused"),
        ({"flags": ["@options"]}, "flags is refused"),
        ({"flags": ["-I/etc"]}, "flags is refused"),
        ({"flags": ['-DA=1\n#include "/etc/hostname"']}, "flags is refused"),
        ({"main": "../../a.comp"}, "leads out"),
        ({"include_folders": ["/etc"]}, "leads out"),
        ({"version": 2}, "format version 2"),
    ],
)
def test_a_recipe_chooses_no_program_and_no_path(system, change, complaint):
    capture = shutil.copytree(harness.ROOT / "tests/samples/capture-v1", system.folder / "cap")
    system.write("glslc", "#!/bin/sh\ntouch written\n").chmod(0o755)
    edit_json(capture / "source/.vkreplay/recipe.json", lambda recipe: recipe.update(change))
    text = system.vkreplay("check", "cap", "--edited", status=2).text
    assert complaint in text and "recipe.json" in text
    assert not list(system.folder.rglob("written"))


@pytest.mark.parametrize("line", ['#include "{}"', '# /**/ inc\\\nlude "../../secret"', "link"])
def test_source_in_a_capture_reads_nothing_outside_it(system, line):
    capture = shutil.copytree(harness.ROOT / "tests/samples/capture-v1", system.folder / "cap")
    secret = system.write("secret", "#error the_secret\n")
    if line == "link":
        (capture / "source/link").symlink_to(secret)
        line = '#include "link"'
    edit(capture / "source/scale.comp", "void main", line.format(secret) + "\nvoid main")
    text = system.vkreplay("check", "cap", "--edited", status=2).text
    assert ("is outside" in text or "symbolic link" in text) and "the_secret" not in text
