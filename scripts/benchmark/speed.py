"""Measures the size of captures and the time of each step, beside the minimum possible."""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Sequence

from player import one_dispatch
from results import table
from rig import PP512, Argument, Environment, Rig, execute, timed

COPY = """#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) readonly buffer In { uvec4 source[]; };
layout(binding = 1) writeonly buffer Out { uvec4 target[]; };
void main() {
  for (uint i = gl_GlobalInvocationID.x; i < count; i += 256 * 4096) target[i] = source[i] + 1;
}
"""


def median_s(command: Sequence[Argument], env: Environment = None) -> float:
    return statistics.median(timed(command, env) for _ in range(3))


def peak(command: Sequence[Argument]) -> tuple[float, float]:
    """The largest resident set of the command or a child, in MB, and the seconds that it took."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return usage.ru_maxrss * 1024 / 1e6, time.monotonic() - start


def megabytes_in(folder: Path) -> float:
    return int(execute(["du", "-sb", folder]).stdout.split()[0]) / 1e6


def matmul(rig: Rig) -> None:
    """The feed-forward matmul."""
    embed, ffn = map(int, rig.shape[:2])
    whole_set = rig.whole_set("IQ4_NL", "pp512")
    info = rig.find(whole_set, "matmul_iq4_nl", ffn * 512 * 4)
    bench, output = rig.bench("IQ4_NL", PP512), rig.work / "matmul"
    selector = ["--name", info["name"], "--groups", ",".join(map(str, info["groups"]))]
    capture: list[Argument] = [rig.program, "capture", "-o", output, "--force", *selector]
    execute([*capture, "--hash-outputs", "--", *bench])
    hashed_mb = megabytes_in(output)
    captured_s, alone_s = median_s([*capture, "--", *bench]), median_s(bench)
    floor: list[Argument] = [rig.test_program("floor"), output]
    run: list[Argument] = [rig.program, "run", output]
    # IQ4_NL weights, f16 activations and f32 results.
    inputs_mb = (embed * ffn * 18 / 32 + embed * 512 * 2) / 1e6
    tensors_mb = inputs_mb + ffn * 512 * 4 / 1e6
    floor_s = median_s(floor)
    count = len(list(whole_set.iterdir()))
    rows = [
        ["capture on disk", f"{megabytes_in(output):.1f} MB", f"{tensors_mb:.1f} MB of tensors"],
        ["with `--hash-outputs`", f"{hashed_mb:.1f} MB", f"{inputs_mb:.1f} MB of inputs"],
        ["`capture`", f"{captured_s:.2f} s", f"{alone_s:.2f} s for llama-bench alone"],
        ["`run`", f"{median_s(run):.2f} s", f"{floor_s:.2f} s for device, pipeline and upload"],
        [
            f"`check` of {count} captures",
            f"{median_s([rig.program, 'check', whole_set]):.2f} s",
            "",
        ],
        ["peak memory of `run`", f"{peak(run)[0]:.0f} MB", f"{peak(floor)[0]:.0f} MB"],
        [
            "peak memory of `capture`",
            f"{peak([*capture, '--', *bench])[0]:.0f} MB",
            f"{peak(bench)[0]:.0f} MB",
        ],
    ]
    title = f"{info['name']}, {info['groups']} groups, {info['memory_bytes'] / 1e6:.1f} MB bound"
    table(title, ["figure", "value", "floor"], rows)


def growth(rig: Rig) -> None:
    """A shader that reads half of its memory and writes the other half."""
    glsl = rig.work / "copy.comp"
    glsl.write_text(COPY)
    output = rig.work / "copy"
    # The test application's buffers are in host memory, so by default the replay's would be too.
    vram = ["--memory", "device"]
    rows = []
    for size_bytes in (33_300_000, 333_000_000):
        application = one_dispatch(rig, glsl, size_bytes, 4096, size_bytes // 16)
        commands: list[list[Argument]] = [
            application,
            [rig.program, "capture", "-o", output, "--force", *vram, "--", *application],
            [rig.test_program("floor"), output],
            [rig.program, "run", output, *vram],
        ]
        cells = ["{:.0f} MB, {:.2f} s".format(*peak(command)) for command in commands]
        rows.append([f"{2 * size_bytes / 1e6:.1f} MB", *cells])
    table("Peak memory and time", ["tensors", "application", "`capture`", "floor", "`run`"], rows)


def gfxreconstruct(rig: Rig) -> None:
    """Compares with GFXReconstruct, which records a whole run and cannot replay one dispatch."""
    bench = rig.bench("IQ4_NL", ["-p", "32", "-n", "8"])
    trace, output = rig.work / "trace/run.gfxr", rig.work / "beside"
    trace.parent.mkdir(exist_ok=True)
    theirs = {
        "VK_INSTANCE_LAYERS": "VK_LAYER_LUNARG_gfxreconstruct",
        "GFXRECON_CAPTURE_FILE": str(trace),
        "GFXRECON_CAPTURE_FILE_TIMESTAMP": "false",
    }
    alone_s = median_s(bench)
    rows = [["alone", alone_s, ""]]
    rows.append(
        [
            "GFXReconstruct, the whole run",
            median_s(bench, theirs),
            f"{trace.stat().st_size / 1e6:.1f} MB",
        ]
    )
    for name, options in (
        ("one matmul", ["--name", "matmul_iq4_nl*"]),
        ("every distinct dispatch", ["--each"]),
    ):
        capture: list[Argument] = [rig.program, "capture", "-o", output, "--force", *options]
        proved_s = median_s([*capture, "--", *bench])
        size = f"{megabytes_in(output):.1f} MB"
        rows.append([f"{name}, proved and trimmed", proved_s, size])
        plain_s = median_s([*capture, "--no-validate", "--no-profile", "--", *bench])
        rows.append([f"{name}, the layer alone", plain_s, f"{megabytes_in(output):.1f} MB"])
    table(
        "llama-bench -p 32 -n 8",
        ["", "time", "on disk"],
        [[name, f"{time_s:.2f} s", size] for name, time_s, size in rows],
    )
