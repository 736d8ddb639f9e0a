"""`sanitize`, on faults that are planted where they do no harm on lavapipe."""

import struct

import pytest

from harness import CONDA
from marks import MATRICES, capture_shader, newest_compile
from scenario import SIZE, STORAGE, Scenario, shader, with_extensions

STRUCTS = "struct B { float q[4]; }; layout(binding = 0) readonly buffer A { B b[]; };"


def sanitized(bench, source, *features, status=1):
    bench.capture(Scenario(bench, *features).usual(source, glslc=["-g"]).submitted())
    return bench.json("sanitize", "cap", status=status)


@pytest.mark.parametrize(
    "more, body, name, index, limit",
    [
        (STRUCTS, "y[i] = b[0].q[i == 77 ? 5 : 0];", "b[].q", 5, 4),
        ("shared float s[8];", "if (i % 64 == 13) s[i == 77 ? 8 : 0] = 1; y[i] = 2;", "s", 8, 8),
        ("", "float a[3] = {1, 2, 3}; y[i] = min(a[i == 77 ? 3 : 0], -1e30);", "a", 3, 3),
        ("", "vec2 v = vec2(x[i]); y[i] = min(v[i == 77 ? -1 : 0], -1e30);", "v", -1, 2),
    ],
    ids=["buffer", "shared", "private", "vector"],
)
def test_an_index_past_the_declared_size(newest, more, body, name, index, limit):
    result = sanitized(newest, shader(body, more))
    (finding,) = result["findings"]
    assert (finding["kind"], finding["line"], finding["limit"]) == ("index", 8, limit)
    assert finding["invocation"] == [77, 0, 0] and finding["count"] == 1
    assert f" {name} has the index {index}," in finding["message"]
    assert result["check"]["verdict"] == "bit-exact"


@pytest.mark.parametrize("robust", [False, True])
def test_an_access_past_the_bound_range(both, robust):
    features = ["VkPhysicalDeviceFeatures.robustBufferAccess"] * robust
    source = shader("y[i] = min(x[i == 9 ? 260 : i == 200 ? 256 : i], -1e30) + x[255];")
    (finding,) = sanitized(both, source, *features, status=1 - robust)["findings"]
    assert (finding["kind"], finding["limit"], finding["count"]) == ("range", SIZE, 2)
    assert finding["permitted"] == robust and finding["invocation"][0] in (9, 200)


@pytest.mark.parametrize(
    "layout, value, end",
    [
        ("column_major", "m[n][1].z", 32 * 32 + 16 + 12),
        ("column_major", "length(m[n][i % 1])", 32 * 32 + 12),
        ("row_major", "m[n][1].z", 42 * 24 + 16 + 8),
        ("row_major", "length(m[n][i % 1])", 42 * 24 + 16 + 4),
        ("column_major", "length(m[n] * vec2(1))", 32 * 32 + 28),
    ],
)
def test_a_matrix_just_past_the_bound_range(newest, layout, value, end):
    more = f"layout(binding = 0, {layout}) readonly buffer M {{ mat2x3 m[]; }};"
    last = 42 if layout == "row_major" else 32
    source = shader(f"uint n = min(i, {last}); y[i] = min({value}, -1e30);", more)
    (finding,) = sanitized(newest, source)["findings"]
    assert f"ends at byte {end}," in finding["message"] and finding["count"] == 256 - last


def test_a_store_by_modf(newest):
    source = shader("float a[3]; y[i] = modf(x[i], a[i == 77 ? 3 : 0]);")
    (finding,) = sanitized(newest, source)["findings"]
    assert "a store to a has the index 3" in finding["message"]


def test_each_descriptor_of_an_array_has_its_own_range(both):
    source = shader("y[i] = min(xs[gl_WorkGroupID.x % 2].v[i % 64], -1e30);").replace(
        "x[]; };", "v[]; } xs[2];"
    )
    scenario = Scenario(both, "VkPhysicalDeviceFeatures.shaderStorageBufferArrayDynamicIndexing")
    scenario.storage("x").storage("y").layouts([(0, STORAGE, 2, 0), (1, STORAGE, 1, 0)])
    scenario.program("scale", source).bound(("x", 0, 256), ("x", 256, 252), ("y", 0, None))
    both.capture(scenario.submitted())
    (finding,) = both.json("sanitize", "cap", status=1)["findings"]
    assert (finding["limit"], finding["count"], finding["invocation"][0] % 128) == (252, 2, 127)


def test_a_clean_shader_and_a_variant_that_would_crash(both):
    source = shader("s[i % 64] = x[i]; barrier(); y[i] = s[63 - i % 64];", "shared float s[64];")
    result = sanitized(both, source, status=0)
    assert result["findings"] == [] and result["checks"] >= 4
    wild = both.write("wild.comp", source.replace("s[i % 64] =", "s[i << 22] ="))
    both.env["PATH"] = f"{CONDA}/bin:{both.env['PATH']}"
    text = both.vkreplay("sanitize", "cap", "--glsl", wild, status=1).out
    assert "\nindex: wild.comp:8: a store to s has the index" in text


def test_a_shared_block_that_was_laid_out_for_a_default(newest):
    more = "layout(constant_id = 0) const uint N = 64; shared Tile { float a[N]; float b[64]; };"
    body = "a[i % 64] = b[i % 64] = 0; barrier(); y[i] = x[i] + a[0] + b[0];"
    source = with_extensions(shader(body, more), "EXT_shared_memory_block")
    feature = (
        "VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR.workgroupMemoryExplicitLayout"
    )
    newest.capture(Scenario(newest, feature).usual(source).submitted())
    newest.vkreplay("sanitize", "cap")
    newest.vkreplay("sanitize", "cap", "--spec", "N=64")
    # Validation sees the overlap too.
    (finding,) = newest.json("sanitize", "cap", "--spec", "N=96", status=1, clean=False)["findings"]
    assert finding["kind"] == "layout" and "Tile.a has 384 bytes" in finding["message"]
    # glslang leaves room for one element here, whatever the default.
    formula = newest_compile(newest, "formula", source.replace("a[N]", "a[2 * N]"))
    result = newest.json("sanitize", "cap", "--spirv", formula, status=1, clean=False)
    assert "Tile.a has 512 bytes" in result["findings"][0]["message"]


def matrix_source(stride, start=0):
    more = "layout(constant_id = 0) const uint PAD = 4; shared float s[256];"
    body = f"""for (uint n = i % 64; n < 256; n += 64) s[n] = 1;
    barrier();
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, s, {start}, {stride}, gl_CooperativeMatrixLayoutRowMajor);
    y[i] = m[0];"""
    return with_extensions(
        shader(body, more), "KHR_cooperative_matrix", "KHR_memory_scope_semantics"
    )


@pytest.fixture
def matrices(newest):
    capture_shader(newest, matrix_source("8 + PAD"), *MATRICES)
    return newest


def test_a_matrix_stride_is_checked_without_a_run_in_compare_and_tune(matrices):
    assert matrices.json("sanitize", "cap")["findings"] == []
    assert matrices.json("branches", "cap")["check"]["verdict"] == "bit-exact"
    variants = ["--spec", "PAD=2", "--spec", "PAD=8", "--iterations", 2]
    result = matrices.json("compare", "cap", *variants)
    (finding,), clean = (variant["findings"] for variant in result["variants"])
    assert "stride of 40 bytes, and Vulkan requires a multiple of 16" in finding["message"]
    assert finding["line"] == 13 and clean == [] == result["baseline"]["findings"]
    tuned = matrices.vkreplay("tune", "cap", "--spec", "PAD=2,6", "--iterations", 2)
    assert tuned.out.count(", breaks a rule") >= 3


@pytest.mark.parametrize(
    "stride, start, words",
    [
        ("8 + uint(push.factor)", 0, "stride of 40 bytes"),
        (8, "uint(push.factor)", "starts at byte 8"),
        (8, "100 * uint(push.factor)", "ends at byte 1056, and it has 1024"),
    ],
)
def test_a_matrix_is_checked_as_it_runs(matrices, stride, start, words):
    spirv = newest_compile(matrices, "variant", matrix_source(stride, start))
    (finding,) = matrices.json("sanitize", "cap", "--spirv", spirv, status=1)["findings"]
    assert words in finding["message"]


def test_limits_of_spirv_and_of_the_device(system):
    more = "layout(constant_id = 0) const uint N = 1; shared float s[N];"
    more += "layout(local_size_y_id = 1) in;"
    sanitized(system, shader("s[0] = 1; y[i] = s[0];", more), status=0)
    code = bytearray((system.folder / "cap/shader.spv").read_bytes())
    struct.pack_into("<I", code, 12, 5_000_000)
    (system.folder / "ids.spv").write_bytes(code)
    for options, words in [
        (["--spirv", "ids.spv"], "5000000 as its bound on ids"),
        (["--spec", "N=100000"], "400000 bytes of shared memory"),
        (["--spec", "1=64"], "4096 invocations per workgroup"),
    ]:
        result = system.json("sanitize", "cap", *options, status=1)
        assert words in result["findings"][0]["message"] and result["checks"] is None


def test_the_next_command_repeats_the_tolerance(system):
    system.shared_capture(Scenario(system).usual().submitted())
    out = system.vkreplay("sanitize", "cap", "--groups", 4, "--ulps", 2).out
    assert "Next: vkreplay compare cap --groups 4,1,1 --ulps 2\n" in out
    out = system.vkreplay("check", "cap", "--groups", 3, "--ulps", 2, status=1).out
    assert "Next: vkreplay sanitize cap --groups 3,1,1 --ulps 2\n" in out
