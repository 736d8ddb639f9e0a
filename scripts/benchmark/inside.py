"""`branches`, `sanitize` and `pgo` on ggml's shaders."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from application import RUNS, top
from results import table
from rig import Rig, microseconds


def every_shader(rig: Rig) -> None:
    """Instruments one capture of each pipeline."""
    paths = {}
    for folder in (rig.whole_set("IQ4_NL", "pp512"), rig.whole_set("Q6_K", "tg128")):
        for info in rig.vkreplay("info", folder)["captures"]:
            paths[info["name"], info["shader"]] = info["path"]

    def probe(job: tuple[str, str]) -> Any:
        try:
            return rig.vkreplay(*job)
        except RuntimeError as error:
            return {"name": job[1], "check": {"verdict": str(error)}}

    rows = []
    for command in ("branches", "sanitize"):
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(probe, [(command, path) for path in paths.values()]))
        verdicts = Counter(result["check"]["verdict"] for result in results)
        rows.append([command, ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items())])
        for result in results:
            if result["check"]["verdict"] != "bit-exact":
                rows.append([result["name"], result["check"]])
            rows += [[result["name"], finding] for finding in result.get("findings", [])]
    table(f"{len(paths)} pipelines, instrumented", ["", "output"], rows)


def instrumented(rig: Rig) -> None:
    info = rig.find(rig.whole_set("IQ4_NL", "pp512"), "matmul_iq4_nl", int(rig.shape[1]) * 512 * 4)
    rows = []
    for command in ("branches", "sanitize"):
        cost = rig.vkreplay(command, info["path"], "--overhead")["overhead"]
        times = [microseconds(cost[key]) for key in ("plain_ns", "instrumented_ns")]
        rows.append([command, *times, f"{cost['ratio']:.2f}"])
    table(info["name"], ["", "plain", "instrumented", "ratio"], rows)


def pgo(rig: Rig) -> None:
    """Runs pgo on the five costliest pipelines of pp512 and tg128, each in its costliest shape."""
    infos = [
        info
        for test, quantisation, options, repeats in RUNS
        for info in rig.vkreplay("info", top(rig, test, rig.bench(quantisation, options, repeats)))[
            "captures"
        ]
    ]
    costliest: dict[str, Any] = {}
    for info in sorted(infos, key=lambda info: -float(info["in_application"]["share"])):
        costliest.setdefault(info["name"], info)
    rows = []
    for info in list(costliest.values())[:5]:
        result = rig.vkreplay("pgo", info["path"], "--max-candidates", "8", "--budget", "1")
        verdicts = Counter(
            "wrong" if one["check"]["verdict"] == "differs" else one["verdict"]
            for one in result["candidates"]
        )
        best = result["variants"][0] if result["winner"] else None
        rows.append(
            [
                f"{info['name']} {info['groups']}",
                ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items()),
                len(result["withheld"]),
                f"{best['time_ratio']:.3f} {best['interval']}: {best['label']}"
                if best
                else "nothing helped",
            ]
        )
    table("pgo", ["shader", "candidates", "withheld", "result"], rows)
