"""The byte stores of docs/tuning.md. The application is the tests' player, so build those too."""

import json
import random
import struct
from pathlib import Path

from rig import Rig, execute, microseconds, table

SHADER = Path(__file__).resolve().parents[2] / "docs/examples/byte_stores.comp"
WIDTH = 1024
STORAGE_BUFFER, STORAGE_USAGE = 7, 0x20


def script(spirv: Path) -> str:
    size = WIDTH * WIDTH
    steps: list[dict[str, object]] = []
    for name, data in (("tiled", random.Random(1).randbytes(4099).hex()), ("linear", "00")):
        memory = f"{name} memory"
        steps += [
            dict(op="memory", id=memory, size=size, data=data, imported=True),
            dict(op="buffer", id=name, memory=memory, size=size, usage=STORAGE_USAGE, offset=0)
            | dict(imported=True),
        ]
    ranges = [("tiled", 0, None), ("linear", 0, None)]
    steps += [
        dict(op="set_layout", id="sets", bindings=[(n, STORAGE_BUFFER, 1, 0) for n in (0, 1)]),
        dict(op="layout", id="layout", sets=["sets"], push_bytes=4),
        dict(op="pipeline", id="untile", name="untile", layout="layout", spirv=str(spirv)),
        dict(op="set", id="set", layout="sets"),
        dict(op="write", set="set", binding=0, type=STORAGE_BUFFER, ranges=ranges),
        dict(op="begin", cmd="cmd", usage=1),
        dict(op="push", cmd="cmd", layout="layout", data=struct.pack("<I", WIDTH).hex()),
        dict(op="bind_pipeline", cmd="cmd", pipeline="untile"),
        dict(op="bind_sets", cmd="cmd", layout="layout", sets=["set"], offsets=[]),
        dict(op="dispatch", cmd="cmd", groups=[size // 64, 1, 1]),
        dict(op="end", cmd="cmd"),
        dict(op="submit", cmds=["cmd"]),
    ]
    return json.dumps({"features": ["VK_EXT_external_memory_host"], "minor": 3, "steps": steps})


def byte_stores(rig: Rig) -> None:
    spirv, steps, capture = (rig.work / name for name in ("untile.spv", "untile.json", "untile"))
    execute(["glslc", "--target-env=vulkan1.2", SHADER, "-o", spirv])
    steps.write_text(script(spirv))
    player = rig.program.parent.parent / "tests/player"
    rig.vkreplay("capture", "-o", capture, "--force", "--", player, steps)
    rows = []
    for memory in ("app", "device"):
        options = ["--glsl", str(SHADER), "-D", "NATIVE=1", "--memory", memory, "--budget", "2"]
        result = rig.vkreplay("compare", capture, *options)
        native = result["variants"][0]
        times = [microseconds(side["time_ns"]["median"]) for side in (result["baseline"], native)]
        ratio = f"{native['time_ratio']:.4f}, {native['verdict']}"
        rows.append([result["conditions"]["memory"][-1], *times, ratio, native["check"]["verdict"]])
    table("A million byte stores", ["memory", "compare-exchange", "8-bit", "ratio", "output"], rows)
