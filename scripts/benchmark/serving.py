"""`optimize` of llama-server on one mix of requests, and its gain on another mix."""

import json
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
from optimizing import MODELS, PATHS, applied, in_turns, median_text, run_optimize
from results import table
from rig import Argument, Rig

MIXES = {"tuned": [24, 50, 100, 200, 400, 1200], "other": [20, 31, 63, 65, 150, 330, 700, 1500]}
SMALL_MIXES = {"tuned": [30, 60], "other": [21, 47]}
DEFAULT_WORKLOADS = [f"{model},{path},1" for model in ("dense", "experts") for path in PATHS]
TIMINGS = {"prompts": "prompt_ms", "generation": "predicted_ms"}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def serve(server: Sequence[Argument], env: dict[str, str], loads: dict[str, list[str]]) -> Any:
    """The server's own timings for the second run of each load."""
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
            return {mix: json.loads(subprocess.check_output(load)) for mix, load in loads.items()}
        finally:
            process.terminate()


def gain_text(runs: Any, mix: str, key: str, lengths: Sequence[int]) -> str:
    def total_ms(run: Any) -> float:
        return float(sum(answer[key] for answer in run[mix] if answer["length"] in lengths))

    return median_text([100 * (total_ms(a) / total_ms(b) - 1) for a, b in zip(*runs)])


def optimize_server(rig: Rig) -> None:
    """A workload is a model, a path and the number of parallel requests."""
    mixes = SMALL_MIXES if rig.is_small else MIXES
    rounds = rig.rounds or 8
    for workload in rig.workloads or DEFAULT_WORKLOADS:
        model, path, parallel = workload.split(",")
        sized = with_shape(rig, MODELS[model]) if MODELS[model] else rig
        port = str(free_port())
        server: list[Argument] = [rig.llama_program("llama-server"), "-m", sized.model("IQ4_NL")]
        server += ["-ngl", "99", "--port", port, "-np", parallel, "-c", str(2048 * int(parallel))]
        client = [sys.executable, str(Path(__file__).with_name("server_load.py"))]
        client += ["--parallel", parallel, port]
        loads = {mix: [*client, *map(str, lengths)] for mix, lengths in mixes.items()}
        folder = rig.work / f"optimize-server-{model}-{path}-{parallel}"
        load = ["--load", shlex.join(loads["tuned"])]
        result, seconds = run_optimize(rig, folder, server, PATHS[path], load)
        commands = (server, applied(rig, folder, server))
        runs = in_turns([partial(serve, one, PATHS[path], loads) for one in commands], rounds)
        parts = [(mix, mix, lengths) for mix, lengths in mixes.items()]
        parts += [(str(length), "other", [length]) for length in mixes["other"]]
        rows = [
            [label, *(gain_text(runs, mix, key, lengths) for key in TIMINGS.values())]
            for label, mix, lengths in parts
        ]
        title = f"optimize-server: {workload}, {len(result['changes'])} changes in {seconds} s"
        table(title, ["mix or length", *TIMINGS], rows)
