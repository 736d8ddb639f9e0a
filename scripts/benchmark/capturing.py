"""What capturing costs, and whether llama.cpp's dispatches replay bit-exactly."""

import statistics
from collections import Counter

from results import table
from rig import PP512, TG128, Rig


def every_dispatch(rig: Rig) -> None:
    rows = []
    for quantisation in ("IQ4_NL", "Q6_K"):
        for name, test in (("pp512", PP512), ("tg128", TG128)):
            result = rig.vkreplay(
                "capture",
                "-o",
                rig.work / f"{quantisation}-{name}",
                "--force",
                "--each",
                "--",
                *rig.bench(quantisation, test),
            )
            entries = result["captures"] + result["failed"]
            verdicts = Counter(entry["check"]["verdict"] for entry in entries)
            rows.append(
                [
                    quantisation,
                    name,
                    len(entries) + len(result["refused"]),
                    ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()),
                ]
            )
    table(
        f"Every distinct dispatch, on {entries[0]['device']['name']}",
        ["model", "test", "dispatches", "replay"],
        rows,
    )


def waiting(rig: Rig) -> None:
    bench = rig.bench("Q6_K", TG128, 8)
    layer = {
        **rig.layer_environment(),
        "VKREPLAY_OUTPUT": str(rig.work / "never"),
        "VKREPLAY_NAME": "no such pipeline",
    }
    pairs = []
    for pair in range(30):
        order: list[dict[str, str]] = [{}, layer] if pair % 2 == 0 else [layer, {}]
        speeds = {bool(env): statistics.median(rig.tokens_per_s(bench, env)) for env in order}
        pairs.append((speeds[False], speeds[True]))
    ratios = sorted(loaded / alone for alone, loaded in pairs)
    table(
        "tg128 with the layer waiting, 30 interleaved pairs",
        ["alone", "with the layer", "speed kept (median pair)", "range"],
        [
            [
                *(f"{statistics.median(side):.0f} tokens/s" for side in zip(*pairs)),
                f"{statistics.median(ratios):.1%}",
                f"{ratios[0]:.1%} to {ratios[-1]:.1%}",
            ]
        ],
    )
