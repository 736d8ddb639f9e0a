"""Measures a whole token as one sequence, and searches through whole runs."""

import json
import shutil
import statistics
import time
from pathlib import Path

from corpus import with_shape
from results import table
from rig import TG128, Argument, Environment, Rig, execute, microseconds
from serving import MODELS, answers_of, requests_command

# ggml's swiglu, which stores a NaN if its first input has the value MARK.
SWIGLU = """#version 460
layout(local_size_x = 512) in;
layout(push_constant) uniform Push { uint n; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer D { float d[]; };
void main() {
  const uvec3 id = gl_GlobalInvocationID;
  const uint i = (id.z * 512 + id.y) * 512 + id.x;
  const float fault = i == 7 && a[0] == float(MARK) ? sqrt(-float(n)) : 0;
  if (i < n) d[i] = a[i] / (1 + exp(-a[i])) * b[i] + fault;
}
"""


def vacant(rig: Rig, name: str) -> Path:
    shutil.rmtree(rig.work / name, ignore_errors=True)
    return rig.work / name


def token_in_application(rig: Rig, bench: list[Argument], mode: str) -> tuple[int, float]:
    """Returns the dispatches of a token, and the GPU time of one from the middle of the run."""
    trace = rig.work / "trace.json"
    rig.vkreplay("profile", mode, "--trace", trace, "--", *bench)
    events = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    # llama-bench warms up with one more token.
    length = len(events) // 129
    return length, statistics.median(
        1000 * sum(event["dur"] for event in events[number * length :][:length])
        for number in range(60, 69)
    )


def token(rig: Rig) -> None:
    bench = rig.bench("Q6_K", TG128)
    execute(bench)
    length, there_ns = token_in_application(rig, bench, "--coarse")
    path = vacant(rig, "token")
    selection = ["--occurrence", str(64 * length), "--count", str(length), "--stop"]
    rig.vkreplay("capture", "-o", path, *selection, "--", *bench)
    info, run = rig.vkreplay("info", path), rig.vkreplay("run", path)
    here_ns = run["time_ns"]["median"]
    row = [
        length,
        run["check"]["verdict"],
        *(f"{info[key] / 1e6:.2f} MB" for key in ("kept_bytes", "size_on_disk_bytes")),
        microseconds(there_ns),
        f"{microseconds(here_ns)} ({here_ns / there_ns - 1:+.1%})",
        microseconds(token_in_application(rig, bench, "--light")[1]),
    ]
    headings = ["steps", "replay", "touched", "on disk", "`--coarse`", "replay", "`--light`"]
    table("One token", headings, [row])


def planted_nan(rig: Rig, bench: list[Argument], after: int) -> Environment:
    """Returns the variables under which the first NaN comes after so many dispatches."""
    profile = rig.vkreplay("profile", "--light", "--", *bench)
    [row] = [row for row in profile["dispatches"] if row["name"] == "swiglu_f32"]
    occurrence = after * row["count"] // profile["count"] + 1
    folder = vacant(rig, "planted")
    folder.mkdir()
    source = rig.work / "swiglu.comp"
    source.write_text(SWIGLU)
    env = {"VKREPLAY_REPLACE": str(folder)}

    def plant(mark: str) -> None:
        execute(["glslc", f"-DMARK={mark}", source, "-o", folder / f"{row['shader']}.spv"])

    plant("1e30")
    path = vacant(rig, "marked")
    selection = ["--name", row["name"], "--occurrence", str(occurrence), "--stop"]
    rig.vkreplay("capture", "-o", path, *selection, "--", *bench, env=env)
    plant(rig.vkreplay("show", path, "0", "--at", "0")["bindings"][0]["values"][0]["before"])
    return env


def search(
    rig: Rig, options: list[str], bench: list[Argument], env: Environment = None, title: str = ""
) -> None:
    title = title or f"find {options[0]}"
    start = time.monotonic()
    command: list[Argument] = [rig.program, "find", *options, "--json", "-o", vacant(rig, "found")]
    result = json.loads(execute([*command, "--", *bench], env, allowed=(0, 1, 3)).stdout)
    (rig.work / f"{title}.json".replace(" ", "-")).write_text(json.dumps(result))
    found = result["found"]
    row = [
        f"{time.monotonic() - start:.1f} s",
        result["examined"],
        sum("--time-limit" not in one["reason"] for one in result["skipped"]),
        found and f"{found['name']}, occurrence {found['occurrence']}",
    ]
    table(title, ["time", "examined", "shapes not examined", "found"], [row])


def find_nan(rig: Rig) -> None:
    bench = rig.bench("Q6_K", TG128)
    execute(bench)
    watched: list[Argument] = [rig.program, "find", "nan", "-o", vacant(rig, "found"), "--", *bench]
    kept = [rig.tokens_per_s(watched)[0] / rig.tokens_per_s(bench)[0] for _ in range(3)]
    table("tg128 under `find nan`", ["speed kept"], [[f"{statistics.median(kept):.0%}"]])
    count = rig.vkreplay("profile", "--light", "--", *bench)["count"]
    long = rig.bench("Q6_K", TG128, 100_000 // count + 2)
    search(rig, ["nan"], long, planted_nan(rig, long, 100_000))


def find_speed(rig: Rig) -> None:
    """The speed that token generation keeps under `find nan`."""
    rows = []
    for model in MODELS:
        plain = requests_command(rig, model, 2, 4 if rig.is_small else 128, [1])
        watched: list[Argument] = [rig.program, "find", "nan", "-o", vacant(rig, "found"), "--"]
        watched += plain
        before, after = (answers_of(side)[-1]["predicted_ms"] for side in (plain, watched))
        rows.append([model, f"{before / after:.1%}"])
    table("Speed that generation keeps", ["model", "find nan"], rows)


def find_all(rig: Rig) -> None:
    """Times `find` with no kind on a prompt and 32 tokens, with a cold and a warm shader cache."""
    for model in MODELS:
        command = with_shape(rig, MODELS[model]).bench("Q4_K_M", ["-p", "512", "-n", "32"])
        execute(command)
        for cache in ("cold", "warm"):
            search(rig, [], command, title=f"find, {model}, {cache}")


def find_differs(rig: Rig) -> None:
    search(rig, ["differs", *rig.limit_option()], rig.bench("Q6_K", TG128))
