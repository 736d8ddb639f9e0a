"""Replay on lavapipe with the subgroup size of the capture."""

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
