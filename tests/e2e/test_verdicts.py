"""Wrong edits that look right on the captured input fail, and right edits that look wrong pass."""

import pytest

from scenario import COUNT, HEAD, SIZE, STORAGE, Scenario, floats, shader
from test_check import RIGHT, TWO_PASS, check

NMSE = ("--nmse", "1e-7")
THREE_BINDINGS = [(binding, STORAGE, 1, 0) for binding in range(3)]


def test_sentinels_hide_no_error_and_the_reason_names_the_part(system):
    source = shader("y[i] = i % 4 != 0 ? -1.7e38 : x[i] * push.factor;")
    system.capture(Scenario(system).usual(source).submitted())
    result = check(system, source.replace("x[i] *", "1.01 * x[i] *"), *NMSE)
    assert "among elements" in result["reason"] and "binding 1" in result["reason"]
    assert result["mismatches"][0]["nmse"] < 1e-7 < result["mismatches"][0]["worst_part_nmse"]
    check(system, source.replace("x[i] *", "1.000001 * x[i] *"), *NMSE, status=0)


@pytest.mark.parametrize(
    "declarations, body, options",
    [
        (
            "layout(binding = 1) buffer Y { float y[]; }; "
            "layout(binding = 2) buffer N { uint n[]; };",
            "if (i % 2 == 0) y[i] = VALUE; else n[i] = INDEX;",
            [],
        ),
        (
            "layout(binding = 2) buffer Y { float y[]; }; "
            "layout(binding = 1) buffer N { uint n[]; };",
            "if (i % 2 == 0) y[i] = VALUE; else n[i] = INDEX;",
            [],
        ),
        (
            "layout(binding = 1) buffer Y { float y[]; }; "
            "layout(binding = 1) buffer N { uint n[]; };",
            "if (i % 2 == 0) y[i] = VALUE; else n[i] = INDEX;",
            ["--type", "f32"],
        ),
        (
            "struct Pair { float v; uint n; }; layout(binding = 1) buffer Y { Pair y[]; };",
            "if (i < 128) y[i] = Pair(VALUE, INDEX);",
            ["--type", "f32"],
        ),
    ],
    ids=["overlapping", "overlapping-integers-first", "aliased", "struct"],
)
def test_integers_among_floats_stay_exact(system, declarations, body, options):
    def source(value="x[i]", index="i"):
        main = body.replace("VALUE", value).replace("INDEX", index)
        inputs = "layout(binding = 0) readonly buffer X { float x[]; };"
        return f"{HEAD}{inputs}\n{declarations}\nvoid main() {{ {main} }}"

    scenario = Scenario(system).storage("x").storage("y", SIZE, "00").layouts(THREE_BINDINGS)
    scenario.program("scale", source()).bound(("x", 0, None), ("y", 0, None), ("y", 0, None))
    system.capture(scenario.submitted())
    assert check(system, source(index="i + 1"), *NMSE, *options)["verdict"] == "differs"
    check(system, source(value="x[i] * 1.000001"), *NMSE, *options, status=0)


@pytest.mark.parametrize(
    "body",
    [
        "if (i % 100 == 0) y[i] += 1; else y[i] OP uint(x[i]);",
        "if (i == 0) atomicAdd(y[0], 1); else y[i] OP uint(x[i]);",
        "if (i % 2 == 0) { uint old = y[i]; y[i] = old + 1; y[i + 1] OP old + uint(x[i]); }",
        "if (i == 0) y[0] += 1; else { y[i] OP uint(x[i]); memoryBarrierBuffer(); y[i] *= 3; }",
    ],
    ids=["counts", "atomic", "count-feeds-neighbour", "read-back"],
)
def test_adding_to_the_output_fails_beside_words_that_are_updated_in_place(system, body):
    source = shader(body, output="uint")
    system.capture(Scenario(system).usual(source.replace("OP", "=")).submitted())
    assert "already holds" in check(system, source.replace("OP", "+="))["reason"]
    check(system, source.replace("OP", "= 0 +"), status=0)


@pytest.mark.parametrize("body", [RIGHT, TWO_PASS], ids=["write-only", "read-write"])
def test_a_store_fails_at_any_distance_from_the_range(both, body):
    both.capture(Scenario(both).usual().submitted())
    for index, words in [("int(i) - 1", "before"), ("i + 100000", "past the end")]:
        reason = check(both, shader(body + f"if (i == 0) y[{index}] = 1;"))["reason"]
        assert words in reason and "binding 1" in reason


def test_a_store_into_the_range_of_another_binding_fails(system):
    more = "layout(binding = 2) buffer Z { float z[]; };"
    source = shader("y[i] = x[i]; z[256 + i] = x[i];", more)
    scenario = Scenario(system).storage("x").storage("y", 2 * SIZE, "00").layouts(THREE_BINDINGS)
    scenario.program("scale", source).bound(("x", 0, None), ("y", 0, SIZE), ("y", 0, None))
    system.capture(scenario.submitted())
    stray = source.replace("y[i] = x[i];", "y[i] = x[i]; y[256 + i] = x[i];")
    assert "1024 bytes past the end" in check(system, stray)["reason"]


def test_a_variant_may_overrun_only_as_far_as_the_captured_shader(system):
    system.capture(Scenario(system).usual(shader(RIGHT + "y[256 + i] = 1;")).submitted())
    check(system, shader("y[i] = x[i] + x[i]; y[256 + i] = 1;"), status=0)
    check(system, shader(RIGHT + "y[9000 + i] = 1;"))


@pytest.mark.parametrize("occurrence", [0, 1], ids=["own-result", "result-of-the-application"])
def test_timing_gives_a_variant_no_earlier_result(system, occurrence):
    work = (
        "float v = x[i]; SKIP for (int k = 0; k < 20000; ++k) v = 0.99 * v + 0.01 * fract(7 * v);"
        "y[i] = vec2(v, x[i]);"
    )
    source = shader(work, output="vec2")
    scenario = Scenario(system).usual(source.replace("SKIP", ""), output_size=2 * SIZE)
    system.capture(scenario.submitted(2, 2), "--occurrence", occurrence)
    skip = "vec2 old = y[i]; if (old.y == v) { y[i] = old; return; }"
    variant = system.compile("remembers", source.replace("SKIP", skip))
    # Skipping the work would make it about a hundred times faster.
    result = system.json("compare", "cap", variant, "--iterations", 10)
    assert result["variants"][0]["time_ratio"] > 0.2
    result = system.json("run", "cap", "--spirv", variant, "--iterations", 2)
    assert result["conditions"]["restored"]


@pytest.mark.parametrize("bins", [COUNT, 64 * COUNT], ids=["whole", "trimmed"])
def test_further_stores_pass_only_if_they_keep_any_value(system, bins):
    count = "atomicAdd(y[uint(x[i])], 1);"
    scenario = Scenario(system).usual(shader(count, output="uint"), output_size=4 * bins)
    system.capture(scenario.submitted())
    empty_bin = f"y[{bins - 128} + i / 2]"
    for store, status in [
        (f"atomicAdd({empty_bin}, uint(push.factor) - 2);", 0),
        (f"{empty_bin} *= uint(push.factor) - 1;", 0),
        (f"{empty_bin} = 0;", 1),
        (f"atomicAnd({empty_bin}, 0xFFFFFFF0u);", 1),
    ]:
        check(system, shader(count + store, output="uint"), status=status)


def test_a_list_in_another_order_passes_as_unordered(system):
    source = shader("uint k = i; y[i] = vec2(x[k], k);", output="vec2")
    system.capture(Scenario(system).usual(source, output_size=2 * SIZE).submitted())
    backwards = source.replace("k = i", "k = 255 - i")
    assert "--unordered 1:8" in check(system, backwards)["reason"]
    for option in ("1", "y:8", "0.1:4"):
        check(system, backwards, "--unordered", option, status=0)
    rounded = backwards.replace("x[k]", "x[k] * (1 + 1e-6 * (k % 3))")
    check(system, rounded, "--unordered", 1)
    check(system, rounded, "--unordered", 1, *NMSE, status=0)
    assert "--unordered" not in (check(system, source.replace("= i", "= i / 2"))["reason"] or "")
    check(system, source.replace("x[k], k", "x[k], 255 - k"), "--unordered", 1)
    for option, complaint in [("7", "names 7"), ("1:6", "6 bytes"), ("1:0", "0"), (":4", ":4")]:
        assert complaint in system.vkreplay("run", "cap", "--unordered", option, status=2).err


def test_a_list_after_its_count(system):
    source = f"""{HEAD}layout(binding = 0) readonly buffer X {{ float x[]; }};
        layout(binding = 1) buffer Y {{ uint count; uvec2 kept[]; }};
        void main() {{ uint k = i; if (x[k] > 6) kept[atomicAdd(count, 1)] = uvec2(k, x[k]); }}"""
    command = Scenario(system).usual(source).submitted().command()
    system.vkreplay("capture", "-o", "cap", "--", *command)
    backwards = system.compile("backwards", source.replace("k = i", "k = 255 - i"))
    assert "--unordered 1:8" in system.vkreplay("compare", "cap", backwards, status=1).out
    result = system.json("compare", "cap", backwards, "--iterations", 1, "--unordered", 1)
    assert result["tolerance"] == "--unordered 1"


def test_a_capture_is_kept_if_only_the_order_differs_in_its_replay(system):
    # The application runs with eight lanes a subgroup, and the replay with four.
    source = shader("y[i ^ (gl_SubgroupSize - 1)] = x[i];").replace(
        "450", "450\n#extension GL_KHR_shader_subgroup_basic : require"
    )
    scenario = Scenario(system).storage("x", data=floats(*range(COUNT))).storage("y", SIZE, "00")
    scenario.layouts().program("scale", source).bound(("x", 0, None), ("y", 0, None))
    command = ["env", "LP_NATIVE_VECTOR_WIDTH=256", *scenario.submitted().command()]
    system.env.update(LP_NATIVE_VECTOR_WIDTH="128", MESA_SHADER_CACHE_DISABLE="true")
    made = system.json("capture", "-o", "cap", "--", *command)["captures"][0]["check"]
    assert made["verdict"] == "nondeterministic" and "--unordered 1" in made["reason"]
    system.vkreplay("check", "cap", "--unordered", 1)
