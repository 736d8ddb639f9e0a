"""Writes a script that makes the test application (tests/app) run one dispatch."""

import json
import random
import struct
from pathlib import Path
from typing import Sequence

from rig import Argument, Rig, execute

STORAGE_BUFFER, STORAGE_USAGE = 7, 0x20


def one_dispatch(
    rig: Rig,
    glsl: Path,
    size_bytes: int,
    groups: int,
    pushed: int,
    imported: bool = False,
    parts: int = 1,
    more_groups: Sequence[int] = (),
) -> list[Argument]:
    """Returns the command. Binding 0 repeats a megabyte of noise, and binding 1 starts empty.

    Each binding is an array of `parts` descriptors, which divide its buffer. The dispatch is
    repeated with each count of `more_groups`.
    """
    spirv, script = rig.work / f"{glsl.stem}.spv", rig.work / f"{glsl.stem}.json"
    execute(["glslc", "--target-env=vulkan1.2", glsl, "-o", spirv])
    steps: list[dict[str, object]] = []
    for name, data in (("in", random.Random(1).randbytes(1048583).hex()), ("out", "00" * 4096)):
        both: dict[str, object] = dict(size=size_bytes, imported=imported)
        steps += [
            dict(both, op="memory", id=f"{name} memory", data=data),
            dict(
                both, op="buffer", id=name, memory=f"{name} memory", usage=STORAGE_USAGE, offset=0
            ),
        ]
    part = size_bytes // parts
    ranges = [(name, n * part, part) for name in ("in", "out") for n in range(parts)]
    steps += [
        dict(op="set_layout", id="sets", bindings=[(n, STORAGE_BUFFER, parts, 0) for n in (0, 1)]),
        dict(op="layout", id="layout", sets=["sets"], push_bytes=4),
        dict(op="pipeline", id="work", name=glsl.stem, layout="layout", spirv=str(spirv)),
        dict(op="set", id="set", layout="sets"),
        dict(op="write", set="set", binding=0, type=STORAGE_BUFFER, ranges=ranges),
        dict(op="begin", cmd="cmd", usage=1),
        dict(op="push", cmd="cmd", layout="layout", data=struct.pack("<I", pushed).hex()),
        dict(op="bind_pipeline", cmd="cmd", pipeline="work"),
        dict(op="bind_sets", cmd="cmd", layout="layout", sets=["set"], offsets=[]),
    ]
    for count in (groups, *more_groups):
        steps.append(dict(op="dispatch", cmd="cmd", groups=[count, 1, 1]))
    steps += [dict(op="end", cmd="cmd"), dict(op="submit", cmds=["cmd"])]
    features = ["VK_EXT_external_memory_host"] if imported else []
    script.write_text(json.dumps({"features": features, "minor": 3, "steps": steps}))
    return [rig.test_program("player"), script]
