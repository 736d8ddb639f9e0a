"""Measures how well profiles, replays and predictions agree with the real application."""

import json
import re
import statistics
import struct
from collections import defaultdict
from pathlib import Path
from typing import Any, Optional, Sequence

from results import table
from rig import PP512, TG128, Argument, Environment, Rig, execute, microseconds, replace_in
from tuning import NO_COOPMAT2, PADDING

# Each run has a name, a quantisation, llama-bench's options, and enough repeats to outweigh the
# warm-up.
RUNS = [("pp512", "IQ4_NL", PP512, 12), ("tg128", "Q6_K", TG128, 1)]
Product = tuple[int, int, int]


def product_of(row: Any) -> Optional[Product]:
    """Returns m, n and k of a matmul or mat-vec, from its push constants."""
    pushed = bytes.fromhex(row["push_constants"])
    if row["name"].startswith("matmul_iq"):
        m, n, k = struct.unpack_from("<3I", pushed)
        return m, n, k
    if row["name"].startswith("mul_mat_vec_q") or row["name"].startswith("mul_mat_vec_iq"):
        k, _, _, m = struct.unpack_from("<4I", pushed)
        return m, 1, k
    return None


def ggml_times(command: list[Argument]) -> dict[str, list[float]]:
    """Returns ggml's own times in nanoseconds by operation, for every run after the first graph."""
    log = execute(command, {"GGML_VK_PERF_LOGGER": "1"}).stderr
    times: dict[str, list[float]] = defaultdict(list)
    for graph in log.split("Vulkan Timings")[2:]:
        for name, count, us in re.findall(r"^(.+?): (\d+) x ([\d.e+]+) us", graph, re.M):
            product = re.search(r"MUL_MAT\w* \w+ m=(\d+) n=(\d+) k=(\d+)$", name)
            key = "×".join(product.groups()) if product else name.split()[0].split("(")[0]
            times[key] += [float(us) * 1000] * int(count)
    return times


def own_times(rig: Rig, command: list[Argument]) -> dict[str, list[tuple[float, float]]]:
    """Returns, for each ggml operation, the time of its dispatches and the idle time after them."""
    operations = {
        "soft_max": "SOFT_MAX",
        "set_rows": "SET_ROWS",
        "rope_norm_f32_f16": "ROPE_VIEW_SET_ROWS",
        "rope": "ROPE",
    }
    trace = rig.work / "trace.json"
    rows = rig.vkreplay("profile", "--split", "push", "--trace", trace, "--", *command)[
        "dispatches"
    ]
    events = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    times = defaultdict(list)
    for before, event, after in zip(events, events[1:], events[2:]):
        row = rows[event["args"]["row"] - 1]
        product = product_of(row)
        key = next(
            (name for start, name in operations.items() if row["name"].startswith(start)), ""
        )
        # A matmul's operation includes the conversion of its input.
        converts = product and before["name"] == "contig_cpy_f32_f16"
        time_us = event["dur"] + (before["dur"] if converts else 0)
        idle_us = after["ts"] - event["ts"] - event["dur"]
        if event["dur"] > 20:
            times["×".join(map(str, product)) if product else key].append(
                (1000 * time_us, 1000 * idle_us)
            )
    return times


def timer(rig: Rig) -> None:
    """Compares the profiler's exact mode with ggml's timer, using the middle of three runs of each.
    """
    rows = []
    for test, quantisation, options, repeats in RUNS:
        bench = rig.bench(quantisation, options, repeats)
        runs = [(own_times(rig, bench), ggml_times(bench)) for _ in range(3)]
        for key in runs[0][0].keys() & runs[0][1].keys():
            if len(runs[0][0][key]) < len(runs[0][1][key]) / 2:
                continue
            own_ns = statistics.median(statistics.mean(t for t, _ in own[key]) for own, _ in runs)
            idle_ns = statistics.median(idle for own, _ in runs for _, idle in own[key])
            their_ns = statistics.median(statistics.mean(theirs[key]) for _, theirs in runs)
            rows.append(
                [
                    test,
                    key,
                    *map(microseconds, (own_ns, their_ns)),
                    f"{own_ns / their_ns - 1:+.1%}",
                    microseconds(idle_ns),
                ]
            )
    table(
        "The exact mode and ggml's timer",
        ["test", "operation", "ours", "ggml's", "difference", "idle after it"],
        sorted(rows),
    )


def overhead(rig: Rig) -> None:
    bench = rig.bench("Q6_K", TG128, 4)
    ways: dict[str, tuple[list[Argument], Environment]] = {
        "alone": (bench, None),
        "`profile --light`": ([rig.program, "profile", "--light", "--", *bench], None),
        "`profile`": ([rig.program, "profile", "--", *bench], None),
        "ggml's timer": (bench, {"GGML_VK_PERF_LOGGER": "1"}),
    }
    speeds: dict[str, list[float]] = defaultdict(list)
    for _ in range(9):
        for name, (command, env) in ways.items():
            speeds[name] += rig.tokens_per_s(command, env)
    medians = {name: statistics.median(values) for name, values in speeds.items()}
    rows = [
        [name, f"{speed:.0f}", f"{speed / medians['alone']:.0%}"] for name, speed in medians.items()
    ]
    table("tg128 under a timer, interleaved", ["", "tokens/s", "speed kept"], rows)


def top(rig: Rig, name: str, bench: list[Argument], env: Environment = None) -> Path:
    path = rig.work / f"top-{name}"
    if not path.exists():
        # Fill the driver's shader cache first. Compiling takes so long that the GPU's clock falls.
        execute(bench, env)
        rig.vkreplay("capture", "-o", path, "--top", "12", "--", *bench, env=env)
    return path


def replay(rig: Rig) -> None:
    """Replays the shapes that make up 90% of the GPU time."""
    rows = []
    for test, quantisation, options, repeats in RUNS:
        infos = rig.vkreplay("info", top(rig, test, rig.bench(quantisation, options, repeats)))
        covered = 0.0
        for info in sorted(
            infos["captures"], key=lambda info: -float(info["in_application"]["share"])
        ):
            if covered >= 0.9:
                break
            there = info["in_application"]
            covered += there["share"]
            cells = [
                test,
                f"{info['name']} {info['groups']}",
                f"{there['share']:.1%}",
                microseconds(there["median_ns"]),
            ]
            for way in (("--caches", "auto"), ("--caches", "warm"), ("--queue", "graphics")):
                run = rig.vkreplay("run", info["path"], *way, "--budget", "0.3")
                time_ns = run["time_ns"]["median"]
                cells.append(f"{microseconds(time_ns)} ({time_ns / there['median_ns'] - 1:+.1%})")
            rows.append(cells)
    table(
        "Replay and the application",
        [
            "test",
            "shape",
            "share",
            "application",
            "replay",
            "`--caches warm`",
            "`--queue graphics`",
        ],
        rows,
    )


def predictions(rig: Rig, mode: Sequence[str] = ()) -> None:
    def measure(
        label: str, path: Path, bench: list[Argument], *variant: str, env: Environment = None
    ) -> None:
        # The GPU time varies by about 0.1 points from round to round.
        options = [*variant, *mode, "--quick", "--no-history", "--rounds", "2", "--no-wall-time"]
        tried = rig.vkreplay("try", path, *options, "--", *bench, env=env)
        if tried["gpu_time"] is None:
            raise RuntimeError(f"{label}: {tried['notes']}")
        (rig.work / f"try {label}.json").write_text(json.dumps(tried))
        predicted, measured = (tried["gpu_time"][key] for key in ("predicted_ratio", "time_ratio"))
        changes = [f"{ratio - 1:+.1%}" for ratio in (predicted, measured)]
        row = [*changes, f"{100 * abs(predicted - measured):.1f}"]
        table(label, ["predicted", " ".join(["try", *mode]), "points"], [row])

    bench = rig.bench("Q6_K", TG128)
    for count in (1, 4, 8):
        measure(
            f"tg128, Q6_K mat-vec: {count} rows a workgroup",
            top(rig, "tg128", bench),
            bench,
            "--name",
            "mul_mat_vec_q6_k*",
            "--spec",
            f"1={count}",
            "--groups",
            f"groups_x*2/{count}",
            "--nmse",
            "1e-10",
        )
    bench = rig.bench("IQ4_NL", PP512, 12)
    path = top(rig, "pp512-mul_mm", bench, NO_COOPMAT2)
    matmul = next(
        info
        for info in rig.vkreplay("info", path)["captures"]
        if info["name"].startswith("matmul_iq4_nl")
    )
    main = Path(rig.recover(matmul["path"])["main"])
    for old, padding in zip("4028", "028"):
        replace_in(main, PADDING[0].replace("4", old), PADDING[0].replace("4", padding))
        measure(f"pp512, mul_mm.comp: padding {padding}", path, bench, "--edited", env=NO_COOPMAT2)


def overlap_predictions(rig: Rig) -> None:
    predictions(rig, ["--light"])
