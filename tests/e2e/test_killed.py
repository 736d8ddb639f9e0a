"""A command that is killed at any of its changes to the file system loses nothing.

tests/killer kills the command before its first change, then in a fresh copy before its second, and
so on until the command finishes.
"""

import itertools
import json
import shutil
import signal

import pytest

import harness
from harness import built, edit
from scenario import Scenario, shader

QUICK = ["--iterations", 1]
EDIT = "push.factor * x[i]"
RECOVER = ["--file", "../a.comp", "--flags=--target-env=vulkan1.2"]
SOURCE = shader(
    "if (x[i] > 0) y[i] = x[i] * push.factor;", "layout(constant_id = 0) const int N = 1;"
)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The folder "start" has a capture with an edit and a history, its pack, and a bare capture."""
    bench = harness.Bench(tmp_path_factory.mktemp("killed"), "system")
    bench.write("a.comp", SOURCE)
    same = Scenario(bench).usual(SOURCE, output_size=1 << 18).submitted().command()
    other = Scenario(bench).usual(shader("y[i] = 1;")).submitted().command()
    bench.applications = {"@same": same, "@other": other}
    bench.vkreplay("capture", "-o", "start/cap", "--no-trim", "--", *same)
    root, bench.folder = bench.folder, bench.folder / "start"
    shutil.copytree(bench.folder / "cap", bench.folder / "bare")
    bench.vkreplay("source", "cap", *RECOVER)
    edit(bench.folder / "cap/source/a.comp", "x[i] * push.factor", EDIT)
    bench.write("cap/source/.notes", "mine")
    bench.vkreplay("compare", "cap", *QUICK)
    bench.vkreplay("pack", "cap")
    bench.vkreplay("report", "cap", "--no-replay")
    bench.folder = root / "work"
    # Other tests validate these commands, and the layer would take most of the time here.
    bench.env["VK_INSTANCE_LAYERS"] = ""
    return bench


def visible_files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".vkreplay-" not in str(path.relative_to(folder))
    }


def assert_nothing_lost(bench, start, may_discard_edit):
    files = visible_files(bench.folder)
    places = {name.split("/")[0] for name in files} - {"report.html"}
    assert places >= {"cap", "bare", "cap.vkr"}
    assert files["report.html"].rstrip().endswith(b"</html>")
    holder = "cap" if "cap/source/.notes" in files else "cap.old"
    for name in ("history/0001.json", "source/.notes"):
        assert files[f"{holder}/{name}"] == start[f"cap/{name}"]
    assert may_discard_edit or EDIT in files[f"{holder}/source/a.comp"].decode()
    for place in places:
        own = [name for name in {*files, *start} if name.split("/")[0] == place]
        if all(files.get(name) == start.get(name) for name in own):
            continue
        # `pack` verifies the checksum of every blob.
        bench.vkreplay("pack", place, "-o", "../verified.vkr", "--force")
        assert bench.json("history", place)["notes"] == []
        if (bench.folder / place / "source").exists():
            bench.vkreplay("source", place, "--patch")


def kill_at_each_change(bench, arguments, may_discard_edit=False, request=None):
    start = visible_files(bench.folder.parent / "start")
    counter = bench.folder.parent / "count"
    verified = []
    for number in itertools.count(1):
        shutil.rmtree(bench.folder, ignore_errors=True)
        shutil.copytree(bench.folder.parent / "start", bench.folder)
        counter.write_text("")
        env = {
            "LD_PRELOAD": str(built("tests/libkiller.so")),
            "KILLER_AT": str(number),
            "KILLER_COUNT": str(counter),
            "KILLER_FOLDER": str(bench.folder),
        }
        stdin = request.open() if request else None
        done = bench.vkreplay(*arguments, env=env, status=None, start_new_session=True, stdin=stdin)
        if (files := visible_files(bench.folder)) not in verified:
            assert_nothing_lost(bench, start, may_discard_edit)
            verified.append(files)
        if done.returncode != -signal.SIGKILL:
            assert done.returncode == 0 and number > 1, done.text
            return


@pytest.mark.parametrize(
    "command",
    [
        "capture -o new --no-validate -- @same",
        "capture -o cap --force --no-validate -- @same",
        "capture -o cap --force --no-validate -- @other",
        "trim cap",
        "trim cap.vkr",
        "source bare --assembly",
        "source cap --force --assembly",
        "compare cap --push factor=2 --iterations 1",
        "tune cap --spec N=1 --iterations 1",
        "pack bare -o cap.vkr --force",
        "unpack cap.vkr -o new",
        "report cap --no-replay",
    ],
)
def test_a_killed_command_loses_nothing(prepared, command):
    arguments = [one for word in command.split() for one in prepared.applications.get(word, [word])]
    kill_at_each_change(prepared, arguments, command.startswith("source cap --force"))


def test_a_killed_edit_through_mcp_loses_nothing(prepared):
    arguments = {"capture": "cap", "file": "a.comp", "old_text": "> 0", "new_text": "> 0.0"}
    params = {"name": "edit_source", "arguments": arguments}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    request = prepared.folder.parent / "request"
    request.write_text(json.dumps(call) + "\n")
    kill_at_each_change(prepared, ["mcp"], request=request)
    assert "> 0.0" in (prepared.folder / "cap/source/a.comp").read_text()
