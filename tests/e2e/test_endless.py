"""Applications that do not end by themselves, and the time limit of `optimize`."""

import json
import shlex
import socket
import sys
import time
from pathlib import Path

import pytest

from harness import CONDA, ROOT, built
from later_runs import optimize
from llama import bench_command
from requests_app import description, requests

BRIEF = ["--quick", "--exact"]


def line(command):
    return shlex.join(map(str, command))


def endless(command):
    return ["sh", "-c", f"while :; do {line(command)} >/dev/null; done"]


def test_a_server_is_started_seldom_and_its_load_is_timed(system):
    # It has work of its own at its start, is not ready at first, and serves each file `ask`.
    start, work = (requests(system, [length] * 2) for length in (64, 8000))
    server = f"""echo >> starts; rm -f ask; {line(start)}; trap 'rm ready; exit' TERM; touch ready
        while :; do if [ -e ask ]; then {line(work)}; rm ask; else sleep 0.01; fi; done"""
    load = "test -e ready && touch ask && while [ -e ask ]; do sleep 0.01; done"
    result = optimize(system, ["sh", "-c", server], "--load", load, *description(system), *BRIEF)
    (shape,) = result["shapes"]
    assert (result["outcome"], shape["groups"][0], shape["count"]) == ("faster", 2000, 16)
    assert result["wall_time"]["original_s"] > 0 and result["rounds"] >= 6
    assert len((system.folder / "starts").read_text()) <= 9
    assert not (system.folder / "ready").exists()
    assert "touch ask" not in (system.folder / "tuned/optimize.json").read_text()


@pytest.mark.parametrize(
    "server, load, status, complaint",
    [
        ("echo no model; exit 1", "false", 3, "while it was to serve --load"),
        ("{work}; sleep 60", "no-such-client", 2, "the command of --load cannot be run"),
        ("{work}; touch up; sleep 60", "test -e up", 3, "dispatched nothing meanwhile"),
        ("touch up; sleep 60", "rm up", 3, "after it had succeeded before"),
    ],
)
def test_what_is_wrong_with_a_load_is_named(system, server, load, status, complaint):
    command = ["sh", "-c", server.format(work=line(requests(system, [64])))]
    result = optimize(system, command, "--load", load, status=status)
    assert complaint in result["error"]["message"]
    system.assert_nothing_left("tuned")


def test_llama_server_with_parallel_requests(newest):
    bench = bench_command(newest, "IQ4_NL")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = [*bench[: bench.index(CONDA / "bin/llama-bench")], CONDA / "bin/llama-server"]
    server += ["-m", "IQ4_NL.gguf", "-ngl", 99, "--port", port, "-np", 2, "-c", 256]
    client = ["env", "LD_LIBRARY_PATH=", sys.executable, ROOT / "scripts/benchmark/server_load.py"]
    newest.env["VK_INSTANCE_LAYERS"] = ""
    load = [*client, port, 1, 1, "--generate", 24, "--parallel", 2]

    def serve(*prefix):
        process = newest.start(*prefix, *server)
        while (done := newest.execute(*load, status=None)).returncode != 0:
            assert process.poll() is None
            time.sleep(0.2)
        process.terminate()
        return [one["content"] for one in json.loads(done.out)], process.communicate(timeout=60)[0]

    # This also fills the driver's cache, so that the time limit does not go to its compiler.
    expected = serve()[0]
    options = ["-o", "tuned", "--time-limit", 90, "--quick", "--max-candidates", 1]
    options += ["--name", "mul_mat_vec*", "--load", line(load)]
    result = newest.json("optimize", *options, "--", *server)
    # Lavapipe's speed differs so much between two starts of the server that the gain may stay
    # unconfirmed. The same command then goes on with the search.
    if any("did not confirm" in one["reason"] for one in result["rejected"]):
        result = newest.json("optimize", *options, "--", *server)
    assert result["outcome"] == "faster" and result["changes"], result["rejected"]
    answers, report = serve(built("bin/vkreplay"), "apply", "--json", "tuned", "--")
    assert json.loads(report)["replaced"] > 0 and answers == expected


def test_duration_ends_each_run(system):
    command = endless(requests(system, [8000] * 4))
    brief = ["--duration", 0.6, "--", *command]
    profile = system.json("profile", *brief)
    assert profile["dispatches"][0]["count"] > 0 and profile["notes"] == []
    assert system.json("find", "nan", "-o", "bad", *brief)["examined"] > 0
    system.vkreplay("capture", "-o", "cap", "--stop", "--", *command)
    tried = system.json("try", "cap", "--spec", "0=4", "--rounds", 1, "--quick", *brief)
    assert tried["ran"] and "equally long" in tried["unmeasured"]["wall_time"]
    options = [*description(system), *BRIEF, "--no-wall-time", *brief[:2]]
    assert optimize(system, command, *options)["outcome"] == "faster"


def test_an_application_that_never_ends_gets_a_hint(system):
    started = time.monotonic()
    options = ["-o", "tuned", "--time-limit", 1, "--", "sh", "-c", "sleep 600 & echo $! >pid; wait"]
    done = system.vkreplay("optimize", *options, status=3)
    assert "give --load COMMAND for a server, or --duration" in done.err
    assert "s: still running the application" in done.err and time.monotonic() - started < 60
    sleeper = Path("/proc", (system.folder / "pid").read_text().strip(), "cmdline")
    assert not sleeper.exists() or sleeper.read_text() == ""


def test_a_compiler_that_hangs_is_interrupted_at_the_time_limit(system):
    space = [{"values": {"THREADS": "512", "LENGTH": "512"}}]
    options = ["-o", "tuned", "--time-limit", 1, "--timeout", 600, "--no-rewrites", *BRIEF]
    options += [*description(system, spaces=space), "--", *requests(system, [8000])]
    done = system.with_fault("compiler-hang", 512).vkreplay("optimize", *options)
    assert done.out.startswith("The time ran out") and "Nothing helps" not in done.out
    assert '"outcome": "out-of-time"' in (system.folder / "tuned/optimize.json").read_text()


def test_captures_that_cannot_be_written_are_no_result(system):
    # The limit lets the profile's log through, and not a capture.
    command = ["sh", "-c", 'ulimit -f 16; exec "$@" >/dev/null', "sh", *requests(system, [8000])]
    result = optimize(system, command, *BRIEF, status=3)
    assert result["outcome"] == "nothing-to-try"
    assert "File too large" in result["shapes"][0]["reason"]
