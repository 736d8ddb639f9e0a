"""Measures what very long profiles and very large searches cost vkreplay itself."""

import json
import os
import random
import struct
import subprocess
from pathlib import Path
from typing import Sequence

from player import one_dispatch
from results import table
from rig import Argument, Rig, execute

# The layout of the log is in common/format/profile_log.h.
BLOCK = struct.Struct("<IHHQQ")
RUN = struct.Struct("<QQII")
ENTRY = struct.Struct("<IIQdd")
DEVICE, SHAPE, ARGUMENTS, RUN_KIND = range(4)
DISPATCHES = 10_000_000

SHADER = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) readonly buffer In { uint source[]; };
layout(binding = 1) writeonly buffer Out { uint target[]; };
layout(constant_id = 0) const uint LIMIT = 64;
void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < max(count, min(LIMIT, 64))) target[i] = source[i] + 1;
}
"""


def tiny_application(rig: Rig) -> list[Argument]:
    glsl = rig.work / "tiny.comp"
    glsl.write_text(SHADER)
    return one_dispatch(rig, glsl, 4096, 1, 64)


def real_blocks(rig: Rig) -> dict[int, bytes]:
    """The body of each kind of block, from a log that the layer writes."""
    log = rig.work / "short.log"
    log.unlink(missing_ok=True)
    execute(tiny_application(rig), {**rig.layer_environment(), "VKREPLAY_PROFILE": str(log)})
    data, bodies = log.read_bytes(), {}
    while data:
        _, _, kind, _, size = BLOCK.unpack_from(data)
        bodies[kind], data = data[BLOCK.size : BLOCK.size + size], data[BLOCK.size + size :]
    return bodies


def write_log(
    path: Path, real: dict[int, bytes], count: int, shapes: int, per_run: int, push_kinds: int
) -> None:
    """Repeats the real dispatch, with other grids, push constants and times."""
    generator = random.Random(1)
    with path.open("wb") as file:

        def block(kind: int, body: bytes) -> None:
            file.write(BLOCK.pack(0x4C524B56, 1, kind, 1, len(body)) + body)

        block(DEVICE, real[DEVICE])
        for shape in range(shapes):
            changes = {"id": shape, "groups": [shape + 1, 1, 1]}
            block(SHAPE, json.dumps({**json.loads(real[SHAPE]), **changes}).encode())
        for first in range(0, count, per_run):
            entries = [RUN.pack(first, first * 2000, 0, 0)]
            for i in range(first, min(first + per_run, count)):
                if i < push_kinds:
                    block(ARGUMENTS, struct.pack("<QQI", i, 4, i) + real[ARGUMENTS][20:])
                time_ns = 1000 + 900 * generator.random()
                entries.append(ENTRY.pack(i % shapes, 1, i % push_kinds, i * 2000, time_ns))
            block(RUN_KIND, b"".join(entries))


def cost(command: Sequence[Argument]) -> tuple[float, float, float]:
    """Peak MB, CPU seconds of the process itself, and CPU seconds with its children."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        # The process is not reaped yet, so its own times can still be read.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    own_s = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return usage.ru_maxrss * 1024 / 1e6, own_s, usage.ru_utime + usage.ru_stime


def large_profile(rig: Rig) -> None:
    real, log, trace = real_blocks(rig), rig.work / "large.log", rig.work / "trace.json"
    read: list[Argument] = [rig.program, "profile", "--log", log]
    rows = []
    for name, shapes, per_run, push_kinds in (
        ("400 shapes, 400 dispatches a submission", 400, 400, 2000),
        ("1 shape, 1 dispatch a submission, new push constants each time", 1, 1, DISPATCHES),
    ):
        write_log(log, real, DISPATCHES, shapes, per_run, push_kinds)
        cells = ["{:.0f} MB, {:.1f} s".format(*cost(c)) for c in (read, [*read, "--trace", trace])]
        rows.append([name, f"{log.stat().st_size / 1e6:.0f} MB", *cells])
        log.unlink()
        trace.unlink()
    headings = ["run", "log", "`profile --log`", "with `--trace`"]
    table(f"Peak memory and CPU time for {DISPATCHES:,} dispatches", headings, rows)


def large_search(rig: Rig) -> None:
    capture = rig.work / "tiny"
    rig.vkreplay("capture", "-o", capture, "--force", "--", *tiny_application(rig))
    rows = []
    for count in (200, 2000):
        # The space is larger than the budget, so that choosing the candidates is measured too.
        space = ["--spec", f"LIMIT=1..{2 * count}", "--max-candidates", str(count)]
        quick = ["--iterations", "1", "--quick", "--restart"]
        peak_mb, own_s, all_s = cost([rig.program, "tune", capture, *space, *quick])
        rows.append([count, f"{own_s:.2f} s", f"{all_s:.1f} s", f"{peak_mb:.0f} MB"])
    table("`tune`", ["candidates", "its own CPU time", "with the replays", "peak memory"], rows)
