"""Runs vkreplay and llama-bench for the benchmarks."""

import json
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Optional, Sequence, TypeVar, Union

Argument = Union[str, Path]
Environment = Optional[dict[str, str]]
Item = TypeVar("Item")
Result = TypeVar("Result")

SOURCES = Path(__file__).resolve().parent / "programs"
PP512 = ["-p", "512", "-n", "0"]
TG128 = ["-p", "0", "-n", "128"]


def execute(
    command: Sequence[Argument], env: Environment = None, allowed: Sequence[int] = (0,)
) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(
        command, env={**os.environ, **(env or {})}, text=True, capture_output=True, check=False
    )
    if done.returncode not in allowed:
        raise RuntimeError(
            f"{' '.join(map(str, command))} exited with {done.returncode}:\n"
            f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        )
    return done


def timed(command: Sequence[Argument], env: Environment = None) -> float:
    start = time.monotonic()
    execute(command, env)
    return time.monotonic() - start


def replace_in(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    if old not in text:
        raise RuntimeError(f"{path} does not have {old}")
    path.write_text(text.replace(old, new))


def microseconds(time_ns: float) -> str:
    return f"{time_ns / 1000:.2f} µs"


@dataclass
class Rig:
    program: Path
    llama: Optional[Path]
    work: Path
    shape: list[str]
    ggml_build: Optional[Path]
    ffmpeg: Optional[Path]
    jobs: int
    time_limit_s: float
    mutant_count: int
    seed: int
    workloads: list[str]
    test_programs: Path
    other_programs: Optional[Path]
    filters: list[str]
    rounds: Optional[int]
    is_small: bool

    def in_parallel(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(work, items))

    def model(self, quantisation: str) -> Path:
        """A model of random weights, made once."""
        path = self.work / f"{quantisation}.gguf"
        if not path.exists():
            maker = Path(__file__).parent.parent / "make_model.py"
            execute([sys.executable, maker, path, quantisation, *self.shape])
        return path

    def llama_program(self, name: str) -> Path:
        if self.llama is None:
            raise RuntimeError("this section needs --llama")
        return self.llama / name

    def installed(self, name: str) -> Path:
        if self.other_programs is None or not (self.other_programs / name).exists():
            raise RuntimeError(f"this section needs --programs, with {name} from get-programs.sh")
        return self.other_programs / name

    def limit_option(self) -> list[str]:
        return [] if math.isinf(self.time_limit_s) else [f"--time-limit={self.time_limit_s}"]

    def bench(self, quantisation: str, test: Sequence[str], repeats: int = 1) -> list[Argument]:
        return [
            self.llama_program("llama-bench"),
            "-m",
            self.model(quantisation),
            "-ngl",
            "99",
            *test,
            "-r",
            str(repeats),
            "-o",
            "json",
        ]

    def tokens_per_s(self, command: Sequence[Argument], env: Environment = None) -> list[float]:
        results, _ = json.JSONDecoder().raw_decode(execute(command, env).stdout)
        samples: list[float] = results[0]["samples_ts"]
        return samples

    def ggml_timer(self, command: Sequence[Argument], env: Environment = None) -> dict[str, float]:
        """Nanoseconds for each operation of the last graph, by ggml's own timer."""
        log = execute(command, {"GGML_VK_PERF_LOGGER": "1", **(env or {})}).stderr
        lines = re.findall(r"^(.+?): \d+ x ([\d.e+]+) us", log.split("Vulkan Timings")[-1], re.M)
        return {name: float(us) * 1000 for name, us in lines}

    def vkreplay(self, command: str, *arguments: Argument, env: Environment = None) -> Any:
        """Returns the JSON result. Differing outputs are no error: the tables show them."""
        done = execute([self.program, command, "--json", *arguments], env, allowed=(0, 1))
        return json.loads(done.stdout)

    def captures(
        self,
        name: str,
        quantisation: str,
        test: Sequence[str],
        pipelines: str = "",
        env: Environment = None,
    ) -> Path:
        """Captures a set with each grid of the matching pipelines, unless the set exists."""
        if not (self.work / name).exists():
            self.vkreplay(
                "capture",
                "-o",
                self.work / name,
                "--each",
                *(["--name", pipelines] if pipelines else []),
                "--",
                *self.bench(quantisation, test),
                env=env,
            )
        return self.work / name

    def whole_set(self, quantisation: str, test: str) -> Path:
        """Each distinct dispatch of pp512 or tg128."""
        options = {"pp512": PP512, "tg128": TG128}[test]
        return self.captures(f"{quantisation}-{test}", quantisation, options)

    def recover(self, capture: Argument) -> Any:
        if self.ggml_build is None:
            raise RuntimeError("this section needs --ggml-build")
        return self.vkreplay("source", capture, "--build", self.ggml_build, "--force")

    def test_program(self, name: str) -> Path:
        return self.test_programs / name

    def layer_environment(self) -> dict[str, str]:
        share = self.program.parent.parent / "share"
        rest = os.environ.get("XDG_DATA_DIRS", "/usr/local/share:/usr/share")
        return {"XDG_DATA_DIRS": f"{share}:{rest}", "VKREPLAY_ENABLE": "1"}

    def find(self, captures: Path, name: str, written_bytes: int) -> Any:
        """`info` for the capture of a set that has this name and writes this much."""
        for info in self.vkreplay("info", captures)["captures"]:
            if info["name"].startswith(name) and info["written_bytes"] == written_bytes:
                return info
        raise RuntimeError(f"{captures} has no {name} that writes {written_bytes} bytes")
