"""Measures the byte-store experiment of docs/tuning.md."""

from pathlib import Path

from player import one_dispatch
from results import table
from rig import Rig, microseconds

SHADER = Path(__file__).resolve().parents[2] / "docs/examples/byte_stores.comp"
WIDTH = 1024


def untile(rig: Rig) -> Path:
    capture = rig.work / "untile"
    command = one_dispatch(rig, SHADER, WIDTH**2, WIDTH**2 // 64, WIDTH, imported=True)
    rig.vkreplay("capture", "-o", capture, "--force", "--", *command)
    return capture


def byte_stores(rig: Rig) -> None:
    capture = untile(rig)
    rows = []
    for memory in ("app", "device"):
        options = ["--glsl", str(SHADER), "-D", "NATIVE=1", "--memory", memory, "--budget", "2"]
        result = rig.vkreplay("compare", capture, *options)
        native = result["variants"][0]
        times = [microseconds(side["time_ns"]["median"]) for side in (result["baseline"], native)]
        ratio = f"{native['time_ratio']:.4f}, {native['verdict']}"
        rows.append([result["conditions"]["memory"][-1], *times, ratio, native["check"]["verdict"]])
    table("A million byte stores", ["memory", "compare-exchange", "8-bit", "ratio", "output"], rows)
