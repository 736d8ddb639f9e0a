"""Measure the figures of docs/performance.md on this machine, and print them as Markdown."""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import Callable

import application
import capturing
import emulator
import false_alarms
import faults
import inside
import large_runs
import memory
import mutants
import optimizing
import speed
import tuning
import whole_runs
from rig import Rig

SECTIONS: dict[str, Callable[[Rig], None]] = {
    "every-dispatch": capturing.every_dispatch,
    "matmul": speed.matmul,
    "growth": speed.growth,
    "large": memory.large,
    "heap": memory.heap,
    "gfxreconstruct": speed.gfxreconstruct,
    "waiting": capturing.waiting,
    "verdicts": tuning.verdicts,
    "padding": tuning.padding,
    "tune": tuning.tune,
    "edit-to-verdict": tuning.edit_to_verdict,
    "large-search": large_runs.large_search,
    "large-profile": large_runs.large_profile,
    "timer": application.timer,
    "overhead": application.overhead,
    "replay": application.replay,
    "predictions": application.predictions,
    "overlap-predictions": application.overlap_predictions,
    "token": whole_runs.token,
    "find-nan": whole_runs.find_nan,
    "find-differs": whole_runs.find_differs,
    "byte-stores": emulator.byte_stores,
    "every-shader": inside.every_shader,
    "instrumented": inside.instrumented,
    "pgo": inside.pgo,
    "mutants": mutants.mutants,
    "false-alarms": false_alarms.false_alarms,
    "sanitize-cost": faults.sanitize_cost,
    "ggml-faults": faults.ggml_faults,
    "ffmpeg-faults": faults.ffmpeg_faults,
    "barriers": faults.barriers,
    "optimize": optimizing.optimize,
    "unmatched-rules": optimizing.unmatched_rules,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 scripts/benchmark", description=__doc__)
    parser.add_argument("--llama", type=Path, required=True, help="the folder with llama-bench")
    parser.add_argument(
        "--work", type=Path, required=True, help="a folder for models and captures (5 GB)"
    )
    parser.add_argument("--vkreplay", type=Path, default=Path("build/bin/vkreplay"))
    parser.add_argument(
        "--shape",
        nargs=4,
        default=["4096", "14336", "4", "32000"],
        metavar=("EMBED", "FFN", "LAYERS", "VOCAB"),
    )
    parser.add_argument("--ggml-build", type=Path, help="a build folder of the same ggml")
    parser.add_argument("--ffmpeg", type=Path, help="an FFmpeg with Vulkan and libplacebo")
    parser.add_argument(
        "--workload",
        action="append",
        default=[],
        help="for the section optimize, as in dense,scalar,pp512; several may be given",
    )
    group = parser.add_argument_group("for mutants, false-alarms, optimize and find-differs")
    group.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at a time")
    group.add_argument(
        "--time-limit",
        type=float,
        default=math.inf,
        metavar="SECONDS",
        help="a section starts no more checks after this time, and reports what it has",
    )
    group.add_argument("--mutants", type=int, default=1000, metavar="N", help="how many to make")
    group.add_argument("--seed", type=int, default=0, help="chooses the mutants")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    options.work.mkdir(parents=True, exist_ok=True)
    rig = Rig(
        options.vkreplay.resolve(),
        options.llama.resolve(),
        options.work.resolve(),
        options.shape,
        options.ggml_build,
        options.ffmpeg,
        options.jobs,
        options.time_limit,
        options.mutants,
        options.seed,
        options.workload,
    )
    status = 0
    for name in options.sections or SECTIONS:
        try:
            SECTIONS[name](rig)
        except (RuntimeError, LookupError) as error:
            print(f"{name} failed: {error!r}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
