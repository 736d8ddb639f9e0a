"""What `optimize` gains in programs other than llama.cpp, and whether their output stays the same.

Each program writes its output to a file, and prints how long its work took.
"""

import math
import re
import statistics
from array import array
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Sequence

import whisper_model
from optimizing import START, added_to_start, applied, in_turns, median_text, run_optimize
from results import table
from rig import SOURCES, Argument, Rig, execute

FILTERS = {
    "transpose": "transpose_vulkan",
    "bwdif": "bwdif_vulkan",
    "gblur": "gblur_vulkan",
    "scale": "scale_vulkan=w=trunc(iw/3)*2:h=trunc(ih/3)*2",
    "nlmeans": "nlmeans_vulkan",
    "avgblur": "avgblur_vulkan",
}
LIBPLACEBO = "libplacebo=w=iw*2:h=ih*2:upscaler=ewa_lanczos:deband=1:dithering=none:format=yuv420p"
# The tolerance that `optimize` has by default.
MAX_NMSE = 1e-7
IDENTICAL, DIFFERS = "identical", "DIFFERS"


@dataclass
class Program:
    name: str
    # Takes a size, how often to do the work, and the file for the output.
    command: Callable[[str, int, Path], list[Argument]]
    sizes: list[str]  # Only the first is optimized.
    repeats: int
    writes_floats: bool = False


def sameness(plain: set[bytes], changed: set[bytes], writes_floats: bool) -> str:
    if len(plain) > 1:
        return f"{DIFFERS} between plain runs"
    if changed == plain:
        return IDENTICAL
    [expected] = plain
    if not writes_floats or {len(output) for output in changed} != {len(expected)}:
        return DIFFERS
    floats = array("f", expected)
    errors = [(math.dist(floats, array("f", one)) / math.hypot(*floats)) ** 2 for one in changed]
    is_near = all(error <= MAX_NMSE for error in errors)
    return f"{'within tolerance' if is_near else DIFFERS}, NMSE {max(errors):.1e}"


def compare_runs(rig: Rig, program: Program, size: str, folder: Path) -> tuple[float, str, str]:
    """Returns the ratio of GPU times, the gain in the program's own measure, and the sameness."""
    file = rig.work / "output"
    command = program.command(size, program.repeats, file)

    def run(side: Sequence[Argument]) -> tuple[float, bytes]:
        file.unlink(missing_ok=True)
        done = execute(side)
        seconds = re.search(r"(?:^seconds |rtime=)([\d.]+)", done.stdout + done.stderr, re.M)
        if seconds is None or not (output := file.read_bytes()):
            raise RuntimeError(f"{program.name} gave no time or no output: {done.stderr[-1000:]}")
        # Equal outputs then share their memory.
        return float(seconds[1]), outputs.setdefault(output, output)

    def gpu_time_ns(env: dict[str, str]) -> float:
        return float(rig.vkreplay("profile", "--light", "--", *command, env=env)["total_ns"])

    outputs: dict[bytes, bytes] = {}
    sides = [partial(run, side) for side in (command, applied(rig, folder, command))]
    # The first round fills the driver's shader cache, and counts only for the output.
    plain, changed = in_turns(sides, 1 + (rig.rounds or 8))
    gain = median_text([100 * (old / new - 1) for (old, _), (new, _) in zip(plain, changed)][1:])
    same = sameness({one for _, one in plain}, {one for _, one in changed}, program.writes_floats)
    profiled = [partial(gpu_time_ns, {"VKREPLAY_REPLACE": one}) for one in ("", str(folder))]
    ratios = [new / old for old, new in zip(*in_turns(profiled, min(rig.rounds or 3, 3)))]
    return statistics.median(ratios), gain, same


def measure(rig: Rig, programs: Sequence[Program]) -> list[list[float]]:
    """Returns each program's ratios of GPU times. Fails at the end if any one did."""
    all_ratios, failures = [], []
    for program in programs:
        folder, file = rig.work / f"optimize-{program.name}", rig.work / "output"
        once = program.command(program.sizes[0], 1, file)
        try:
            execute(once)
            command = program.command(program.sizes[0], program.repeats, file)
            result, seconds = run_optimize(rig, folder, command)
            runs = [compare_runs(rig, program, size, folder) for size in program.sizes]
            row = [seconds, len(result["changes"]), added_to_start(rig, folder, once)]
        except RuntimeError as error:
            failures.append(f"{program.name}: {error}")
            continue
        table(f"optimize: {program.name}", ["seconds", "changes", START], [row])
        rows = [
            [f"{'at' if size == program.sizes[0] else 'not optimized at'} {size}"]
            + [f"{ratio:.3f}", gain, same]
            for size, (ratio, gain, same) in zip(program.sizes, runs)
        ]
        table(f"apply: {program.name}", ["size", "GPU time", "its own speed", "output"], rows)
        all_ratios.append([ratio for ratio, _, _ in runs])
        failures += [f"{program.name}: the output {same}" for *_, same in runs if DIFFERS in same]
    if failures:
        raise RuntimeError("\n".join(failures))
    return all_ratios


def filter_program(rig: Rig, name: str, graph: str) -> Program:
    if rig.ffmpeg is None:
        raise RuntimeError("this section needs --ffmpeg")
    ffmpeg = rig.ffmpeg

    def command(size: str, frames: int, file: Path) -> list[Argument]:
        options = "-nostdin -nostats -benchmark -y -init_hw_device vulkan=v -filter_hw_device v"
        options += f" -f lavfi -i testsrc2={size} -frames {frames} -f hash -hash murmur3"
        options += f" -vf format=yuv420p,hwupload,{graph},hwdownload,format=yuv420p"
        return [ffmpeg, *options.split(), file]

    # The second size leaves partial workgroups. On lavapipe, transpose gives varying output for
    # a small frame that is not square.
    if rig.is_small:
        return Program(name, command, ["64x64", "38x38"], 6)
    return Program(name, command, ["1920x1080", "1366x770"], 60)


def ffmpeg_filters(rig: Rig) -> None:
    names = rig.filters or list(FILTERS)
    ratios = measure(rig, [filter_program(rig, name, FILTERS[name]) for name in names])
    row = [f"{statistics.geometric_mean(at_size):.3f}" for at_size in zip(*ratios)]
    title = f"GPU time of {', '.join(names)}: the geometric mean (target for all six: 0.6)"
    table(title, ["optimized size", "other size"], [row])


def libplacebo(rig: Rig) -> None:
    measure(rig, [filter_program(rig, "libplacebo", LIBPLACEBO)])


def vkfft(rig: Rig) -> None:
    def command(size: str, repeats: int, file: Path) -> list[Argument]:
        return [rig.installed("vkfft"), *size.split("x"), str(repeats), file]

    sizes, repeats = (["64x32", "48x20"], 6) if rig.is_small else (["2048x1024", "1080x720"], 500)
    measure(rig, [Program("VkFFT", command, sizes, repeats, writes_floats=True)])


def tensorflow_js(rig: Rig) -> None:
    def command(size: str, repeats: int, file: Path) -> list[Argument]:
        modules = rig.installed("node_modules")
        return ["node", SOURCES / "tfjs.cjs", modules, *size.split("x"), str(repeats), file]

    # A size is the number of images, their side, and the number of layers.
    sizes, repeats = (["1x16x1"], 6) if rig.is_small else (["16x224x5", "5x200x5"], 50)
    measure(rig, [Program("TensorFlow.js", command, sizes, repeats, writes_floats=True)])


def whisper(rig: Rig) -> None:
    def command(size: str, repeats: int, file: Path) -> list[Argument]:
        modules, model = rig.installed("node_modules"), rig.work / f"whisper-{size}.bin"
        if not model.exists():
            model.write_bytes(whisper_model.model_of(whisper_model.SIZES[size]))
        return ["node", SOURCES / "whisper.cjs", modules, model, str(repeats), file]

    measure(rig, [Program("whisper.cpp", command, ["toy" if rig.is_small else "base"], 6)])
