"""What `sanitize` finds in real shaders and in those without a barrier, and how long it takes."""

import json
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Iterable

from corpus import FLASH, SCALAR, described, with_shape
from mutator import Mutator
from results import table
from rig import PP512, Argument, Rig, execute
from spirv import Module, Op
from tuning import NO_COOPMAT2

MATMULS: dict[str, dict[str, str]] = {"scalar": SCALAR, "KHR": NO_COOPMAT2, "NV": {}}
# Each is a filter of FFmpeg's, or the options of an encoder.
FFMPEG_RUNS = [
    *("avgblur_vulkan", "blackdetect_vulkan", "bwdif_vulkan", "chromaber_vulkan=2:2"),
    *("flip_vulkan", "gblur_vulkan", "interlace_vulkan", "nlmeans_vulkan=r=3:p=3"),
    *("scale_vulkan=24:24", "scdet_vulkan", "transpose_vulkan", "v360_vulkan"),
    *("split,blend_vulkan=all_mode=multiply", "split,overlay_vulkan", "split,xfade_vulkan"),
    "libplacebo=w=48:h=48:upscaler=ewa_lanczos:deband=1",
    "libplacebo=w=16:h=16:downscaler=ewa_lanczos:dithering=blue",
    "setparams=color_trc=smpte2084,libplacebo=color_trc=bt709:peak_detect=1",
    "libplacebo=extra_opts=error_diffusion=floyd-steinberg",
    *("-c:v ffv1_vulkan -slices 4", "-c:v ffv1_vulkan -slices 4 -coder range_tab"),
]


def one_of_each_pipeline(sets: Iterable[Path]) -> list[Path]:
    first: dict[str, Path] = {}
    for path in sorted(file.parent for one in sets for file in one.glob("*/capture.json")):
        capture = described(path)
        first.setdefault(json.dumps([capture["shader"], capture["pipeline"]]), path)
    return list(first.values())


def flash_pipelines(rig: Rig) -> list[Path]:
    """The pipelines of llama-bench with flash attention, on each of ggml's three paths."""
    small = with_shape(rig, "512 1024 2 1024")
    test = ["-p", "130", "-n", "2", "-t", "1", *FLASH]
    small.model("Q6_K")

    def capture(path: str) -> Path:
        return small.captures(f"faults-{path}", "Q6_K", test, "*", MATMULS[path])

    return one_of_each_pipeline(rig.in_parallel(capture, MATMULS))


def sanitized(rig: Rig, capture: Path, *options: Argument) -> Any:
    command: list[Argument] = [rig.program, "sanitize", "--json", "--timeout", "120", capture]
    return json.loads(execute([*command, *options], allowed=range(4)).stdout)


def faults_in(result: Any) -> list[Any]:
    return [one for one in result.get("findings", []) if not one["permitted"]]


def report_findings(rig: Rig, title: str, captures: list[Path]) -> None:
    rows = []
    for path, result in zip(captures, rig.in_parallel(partial(sanitized, rig), captures)):
        name = f"{path.parent.name}/{path.name}"
        rows += [[name, one["kind"], one["line"], one["message"]] for one in faults_in(result)]
        if "error" in result:
            rows.append([name, "error", "", result["error"]["message"]])
        rows += [[name, "failed", "", one] for one in result.get("not_checked", []) if "d: " in one]
    table(f"Faults in {len(captures)} pipelines of {title}", ["", "kind", "line", "finding"], rows)


def ggml_faults(rig: Rig) -> None:
    sets = [rig.captures("faults-IQ4_NL", "IQ4_NL", ["-p", "512", "-n", "2"], "*")]
    report_findings(rig, "ggml", flash_pipelines(rig) + one_of_each_pipeline(sets))


def ffmpeg_faults(rig: Rig) -> None:
    if rig.ffmpeg is None:
        raise RuntimeError("this section needs --ffmpeg")
    start = "-v error -nostdin -init_hw_device vulkan=v -filter_hw_device v"
    start += " -f lavfi -i testsrc=36x34 -frames 2"

    def capture(number: int) -> Path:
        run = FFMPEG_RUNS[number]
        options = f"-vf format=yuv420p,hwupload,{run},hwdownload,format=yuv420p"
        if run.startswith("-"):
            options = f"-vf format=gray,hwupload {run}"
        folder = rig.work / f"ffmpeg-{number}"
        command: list[Argument] = [rig.program, "capture", "-o", folder, "--each", "--"]
        if not folder.exists():
            arguments = f"{start} {options} -f null -".split()
            done = execute([*command, str(rig.ffmpeg), *arguments], allowed=range(4))
            if done.returncode != 0:
                print(f"{run}: {done.stderr[-300:]}")
        return folder

    sets = rig.in_parallel(capture, range(len(FFMPEG_RUNS)))
    report_findings(rig, "FFmpeg and libplacebo", one_of_each_pipeline(sets))


def barriers(rig: Rig) -> None:
    """Removes each barrier in turn. A barrier is named by its position in the SPIR-V, from 0."""
    folder = rig.work / "barriers"
    folder.mkdir(exist_ok=True)

    def removals(capture: Path) -> list[tuple[Path, int, Path, bool, int]]:
        module = Module((capture / "shader.spv").read_bytes())
        found = [one for one in module.instructions if one.op == Op.ControlBarrier]
        if not found:
            return []
        blocks = rig.vkreplay("branches", capture, "--no-source")["blocks"]
        reached = {one["block"] for one in blocks if one["invocations"] > 0}
        known = len(faults_in(sanitized(rig, capture)))
        jobs = []
        for number, barrier in enumerate(found):
            file = folder / f"{capture.parent.name}-{capture.name}-{number}.spv"
            file.write_bytes(module.replaced(barrier.offset, ()))
            jobs.append((capture, number, file, barrier.block in reached, known))
        return jobs

    def outcome(job: tuple[Path, int, Path, bool, int]) -> str:
        capture, _, file, is_reached, known = job
        if not is_reached:
            return "never executed"
        result = sanitized(rig, capture, "--spirv", file)
        if "error" in result:
            return "error"
        return "reported" if len(faults_in(result)) > known else "not reported"

    jobs = [job for found in rig.in_parallel(removals, flash_pipelines(rig)) for job in found]
    outcomes = rig.in_parallel(outcome, jobs)
    table("Removed barriers", ["outcome", "count"], Counter(outcomes).most_common())
    others: dict[tuple[str, str], list[int]] = {}
    for (capture, number, *_), what in zip(jobs, outcomes):
        if what != "never executed":
            others.setdefault((f"{capture.parent.name}/{capture.name}", what), []).append(number)
    table("By pipeline", ["", "outcome", "barriers"], [[*key, all] for key, all in others.items()])


def sanitize_cost(rig: Rig) -> None:
    """Each run gets new code, so that the driver's cache cannot have its instrumented forms."""
    headings = ["shader", "`sanitize` (target: 10)", "`compare --quick`", "`compare`"]
    for path, env in MATMULS.items():
        folder = rig.captures(f"cost-{path}", "IQ4_NL", PP512, "matmul_iq4_nl*", env)
        info = rig.find(folder, "matmul_iq4_nl", int(rig.shape[1]) * 512 * 4)
        variants = Mutator((Path(info["path"]) / "shader.spv").read_bytes()).equivalents()
        file = rig.work / "equivalent.spv"
        row = [f"{info['name']} ({path})"]
        for command, *options in (["sanitize"], ["compare", "--quick"], ["compare"]):
            file.write_bytes(next(variants))
            start = time.monotonic()
            rig.vkreplay(command, info["path"], "--spirv", file, *options)
            row.append(f"{time.monotonic() - start:.2f}")
        table("Seconds with a changed variant", headings, [row])
