"""Replay on lavapipe with the subgroup size of the capture."""

import numpy
import pytest

from harness import edit_json
from scenario import V13, Scenario, shader, with_extensions

# It does not read gl_SubgroupSize, so the driver's shader cache cannot tell the sizes apart.
SUM = with_extensions(shader("y[i] = subgroupAdd(x[i]);"), "KHR_shader_subgroup_arithmetic")


def capture_with(bench, size, output="cap", required=False):
    scenario = Scenario(bench, V13 + "subgroupSizeControl")
    scenario.usual(SUM, require_subgroup_size=required).submitted()
    variables = [f"LP_NATIVE_VECTOR_WIDTH={32 * size}", "MESA_SHADER_CACHE_DISABLE=true"]
    options = ["--no-validate", "--no-profile", "-o", output]
    bench.vkreplay("capture", *options, "--", "env", *variables, *scenario.command())


def as_if_from_a_gpu(bench, size):
    device = {"name": "a GPU", "driver_name": "other", "subgroup_size": size}
    edit_json(bench.folder / "cap/capture.json", lambda capture: capture["device"].update(device))


def checks(bench, *arguments, **options):
    return [one["check"] for one in bench.json("check", *arguments, **options)["captures"]]


def test_each_capture_of_a_set_gets_its_own_size(both):
    if both.is_gpu:
        pytest.skip("only lavapipe has a variable for its subgroup size")
    for name, size, required in [("a", 16, False), ("b", 8, False), ("c", 32, True)]:
        capture_with(both, size, f"set/{name}", required)
    assert [check["verdict"] for check in checks(both, "set")] == ["bit-exact"] * 3


def test_a_difference_is_not_checked_only_where_the_size_cannot_be_had(system):
    capture_with(system, 4)
    as_if_from_a_gpu(system, 4)
    system.vkreplay("check", "cap")
    (check,) = checks(system, "cap", env={"LP_NATIVE_VECTOR_WIDTH": "256"}, status=3)
    assert check["verdict"] == "not-checked" and "LP_NATIVE_VECTOR_WIDTH is set" in check["reason"]
    as_if_from_a_gpu(system, 16)
    assert checks(system, "cap", status=1)[0]["verdict"] == "differs"
    # lavapipe can report a size of 32, but its subgroup operations then still span 16 invocations.
    as_if_from_a_gpu(system, 32)
    (variant,) = system.json("compare", "cap", "--groups", 4, "--iterations", 1, status=3)[
        "variants"
    ]
    assert variant["status"] == "not-checked" and variant["verdict"] != "faster"
    assert "size 32, but lavapipe's subgroups have at most 16" in variant["check"]["reason"]


def test_a_capture_of_the_first_release_gets_its_size(system):
    capture_with(system, 4)
    edit_json(system.folder / "cap/capture.json", lambda c: c["device"].pop("subgroup_size"))
    assert "LP_NATIVE_VECTOR_WIDTH=128" in str(system.json("check", "cap")["captures"][0]["notes"])


def workgroup_sum(count):
    body = f"""float part = subgroupAdd(x[i]);
    if (subgroupElect()) parts[gl_SubgroupID] = part;
    barrier();
    float sum = 0;
    for (uint k = 0; k < min({count}, gl_NumSubgroups); ++k) sum += parts[k];
    y[i] = sum;"""
    source = shader(body, "shared float parts[64];")
    return with_extensions(source, "KHR_shader_subgroup_arithmetic")


def test_a_variant_that_assumes_a_subgroup_size_is_suspect(system):
    system.capture(Scenario(system).usual(workgroup_sum(64)).submitted())
    # Its sums are rounded differently at each size, and that is no fault.
    assert system.json("sanitize", "cap")["findings"] == []
    eight = system.compile("eight", workgroup_sum(8))
    (entry,) = system.json("check", "cap", "--spirv", eight)["captures"]
    (finding,) = entry["findings"]
    assert entry["status"] == "suspect" and finding["kind"] == "subgroup-size"
    assert "with subgroups of 4 on llvmpipe" in finding["message"]


VALUES = numpy.random.default_rng(0).integers(1, 99, 256).astype("f4")
LANES = VALUES.reshape(-1, 32)
EMULATED = {
    "subgroupAdd(x[i])": LANES.sum(1).repeat(32),
    "subgroupMax(vec2(0, x[i])).y": LANES.max(1).repeat(32),
    "subgroupClusteredMin(int(x[i]), 8)": VALUES.reshape(-1, 8).min(1).repeat(8),
    "subgroupInclusiveAdd(x[i])": LANES.cumsum(1),
    "subgroupExclusiveAdd(x[i])": LANES.cumsum(1) - LANES,
    "subgroupShuffleXor(x[i], 17)": LANES[:, numpy.arange(32) ^ 17],
    "subgroupShuffle(x[i], 31 - gl_SubgroupInvocationID)": LANES[:, ::-1],
    "subgroupBroadcastFirst(x[i])": LANES[:, 0].repeat(32),
    "subgroupAny(x[i] > 97)": (LANES > 97).any(1).repeat(32),
    "subgroupElect()": numpy.arange(256) % 32 == 0,
    "gl_SubgroupID + gl_NumSubgroups * gl_SubgroupSize": numpy.arange(256) // 32 % 2 + 64,
}


def create_as_on_a_gpu(bench, body, size_bytes=1024):
    """The capture's own output is lavapipe's, and so is not what subgroups of 32 give."""
    kinds = ["arithmetic", "clustered", "shuffle", "ballot", "vote"]
    names = [f"KHR_shader_subgroup_{kind}" for kind in kinds]
    spirv = bench.compile("wide", with_extensions(shader(body), *names))
    numpy.save(bench.folder / "x.npy", VALUES)
    buffers = ["--buffer", "0=x.npy", "--buffer", f"1=zeros:{size_bytes}"]
    bench.vkreplay("create", "-o", "cap", "--spirv", spirv, "--groups", 4, *buffers)
    as_if_from_a_gpu(bench, 32)


def test_lavapipe_as_a_reference_emulates_a_gpus_subgroups(newest):
    if newest.is_gpu:
        pytest.skip("only lavapipe needs the emulation")
    body = "".join(f"y[{256 * n} + i] = float({one});" for n, one in enumerate(EMULATED))
    create_as_on_a_gpu(newest, body, 1024 * len(EMULATED))
    shown = newest.json("show", "cap", 1, "--replay", "--npy", "values")
    assert "subgroups of 32 are emulated through shared memory" in shown["notes"]
    seen = numpy.load(newest.folder / "values/set0-binding1.variant.npy").reshape(-1, 256)
    for (operation, expected), own in zip(EMULATED.items(), seen):
        assert (own == expected.ravel()).all(), operation
    newest.vkreplay("export", "cap", "-o", "out", "--reference", newest.driver)
    assert (newest.folder / "out/expected.bin").read_bytes() == seen.tobytes()


@pytest.mark.parametrize(
    "body, cause",
    [
        ("if (i != 200) y[i] = subgroupAdd(x[i]);", "only part of a workgroup"),
        ("y[i] = x[i] > 50 ? subgroupAdd(x[i]) : subgroupMax(x[i]);", "only part of a workgroup"),
        ("y[i] = subgroupBallot(x[i] > 50).x;", "is not emulated"),
    ],
)
def test_what_cannot_be_emulated_gives_no_reference(system, body, cause):
    create_as_on_a_gpu(system, body)
    assert cause in str(system.json("show", "cap", "--replay")["notes"])
    done = system.vkreplay("export", "cap", "-o", "out", "--reference", system.driver, status=3)
    assert "subgroup size 32" in done.err
