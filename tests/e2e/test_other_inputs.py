"""Variants that are right on the captured input, compared on inputs that are derived from it."""

import struct

import pytest

from scenario import COUNT, Scenario, floats

HEAD = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint n; };
#define i gl_GlobalInvocationID.x
"""
FLOATS = """layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
"""
POSITIVE = floats(*(0.1 + (n * 37 % 251) / 300 for n in range(COUNT)))


def source(body, buffers=FLOATS):
    return f"{HEAD}{buffers}\nvoid main() {{ {body} }}\n"


def capture(bench, text, x=POSITIVE, y="00", n=COUNT):
    scenario = Scenario(bench).storage("x", data=x).storage("y", data=y).layouts()
    scenario.program("scale", text).bound(("x", 0, None), ("y", 0, None))
    scenario.begin(cmd="cmd", usage=1).push(cmd="cmd", layout="layout", data=words(n))
    scenario.bind_pipeline(cmd="cmd", pipeline="scale")
    scenario.bind_sets(cmd="cmd", layout="layout", sets=["set"], offsets=[])
    scenario.dispatch(cmd="cmd", groups=[COUNT // 64, 1, 1]).end(cmd="cmd")
    bench.capture(scenario.submit(cmds=["cmd"]).print())


def words(*values):
    return struct.pack(f"<{len(values)}I", *values).hex()


def compare(bench, variants, *options):
    """Returns the findings of each variant. All must be right on the captured input."""
    files = [bench.compile(f"variant{n}", text) for n, text in enumerate(variants)]
    result = bench.json("compare", "cap", *files, "--iterations", "2", *options)
    for variant in result["variants"]:
        assert variant["check"]["verdict"] in ("bit-exact", "within-tolerance")
    return [variant["findings"] for variant in result["variants"]]


def kinds(all_findings):
    return [[finding["kind"] for finding in findings] for findings in all_findings]


def test_edits_that_rely_on_the_captured_values_or_size(system):
    guard = "if (i >= n) return; "
    capture(system, source(guard + "y[i] += clamp(x[i], 0, 600);"))
    edits = [
        guard + "y[i] = clamp(x[i], 0, 600);",
        guard + "y[i] += min(x[i], 600);",
        guard + "y[i] += max(x[i], 0);",
        "y[i] += clamp(x[i], 0, 600);",
        "if (i < n) y[i] = min(max(x[i], 0), 600) + y[i];",
    ]
    findings = compare(system, map(source, edits))
    assert kinds(findings) == [["input-dependent"]] * 3 + [["size-dependent"], []]
    ids = [found[0]["input"] for found in findings[:4]]
    assert ids == ["outputs", "signs", "large", "size-push0-1"]
    for n in (1, 3):
        assert f"--input {ids[n]}" in findings[n][0]["message"]
        system.vkreplay("check", "cap", "--spirv", f"variant{n}.spv", "--input", ids[n], status=1)
        system.vkreplay("check", "cap", "--spirv", "variant4.spv", "--input", ids[n])


def test_an_input_is_replayed_with_the_captured_shaders_output_as_expected(system):
    capture(system, source("y[i] = 2 * x[i];"))
    options = ["--iterations", "2", "--input", "larger", "--dump-outputs", "out"]
    assert system.json("run", "cap", *options)["check"]["verdict"] == "bit-exact"
    dumped = struct.unpack(f"<{COUNT}f", (system.folder / "out/set0-binding1.bin").read_bytes())
    assert dumped == tuple(16 * x for x in struct.unpack(f"<{COUNT}f", bytes.fromhex(POSITIVE)))
    assert "signs, outputs" in system.vkreplay("run", "cap", "--input", "none", status=2).err


def test_an_edit_that_trusts_its_earlier_output(system):
    buffers = FLOATS.replace("float y", "vec2 y")
    work = "y[i] = vec2(1 + x[i] * x[i], x[i] + 1);"
    skip = "vec2 old = y[i]; if (old.y == x[i] + 1 && old.y > 1) { y[i] = old; return; }"
    capture(system, source("if (i >= 128) return;" + work, buffers))
    findings = compare(system, [source("if (i >= 128) return;" + skip + work, buffers)])
    assert kinds(findings) == [["history-dependent"]]


def test_quantised_blocks_are_shuffled_whole(system):
    buffers = """struct Block { uint codes; float scale; };
    layout(binding = 0) readonly buffer X { Block x[]; };
    layout(binding = 1) writeonly buffer Y { float y[]; };
    const float table[4] = {1, 3, 7, 9};"""
    body = "y[i] = x[i / 2].scale * table[%s];"
    blocks = "".join(words(n % 4) + floats(1 + n) for n in range(COUNT // 2))
    capture(system, source(body % "x[i / 2].codes", buffers), x=blocks)
    edits = [body % "i / 2 % 4", body % "x[i / 2].codes & 3"]
    findings = compare(system, [source(edit, buffers) for edit in edits])
    assert [[finding["input"] for finding in found] for found in findings] == [["shuffled"], []]


def test_values_that_become_indices_are_left_alone(system):
    buffers = FLOATS.replace("float y", "uint y")
    capture(system, source("atomicAdd(y[uint(63 * x[i])], 1);", buffers))
    edit = source("atomicAdd(y[uint(63 * clamp(x[i], 0, 1))], 1);", buffers)
    assert compare(system, [edit]) == [[]]


def test_an_input_on_which_the_captured_shader_gives_nans_is_dropped(system):
    capture(system, source("y[i] = sqrt(x[i]);"))
    assert compare(system, [source("y[i] = sqrt(max(x[i], 0));")]) == [[]]


@pytest.mark.parametrize("tolerance", ["--nmse=1e-7", "--atol=1e-4", "--rtol=1e-5"])
def test_rounding_is_no_finding_but_a_dropped_clamp_is(system, tolerance):
    body = "precise float s = 0; for (uint k = 0; k < 64; ++k) s += x[(i + %s) %% 256]; y[i] = %s;"
    capture(system, source(body % ("k", "max(s, -1)")))
    edits = [body % ("63 - k", "max(s, -1)"), body % ("63 - k", "s")]
    assert kinds(compare(system, map(source, edits), tolerance)) == [[], ["input-dependent"]]


def test_a_size_that_counts_whole_tiles_is_not_made_uneven(system):
    body = "uint s = 0; for (uint k = 0; k < n / %d; ++k) s += %d; y[i] = x[i] * s;"
    capture(system, source(body % (16, 16)))
    assert compare(system, [source(body % (64, 64))]) == [[]]


def test_a_size_in_a_buffer_and_integer_values(system):
    buffers = """layout(binding = 0) readonly buffer X { uint count; int x[]; };
    layout(binding = 1) writeonly buffer Y { int y[]; };"""
    x = words(192, *range(COUNT - 1))
    capture(system, source("if (i < count) y[i] = x[i] / 4;", buffers), x=x)
    edits = ["if (i < count) y[i] = x[i] >> 2;", "if (i < 192) y[i] = x[i] / 4;"]
    findings = compare(system, [source(edit, buffers) for edit in edits])
    assert kinds(findings) == [["input-dependent"], ["size-dependent"]]


def test_an_edit_to_code_that_no_input_runs_is_untested(system):
    def with_paths(tail, negative, hint=""):
        other_paths = f"{hint} if (n == 7) v = {tail}; else if (v < 0) v = {negative};"
        text = source(f"float v = x[i]; {other_paths} y[i] = v;")
        return text.replace("\n", "\n#extension GL_EXT_control_flow_attributes : require\n", 1)

    capture(system, with_paths("v + y[0]", "v * 2"))
    edits = [
        with_paths("v - y[0]", "v * 2"),
        with_paths("v + y[0]", "v + v"),  # A derived input runs this one.
        with_paths("v + y[0]", "v * 2", "[[dont_flatten]]"),
    ]
    assert kinds(compare(system, edits)) == [["untested"], [], []]
    system.vkreplay("check", "cap", "--spirv", "variant0.spv", "--strict", status=1)
    entry = system.json("check", "cap", "cap", "--spirv", "variant0.spv")["captures"][0]
    assert entry["status"] == "ok" and "was not tested" in " ".join(entry["notes"])
