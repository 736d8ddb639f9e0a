"""How far `compare`'s verdicts can be trusted, and the experiments of docs/tuning.md."""

import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

from results import table
from rig import PP512, TG128, Argument, Rig, execute, replace_in, timed

# With this variable, ggml uses mul_mm.comp on NVIDIA too.
NO_COOPMAT2 = {"GGML_VK_DISABLE_COOPMAT2": "1"}
PADDING = ("#define SHMEM_STRIDE (BK / 2 + 4)", "#define SHMEM_STRIDE (BK / 2 + 2)")


DELAYED_MAIN = """layout(constant_id = 100) const uint DELAY = 1;
void main() {
    float delayed = float(gl_LocalInvocationID.x);
    for (uint i = 0; i < DELAY; ++i) delayed = sin(delayed);
    if (delayed == 0.987654) return;
"""


def down_projection(rig: Rig) -> Any:
    """The Q6_K mat-vec with m = EMBED and k = FFN."""
    path = rig.work / "matvec"
    if not path.exists():
        # A layer's four attention mat-vecs have the same pipeline and grid, and come first.
        rig.vkreplay(
            "capture",
            "-o",
            path,
            "--name",
            "mul_mat_vec_q6_k*",
            "--occurrence",
            "4",
            "--groups",
            f"{int(rig.shape[0]) // 2},1,1",
            "--",
            *rig.bench("Q6_K", TG128),
        )
    info = rig.vkreplay("info", path)
    if info["bindings"][0]["size_bytes"] != int(rig.shape[0]) * int(rig.shape[1]) // 256 * 210:
        raise RuntimeError(f"{path} is another mat-vec")
    return info


def matmuls(rig: Rig) -> Path:
    return rig.captures("matmuls", "IQ4_NL", PP512, "matmul_iq4_nl*", NO_COOPMAT2)


def verdicts(rig: Rig) -> None:
    info = down_projection(rig)

    def compare(*options: Argument) -> Any:
        start = time.monotonic()
        result = rig.vkreplay("compare", info["path"], "--no-history", *options)["variants"][0]
        return {**result, "wall_s": time.monotonic() - start}

    # Slow the shader down with a chain of sines that does not affect its output. The result is
    # compared with a value that a sine can have, because a compiler may know the range of sin().
    main = Path(rig.recover(info["path"])["main"])
    replace_in(main, "void main() {", DELAYED_MAIN)
    # Setting --max-slowdown to the ratio that is sought keeps the sampling going, which makes the
    # estimate precise.
    ratios_by_delay: dict[int, float] = {}
    low, high = 0, 128
    while high - low > 1:
        delay = (low + high) // 2
        limited = ["--edited", "--spec", f"100={delay}", "--max-slowdown", "2", "--budget", "1"]
        ratios_by_delay[delay] = compare(*limited)["time_ratio"]
        low, high = (delay, high) if ratios_by_delay[delay] < 1.02 else (low, delay)
    delay = min(ratios_by_delay, key=lambda delay: abs(ratios_by_delay[delay] - 1.02))
    print(f"Ratios by sines: {sorted(ratios_by_delay.items())}")
    rows = []
    for name, options, count in (
        ("itself", ["--spirv", f"{info['path']}/shader.spv"], 100),
        (f"{delay} sines more", ["--edited", "--spec", f"100={delay}"], 20),
    ):
        runs = [compare(*options) for _ in range(count)]
        counts = Counter(run["verdict"] for run in runs)
        ratios = sorted(run["time_ratio"] for run in runs)
        rows.append(
            [
                name,
                f"{statistics.median(ratios):.4f} ({ratios[0]:.4f} to {ratios[-1]:.4f})",
                ", ".join(f"{number} {verdict}" for verdict, number in counts.items()),
                f"{max(run['wall_s'] for run in runs):.2f} s",
            ]
        )
    table(f"Verdicts on {info['name']}", ["variant", "ratio", "verdicts", "longest run"], rows)


def padding(rig: Rig) -> None:
    for source in rig.recover(matmuls(rig))["captures"]:
        replace_in(Path(source["main"]), *PADDING)
    for queue in ("auto", "graphics"):
        command: list[Argument] = [
            rig.program,
            "compare",
            matmuls(rig),
            "--edited",
            "--queue",
            queue,
        ]
        print(execute(command, allowed=(0, 1, 3)).stdout)


def tune(rig: Rig) -> None:
    info = down_projection(rig)
    print(f"source: {rig.recover(info['path'])['match']}")
    start = time.monotonic()
    print(
        execute(
            [
                rig.program,
                "tune",
                info["path"],
                "--spec",
                "0=32..512:*2",
                "--spec",
                "1=1..8:*2",
                "--groups",
                f"ceil({rig.shape[0]}/spec1)",
                "--nmse",
                "1e-10",
            ],
            allowed=(0, 1),
        ).stdout
    )
    print(f"{time.monotonic() - start:.1f} s")


def edit_to_verdict(rig: Rig) -> None:
    """Times one edit in vkreplay, and the build step that regenerates that file's variants."""
    source = rig.recover(rig.vkreplay("info", matmuls(rig))["captures"][0]["path"])
    main = Path(source["main"])
    times_s = []
    # Use new code each time, so that the driver's shader cache cannot have it.
    for old, new in zip((1, 3, 5), (3, 5, 7)):
        replace_in(main, f"(BK / 2 + {old})", f"(BK / 2 + {new})")
        replace_in(main, f"(BK / 2 + {2 * old + 2})", f"(BK / 2 + {2 * new + 2})")
        times_s.append(timed([rig.program, "compare", source["path"], "--edited"]))
    assert rig.ggml_build is not None
    generator = next(path for path in rig.ggml_build.rglob("vulkan-shaders-gen") if path.is_file())
    out = rig.work / "generated"
    generate_s = timed(
        [
            generator,
            "--glslc",
            source["command"][0],
            "--source",
            main,
            "--output-dir",
            out,
            "--target-hpp",
            out / "a.hpp",
            "--target-cpp",
            out / "a.cpp",
        ]
    )
    verdict_s = statistics.median(times_s)
    table(
        f"From saving {main.name} to the verdict",
        ["`compare --edited`", f"regenerating {len(list(out.glob('*.spv')))} variants", "ratio"],
        [[f"{verdict_s:.2f} s", f"{generate_s:.1f} s", f"{generate_s / verdict_s:.0f}"]],
    )
