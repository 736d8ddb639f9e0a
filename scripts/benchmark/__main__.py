"""Measure the figures of docs/performance.md on this machine, and print them as Markdown."""

import argparse
import math
import os
import sys
import time
from pathlib import Path
from typing import Callable

import application
import capturing
import checking
import emulator
import false_alarms
import faults
import inside
import large_runs
import memory
import mutants
import optimizing
import other_programs
import results
import serving
import speed
import tuning
import whole_runs
from rig import Rig, execute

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
    "find-speed": whole_runs.find_speed,
    "find-all": whole_runs.find_all,
    "find-differs": whole_runs.find_differs,
    "byte-stores": emulator.byte_stores,
    "every-shader": inside.every_shader,
    "instrumented": inside.instrumented,
    "pgo": inside.pgo,
    "mutants": mutants.mutants,
    "false-alarms": false_alarms.false_alarms,
    "checks": checking.checks,
    "sanitize-cost": faults.sanitize_cost,
    "ggml-faults": faults.ggml_faults,
    "ffmpeg-faults": faults.ffmpeg_faults,
    "barriers": faults.barriers,
    "optimize": optimizing.optimize,
    "optimize-prompts": serving.optimize_prompts,
    "optimize-generation": serving.optimize_generation,
    "optimize-server": serving.optimize_server,
    "optimize-ffmpeg": other_programs.ffmpeg_filters,
    "optimize-libplacebo": other_programs.libplacebo,
    "optimize-vkfft": other_programs.vkfft,
    "optimize-whisper": other_programs.whisper,
    "optimize-tfjs": other_programs.tensorflow_js,
    "unmatched-rules": optimizing.unmatched_rules,
}


# Two runs can be compared only if they agree in these.
CONDITIONS = ["shape", "workload", "filter", "time_limit", "mutants", "seed", "rounds", "small"]


def option_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 scripts/benchmark", description=__doc__)
    parser.add_argument("--llama", type=Path, help="the folder with llama-bench")
    parser.add_argument("--work", type=Path, help="a folder for models and captures (5 GB)")
    parser.add_argument(
        "--vkreplay", type=Path, default=Path("build/bin/vkreplay"), help="the program to measure"
    )
    parser.add_argument(
        "--test-programs",
        type=Path,
        metavar="DIR",
        help="the folder tests/ of a build (default: that of --vkreplay)",
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="for the results (default: WORK/results.json)"
    )
    parser.add_argument(
        "--compare", type=Path, nargs=2, metavar="FILE", help="only compare two files of results"
    )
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
        help="as in dense,scalar,pp512 for optimize, dense,KHR for optimize-prompts and"
        " optimize-generation, or dense,KHR,4 for optimize-server",
    )
    parser.add_argument("--programs", type=Path, metavar="DIR", help="from get-programs.sh")
    parser.add_argument(
        "--filter",
        action="append",
        default=[],
        choices=other_programs.FILTERS,
        help="for the section optimize-ffmpeg; several may be given (default: all)",
    )
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="runs of each command, in checks and optimize*"
    )
    parser.add_argument(
        "--small", action="store_true", help="tiny sizes, only to try checks and optimize-*"
    )
    group = parser.add_argument_group("for mutants, false-alarms, optimize* and find-differs")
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
    return parser


def rig_of(options: argparse.Namespace) -> Rig:
    program = options.vkreplay.resolve()
    return Rig(
        program=program,
        llama=options.llama and options.llama.resolve(),
        work=options.work.resolve(),
        shape=options.shape,
        ggml_build=options.ggml_build,
        ffmpeg=options.ffmpeg,
        jobs=options.jobs,
        time_limit_s=options.time_limit,
        mutant_count=options.mutants,
        seed=options.seed,
        workloads=options.workload,
        test_programs=(options.test_programs or program.parent.parent / "tests").resolve(),
        other_programs=options.programs and options.programs.resolve(),
        filters=options.filter,
        rounds=options.rounds,
        is_small=options.small,
    )


def run_sections(options: argparse.Namespace) -> int:
    rig = rig_of(options)
    rig.work.mkdir(parents=True, exist_ok=True)
    file = options.json or rig.work / "results.json"
    # A file that cannot take the results is refused before any work.
    if file.exists():
        results.read_sections(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    conditions = {name: str(getattr(options, name)) for name in CONDITIONS}
    conditions["driver"] = os.getenv("VK_DRIVER_FILES") or os.getenv("VK_ICD_FILENAMES") or "any"
    version = execute([rig.program, "--version"]).stdout.strip()
    status = 0
    for name in options.sections or SECTIONS:
        start, problem = time.monotonic(), None
        try:
            SECTIONS[name](rig)
        except (RuntimeError, LookupError, OSError) as error:
            problem = f"{type(error).__name__}: {error}"
            print(f"{name} failed: {problem}", file=sys.stderr)
            status = 1
        facts = {"vkreplay": version, "options": conditions, "error": problem}
        results.save_section(file, name, {**facts, "seconds": time.monotonic() - start})
    return status


def main() -> int:
    parser = option_parser()
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    if not options.work and not options.compare:
        parser.error("give --work or --compare")
    try:
        if not options.compare:
            return run_sections(options)
        results.compare(options.compare)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main())
