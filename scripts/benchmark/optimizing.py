"""What `optimize` gains in llama-bench, beside an exhaustive search of spaces written by hand."""

import json
import math
import shutil
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, Sequence

from corpus import SCALAR, described, with_shape
from results import table
from rig import PP512, TG128, Argument, Environment, Result, Rig, execute, timed
from tuning import NO_COOPMAT2

MODELS = {"dense": "", "GQA": "2048 8192 4 32000 4", "experts": "2048 2048 4 32000 4 8"}
PATHS: dict[str, dict[str, str]] = {"scalar": SCALAR, "KHR": NO_COOPMAT2, "NV": {}}
TESTS = {"pp512": PP512, "pp512-fa": [*PP512, "-fa", "1"], "tg128": TG128}
DEFAULT_WORKLOADS = [
    *(f"{model},{path},pp512" for model in MODELS for path in ("scalar", "KHR")),
    *("dense,NV,pp512", "dense,NV,tg128"),
]
START = "`apply` adds to a start (target: 0.1 s)"
REPORTED = ["gpu_time", "running_time"]
TILES = [
    *("--spec", "0={spec10*spec1/spec4*spec2/spec5}", "--spec", "1=64,128"),
    *("--groups", "ceil(groups_x*captured_spec1/spec1),ceil(groups_y*captured_spec2/spec2)"),
]
BY_HAND = {
    "scalar": [
        *("--spec=2=64,128", "--spec=4=32,64", "--spec=5=32,64", "--spec=6=1,2", "--spec=7=2,4"),
        *(*TILES, "--where", "spec0 >= 128 && spec0 <= 256"),
    ],
    "KHR": [
        *("--spec=2=32..128:*2", "--spec=4=16..64:*2", "--spec=5=16..64:*2"),
        *(*TILES, "--where", "spec0 >= 64 && spec0 <= 512 && spec2 >= spec5"),
    ],
}


def median_text(changes: Sequence[float]) -> str:
    """The median and its 95% interval, which holds for any distribution from six values on."""
    ordered, count = sorted(changes), len(changes)
    outside = 0
    while sum(math.comb(count, k) for k in range(outside + 2)) <= 0.025 * 2**count:
        outside += 1
    low, high = ordered[outside], ordered[-1 - outside]
    return f"{statistics.median(ordered):+.1f}% ({low:+.1f} to {high:+.1f})"


def in_turns(sides: Sequence[Callable[[], Result]], rounds: int) -> list[list[Result]]:
    """Returns the results of each side. Each round starts with another one."""
    results: list[list[Result]] = [[] for _ in sides]
    for number in range(rounds):
        for side in ((number + step) % len(sides) for step in range(len(sides))):
            results[side].append(sides[side]())
    return results


def applied(rig: Rig, folder: Path, command: Sequence[Argument]) -> list[Argument]:
    return [rig.program, "apply", folder, "--", *command]


def gains(
    rig: Rig, folders: Sequence[Path], command: Sequence[Argument], env: Environment, rounds: int
) -> list[str]:
    """llama-bench's own tokens/s under `apply` of each folder, in interleaved rounds of runs."""

    def speed_of(side: Sequence[Argument]) -> float:
        return statistics.mean(rig.tokens_per_s(side, env))

    sides = [command, *(applied(rig, folder, command) for folder in folders)]
    speeds = in_turns([partial(speed_of, side) for side in sides], rig.rounds or rounds)
    return [
        median_text([100 * (speed / plain - 1) for speed, plain in zip(own, speeds[0])])
        for own in speeds[1:]
    ]


def added_to_start(
    rig: Rig, folder: Path, command: Sequence[Argument], env: Environment = None
) -> str:
    """`command` does its work once. An untimed run first fills the driver's shader cache."""
    sides = [partial(timed, side, env) for side in (command, applied(rig, folder, command))]
    in_turns(sides, 1)
    plain, changed = in_turns(sides, rig.rounds or 9)
    return f"{statistics.median(new - old for old, new in zip(plain, changed)):+.3f} s"


def run_optimize(
    rig: Rig,
    folder: Path,
    command: Sequence[Argument],
    env: Environment = None,
    more_options: Sequence[str] = (),
) -> tuple[Any, str]:
    """Starts afresh. Returns the result and the seconds, and keeps the text in output.txt."""
    for earlier in (folder, Path(f"{folder}.captures")):
        shutil.rmtree(earlier, ignore_errors=True)
    start = time.monotonic()
    options: list[Argument] = ["-o", folder, *rig.limit_option(), *more_options]
    done = execute([rig.program, "optimize", *options, "--", *command], env)
    seconds = f"{time.monotonic() - start:.0f}"
    (folder / "output.txt").write_text(done.stderr + done.stdout)
    return json.loads((folder / "optimize.json").read_text()), seconds


def rule_of_winner(capture: Path, winner: str) -> Any:
    dispatch = described(capture)
    when = {key: dispatch[key] for key in ("pipeline", "groups", "push_constants")}
    words = winner.split()
    changed = dict(word.split("=") for word in words if "=" in word)
    constants = [
        {**one, "data": int(changed[str(one["id"])]).to_bytes(4, "little").hex()}
        if str(one["id"]) in changed
        else one
        for one in when["pipeline"]["specialization"]
    ]
    pipeline = {**when["pipeline"], "specialization": constants}
    return {"when": when, "then": {"pipeline": pipeline, "groups": json.loads(f"[{words[-1]}]")}}


def search_by_hand(rig: Rig, optimized: Any, space: list[str], folder: Path) -> bool:
    """Writes the winners of the matmuls that `optimize` captured. Returns whether there are any."""
    rules: dict[str, list[Any]] = {}
    for shape in optimized["shapes"]:
        if shape["name"].startswith("matmul") and shape["path"]:
            options = [*space, "--nmse", "1e-7", "--quick", "--no-history"]
            if winner := rig.vkreplay("tune", shape["path"], *options)["winner"]:
                rule = rule_of_winner(Path(shape["path"]), winner)
                rules.setdefault(shape["shader"], []).append(rule)
    folder.mkdir()
    for shader, own in rules.items():
        file = {"format": "vkreplay-replace", "version": 1, "rules": own}
        (folder / f"{shader}.json").write_text(json.dumps(file))
    return bool(rules)


def optimize(rig: Rig) -> None:
    for workload in rig.workloads or DEFAULT_WORKLOADS:
        model, path, test = workload.split(",")
        sized = with_shape(rig, MODELS[model]) if MODELS[model] else rig
        command, env = sized.bench("IQ4_NL", TESTS[test], 5), PATHS[path]
        folder = rig.work / f"optimize-{model}-{path}-{test}"
        result, seconds = run_optimize(rig, folder, command, env)
        ratios = [(result[key] or {"time_ratio": 1})["time_ratio"] for key in REPORTED]
        row = [seconds, len(result["changes"]), *(f"{100 / one - 100:+.1f}%" for one in ratios)]
        folders = [folder]
        if path in BY_HAND and test != "tg128":
            if search_by_hand(rig, result, BY_HAND[path], folder / "by-hand"):
                folders.append(folder / "by-hand")
        row += [*gains(rig, folders, command, env, 18), "-"][:2]
        headings = ["seconds", "changes", *REPORTED, "llama-bench", "llama-bench, by hand", START]
        row.append(added_to_start(rig, folder, sized.bench("IQ4_NL", TESTS[test]), env))
        table(f"optimize: {workload}", headings, [row])


def unmatched_rules(rig: Rig) -> None:
    """Each shape of tg128 has a rule, for a grid that never comes."""
    # One thread on fixed cores keeps the scheduler's choices out of the comparison.
    command: list[Argument] = ["taskset", "-c", "0,1"]
    command += rig.bench("IQ4_NL", [*TG128, "-t", "1"], 2)
    folder = rig.work / "unmatched"
    folder.mkdir(exist_ok=True)
    rules = [{"when": {"groups": [7, 7, 7]}, "then": {"groups": [1, 1, 1]}}]
    profile = rig.vkreplay("profile", "--light", "--", *rig.bench("IQ4_NL", TG128))
    for row in profile["dispatches"]:
        file = {"format": "vkreplay-replace", "version": 1, "rules": rules}
        (folder / f"{row['shader']}.json").write_text(json.dumps(file))
    row = gains(rig, [folder], command, {}, 80)
    table("tg128 under rules that never match", ["tokens/s (target: -0.5%)"], [row])
