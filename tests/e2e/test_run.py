"""`vkreplay run` and `doctor`."""

import struct

import pytest

from harness import built
from scenario import Scenario, shader

SPIN = (
    "float s = x[i]; for (uint a = 0; a < N; ++a) for (uint b = 0; b < N; ++b) "
    "for (uint c = 0; c < N; ++c) s = sin(s) + 2; y[i] = s > -1 ? x[i] * push.factor : 0;"
)
SLOW = shader(SPIN, "layout(constant_id = 0) const uint N = 3;")


def test_the_example_is_checked_and_timed(both):
    both.capture_example()
    result = both.json("run", "cap", "--budget", 0.2, "--flops", "8e6", "--bytes", "2e6")
    time = result["time_ns"]
    assert result["check"]["verdict"] == "bit-exact" and result["check"]["runs"] >= 3
    assert (
        0
        < time["min"]
        <= time["interval"][0]
        <= time["median"]
        <= time["interval"][1]
        <= time["max"]
    )
    assert result["gflops"] == pytest.approx(8e6 / time["median"])
    assert result["gb_per_s"] == pytest.approx(2e6 / time["median"])
    if not both.is_gpu:
        assert result["statistics"] is None and "lacks" in result["unmeasured"]["statistics"]
    assert result["counters"] is None


def test_the_time_is_that_of_the_shader_given(system):
    system.capture(Scenario(system).usual(SLOW).submitted())
    quick, slow = (
        system.json("run", "cap", "--iterations", 5, "--spec", f"N={n}")["time_ns"] for n in (1, 30)
    )
    assert slow["min"] > 5 * quick["min"] and slow["samples"] == 5


@pytest.mark.parametrize(
    "options",
    [
        ["--mode", "stateless"],
        ["--flush-mb", "2"],
        ["--memory", "app"],
        ["--memory", "device"],
        ["--device", "0"],
        ["--queue", "graphics"],
    ],
)
def test_replay_options(both, options):
    both.capture(Scenario(both).usual().submitted())
    result = both.json("run", "cap", "--iterations", 3, "--caches", "warm", *options)
    assert result["check"]["verdict"] == "bit-exact"
    assert result["conditions"]["restored"] == ("stateless" in options)
    assert result["conditions"]["flush_mb"] == (2 if "--flush-mb" in options else 0)


def test_what_the_device_cannot_do_is_named(system):
    system.shared_capture(Scenario(system).usual().submitted())
    system.vkreplay("check", "cap", "--device", "LLVMpipe")
    assert "0 (llvmpipe" in system.vkreplay("run", "cap", "--device", "7", status=2).err
    assert "no memory" in system.vkreplay("run", "cap", "--memory", "gtt", status=3).err
    assert (
        "subgroup size 128" in system.vkreplay("run", "cap", "--subgroup-size", 128, status=3).err
    )
    assert "workgroups in y" in system.vkreplay("run", "cap", "--groups", "1,70000,1", status=3).err
    assert "absent.json" in system.vkreplay("run", "cap", "--driver", "absent.json", status=2).err


def test_driver_chooses_the_driver(system):
    system.shared_capture(Scenario(system).usual().submitted())
    system.env["VK_DRIVER_FILES"] = "/nowhere"
    assert system.json("run", "cap", status=3)["error"]["status"] == 3
    system.vkreplay("run", "cap", "--iterations", 1, "--driver", system.driver)


def test_outputs_are_dumped_and_the_check_can_be_skipped(system):
    system.shared_capture(Scenario(system).usual().submitted())
    options = ["--push", "factor=-4", "--iterations", 1, "--dump-outputs", "out"]
    assert system.json("run", "cap", *options, "--no-validate")["check"]["verdict"] == "not-checked"
    assert [path.name for path in (system.folder / "out").iterdir()] == ["set0-binding1.bin"]
    data = (system.folder / "out/set0-binding1.bin").read_bytes()
    assert len(data) == 1024 and struct.unpack_from("<f", data, 4 * 7) == (-8,)
    system.vkreplay("run", "cap", *options, status=1)


def test_invalid_spirv_is_refused(system):
    system.shared_capture(Scenario(system).usual().submitted())
    good = (system.folder / "cap/shader.spv").read_bytes()
    for data, complaint in [
        (b"#version 450\n", "not SPIR-V"),
        (good[:-4], "not valid SPIR-V"),
        (good[:-6], "cut short"),
    ]:
        (system.folder / "bad.spv").write_bytes(data)
        assert complaint in system.vkreplay("run", "cap", "--spirv", "bad.spv", status=2).err


def test_doctor(both):
    checks = {check["name"]: check for check in both.json("doctor")["checks"]}
    assert {checks[name]["status"] for name in ("loader", "drivers", "device 0", "layer")} == {"ok"}
    assert checks["layer"]["detail"] == str(built("lib/libVkLayer_vkreplay.so"))
    ill = {"VK_DRIVER_FILES": "/nowhere.json", "PATH": "/nowhere"}
    checks = {check["name"]: check for check in both.json("doctor", env=ill, status=3)["checks"]}
    assert (
        checks["drivers"]["status"] == "failed"
        and "mesa-vulkan-drivers" in checks["drivers"]["remedy"]
    )
    assert checks["VK_DRIVER_FILES"]["status"] == checks["glslc"]["status"] == "warning"


def test_doctor_finds_a_layer_that_the_loader_will_not_load(system):
    checks = system.json("doctor", env={"VK_LOADER_LAYERS_DISABLE": "*VKREPLAY*"}, status=3)[
        "checks"
    ]
    assert [check["name"] for check in checks if check["status"] == "failed"] == ["layer"]
