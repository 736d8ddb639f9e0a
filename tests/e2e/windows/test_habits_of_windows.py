"""Paths, processes, locks and the loader, where Windows differs from Linux."""

import signal

import pytest

from scenario import Scenario, shader
from wine import BUILD, Machine, WindowsBench, windows_path

STATUS_CONTROL_C_EXIT = 0xC000013A


def running(bench, program):
    """Counts the processes of this Wine prefix that run the program."""
    listed = bench.execute("tasklist.exe").out
    assert "tasklist.exe" in listed
    return listed.count(f"{program}.exe")


def lingering(bench):
    """An application that dispatches, and then runs for a minute, under a script."""
    _, script = Scenario(bench).usual().submitted().leave(how="never").command()
    return ["cmd.exe", "/c", windows_path(BUILD / "tests/player.exe"), script.name]


def test_paths_of_more_than_260_characters(windows):
    deep = "/".join(["a folder with a long name, é 着"] * 10)
    (windows.folder / deep).mkdir(parents=True)
    scenario = Scenario(windows).usual().submitted()
    for options in ([], ["--force"]):
        windows.capture(scenario, *options, output=f"{deep}/cap".replace("/", "\\"))
    windows.vkreplay("pack", f"{deep}/cap", "-o", f"{deep}/cap.vkr")
    windows.vkreplay("check", f"{deep}/cap.vkr")
    assert sorted(path.name for path in (windows.folder / deep).iterdir()) == ["cap", "cap.vkr"]


def test_stop_ends_the_whole_process_tree(windows):
    result = windows.json("capture", "-o", "cap", "--stop", "--", *lingering(windows))
    assert result["application"]["stopped"] and running(windows, "player") == 0


def test_cmd_runs_the_load_of_a_server(windows):
    load = 'echo "a b">>"my loads"'
    options = ["optimize", "-o", "tuned", "--time-limit", 5, "--load"]
    windows.vkreplay(*options, load, "--", *lingering(windows), status=None)
    assert set((windows.folder / "my loads").read_text().splitlines()) == {'"a b"'}
    assert running(windows, "player") == 0
    done = windows.vkreplay(*options, "absent", "--", *lingering(windows), status=2)
    assert "the command of --load cannot be run" in done.err


def test_ctrl_c_ends_a_hanging_replay_and_leaves_nothing(windows):
    source = shader("y[i] = N;", "layout(constant_id = 0) const uint N = 1;")
    windows.shared_capture(Scenario(windows).usual(source).submitted())
    windows.with_fault("compiler-hang", 7)
    process = windows.start(windows.program, "run", "cap", "--spec", "N=7")
    while "hanging with 7" not in process.stderr.readline():
        assert process.poll() is None
    # Wine turns this into the console's event.
    process.send_signal(signal.SIGINT)
    assert "interrupted" in process.communicate(timeout=60)[1]
    assert process.returncode == STATUS_CONTROL_C_EXIT % 256 and running(windows, "vkreplay") == 0


@pytest.mark.parametrize("kind", ["file", "pipe"])
def test_every_run_gets_the_same_stdin(windows, kind):
    _, script = Scenario(windows).usual().submitted().command()
    lines = [
        "@set /p LINE=",
        "@echo %LINE%>>lines",
        f"@{windows_path(BUILD)}\\tests\\player {script.name}",
    ]
    windows.write("app.cmd", "\r\n".join(lines))
    feed = "{} <input" if kind == "file" else "type input | {}"
    windows.write("input", "first\r\n")
    windows.env["PROGRAM"] = windows_path(windows.program)
    windows.write("feed.cmd", "@" + feed.format('"%PROGRAM%" capture -o top --top 1 -- app'))
    windows.execute("cmd.exe", "/c", "feed.cmd")
    seen = (windows.folder / "lines").read_text().split()
    assert set(seen) == {"first"} and len(seen) > 1


def test_the_layer_finishes_its_work_when_the_application_exits(windows):
    scenario = Scenario(windows).usual().submitted().leave(how="exit", code=7)
    result = windows.json("profile", "--", *scenario.command())
    assert result["dispatches"][0]["count"] == 1 and result["application"]["exit_code"] == 7


def test_an_application_that_calls_exit_process_does_not_hang(windows):
    scenario = Scenario(windows).usual().submitted().exit_process()
    (captured,) = windows.json("capture", "-o", "cap", "--", *scenario.command())["captures"]
    assert captured["check"]["verdict"] == "bit-exact"


@pytest.mark.parametrize("mode", [[], ["--light"]])
def test_a_profile_is_whole_after_exit_process(windows, mode):
    scenario = Scenario(windows).usual().submitted().submitted().submitted().exit_process()
    result = windows.json("profile", *mode, "--", *scenario.command())
    assert result["dispatches"][0]["timed"] == 3


def test_an_elevated_process_needs_the_registry(folder, tmp_path):
    machine = Machine(tmp_path, "loader")
    bench = WindowsBench(folder, machine)
    scenario = Scenario(bench).usual().submitted()
    try:
        for _ in range(2):
            assert "runs as administrator" in bench.refusal(scenario)
            assert "doctor --register" in bench.vkreplay("doctor", status=3).out
            assert "HKLM" in bench.vkreplay("doctor", "--register").out
            assert bench.json("profile", "--", *scenario.command())["dispatches"]
            assert "no longer" in bench.vkreplay("doctor", "--unregister").out
    finally:
        machine.shut_down()
