"""No command loses a capture, an edit or a history, however it or the application ends."""

import fcntl
import json
import os
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from harness import built, edit
from scenario import Scenario, factor_of, shader

QUICK = ["--iterations", 1]


def application(bench, *grids, factor=2.0, source=shader()):
    scenario = Scenario(bench).usual(source)
    for groups in grids:
        scenario.submitted(factor, groups=groups)
    return scenario


def capture(bench, scenario, *options, output="cap", **more):
    return bench.json("capture", "-o", output, *options, "--", *scenario.command(), **more)


def add_edit(bench, folder):
    """Returns the patch."""
    file = bench.write("a.comp", shader())
    main = bench.json("source", folder, "--file", file, "--flags=--target-env=vulkan1.2")["main"]
    edit(bench.folder / main, "x[i] * push.factor", "push.factor * x[i]")
    return patch_of(bench, folder)


def patch_of(bench, folder):
    return bench.vkreplay("source", folder, "--patch").out


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_force_carries_edits_history_and_other_files_over(system):
    capture(system, application(system, 4))
    patch = add_edit(system, "cap")
    system.vkreplay("compare", "cap", *QUICK)
    system.write("cap/notes.txt", "mine")
    system.write("cap/history/tune-0.json", "results for the old inputs")
    result = capture(system, application(system, 2, factor=3), "--force")
    assert "carried over" in str(result["notes"]) and factor_of(system.json("info", "cap")) == 3
    assert patch_of(system, "cap") == patch and (system.folder / "cap/notes.txt").exists()
    assert names_in(system.folder / "cap/history") == ["0001.json"]
    assert not list(system.folder.glob("cap.*"))


def test_force_keeps_edits_that_it_cannot_carry_in_a_named_place(system):
    capture(system, application(system, 2, 4), "--each")
    patch = add_edit(system, "cap/scale-4x1x1")
    system.write("cap.old/earlier", "mine")
    result = capture(system, application(system, 4, source=shader("y[i] = 1;")), "--force")
    assert "cap.old-2/scale-4x1x1" in str(result["notes"])
    assert names_in(system.folder / "cap.old-2") == ["scale-4x1x1"]
    assert patch_of(system, "cap.old-2") == patch and not (system.folder / "cap/source").exists()


@pytest.mark.parametrize("end", [{"how": "kill"}, {"how": "exit", "code": 1}], ids=str)
def test_force_keeps_a_set_if_the_application_fails(system, end):
    capture(system, application(system, 2, 4), "--each")
    patch = add_edit(system, "cap/scale-4x1x1")
    failing = application(system, 2).pause(ms=500).leave(**end)
    result = capture(system, failing, "--each", "--force", status=3)
    assert result["output"] == "cap.new" and "cap is not replaced" in str(result["notes"])
    assert [one["path"] for one in result["captures"]] == ["cap.new/scale-2x1x1"]
    assert len(names_in(system.folder / "cap")) == 2 and patch_of(system, "cap") == patch
    system.vkreplay("check", "cap.new")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_force_keeps_a_set_if_an_interrupted_application_exits_with_0(system, number):
    capture(system, application(system, 2, 4), "--each")
    script = 'trap "exit 0" INT TERM; "$@"; touch ready; while :; do sleep 0.1; done'
    command = ["sh", "-c", script, "sh", *application(system, 2).command()]
    options = ["-o", "cap", "--each", "--force", "--", *command]
    process = system.start(built("bin/vkreplay"), "capture", *options, start_new_session=True)
    wait_until((system.folder / "ready").exists)
    process.send_signal(number)
    assert "was interrupted" in process.communicate(timeout=60)[0] and process.returncode == 3
    assert len(names_in(system.folder / "cap")) == 2
    assert names_in(system.folder / "cap.new") == ["scale-2x1x1"]


def test_force_keeps_both_sets_if_the_proof_is_interrupted(system):
    capture(system, application(system, 4), "--each", "--no-validate")
    options = ["-o", "cap", "--each", "--force", "--", *application(system, 1, 2, 3, 4).command()]
    process = system.start(built("bin/vkreplay"), "capture", *options)
    # Each capture has a hidden folder while the set is proved.
    wait_until(lambda: list(system.folder.glob(".vkreplay-*/capture/scale-4x1x1/.vkreplay-*")))
    process.terminate()
    assert "is in cap.new" in "".join(process.communicate(timeout=60))
    assert [len(names_in(system.folder / name)) for name in ("cap", "cap.new")] == [1, 4]


def test_captures_need_no_temporary_folder(system):
    result = capture(system, application(system, 2, 4), "--each", env={"TMPDIR": "/dev/full"})
    assert [one["in_application"]["count"] for one in result["captures"]] == [1, 1]


def test_captures_outlive_the_layers_reports(system):
    script = '"$@"; : >"$VKREPLAY_STATUS"; echo half a block of the log >"$VKREPLAY_PROFILE"'
    command = ["sh", "-c", script, "sh", *application(system, 2, 4).command()]
    result = system.json("capture", "-o", "cap", "--each", "--", *command, status=3)
    assert "lack their times" in result["refused"][0] and len(names_in(system.folder / "cap")) == 2


@pytest.mark.parametrize(
    "locked, command",
    [
        ("cap", ["trim", "cap/scale-4x1x1/capture.json"]),
        ("cap/scale-4x1x1", ["pack", "cap/scale-4x1x1"]),
        ("cap.vkr", ["trim", "cap.vkr/scale-4x1x1"]),
        ("cap.vkr", ["pack", "cap", "--force"]),
    ],
)
def test_a_writer_waits_for_another(system, locked, command):
    capture(system, application(system, 4), "--each", "--no-validate")
    system.vkreplay("pack", "cap")
    lock = os.open(system.folder / locked, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    process = system.start(built("bin/vkreplay"), *command)
    assert "waiting for another command" in process.stderr.readline()
    os.close(lock)
    process.communicate(timeout=60)
    assert process.returncode == 0


def test_trims_at_once_leave_a_whole_capture(system):
    scenario = Scenario(system).usual(output_size=1 << 20).submitted()
    capture(system, scenario, "--no-trim")
    options = [[], ["--hash-outputs"], []]
    trims = [system.start(built("bin/vkreplay"), "trim", "cap", *more) for more in options]
    assert [trim.communicate(timeout=120) and trim.returncode for trim in trims] == [0, 0, 0]
    assert json.loads((system.folder / "cap/capture.json").read_text())["outputs_hashed"]
    system.vkreplay("check", "cap")


def test_pack_replaces_only_a_pack(system):
    capture(system, application(system, 4), "--no-validate")
    thesis = system.write("thesis.txt", "years of work")
    system.write("text.vkr", "years of work")
    with tarfile.open(system.folder / "backup.tar", "w") as archive:
        archive.add(thesis, "thesis.txt")
        archive.add(system.folder / "cap", "cap")
    for name in ("thesis.txt", "text.vkr", "backup.tar"):
        before = (system.folder / name).read_bytes()
        assert "not a pack" in system.vkreplay("pack", "cap", "-o", name, "--force", status=2).err
        assert (system.folder / name).read_bytes() == before
    for name in ("cap.vkr", "cap.tar"):
        system.vkreplay("pack", "cap", "-o", name)
        system.vkreplay("pack", "cap", "-o", name, "--force")
    os.truncate(system.folder / "cap.vkr", 2000)
    system.vkreplay("pack", "cap", "--force")


def test_an_ignored_sigchld_hides_no_failure_and_is_inherited(system):
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    failing = application(system, 4).leave(how="exit", code=7)
    assert capture(system, failing, **ignoring)["application"]["exit_code"] == 7
    command = ["capture", "-o", "none", "--", "grep", "SigIgn", "/proc/self/status"]
    for options, ignored in [(ignoring, 1), ({}, 0)]:
        mask = system.vkreplay(*command, status=3, **options).out.split()[1]
        assert int(mask, 16) >> (signal.SIGCHLD - 1) & 1 == ignored
    done = system.vkreplay("capture", "-o", "none", "--", "./absent", status=2, **ignoring)
    assert "cannot run ./absent: No such file" in done.err


def is_running(pid_file):
    try:
        return ") Z " not in Path(f"/proc/{pid_file.read_text().strip()}/stat").read_text()
    except OSError:
        return False


HELPER = "sh -c '{} echo $$ >pid.new; mv pid.new pid; exec sleep 100' >/dev/null 2>&1"


@pytest.mark.parametrize("command", [["capture", "-o", "new"], ["profile"], ["source", "cap"]])
def test_sigterm_reaches_the_children_of_a_script(system, command):
    capture(system, application(system, 4), "--no-validate")
    script = f"({HELPER.format('')}; true); true"
    process = system.start(built("bin/vkreplay"), *command, "--", "sh", "-c", script)
    wait_until((system.folder / "pid").exists)
    process.terminate()
    process.wait(timeout=30)
    assert not is_running(system.folder / "pid")


@pytest.mark.parametrize("trap", ["", 'trap "" TERM;'])
def test_stop_ends_the_children_of_a_script(system, trap):
    script = f'{HELPER.format(trap)} & until [ -e pid ]; do sleep 0.02; done; "$@"; wait'
    command = ["sh", "-c", script, "sh", *application(system, 4).command()]
    system.vkreplay("capture", "-o", "cap", "--stop", "--no-validate", "--", *command)
    wait_until(lambda: not is_running(system.folder / "pid"))


def test_the_application_stays_in_our_process_group(system):
    script = "import os; print(os.getpgrp())"
    done = system.vkreplay("capture", "-o", "cap", "--", "python3", "-c", script, status=3)
    assert int(done.out) == os.getpgrp()


def test_each_names_the_shapes_with_too_few_occurrences(system):
    scenario = application(system, 1, 2, 2, 4, 4, 4)
    result = capture(system, scenario, "--each", "--occurrence", 2)
    assert names_in(system.folder / "cap") == ["scale-4x1x1"]
    expected = ["scale (1,1,1 groups): it has 1 dispatch,", "(2,1,1 groups): it has 2 dispatches,"]
    notes = [note for note in result["notes"] if "left out" in note]
    assert len(notes) == 2 and all(text in str(notes) for text in expected)
    alone = system.layer_env(output="alone", each=1, occurrence=2)
    assert expected[1] in system.execute(*scenario.command(), env=alone).err


def test_a_grid_means_the_same_in_every_command(system):
    scenario = Scenario(system).usual().begin(cmd="cmd", usage=1).work(groups=1)
    scenario.dispatch(cmd="cmd", groups=[4, 2, 1]).end(cmd="cmd").submit(cmds=["cmd"])
    system.env["VK_INSTANCE_LAYERS"] = ""  # The two dispatches have no barrier between them.
    capture(system, scenario, "--groups", "2*2,2", "--no-validate")
    for grid, meant in [("2*2", "4,1,1"), ("groups_x", "4,2,1")]:
        options = ["cap", "--push", "factor=2", "--groups", grid, *QUICK]
        tuned = system.json("tune", *options, status=None)["candidates"][0]
        assert tuned["label"].endswith(meant)
    compared = system.json("compare", "cap", "--groups", "2*2", *QUICK, status=None)
    assert compared["variants"][0]["label"] == "--groups 4,1,1"


def test_a_packs_temporary_folder_is_never_shown(system):
    capture(system, application(system, 4))
    add_edit(system, "cap")
    edit(system.folder / "cap/source/a.comp", "push.factor *", "typo *")
    system.vkreplay("pack", "cap")
    system.vkreplay("check", "cap.vkr", "--edited", "--junit", "out.xml", status=2)
    junit = (system.folder / "out.xml").read_text()
    assert "cap.vkr/source/a.comp" in junit and ".vkreplay-" not in junit

    command = [built("bin/vkreplay"), "compare", "cap.vkr", "--watch"]
    watch = system.start("sh", "-c", 'exec "$@" 2>&1', "sh", *command, stdin=subprocess.DEVNULL)
    text = ""
    while "waiting for a change" not in text:
        assert watch.poll() is None, text
        text += watch.stdout.readline()
    watch.terminate()
    watch.communicate(timeout=60)
    assert "cap.vkr/source/a.comp" in text and ".vkreplay-" not in text

    space = ["--spec", "N=1..100", "--glsl", "n.comp", *QUICK]
    system.write("n.comp", shader(more="layout(constant_id = 0) const int N = 1;"))
    tune = system.start(built("bin/vkreplay"), "tune", "cap.vkr", *space)
    assert "12 of 100" in tune.stderr.readline()
    tune.terminate()
    text = tune.communicate(timeout=60)[1]
    assert "nothing is stored in a pack" in text and ".vkreplay-" not in text
