"""A Direct3D program under Wine, with the Linux layer and the Linux program."""

import shutil

import pytest

from harness import Bench
from later_runs import applied, optimize_with_rewrites
from wine import BUILD, PROGRAMS, WINE


@pytest.mark.parametrize("version, through", [(12, "vkd3d"), (11, "DXVK")])
def test_from_profile_to_optimize(tmp_path, machine, version, through):
    bench = Bench(tmp_path, "newest")
    bench.env.update(machine.env, WINE_D3D_CONFIG="renderer=vulkan", DXVK_LOG_PATH="none")
    bench.env["WINEDLLOVERRIDES"] += ";vulkan-1=b"
    shutil.copy(BUILD / "tests/direct3d.exe", tmp_path)
    if through == "DXVK":
        bench.env["WINEDLLOVERRIDES"] += ";d3d11,dxgi=n"
        for name in ("d3d11.dll", "dxgi.dll"):
            shutil.copy(WINE / f"root/usr/lib/dxvk/wine64/{name}.so", tmp_path / name)
    command = [PROGRAMS / "wine64", "direct3d.exe", version]
    assert ("DXVK" in bench.execute(*command).err) == (through == "DXVK")

    (row,) = bench.json("profile", "--", *command)["dispatches"]
    assert row["count"] == 24
    selection = ["--shader", row["shader"], "--occurrence", 3]
    (captured,) = bench.json("capture", "-o", "cap", *selection, "--", *command)["captures"]
    assert captured["check"]["verdict"] == "bit-exact"
    wider = ["--workgroup-size", 64, "--groups", 256, "--iterations", 2, "--quick"]
    (variant,) = bench.json("compare", "cap", *wider)["variants"]
    assert variant["check"]["verdict"] == "bit-exact"
    result = optimize_with_rewrites(bench, command, "--quick", "--no-wall-time")
    assert result["outcome"] == "faster" and applied(bench, command)
