"""`vkreplay compare` and `history`. Verdicts are asserted only for differences of ten times."""

import signal

import pytest

from harness import built, edit
from scenario import Scenario, shader

# The result does not depend on WORK, but no compiler can tell.
WORK = """#ifndef WORK
#define WORK 2000
#endif
layout(constant_id = 0) const uint MORE = 1;"""
BODY = """float s = x[i];
for (uint n = 0; n < WORK * MORE; ++n) s = sin(s) + 2;
y[i] = s > -1 ? x[i] * push.factor : 0;"""
SOURCE = shader(BODY, WORK)


@pytest.fixture
def bench(system):
    spirv = system.compile("scale", SOURCE)
    scenario = Scenario(system).storage("x").storage("y").layouts()
    scenario.pipeline(id="scale", layout="layout", spirv=str(spirv))
    system.shared_capture(scenario.bound(("x", 0, None), ("y", 0, None)).submitted())
    assert system.json("source", "cap", "--file", "scale.comp")["match"] == "identical"
    system.main = system.folder / "cap/source/scale.comp"
    return system


def verdicts(result):
    return [(variant["verdict"], variant["check"]["verdict"]) for variant in result["variants"]]


def test_variants_of_every_kind_get_their_verdicts(bench):
    bench.write("quick.comp", shader())
    bench.compile("wrong", shader("y[i] = x[i];"))
    result = bench.json(
        "compare",
        "cap",
        "-D",
        "WORK=1",
        "--vs",
        "--spec",
        "MORE=20",
        "--vs",
        "quick.comp",
        "wrong.spv",
        "--budget",
        60,
        status=1,
    )
    assert [v["label"] for v in result["variants"]] == [
        "--edited -D WORK=1",
        "--spec MORE=20",
        "--glsl quick.comp",
        "--spirv wrong.spv",
    ]
    assert verdicts(result) == [
        ("faster", "bit-exact"),
        ("slower", "bit-exact"),
        ("faster", "bit-exact"),
        ("unsure", "differs"),
    ]
    for variant in result["variants"][:3]:
        assert variant["interval"][0] <= variant["time_ratio"] <= variant["interval"][1]
    assert result["variants"][3]["time_ratio"] is None


def test_a_repeated_option_starts_the_next_variant(bench):
    result = bench.json(
        "compare",
        "cap",
        "--glsl",
        "scale.comp",
        "--spec",
        "0=1",
        "-DWORK=2",
        "--spec",
        "0=2",
        "--iterations",
        1,
    )
    assert [v["label"] for v in result["variants"]] == [
        "--glsl scale.comp -D WORK=2 --spec 0=1",
        "--glsl scale.comp --spec 0=2",
    ]
    assert verdicts(result) == [("unsure", "bit-exact")] * 2


def test_tolerances_are_the_same_in_every_command(bench):
    edit(bench.main, "push.factor : 0", "push.factor * 1.000001 : 0")
    for command in (["compare", "--iterations", 1], ["run", "--iterations", 1], ["check"]):
        assert "differs" in bench.vkreplay(*command, "cap", "--edited", status=1).out
        assert "within-tolerance" in bench.vkreplay(*command, "cap", "--edited", "--ulps", 32).out
    for option, enough, too_little in [
        ("--rtol", 2e-6, 5e-7),
        ("--atol", 1e-4, 1e-6),
        ("--nmse", 1e-11, 1e-13),
    ]:
        bench.vkreplay("check", "cap", "--edited", option, enough)
        bench.vkreplay("check", "cap", "--edited", option, too_little, status=1)
    bench.vkreplay("check", "cap", "--edited", "--rtol", 2e-6, "--type", "y=f16", status=1)
    assert "--type names z" in bench.vkreplay("check", "cap", "--type", "z=f16", status=2).text


def test_new_nans_are_counted_and_never_tolerated(bench):
    edit(
        bench.main,
        ": 0;",
        ": 0; if (i < 3) y[i] = uintBitsToFloat(i < 2 ? 0x7FC00000 : 0x7F800000);",
    )
    check = bench.json("compare", "cap", "--atol", "1e30", status=1)["variants"][0]["check"]
    assert (check["mismatches"][0]["new_nans"], check["mismatches"][0]["new_infinities"]) == (2, 1)


def test_a_floats_tolerance_does_not_loosen_an_index_beside_it(system):
    source = shader(
        "y[i] = 1; z[i] = 1000 + N;", "layout(constant_id = 0) const uint N = 0;"
    ).replace("readonly buffer X { float x", "buffer Z { uint z")
    system.capture(Scenario(system).usual(source).submitted())
    options = ["check", "cap", "--spec", "N=1", "--rtol", 0.01]
    assert "unless --type" in system.vkreplay(*options, status=1).out
    system.vkreplay(*options, "--type", "z=u32")


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_compile_error_points_at_the_users_file_and_line(bench, start, newline):
    broken = start + SOURCE.replace("sin(s)", "sine(s)").replace("\n", newline)
    line = 1 + SOURCE[: SOURCE.index("sin(s)")].count("\n")
    for path, option in [
        ("cap/source/scale.comp", ["--edited"]),
        ("my file.comp", ["--glsl", "my file.comp"]),
    ]:
        bench.write(path, broken)
        assert (
            f"  {path}:{line}: error: 'sine'"
            in bench.vkreplay("compare", "cap", *option, status=2).out
        )
        bench.write(path, broken.replace("sine", "sin"))
        assert "byte for byte" in bench.vkreplay("compare", "cap", *option, "--iterations", 1).out


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["-D", "WROK=1"], "never mentions"),
        (["--spec", "LESS=1"], "it has: 0 (MORE)"),
        (["--spec", "MORE=-1"], "not a value of type u32"),
        (["--push", "8=1"], "it has: 0 (factor)"),
        (["--glsl", "moved.comp"], "8 bytes of push constants"),
    ],
)
def test_a_bad_variant_is_named_and_costs_no_other_result(bench, options, complaint):
    bench.write("moved.comp", shader().replace("float factor;", "layout(offset = 4) float factor;"))
    result = bench.json("compare", "cap", *options, "--vs", "--edited", "--iterations", 1, status=2)
    assert complaint in result["variants"][0]["error"]["message"]
    assert result["variants"][1]["time_ratio"] > 0


def test_a_hang_and_a_crash_cost_no_other_result(bench):
    bench.write(
        "crash.comp",
        shader(
            "tile[uint(x[i]) << 26] = 1; barrier(); y[i] = tile[i % 4];", "shared float tile[4];"
        ),
    )
    result = bench.json(
        "compare",
        "cap",
        "-DWORK=1",
        "--vs",
        "--spec",
        "MORE=30",
        "--groups",
        "65535,100,1",
        "--vs",
        "crash.comp",
        "--vs",
        "--subgroup-size",
        64,
        "--vs",
        "--edited",
        "--timeout",
        3,
        "--iterations",
        2,
        status=3,
    )
    errors = [variant.get("error", {}).get("message", "") for variant in result["variants"]]
    assert "hang" in errors[1] and "crashed" in errors[2] and "subgroup size 64" in errors[3]
    assert [variant["time_ratio"] is not None for variant in result["variants"]] == [
        True,
        False,
        False,
        False,
        True,
    ]


def test_a_crash_in_the_compiler_is_blamed_on_its_variant_alone(bench):
    variants = [word for more in (2, 77, 3, 4) for word in ("--vs", "--spec", f"MORE={more}")]
    options = [*variants[1:], "--iterations", 2, "--quick"]
    result = bench.with_fault("compiler-crash", 77).json("compare", "cap", *options, status=3)
    crashed = result["variants"].pop(1)
    assert crashed["error"]["message"].startswith("the driver crashed while compiling")
    assert [(one["check"]["verdict"], one["time_ratio"] > 0) for one in result["variants"]] == [
        ("bit-exact", True)
    ] * 3


def test_a_limit_on_slowdown(bench):
    options = ["compare", "cap", "--spec", "MORE=10", "--budget", 60]
    bench.vkreplay(*options)
    assert "over the limit" in bench.vkreplay(*options, "--max-slowdown", "50%", status=1).out
    bench.vkreplay(*options, "--max-slowdown", 100000)
    slightly = ["compare", "cap", "-D", "WORK=3400", "--budget", 60, "--threshold", 99]
    bench.vkreplay(*slightly, "--max-slowdown", 0, status=1)
    assert (
        "not known"
        in bench.vkreplay(*options, "--max-slowdown", 50, "--iterations", 2, status=3).out
    )


def test_markdown(bench):
    bench.write("a|b.comp", SOURCE)
    lines = bench.vkreplay(
        "compare", "cap", "a|b.comp", "--markdown", "--iterations", 1
    ).out.splitlines()
    assert lines[4].startswith("| variant | verdict | ratio |") and lines[5].startswith(
        "|---|---|--:|"
    )
    assert lines[7].startswith("| --glsl 'a\\|b.comp' | unsure |")


def test_history_keeps_each_run_with_its_edit(bench):
    for old, new in [("2000", "17"), ("17", "18")]:
        edit(bench.main, f"WORK {old}", f"WORK {new}")
        bench.vkreplay("compare", "cap", "--iterations", 1)
    bench.vkreplay("compare", "cap", "--iterations", 1, "--no-history")
    runs = bench.json("history", "cap")["runs"]
    assert [run["number"] for run in runs] == [1, 2]
    assert "+#define WORK 17" in runs[0]["edit"] and "+#define WORK 18" in runs[1]["edit"]
    assert "+1 -1" in bench.vkreplay("history", "cap").out
    edit(bench.folder / "cap/history/0001.json", '"baseline"', '"other"')
    assert "damaged" in bench.vkreplay("history", "cap", "--show", 1, status=2).err


def test_a_history_that_cannot_be_written_costs_no_result(bench):
    (bench.folder / "outside").mkdir()
    (bench.folder / "cap/history").symlink_to(bench.folder / "outside")
    assert "not kept" in bench.json("compare", "cap", "--iterations", 1)["notes"][0]
    assert not list((bench.folder / "outside").iterdir())


def test_watch_compares_on_every_save(bench):
    process = bench.start(built("bin/vkreplay"), "compare", "cap", "--watch", "--iterations", 1)
    try:
        for old, new in [("sin(s)", "sine(s)"), ("sine(s) + 2", "-9"), (None, None)]:
            assert "waiting for a change" in process.stderr.readline()
            if old:
                edit(bench.main, old, new)
        process.send_signal(signal.SIGINT)
        out = process.communicate(timeout=30)[0]
    finally:
        process.kill()
    assert 0 < out.index("byte for byte") < out.index("'sine'") < out.index("differs")


def test_watch_and_history_see_what_a_file_includes(bench):
    bench.write("mine/v.comp", '#version 450\n#include "body.h"')
    body = bench.write("mine/body.h", SOURCE.replace("#version 450", ""))
    options = ["--glsl", "mine/v.comp", "--watch", "--iterations", 1]
    process = bench.start(built("bin/vkreplay"), "compare", "cap", *options)
    try:
        assert "waiting for a change" in process.stderr.readline()
        edit(body, "sin(s)", "sine(s)")
        assert "waiting for a change" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "'sine'" in process.communicate(timeout=30)[0]
    finally:
        process.kill()
    assert "mine/body.h" in bench.json("history", "cap", "--show", 1)["run"]["files"]


def test_input_as_people_write_it(system):
    source = shader(
        "y[i] = x[i] * push.factor * GAIN;", "layout(constant_id = 0) const float GAIN = 1;"
    )
    system.capture(Scenario(system).usual(source).submitted(), "--groups", "4, 1, 1", output="é à/")
    system.write("saved.comp", "\ufeff" + source.replace("\n", "\r\n"))
    for path in [system.folder / "é à", *(system.folder / "é à").rglob("*")]:
        path.chmod(0o555)
    variant = [
        "--glsl",
        "saved.comp",
        "--groups",
        "4x1x1",
        "--spec",
        "GAIN=0x3F800000",
        "--push",
        "factor=2.0",
    ]
    result = system.json("compare", "é à/capture.json", *variant, "--iterations", 1)
    assert result["variants"][0]["check"]["verdict"] == "bit-exact"


def test_an_edit_needs_no_feature_for_its_workgroup_size(system):
    system.write("a.comp", shader())
    system.execute("glslc", "--target-env=vulkan1.2", "a.comp", "-o", "a.spv")
    code = bytearray((system.folder / "a.spv").read_bytes())
    # SPIR-V 1.6 with LocalSize, as naga writes it.
    code[5] = 6
    (system.folder / "a.spv").write_bytes(code)
    scenario = Scenario(system).storage("x").storage("y").layouts()
    scenario.pipeline(id="scale", layout="layout", spirv=str(system.folder / "a.spv"))
    command = scenario.bound(("x", 0, None), ("y", 0, None)).submitted().command()
    system.vkreplay("capture", "-o", "cap", "--", *command)
    done = system.vkreplay("compare", "cap", "--glsl", "a.comp", "--quick", "--iterations", 1)
    assert "bit-exact" in done.out and "maintenance4" not in done.text
