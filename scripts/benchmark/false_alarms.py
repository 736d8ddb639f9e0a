"""Whether right variants pass the deeper checks, and how much time those checks take."""

import math
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

from corpus import SCALAR, Pipeline, described, explanation, judge, pipelines, with_shape
from emulator import SHADER, untile
from mutator import Mutator
from results import table
from rig import PP512, Argument, Rig, execute, replace_in
from tuning import PADDING, matmuls

ROUNDING = ["--nmse", "1e-7"]
TUTORIAL_EDIT = [
    *("-e", r"s/sum += \(dot(unpack(bits), .*\);/const float low = \1;/"),
    *("-e", "s/sum += dot(unpack(bits >> 16)/sum += low + dot(unpack(bits >> 16)/"),
]


@dataclass
class Case:
    group: str
    capture: Path
    options: list[Argument]
    expected: str = "ok"
    # For a candidate of a search. It is a right variant only if the captured inputs say so.
    may_be_wrong: bool = False


def constants(capture: Path) -> dict[int, int]:
    entries = described(capture)["pipeline"]["specialization"]
    return {one["id"]: int.from_bytes(bytes.fromhex(one["data"]), "little") for one in entries}


def respecialized(capture: Path, new: dict[int, int], tile_ids: list[int]) -> list[Argument]:
    """The options for other constants. `tile_ids` are those that divide the grid's x and y."""
    old, groups = constants(capture), described(capture)["groups"]
    for axis, tile in enumerate(tile_ids):
        groups[axis] = math.ceil(groups[axis] * old[tile] / new[tile])
    specs = [f"--spec={key}={value}" for key, value in new.items()]
    return [*specs, "--groups", ",".join(map(str, groups)), *ROUNDING]


def optimised(rig: Rig, found: list[Pipeline]) -> Iterator[Case]:
    def optimise(pipeline: Pipeline) -> Optional[Path]:
        file = rig.work / "optimised" / f"{pipeline.designated.name}.spv"
        file.parent.mkdir(exist_ok=True)
        try:
            flags = ["-O", "--scalar-block-layout"]
            execute(["spirv-opt", *flags, pipeline.designated / "shader.spv", "-o", file])
        except RuntimeError as error:
            print(f"spirv-opt fails on {pipeline.name}: {str(error)[-300:]}")
            return None
        return file

    # These come last, so that a time limit leaves out no shader before it leaves out them.
    second_captures = []
    for pipeline, file in zip(found, rig.in_parallel(optimise, found)):
        if file:
            group = "spirv-opt -O"
            if file.read_bytes() == pipeline.code:
                # ggml has optimised this one already, and the same bytes would test nothing.
                file.write_bytes(next(Mutator(pipeline.code).equivalents(), pipeline.code))
                group += ", and two operands swapped"
            yield Case(group, pipeline.designated, ["--spirv", file])
            second_captures += [Case(group, one, ["--spirv", file]) for one in pipeline.others[:1]]
    yield from second_captures


def flash_attention(found: list[Pipeline]) -> Iterator[Case]:
    """Push constant 92 is the scale of the attention scores."""
    for pipeline in found:
        if pipeline.name.startswith("flash_attn"):
            options: list[Argument] = ["--push", "92=5.0", *ROUNDING]
            yield Case("flash attention, another scale", pipeline.designated, options, "wrong")


def mat_vecs(found: list[Pipeline]) -> Iterator[Case]:
    """Constant 0 is BLOCK_SIZE, and constant 1 is NUM_ROWS."""
    for pipeline in found:
        if pipeline.name.startswith(("mul_mat_vec_q", "mul_mat_vec_iq")):
            capture = pipeline.designated
            old = constants(capture)
            for rows in sorted({1, 2, 4, 8} - {old[1]}):
                yield Case("mat-vec, NUM_ROWS", capture, respecialized(capture, {1: rows}, [1]))
            for size in sorted({32, 64, 128, 256} - {old[0]}):
                options = respecialized(capture, {0: size, 1: 4}, [1])
                yield Case("mat-vec, BLOCK_SIZE", capture, options, may_be_wrong=True)


def scalar_matmuls(rig: Rig) -> Iterator[Case]:
    """The constants are BLOCK_SIZE, BM, BN, WM and WN. Constant 10 is the subgroup size."""
    sized = with_shape(rig, "2048 8192 2 1024")
    model = sized.work / "Q4_K_M.gguf"
    if not model.exists():
        execute([rig.llama_program("llama-quantize"), sized.model("F16"), model, "Q4_K_M"])
    folder = sized.captures("scalar", "Q4_K_M", [*PP512, "-fa", "1"], "matmul_q*", SCALAR)
    for capture in sorted(path.parent for path in folder.glob("*/capture.json")):
        winner = {0: 8 * constants(capture)[10], 1: 64, 2: 128, 4: 32, 5: 32}
        yield Case("scalar matmul, tuned", capture, respecialized(capture, winner, [1, 2]))


def documented(rig: Rig) -> Iterator[Case]:
    """The variants of the README, the tutorial and docs/tuning.md that need no llama.cpp."""
    matvec = rig.work / "tutorial"
    rig.vkreplay("capture", "-o", matvec, "--force", "--", rig.program.parent / "vkreplay-example")
    execute(["sed", "-i", *TUTORIAL_EDIT, rig.vkreplay("source", matvec)["main"]])
    yield Case("tutorial", matvec, ["--edited", "--nmse", "1e-10"])
    for threads in (8, 16, 32, 64):
        for rows in (1, 2, 4):
            specs = [f"--spec=THREADS={threads}", f"--spec=ROWS={rows}", f"--groups={1024 // rows}"]
            yield Case("tutorial", matvec, [*specs, "--nmse", "1e-10"])
    yield Case("byte stores", untile(rig), ["--glsl", SHADER, "-D", "NATIVE=1"])


def paddings(rig: Rig) -> Iterator[Case]:
    """A padding of 2 breaks a rule of Vulkan, so it is not a right edit."""
    for source in rig.recover(matmuls(rig))["captures"]:
        replace_in(Path(source["main"]), PADDING[0], PADDING[0].replace("4", "PAD"))
        for padding in (0, 8):
            yield Case("mul_mm.comp, padding", Path(source["path"]), ["-D", f"PAD={padding}"])


def false_alarms(rig: Rig) -> None:
    start = time.monotonic()
    found = pipelines(rig)
    makers = {
        "flash attention": flash_attention(found),
        "scalar matmul": scalar_matmuls(rig),
        "tutorial and byte stores": documented(rig),
        "padding": paddings(rig) if rig.ggml_build else iter(()),
        "mat-vec": mat_vecs(found),
        "spirv-opt": optimised(rig, found),
    }

    def make(name: str) -> list[Case]:
        made: list[Case] = []
        try:
            for case in makers[name]:
                made.append(case)
        except RuntimeError as error:
            print(f"The cases for {name} are incomplete: {error}")
        if not made:
            print(f"There are no cases for {name}.")
        return made

    def run(case: Case) -> tuple[str, str]:
        """Returns the status, and its reason if the status is not the expected one."""
        if time.monotonic() - start > rig.time_limit_s:
            return "left out for lack of time", ""
        try:
            (entry,) = judge(rig, [case.capture], *case.options)
            note = ""
            if entry["status"] in ("wrong", "suspect") and "--spirv" in case.options:
                # The optimiser may change how floats are rounded.
                note = f"; with --nmse 1e-7 it is {rounded(case)}"
        except RuntimeError as error:
            return "error", " ".join(str(error).split())
        if case.may_be_wrong and entry["check"]["verdict"] == "differs":
            return "wrong on the captured inputs", ""
        unexpected = entry["status"] != case.expected
        return entry["status"], explanation(entry) + note if unexpected else ""

    def rounded(case: Case) -> Any:
        return judge(rig, [case.capture], *case.options, *ROUNDING)[0]["status"]

    cases = [case for made in rig.in_parallel(make, makers) for case in made]
    results = rig.in_parallel(run, cases)
    counts: dict[tuple[str, str], Counter[str]] = {}
    alarms = []
    for case, (status, reason) in zip(cases, results):
        counts.setdefault((case.group, case.expected), Counter())[status] += 1
        if reason:
            options = " ".join(str(word) for word in case.options if not isinstance(word, Path))
            alarms.append([case.capture.relative_to(rig.work), options, status, reason])
    table(
        f"Variants whose status is known, of {len({one.shader for one in found})} shaders",
        ["variants", "expected", "statuses"],
        [[*key, ", ".join(f"{n} {s}" for s, n in seen.items())] for key, seen in counts.items()],
    )
    table(f"{len(alarms)} unexpected statuses", ["capture", "variant", "status", "reason"], alarms)
