"""Derived inputs that change texels, image sizes, addressed memory, constants and larger sizes."""

import pytest

from scenario import SIZE, STORAGE, STORAGE_IMAGE, UNIFORM, UNIFORM_TEXEL
from scenario import ADDRESSED, USAGE, V12, Scenario, floats
from test_addresses import PUSHED, START, buffers, run
from test_images import GENERAL, R32_SFLOAT, RGBA8, STORE, Picture
from test_other_inputs import POSITIVE, capture, compare, kinds, source, words


def inputs(all_findings):
    return [[finding["input"] for finding in findings] for findings in all_findings]


def test_texels_and_the_size_of_images(system):
    text = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0, rgba8) readonly uniform image2D x;
    layout(binding = 1, rgba8) writeonly uniform image2D y;
    void main() {
      ivec2 p = ivec2(gl_GlobalInvocationID.x %% 16, gl_GlobalInvocationID.x / 16);
      if (any(greaterThanEqual(p, imageSize(y)))) return;
      vec4 v = imageLoad(x, ivec2(%s - 1 - p.x, p.y));
      imageStore(y, p, %s);
    }"""
    scenario = Picture(system)
    for name in "xy":
        scenario.filled(name, STORE, GENERAL, data=bytes(range(1, 90)).hex())
        scenario.view(id=f"{name} view", image=name, format=RGBA8)
    scenario.layouts([(0, STORAGE_IMAGE, 1, 0), (1, STORAGE_IMAGE, 1, 0)])
    scenario.program("scale", text % ("imageSize(x).x", "v")).set(id="set", layout="set layout")
    images = [(f"{name} view", None, GENERAL) for name in "xy"]
    scenario.write(set="set", binding=0, type=STORAGE_IMAGE, images=images)
    system.capture(scenario.submitted())
    edits = [
        ("imageSize(x).x", "min(v, 0.98)"),
        ("16", "v"),
        ("imageSize(x).y", "v"),
        ("imageSize(y).x", "clamp(v, 0, 1)"),
    ]
    findings = compare(system, [text % edit for edit in edits])
    assert kinds(findings) == [["input-dependent"], ["size-dependent"], ["size-dependent"], []]
    assert inputs(findings[1:3]) == [["images-smaller"], ["images-lower"]]
    system.vkreplay("check", "cap", "--spirv", "variant3.spv", "--input", "images-smaller")


def test_a_texel_buffer(system):
    declarations = """layout(binding = 0) uniform samplerBuffer x;
    layout(binding = 1) writeonly buffer Y { float y[]; };"""
    scenario = Scenario(system).storage("x", data=POSITIVE).storage("y", data="00")
    scenario.layouts([(0, UNIFORM_TEXEL, 1, 0), (1, STORAGE, 1, 0)])
    scenario.program("scale", source("y[i] = abs(texelFetch(x, int(i)).x);", declarations))
    scenario.set(id="set", layout="set layout")
    texels = {"format": R32_SFLOAT, "ranges": [("x", 0, SIZE)]}
    scenario.write(set="set", binding=0, type=UNIFORM_TEXEL, **texels)
    scenario.write(set="set", binding=1, type=STORAGE, ranges=[("y", 0, None)])
    system.capture(scenario.submitted())
    edit = source("y[i] = texelFetch(x, int(i)).x;", declarations)
    assert inputs(compare(system, [edit])) == [["signs"]]


@pytest.mark.parametrize("x", ["x.v[i]", "Floats(uvec2(x) + uvec2(4 * i, 0)).v[0]"])
def test_memory_behind_addresses(system, x):
    system.capture(run(buffers(system), PUSHED % f"y.v[i] = abs({x});", ("x", 64), ("y", 128)))
    edits = [f"y.v[i] = {x};", f"y.v[i] = max({x}, -{x});"]
    assert inputs(compare(system, [PUSHED % edit for edit in edits])) == [["signs"], []]


@pytest.mark.parametrize(
    "block, x, y",
    [
        ("layout(binding = 0) readonly buffer B { Floats x; Floats y; };", "x", "y"),
        ("layout(push_constant) uniform P { Table t; Floats y; };", "t.rows[i / 256]", "y"),
    ],
)
def test_addresses_that_are_read_from_memory(newest, block, x, y):
    def text(value):
        main = f"void main() {{ float v = {x}.v[i]; {y}.v[i] = {value}; }}"
        return START.replace("align = 4", "align = 8") + block + main

    scenario = buffers(newest, "table").store_address(memory="table memory", at=0, of=("x", 8))
    scenario.store_address(memory="table memory", at=8, of=("y", 0))
    newest.capture(run(scenario, text("abs(v)"), ("table", 0), ("y", 0), table="table"))
    assert inputs(compare(newest, [text("v"), text("max(v, -v)")])) == [["signs"], []]


def test_indices_behind_addresses_stay_and_the_output_there_is_poisoned(system):
    text = START + """layout(buffer_reference) buffer Uints { uint v[]; };
    layout(push_constant) uniform P { Uints x; Floats y; };
    void main() { y.v[i] %s float[](1, 2, 3, 4)[i %% 4] + y.v[256 + (x.v[i] >> 24)]; }"""
    scenario = Scenario(system, V12 + "bufferDeviceAddress")
    scenario.storage("x", usage=USAGE | ADDRESSED)
    scenario.storage("y", 2048, "00", usage=USAGE | ADDRESSED)
    system.capture(run(scenario, text % "=", ("x", 0), ("y", 0)))
    variant = system.compile("variant", text % "+=")
    (entry,) = system.json("check", "cap", "--spirv", variant, "--quick", status=1)["captures"]
    assert entry["status"] == "wrong"
    variant = system.compile("variant", text % "= 0 +")
    (entry,) = system.json("check", "cap", "--spirv", variant)["captures"]
    assert entry["status"] == "ok" and "may become an index" in str(entry["notes"])


def test_floats_and_flags_that_are_neutral_in_the_capture(system):
    declarations = """layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) writeonly buffer Y { float y[]; };
    layout(binding = 2) uniform U { float gain; uint mode; float limit; uint beyond; };"""
    parts = [
        "v *= gain;",
        "if (mode == 2) v = max(v, 0);",
        "v = min(v, limit);",
        "if ((n & 4) != 0) v = -v;",
        "v += x[beyond == 1 ? 1 << 28 : 0];",  # That flag is never set, since it is not safe.
    ]

    def without(left_out):
        kept = "".join(part for part in parts if part != left_out)
        return source(f"precise float v = x[i]; {kept} y[i] = v;", declarations)

    scenario = Scenario(system).storage("x", data=POSITIVE).storage("y", data="00")
    scenario.storage("u", 16, floats(1) + words(0) + floats(3e38) + words(0))
    scenario.layouts([(0, STORAGE, 1, 0), (1, STORAGE, 1, 0), (2, UNIFORM, 1, 0)])
    scenario.program("scale", without(None)).bound(("x", 0, None), ("y", 0, None))
    scenario.write(set="set", binding=2, type=UNIFORM, ranges=[("u", 0, None)])
    system.capture(scenario.submitted(0))
    assert inputs(compare(system, map(without, parts[:4]))) == [
        ["float-0.2.0.0-1"],
        ["flag-0.2.0.4-2-signs"],
        ["float-0.2.0.8-1"],
        ["flag-push0-4"],
    ]
    unsafe = system.vkreplay("check", "cap", "--input", "flag-0.2.0.12-1", status=3)
    assert "memory that the capture does not hold" in unsafe.text


def test_an_offset_that_is_zero_in_the_capture(system):
    capture(system, source("y[i] = x[i / 2 + n];"), n=0)
    edits = ["y[i] = x[i / 2];", "y[i] = x[n + (i >> 1)];"]
    assert inputs(compare(system, map(source, edits))) == [["flag-push0-16"], []]


def test_a_vector_whose_components_are_equal_in_the_capture(system):
    def text(second):
        body = source(f"y[i] = x[i] * weights.x + x[255 - i] * weights.{second};")
        return body.replace("uint n;", "vec2 weights;")

    scenario = Scenario(system).storage("x").storage("y").layouts(push_bytes=8)
    scenario.program("scale", text("y")).bound(("x", 0, None), ("y", 0, None))
    scenario.begin(cmd="cmd", usage=1).push(cmd="cmd", layout="layout", data=floats(2, 2))
    system.capture(scenario.work(2).end(cmd="cmd").submit(cmds=["cmd"]).print())
    assert inputs(compare(system, [text("x")])) == [["float-push0-2"]]


def test_a_variance_in_one_pass_fails_on_a_large_mean_and_another_order_does_not(system):
    def variance(element, spread):
        return source(
            f"precise float m = 0, q = 0; for (uint k = 0; k < 32; ++k) m += {element} / 32;"
            f"for (uint k = 0; k < 32; ++k) {{ float v = {element}; q += ({spread}) / 32; }}"
            "y[i] = q;"
        )

    forwards, backwards = "x[(i + k) % 256]", "x[(i + 31 - k) % 256]"
    capture(system, variance(forwards, "(v - m) * (v - m)"))
    edits = [variance(forwards, "v * v - m * m"), variance(backwards, "(v - m) * (v - m)")]
    assert inputs(compare(system, edits, "--nmse=1e-7")) == [["offset"], []]


def test_sizes_grow_as_far_as_the_bound_memory_allows(system):
    body = "float s = 0; for (uint k = 0; k < %s; ++k) s += x[k]; y[i] = s;"
    capture(system, source(body % "n"), n=20)
    staged = "float t[64]; for (uint k = 0; k < n; ++k) t[k] = x[k];" + body.replace("x[k]", "t[k]")
    edits = [body % "min(n, 100)", staged % "n", body % "min(n, 256)"]
    findings = compare(system, map(source, edits))
    assert inputs(findings) == [["size-push0+140"], ["size-push0+60"], []]
    assert "has the index 64" in findings[1][0]["message"]


def test_an_edit_that_would_hang_or_fault_on_another_input_is_not_run_on_it(system):
    capture(system, source("if (i < n) y[i] = x[i];"))
    edits = [
        "uint k = 0; while (k != n) k += 2; if (i < k) y[i] = x[i];",
        "if (i < n) y[i] = x[i + uint(abs(x[i])) * 65536];",
    ]
    hangs, faults = (found[0]["message"] for found in compare(system, map(source, edits)))
    assert "loops did not end" in hangs and "bytes are bound" in faults


def test_a_list_in_any_order_is_checked_on_shuffled_inputs(system):
    buffers = """layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { uint count; uint seen[]; };"""
    body = "if (%s) seen[atomicAdd(count, 1)] = 1;"
    capture(system, source(body % "x[i] > 0.5", buffers))
    variant = system.compile("variant", source(body % "x[255 - i] > 0.5", buffers))
    (entry,) = system.json("check", "cap", "--spirv", variant, "--strict")["captures"]
    assert entry["status"] == "ok"


def test_a_variant_with_its_own_grid_need_not_cover_a_larger_size(system):
    text = source("if (i < n) y[i] = 2 * x[i];")
    capture(system, text, n=100)
    narrow = system.compile("narrow", text.replace("= 64", "= 32"))
    variants = [narrow, "--vs", narrow, "--groups", 5, "--iterations", 2]
    found = system.json("compare", "cap", *variants)["variants"]
    assert inputs(one["findings"] for one in found) == [["size-push0+100"], []]


def test_deleting_code_that_no_input_runs_is_untested(system):
    main = "float s = 0; uint k = 0; for (; k + 2 <= n; k += 2) s += x[n - 1 - k] + x[n - 2 - k];"
    tail = "for (; k < n; ++k) s += x[n - 1 - k];"
    rare = "if (x[i] == 77) s = 0;"
    capture(system, source(main + tail + rare + "y[i] = s;"), n=32)
    edits = [main + rare, main + tail, main + tail + "s = mix(s, 0, x[i] == 77);"]
    findings = compare(system, [source(edit + "y[i] = s;") for edit in edits])
    assert kinds(findings) == [["untested"], ["untested"], []]
    assert "deletes" in findings[0][0]["message"]
