"""`vkreplay capture` as a process: folders, signals and exit status."""

import resource
import signal
import time

import pytest

from harness import built, results_of
from scenario import Scenario, factor_of


def test_an_existing_capture_is_replaced_only_when_asked_and_only_by_a_good_one(system):
    system.capture(Scenario(system).usual().submitted(2))
    later = Scenario(system).usual().submitted(3)
    assert (
        "--force" in system.vkreplay("capture", "-o", "cap", "--", *later.command(), status=2).err
    )
    system.vkreplay(
        "capture", "-o", "cap", "--force", "--name", "none", "--", *later.command(), status=3
    )
    assert factor_of(system.json("info", "cap")) == 2
    assert factor_of(system.capture(later, "--force")) == 3
    assert not list(system.folder.glob(".vkreplay*"))


def test_force_spares_a_folder_of_other_things(system):
    kept = system.write("cap/thesis.txt", "years of work")
    command = Scenario(system).usual().submitted().command()
    assert (
        "not a capture"
        in system.vkreplay("capture", "-o", "cap", "--force", "--", *command, status=2).err
    )
    assert kept.read_text() == "years of work"


def test_paths_as_people_write_them(system):
    system.capture(Scenario(system).usual().submitted(), output="né w/déjà vu/")
    for path in ("né w/déjà vu", "né w/déjà vu/", "né w/déjà vu/capture.json", "né w"):
        assert "bit-exact" in system.vkreplay(path, "--iterations", 1).out


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit $?', "sh"]])
def test_stop_ends_the_application(system, wrapper):
    command = Scenario(system).usual().submitted().leave(how="sleep").command()
    result = system.json("capture", "-o", "cap", "--stop", "--", *wrapper, *command)
    assert result["application"]["stopped"] and result["application"]["exit_code"] != 0
    assert result["captures"][0]["check"]["verdict"] == "bit-exact"


@pytest.mark.parametrize("name, status", [("scale", 0), ("other", 3)])
def test_signals_are_passed_on(system, name, status):
    command = Scenario(system).usual().submitted().leave(how="sleep").command()
    process = system.start(
        built("bin/vkreplay"), "capture", "-o", "cap", "--name", name, "--", *command
    )
    assert process.stdout.readline().startswith("result")
    time.sleep(0.1)
    process.send_signal(signal.SIGTERM)
    text = "".join(process.communicate(timeout=30))
    assert process.returncode == status and "was killed by SIGTERM" in text
    assert "scale" in text
    assert (system.folder / "cap").exists() == (status == 0)
    assert not list(system.folder.glob(".vkreplay*"))


def test_an_application_that_fails_later_still_gives_its_capture(system):
    command = Scenario(system).usual().submitted().leave(how="exit", code=7).command()
    assert "exited with status 7" in system.json("capture", "-o", "cap", "--", *command)["notes"][0]


def test_a_write_that_fails_harms_nothing(system):
    command = Scenario(system).usual().submitted().command()
    system.env["MESA_SHADER_CACHE_DISABLE"] = "true"
    done = system.vkreplay(
        "capture",
        "-o",
        "cap",
        "--",
        *command,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
    )
    assert "File too large" in done.err
    assert results_of(done) == results_of(system.execute(*command))
    system.assert_nothing_left("cap")


def test_ggml_is_asked_for_names_and_json_keeps_stdout_to_itself(system):
    script = 'echo "markers=$GGML_VK_DEBUG_MARKERS"'
    done = system.vkreplay("capture", "--json", "-o", "a/b/cap", "--", "sh", "-c", script, status=3)
    assert "markers=1" in done.err and "markers" not in done.out
    assert "never loaded the layer" in done.out
    system.assert_nothing_left("a")


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["capture", "-o", "cap", "--", "./absent"], "cannot run ./absent"),
        (["capture", "-o", "cap"], "after --"),
        (["capture", "-o", "cap", "true"], "after --"),
        (["capture", "--", "true"], "--output"),
        (["capture", "-o", "cap", "--groups", "1,,2", "--", "true"], "not a grid"),
        (["capture", "-o", "cap", "--each", "--stop", "--", "true"], "--stop"),
        (["run", "cap", "--mode", "fast"], "sustained, stateless"),
        (["run", "cap", "--iterations", "0"], "--iterations"),
        (["run", "absent"], "absent"),
        (["captur"], "neither a command nor a capture"),
        ([], "no command"),
    ],
)
def test_a_wrong_call_is_named(system, arguments, complaint):
    assert complaint in system.vkreplay(*arguments, status=2).err
    system.assert_nothing_left("cap")
