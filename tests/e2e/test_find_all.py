"""`find` with no kind, and the kinds `fault`, `unwritten` and `misuse`."""

import shlex

import pytest

from scenario import HEAD, ONE_TIME, SIZE, STORAGE, STORAGE_IMAGE, Scenario, shader
from steps import Steps, kernel
from test_find import CHAIN, find, losing_device, which
from test_images import FROM, GENERAL, RGBA8, STORE, Picture

LINES = ["-g"]


def without_validation(bench):
    """It rightly reports what these applications do, and `find` must turn it on by itself."""
    bench.env["VK_INSTANCE_LAYERS"] = ""
    return bench


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


def test_a_clean_run_is_silent(both):
    result = find(both, None, Steps(both).rounds(CHAIN, 0.1, 0.2), status=0)
    assert (result["kind"], result["examined"], result["all"]) == (None, 6, [])
    assert result["skipped"] == result["not_sought"] == result["notes"] == []


def test_a_nan_comes_with_its_line_and_before_faults_of_other_shaders(system):
    root = kernel("\nc[i] = sqrt(b[i] - push.factor);", "b", "c")
    scenario = Steps(system, shift=kernel("d[i] = 1 << (i + 9);", "", "d"))
    scenario.made.add("root")
    scenario.program("root", root, glslc=LINES).rounds("shift double root", 0, 3)
    result = find(system, None, scenario)
    kinds = [(one["kind"], one["rule"]) for one in result["all"]]
    assert kinds == [("nan", None), ("fault", "shift")]
    assert which(result["found"]) == ("root", 1)
    assert result["found"]["line"] == line_of(root, "sqrt")


def test_fault_alone_leaves_a_capture_for_sanitize(system):
    scenario = Steps(system, race=kernel("b[i / uint(push.factor)] = a[i];", "a", "b"))
    result = find(system, "fault", scenario.rounds("double race", 1, 2))
    assert (which(result["found"]), result["found"]["rule"]) == (("race", 1), "race")
    system.vkreplay(*shlex.split(result["next"])[1:], status=1)


TALLY = shader("\nif (i == 0) y[99] = y[98];\natomicAdd(y[i % 16], 1);", output="uint")


@pytest.mark.parametrize("cleared, status", [(60, 1), (64, 0)])
def test_counters_that_nothing_has_cleared(system, cleared, status):
    scenario = Scenario(system).storage("x").storage("y", data="").layouts()
    scenario.program("scale", TALLY, glslc=LINES).bound(("x", 0, None), ("y", 0, None))
    scenario.store(memory="y memory", at=0, data="00" * cleared)
    scenario.store(memory="y memory", at=392, data="00" * 4)
    found = find(system, "unwritten", scenario.submitted(), status=status)["found"]
    if status == 1:
        assert "depends on 4 bytes that nothing wrote, from byte 60" in found["reason"]
        assert (found["binding"], found["line"]) == ("0.1", line_of(TALLY, "atomicAdd"))


def test_unwritten_bytes_that_do_not_change_the_result_are_no_fault(system):
    scenario = Scenario(system).storage("x", data="").storage("y").layouts()
    scenario.program("scale", shader("y[i] = x[i];"))
    scenario.bound(("x", 0, None), ("y", 0, None))
    assert find(system, None, scenario.submitted(4))["found"]["kind"] == "unwritten"
    scenario = Scenario(system).storage("x", data="").storage("y").layouts()
    scenario.program("scale", shader("float u = x[i]; y[i] = mix(1.0, u, push.factor > 3);"))
    scenario.bound(("x", 0, None), ("y", 0, None))
    assert find(system, "unwritten", scenario.submitted(2), status=0, output="none")


def test_unwritten_members_of_a_struct_that_is_stored_again_are_no_fault(system):
    body = "if (i < 64) { vec4 all = y[i]; if (push.factor > 0) all.x = 1; y[i] = all; }"
    scenario = Scenario(system).storage("x").storage("y", data="").layouts()
    scenario.program("scale", shader(body, output="vec4")).bound(("x", 0, None), ("y", 0, None))
    assert find(system, "unwritten", scenario.submitted(), status=0)


@pytest.mark.parametrize("old, status", [(0, 1), (GENERAL, 0)])
def test_an_image_loses_its_contents_in_the_undefined_layout(system, old, status):
    scenario = Picture(system).filled("image", STORE | FROM, GENERAL)
    scenario.view(id="view", image="image", format=RGBA8).sampling(
        "y[i] = imageLoad(t, p).x;",
        "layout(binding = 0, rgba8) readonly uniform image2D t;",
        ("view", None, GENERAL),
        binding=(0, STORAGE_IMAGE, 1, 0),
    )
    scenario.begin(cmd="cmd", usage=ONE_TIME)
    scenario.change_layout(cmd="cmd", image="image", old=old, new=GENERAL)
    scenario.work().end(cmd="cmd").submit(cmds=["cmd"])
    found = find(system, "unwritten", scenario, status=status)["found"]
    assert status == 0 or "undefined layout" in found["reason"]


def test_a_misaligned_descriptor_is_said_once_and_for_the_dispatch_that_uses_it(both):
    scenario = Steps(without_validation(both), size=2 * SIZE).rounds("double root")
    scenario.write(set="set", binding=0, type=STORAGE, ranges=[("a", 4, None)])
    result = find(both, "misuse", scenario.rounds("root double", 0, 0), clean=False)
    [found] = result["all"]
    assert which(found) == ("double", 1) and found["rule"].endswith("descriptorType-00328")
    assert both.json("info", "found")["occurrence"] == 1


def test_a_buffer_that_is_destroyed_in_flight_is_found_and_does_not_crash_the_layer(both):
    scenario = Steps(without_validation(both)).rounds("root", -1).start().run("double root")
    scenario.end(cmd="cmd").submit(cmds=["cmd"], wait="none").destroy(id="a").wait_idle()
    result = find(both, None, scenario, clean=False)
    assert (result["found"]["kind"], result["crash"]) == ("misuse", None)
    assert "vkDestroyBuffer" in result["found"]["rule"]
    assert which(result["found"]) == ("double", 0)


def test_a_push_range_that_is_too_short_is_found_for_its_pipeline(system):
    longer = HEAD.replace("factor;", "factor, more;") + shader("y[i] = push.more;")[len(HEAD):]
    scenario = Scenario(without_validation(system)).usual().program("longer", longer)
    scenario.submitted().submitted(pipeline="longer")
    assert find(system, "misuse", scenario, clean=False)["found"]["name"] == "longer"


def test_without_the_validation_layer_a_run_is_not_clean(system):
    hidden = ["env", f"VK_LAYER_PATH={system.folder}", *Steps(system).rounds("double").command()]
    result = find(without_validation(system), None, hidden, status=3)
    assert result["examined"] == 1 and "not installed" in result["not_sought"][0]


def test_a_crash_is_said_first(system):
    command = ["sh", "-c", shlex.join(map(str, Steps(system).command())) + "; kill -SEGV $$"]
    done = system.vkreplay("find", "nan", "-o", "found", "--", *command, status=3)
    assert done.out.startswith("The run failed: sh was killed by SIGSEGV")


def test_a_lost_device_is_captured_and_the_application_does_not_run_again(system):
    command = losing_device(Steps(system).rounds(CHAIN, 0.1, 0.2).command(), 4)
    result = find(system, None, command, clean=False)
    assert (result["found"]["kind"], which(result["found"])) == ("hang", ("root", 1))
    assert "lost" in result["crash"] and "device stopped" in result["not_sought"][0]
