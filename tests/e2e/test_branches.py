"""`branches` and `pgo`. The counts are worked out by hand for 256 invocations in groups of 64."""

import struct

import pytest

from harness import edit
from scenario import Scenario, shader

COUNTED = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
shared float s[64];
float twice(float v, uint i) {
  if (i >= 192) return v;                   // 7
  return v + v;
}
void main() {
  uint i = gl_GlobalInvocationID.x;
  float v = x[i];
  if (i < 128) {                            // 13
    if (i % 2 == 0) v += 1;                 // 14
  }
  for (uint n = 0; n < i % 4; ++n) v *= 2;  // 16
  s[i % 64] = v;
  barrier();
  switch (i % 4) {                          // 19
    case 0: v += s[1]; break;
    case 1: case 2: v += s[2]; break;
    default: v -= 1;
  }
  if (i > 1000) {                           // 24
    if (v > 0) v = 0;                       // 25
  }
  y[i] = twice(v, i);
  if (i % 64 >= 33) return;                 // 28
  uint n = 0;
  do { y[i] += 1; } while (++n < 3);        // 30
}
"""


def captured(bench, source, *flags):
    bench.capture(Scenario(bench).usual(source, glslc=flags).submitted())
    return bench.folder / "cap"


def test_counts_and_divergence_are_those_on_paper(both):
    captured(both, COUNTED, "-g")
    result = both.json("branches", "cap")
    size = result["subgroup_size"]
    groups = 256 // size
    partial = 4 * (32 // size + 1)
    assert result["check"]["verdict"] == "bit-exact" and 4 <= size <= 32
    found = {
        b["line"]: (b["kind"], b["invocations"], b["taken"], b["visits"], b["divergent_fraction"])
        for b in result["branches"]
    }
    assert found == {
        7: ("if", 256, 64, groups, 0),
        13: ("if", 256, 128, groups, 0),
        14: ("if", 128, 64, groups // 2, 1),
        # Every four invocations test the condition 1 + 2 + 3 + 4 times. Only a subgroup's last test
        # does not diverge.
        16: ("loop", 640, 384, 4 * groups, 0.75),
        19: ("switch", 256, 192, groups, 1),
        24: ("if", 256, 0, groups, 0),
        25: ("if", 0, 0, 0, None),
        28: ("if", 256, 124, groups, 4 / groups),
        30: ("loop", 396, 264, 3 * partial, 0),
    }
    by_line = {branch["line"]: branch for branch in result["branches"]}
    assert by_line[16]["idle_fraction"] == 1 - 640 / 1024
    assert by_line[30]["idle_fraction"] == pytest.approx(1 - 132 / (partial * size))
    assert [(case["values"], case["invocations"]) for case in by_line[19]["cases"]] == [
        (["default"], 64),
        ([0], 64),
        ([1, 2], 128),
    ]
    assert [(loop["entries"], loop["trips"]) for loop in result["loops"]] == [(256, 1.5), (132, 3)]
    lines = {line["line"]: line["invocations"] for line in result["sources"][0]["lines"]}
    assert [lines[n] for n in (8, 17, 21, 25, 29)] == [192, 256, 128, 0, 132]
    assert sum(line["share"] for line in result["sources"][0]["lines"]) > 0.9


def test_a_loop_that_runs_past_16_bits(newest):
    body = "float v = x[i]; for (uint n = 0; n < 70000 + i % 2; ++n) v = fract(v * 3); y[i] = v;"
    captured(newest, shader(body))
    (loop,) = newest.json("branches", "cap")["branches"]
    assert (loop["taken"], loop["trips"]) == (256 * 70000 + 128, 70000.5)


def test_blocks_without_source_and_lines_with_it(system):
    capture = captured(system, COUNTED, "-O")
    assert {branch["line"] for branch in system.json("branches", "cap")["branches"]} == {None}
    assert "vkreplay source cap" in system.vkreplay("branches", "cap").out
    system.vkreplay("source", "cap", "--file", system.write("counted.comp", COUNTED))
    edit(capture / "source/counted.comp", "i > 1000", "i > 2000")
    for options, bound in [((), 1000), (("--edited",), 2000)]:
        rows = system.vkreplay("branches", "cap", *options).out.splitlines()
        assert any("0.0% taken, uniform" in row and f"i > {bound}" in row for row in rows)
        assert any("dead" in row and "// 25" in row for row in rows)
        assert any("1.5 trips, 75.0% split, 37.5% idle" in row for row in rows)


def test_old_spirv_and_an_output_that_differs(system):
    source = shader("if (i < 8) y[i] = x[i];")
    captured(system, source, "--target-env=vulkan1.0")
    result = system.json("branches", "cap", "--overhead")
    assert result["branches"][0]["taken"] == 8 and result["overhead"]["ratio"] > 0
    other = system.write("other.comp", source.replace("8", "9"))
    result = system.json("branches", "cap", "--glsl", other, status=1)
    assert result["branches"][0]["taken"] == 9 and result["check"]["verdict"] == "differs"


RARE = shader("""float v = x[i];
if (i < 16) v = sin(v);
if (i % 32 == 0) v = cos(v);
for (uint n = 0; n < 4; ++n) v *= 2;
y[i] = v;""")


def test_a_rare_path_is_cold_only_where_its_branch_is_uniform(newest):
    captured(newest, RARE, "-g")
    result = newest.json("pgo", "cap", "--iterations", 2)
    tried = {(h["hint"], h["line"]) for c in result["candidates"] for h in c["hints"]}
    assert tried == {
        ("weights", 9),
        ("keep-branch", 9),
        ("flatten", 10),
        ("unroll", 11),
        ("keep-loop", 11),
    }
    assert [(hint["hint"], hint["line"]) for hint in result["withheld"]] == [("weights", 10)]
    assert {candidate["check"]["verdict"] for candidate in result["candidates"]} == {"bit-exact"}
    singles = [candidate for candidate in result["candidates"] if len(candidate["hints"]) == 1]
    assert len({candidate["shader"] for candidate in singles}) == 5
    assert result["winner"] is None and not (newest.folder / "cap/pgo.spv").exists()
    assert "Nothing helped" in newest.vkreplay("pgo", "cap", "--iterations", 2).out


def test_a_hint_that_helps_is_kept_with_its_attribute(newest):
    # When the loop is unrolled, the array lives in registers and most of it is dead code.
    body = """float a[48];
[[dont_unroll]] for (uint n = 0; n < 48; ++n) a[n] = sin(x[i % 256] + n);
y[i % 256] = a[3];"""
    source = shader(body).replace("450", "450\n#extension GL_EXT_control_flow_attributes : require")
    newest.capture(Scenario(newest).usual(source, glslc=["-g"]).submitted(groups=512))
    result = newest.json("pgo", "cap", "-o", "best.spv", "--budget", 30)
    assert [(h["attribute"], h["line"]) for h in result["winner"]["hints"]] == [("[[unroll]]", 10)]
    best = (newest.folder / "best.spv").read_bytes()
    assert struct.unpack_from("<I", best, best.index(struct.pack("<I", 4 << 16 | 246)) + 12) == (1,)
    newest.vkreplay("check", "cap", "--spirv", "best.spv")
