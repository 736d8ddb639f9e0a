"""Captures the pipelines of llama-bench in many runs, and judges variants on those captures."""

import json
import random
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Optional, Sequence

from rig import Argument, Rig, execute
from tuning import NO_COOPMAT2

SCALAR = {**NO_COOPMAT2, "GGML_VK_DISABLE_COOPMAT": "1"}
FLASH = ["-fa", "1", "-d", "64"]
# Each has a name, a quantisation, options of llama-bench, and an environment.
SET_UPS: list[tuple[str, str, list[str], dict[str, str]]] = [
    ("default", "IQ4_NL", [], {}),
    ("flash", "Q6_K", FLASH, {}),
    ("khr", "IQ4_NL", FLASH, NO_COOPMAT2),
    ("scalar", "Q6_K", [], SCALAR),
]
# Each has a model's shape, a prompt size, and the occurrence to capture.
SIZES = [
    ("512 1024 2 1024", 32, 0),
    ("512 1024 2 1024", 37, 1),
    ("512 1024 2 1024", 130, 0),
    ("768 1280 2 1000", 19, 0),
    ("768 1280 2 1000", 64, 1),
    ("768 1280 2 1000", 300, 0),
]
MOST_OTHERS = 6
TIMEOUT_S = 20


@dataclass
class Pipeline:
    name: str
    shader: str
    robust: bool
    designated: Path  # Proved and trimmed, as `capture` leaves it.
    others: list[Path]  # Not trimmed.

    @property
    def code(self) -> bytes:
        return (self.designated / "shader.spv").read_bytes()


def described(capture: Path) -> Any:
    return json.loads((capture / "capture.json").read_text())


def judge(rig: Rig, captures: Sequence[Path], *options: Argument) -> list[Any]:
    """Returns the entries of `check`, one for each capture."""
    command: list[Argument] = [rig.program, "check", "--json", "--timeout", str(TIMEOUT_S)]
    result = json.loads(execute([*command, *captures, *options], allowed=range(4)).stdout)
    if "captures" not in result:
        raise RuntimeError(f"check {captures[0]} failed: {result['error']['message']}")
    entries: list[Any] = result["captures"]
    return entries


def explanation(entry: Any) -> str:
    """Says on one line why a variant has its status."""
    check = entry.get("check") or {}
    parts = [f"{one['kind']}: {one['message']}" for one in entry.get("findings", [])]
    parts += [(entry.get("error") or {}).get("message", ""), check.get("reason", "")]
    text = "; ".join(dict.fromkeys(filter(None, parts))) or check.get("verdict", "")
    return " ".join(text.split())


def with_shape(rig: Rig, shape: str) -> Rig:
    work = rig.work / shape.replace(" ", "x")
    work.mkdir(exist_ok=True)
    return replace(rig, work=work, shape=shape.split())


def capture_runs(rig: Rig) -> list[Path]:
    """Returns the captures of all runs, in the order of SIZES. Sets that exist are reused."""
    runs = []
    for shape, prompt, occurrence in SIZES:
        sized = with_shape(rig, shape)
        for name, quantisation, options, env in SET_UPS:
            test = ["-p", str(prompt), "-n", "2", "-t", "1", *options]
            command: list[Argument] = [
                *(rig.program, "capture", "-o", sized.work / f"{name}-p{prompt}", "--each"),
                *("--occurrence", str(occurrence), "--no-validate", "--no-profile", "--"),
                *sized.bench(quantisation, test),
            ]
            runs.append((sized.work / f"{name}-p{prompt}", command, env))

    def capture(run: tuple[Path, list[Argument], dict[str, str]]) -> list[Path]:
        folder, command, env = run
        if not folder.exists():
            # The status is 3 if some dispatches were left out of the set.
            done = execute(command, env, allowed=(0, 3))
            if not folder.exists():
                print(f"{folder.name} has no captures: {done.stderr[-500:]}")
        return sorted(path.parent for path in folder.glob("*/capture.json"))

    return [path for paths in rig.in_parallel(capture, runs) for path in paths]


def pipelines(rig: Rig) -> list[Pipeline]:
    """A pipeline's designated capture is its first. The others differ in grid or push constants."""
    shapes_by_pipeline: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in capture_runs(rig):
        capture = described(path)
        shapes = shapes_by_pipeline[json.dumps([capture["shader"], capture["pipeline"]])]
        shapes.setdefault(json.dumps([capture["groups"], capture["push_constants"]]), path)

    def prepare(paths: list[Path]) -> Optional[Pipeline]:
        first, *others = paths
        capture = described(first)
        designated = rig.work / "designated" / f"{first.parent.name}-{first.name}"
        if not designated.exists():
            shutil.copytree(first, designated)
        if not described(designated)["trimmed"]:
            done = execute([rig.program, "trim", designated], allowed=range(4))
            if done.returncode != 0:
                print(f"{designated.name} was not trimmed: {done.stdout} {done.stderr}".strip())
            if done.returncode == 1:
                return None
        robust = capture["pipeline"]["robustness"] is None and (
            "VkPhysicalDeviceFeatures.robustBufferAccess" in capture["device"]["features"]
        )
        others = random.Random(0).sample(others, min(len(others), MOST_OTHERS))
        return Pipeline(capture["name"], capture["shader"], robust, designated, others)

    groups = [list(shapes.values()) for shapes in shapes_by_pipeline.values()]
    return list(filter(None, rig.in_parallel(prepare, groups)))
