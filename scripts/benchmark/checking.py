"""How long the checks take. The commands have only options that release 0.2.0 has."""

import json
import statistics
import time
from typing import Any

from player import one_dispatch
from results import table
from rig import Argument, Rig, execute

# It has floats, shared memory and a barrier, so that each check has work.
SMOOTH = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) readonly buffer In { uvec4 source[]; };
layout(binding = 1) writeonly buffer Out { vec4 target[]; };
shared vec4 tile[64];
void main() {
  const uint i = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x;
  tile[own] = i < count ? vec4(source[i] >> 20) : vec4(0);
  barrier();
  if (i < count) target[i] = 0.5 * (tile[own] + tile[(own + 1) % 64]);
}
"""
GROUP_BYTES = 64 * 16
SET_SIZE = 12


def statuses_in(result: Any) -> set[str]:
    entries = result.get("variants") or result.get("captures") or [result]
    return {one["status"] if "status" in one else one["check"]["verdict"] for one in entries}


def seconds_of(rig: Rig, arguments: list[Argument], expected: str) -> float:
    """A command that stops early would seem fast, so it must end with the expected result."""
    start = time.monotonic()
    done = execute([rig.program, *arguments, "--json"])
    seconds = time.monotonic() - start
    if (found := statuses_in(json.loads(done.stdout))) != {expected}:
        raise RuntimeError(f"{arguments} gave {found}, not {expected}: {done.stdout[:3000]}")
    return seconds


def checks(rig: Rig) -> None:
    glsl, variant = rig.work / "smooth.comp", rig.work / "smooth-variant.spv"
    glsl.write_text(SMOOTH.replace("% 64", "& 63"))
    execute(["glslc", "--target-env=vulkan1.2", glsl, "-o", variant])
    glsl.write_text(SMOOTH)

    def capture(name: str, size_bytes: int, dispatches: int = 1) -> Argument:
        groups = size_bytes // GROUP_BYTES
        fewer = range(groups - dispatches + 1, groups)
        command = one_dispatch(rig, glsl, size_bytes, groups, size_bytes // 16, more_groups=fewer)
        each = ["--each"] if dispatches > 1 else []
        rig.vkreplay("capture", "-o", rig.work / name, "--force", *each, "--", *command)
        return rig.work / name

    changed: list[Argument] = ["--spirv", variant]
    # A fixed number of samples keeps the machine's noise from deciding when timing stops.
    brief = ["--iterations", "10", "--no-history"]
    commands: list[tuple[str, list[Argument], str]] = []
    for name, size_bytes in [("32 KiB", 16 << 10), ("8 MiB", 4 << 20)][: 1 if rig.is_small else 2]:
        path = capture(f"smooth-{size_bytes}", size_bytes)
        commands += [
            (f"`compare` with all checks, {name}", ["compare", path, *changed, *brief], "ok"),
            (f"`sanitize`, {name}", ["sanitize", path], "bit-exact"),
        ]
    path = capture("smooth-set", 64 << 10, 2 if rig.is_small else SET_SIZE)
    commands += [
        ("`check` of a set", ["check", path], "ok"),
        ("`check` of a set with a variant", ["check", path, *changed], "ok"),
    ]
    rows = []
    for name, arguments, expected in commands:
        # The first run fills the driver's shader cache.
        _, *times_s = [seconds_of(rig, arguments, expected) for _ in range(1 + (rig.rounds or 3))]
        rows.append([name, f"{statistics.median(times_s):.3f} s", f"{min(times_s):.3f} s"])
    table("Checks", ["command", "median", "least"], rows)
