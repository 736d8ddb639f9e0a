"""`optimize` of llama.cpp on one mix of requests, and its gain on another mix."""

import json
import math
import os
import shlex
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, Sequence

from corpus import with_shape
from optimizing import PATHS, START, added_to_start, applied, in_turns, median_text, run_optimize
from results import table
from rig import SOURCES, Argument, Environment, Rig, execute

MODELS = {"dense": "2048 8192 8 32000 4", "experts": "2048 768 4 32000 4 64 8"}
LIBLLAMA = "node_modules/@node-llama-cpp/linux-x64-vulkan/bins/linux-x64-vulkan"
# Each number is the length of a prompt.
MIXES = {"tuned": [24, 50, 100, 200, 400, 1200], "other": [20, 31, 63, 65, 150, 330, 700, 1500]}
SMALL_MIXES = {"tuned": [30, 60], "other": [21, 47]}
DEPTHS = {"tuned": [1], "other": [304, 1504]}
EACH_PATH = [f"{model},{path}" for model in MODELS for path in PATHS]
# A server batches parallel requests in another way each time.
LOADS = 4
TIMINGS = {"prompts": "prompt_ms", "generation": "predicted_ms"}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def serve(server: Sequence[Argument], env: dict[str, str], loads: dict[str, list[str]]) -> Any:
    """The server's own timings for several runs of each load, after one that warms it up."""
    quiet = subprocess.DEVNULL
    command = list(map(str, server))
    env = {**os.environ, **env}
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as process:
        try:
            for load in loads.values():
                while subprocess.run(load, capture_output=True).returncode != 0:
                    if process.poll() is not None:
                        raise RuntimeError(f"{command[0]} ended with {process.returncode}")
                    time.sleep(0.1)
            return {
                mix: [
                    one for _ in range(LOADS) for one in json.loads(subprocess.check_output(load))
                ]
                for mix, load in loads.items()
            }
        finally:
            process.terminate()


def gain_text(runs: Any, mix: str, key: str, lengths: Sequence[int]) -> str:
    def total_ms(run: Any) -> float:
        return float(sum(answer[key] for answer in run[mix] if answer["length"] in lengths))

    return median_text([100 * (total_ms(a) / total_ms(b) - 1) for a, b in zip(*runs)])


def gain_rows(runs: Any, mixes: dict[str, list[int]], keys: Sequence[str]) -> list[list[str]]:
    parts = [(mix, mix, lengths) for mix, lengths in mixes.items()]
    parts += [(str(length), "other", [length]) for length in mixes["other"]]
    return [
        [label, *(gain_text(runs, mix, key, lengths) for key in keys)]
        for label, mix, lengths in parts
    ]


def model_of(rig: Rig, name: str) -> Path:
    return (rig if rig.is_small else with_shape(rig, MODELS[name])).model("Q4_K_M")


def requests_command(
    rig: Rig, model: str, rounds: int, generated: int, lengths: Sequence[int]
) -> list[Argument]:
    files = [SOURCES / "play_requests.py", rig.installed(LIBLLAMA), model_of(rig, model)]
    return [sys.executable, *files, *map(str, [rounds, generated, *lengths])]


def answers_of(command: Sequence[Argument], env: Environment = None) -> Any:
    # Fixed cores keep the scheduler's choices out of the times.
    done = execute(["taskset", "-c", "0-3", *command], env, allowed=(0, 1, 3))
    return json.JSONDecoder().raw_decode(done.stdout)[0]


def greatest_error(runs: Any) -> float:
    """The NMSE of the logits under `apply`, in the request where it is greatest."""
    plain, changed = ([one for mix in side[0].values() for one in mix] for side in runs)
    return max(
        (math.dist(old["logits"], new["logits"]) / math.hypot(*old["logits"])) ** 2
        for old, new in zip(plain, changed)
    )


def optimize_requests(rig: Rig, workload: str, mixes: dict[str, list[int]], generated: int) -> None:
    model, path = workload.split(",")
    kind, env = "generation" if generated else "prompts", PATHS[path]

    def command(rounds: int, lengths: Sequence[int]) -> list[Argument]:
        return requests_command(rig, model, rounds, generated, lengths)

    def play(side: Sequence[Argument]) -> Any:
        answers = answers_of(side, env)
        return {mix: [a for a in answers if a["length"] in own] for mix, own in mixes.items()}

    folder = rig.work / f"optimize-{kind}-{model}-{path}"
    # This fills the driver's shader cache, as any earlier use of the application does.
    execute(command(0, mixes["tuned"]), env)
    result, seconds = run_optimize(rig, folder, command(2, mixes["tuned"]), env)
    both = command(3, sum(mixes.values(), []))
    sides = [partial(play, side) for side in (both, applied(rig, folder, both))]
    runs = in_turns(sides, rig.rounds or 8)
    title = f"optimize-{kind}: {workload}"
    row = [seconds, len(result["changes"]), f"{greatest_error(runs):.1e}"]
    row.append(added_to_start(rig, folder, command(0, mixes["tuned"]), env))
    table(title, ["seconds", "changes", "NMSE of the logits", START], [row])
    table(f"{title}, under apply", ["mix or length", kind], gain_rows(runs, mixes, [TIMINGS[kind]]))


def optimize_prompts(rig: Rig) -> None:
    for workload in rig.workloads or EACH_PATH:
        optimize_requests(rig, workload, SMALL_MIXES if rig.is_small else MIXES, 0)


def optimize_generation(rig: Rig) -> None:
    for workload in rig.workloads or [f"{model},NV" for model in MODELS]:
        mixes, generated = (SMALL_MIXES, 4) if rig.is_small else (DEPTHS, 64)
        optimize_requests(rig, workload, mixes, generated)


def optimize_server(rig: Rig) -> None:
    """A workload is a model, a path and the number of parallel requests."""
    mixes = SMALL_MIXES if rig.is_small else MIXES
    rounds = rig.rounds or 8
    for workload in rig.workloads or [f"{one},4" for one in EACH_PATH]:
        model, path, parallel = workload.split(",")
        port = str(free_port())
        server: list[Argument] = [rig.llama_program("llama-server"), "-m", model_of(rig, model)]
        server += ["-ngl", "99", "--port", port, "-np", parallel, "-c", str(2048 * int(parallel))]
        client = [sys.executable, str(Path(__file__).with_name("server_load.py"))]
        client += ["--parallel", parallel, port]
        loads = {mix: [*client, *map(str, lengths)] for mix, lengths in mixes.items()}
        folder = rig.work / f"optimize-server-{model}-{path}-{parallel}"
        load = ["--load", shlex.join(loads["tuned"])]
        result, seconds = run_optimize(rig, folder, server, PATHS[path], load)
        commands = (server, applied(rig, folder, server))
        runs = in_turns([partial(serve, one, PATHS[path], loads) for one in commands], rounds)
        title = f"optimize-server: {workload}, {len(result['changes'])} changes in {seconds} s"
        table(title, ["mix or length", *TIMINGS], gain_rows(runs, mixes, list(TIMINGS.values())))
