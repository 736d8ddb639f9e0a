"""Capturing and replaying several dispatches as one."""

import json

import pytest

from harness import capture_arguments, edit_json
from llama import bench_command
from scenario import HEAD, ONE_TIME, REUSABLE, SIZE, STORAGE_IMAGE, V13, floats
from steps import KERNELS, Steps, kernel
from test_addresses import PUSHED, buffers, run
from test_images import FROM, GENERAL, PLACE, RGBA8, STORE, Picture

CHAIN = "double root total"


def kinds(step):
    return [command["kind"] for command in step["commands"]]


def test_a_sequence_crosses_submissions_and_says_which_step_feeds_which(both):
    info = both.capture(
        Steps(both).rounds(CHAIN, 0.1, 0.2, 0.3), "--name", "root", "--occurrence", 1, "--count", 5
    )
    steps = info["steps"]
    assert [step["name"] for step in steps] == ["root", "total", "double", "root", "total"]
    assert [step["feeds"] for step in steps] == [[1], [4], [3], [4], []]
    assert steps[1]["inputs"] == [{"step": 0, "size_bytes": SIZE, "bindings": ["0.2"]}]
    assert (kinds(steps[1]), kinds(steps[2])) == (["barrier"], ["barrier", "wait"])
    assert info["memory_bytes"] == 4 * SIZE
    result = both.json("run", "cap", "--iterations", 3)
    assert result["check"]["verdict"] == "bit-exact" and result["time_ns"]["median"] > 0
    assert [step["time_ns"] > 0 for step in result["steps"]] == [True] * 5
    one = both.json("info", "cap", "--steps", 3)
    assert one["name"] == "root" and float(one["push_constants"][0]["value"]) == pytest.approx(0.3)
    for steps in ("0", "2-4", "4"):
        assert both.json("check", "cap", "--steps", steps)["captures"][0]["status"] == "ok"
    assert "and so no step 5" in both.vkreplay("run", "cap", "--steps", "3-5", status=2).err


def test_one_dispatch_is_a_sequence_of_one(system):
    assert len(system.capture(Steps(system).rounds(CHAIN), "--count", 1)["steps"]) == 1
    assert json.loads((system.folder / "cap/capture.json").read_text())["version"] == 2
    assert system.json("run", "cap", "--steps", 0, "--iterations", 1)["name"] == "double"


def test_a_queue_that_ends_early_gives_a_shorter_sequence(system):
    command = Steps(system).rounds(CHAIN).command()
    done = system.vkreplay("capture", "-o", "cap", "--count", 9, "--", *command)
    assert "3 dispatches in place of 9" in done.out


def test_copies_fills_updates_and_the_hosts_writes_are_replayed(both):
    scenario = Steps(both).storage("spare", usage=3).storage("upload", data=floats(7), usage=3)
    scenario.start().run("double")
    scenario.transfer(cmd="cmd", source="b", to="spare", size=SIZE)
    scenario.transfer(cmd="cmd", source="spare", to="a", size=SIZE // 2, offset=64)
    scenario.transfer(cmd="cmd", word=0x41000000, to="b", size=32, offset=16).run("root")
    scenario.transfer(cmd="cmd", source="upload", to="c", size=8)
    scenario.transfer(cmd="cmd", data=floats(3), to="c", size=4, offset=128).run("total").finish()
    steps = both.capture(scenario.host_writes("a", 9, 8).rounds(CHAIN), "--count", 6)["steps"]
    moved = [
        [(c["kind"], c["size_bytes"]) for c in s["commands"] if c["size_bytes"]] for s in steps
    ]
    assert moved[1] == [("copy", SIZE), ("copy", SIZE // 2), ("fill", 32)]
    assert moved[2:4] == [[("write", 8), ("write", 4)], [("write", 8)]]
    # Step 0 reaches step 3 through the two copies.
    assert steps[0]["feeds"] == [1, 3]
    assert {one["status"] for one in both.json("check", "cap", "--steps", "1-3")["captures"]} == {
        "ok"
    }


def test_command_buffers_that_are_recorded_out_of_order_and_reused(both):
    scenario = Steps(both)
    scenario.begin(cmd="late", usage=REUSABLE).run("total", cmd="late").end(cmd="late")
    scenario.start(REUSABLE).run("double root").end(cmd="cmd")
    for _ in range(3):
        scenario.submit(cmds=["cmd", "late"])
    info = both.capture(scenario.print(), "--name", "root", "--count", 7)
    assert [step["name"] for step in info["steps"]] == ["root", "total", "double"] * 2 + ["root"]


def mip_chain(bench, *features, usage=0):
    """Each dispatch halves one mip level into the next."""
    scenario = Picture(bench, *features).filled("image", STORE | FROM | usage, GENERAL, mips=3)
    scenario.layouts([(0, STORAGE_IMAGE, 1, 0), (1, STORAGE_IMAGE, 1, 0)])
    declared = "layout(binding = 0, rgba8) readonly uniform image2D from;"
    declared += "layout(binding = 1, rgba8) writeonly uniform image2D to;"
    body = "if (all(lessThan(p, imageSize(to)))) imageStore(to, p, 1 - imageLoad(from, 2 * p));"
    scenario.program("scale", f"{HEAD}{PLACE}{declared} void main() {{ {body} }}")
    for level in range(3):
        scenario.view(id=f"view {level}", image="image", format=RGBA8, levels=[level, 1])
    for level in range(2):
        images = [(f"view {level + n}", None, GENERAL) for n in range(2)]
        scenario.set(id=f"set {level}", layout="set layout")
        scenario.write(set=f"set {level}", binding=0, type=STORAGE_IMAGE, images=images)
    return scenario.begin(cmd="cmd", usage=ONE_TIME).work(sets=["set 0"])


def test_steps_share_the_mip_levels_of_an_image(both):
    scenario = mip_chain(both).work(sets=["set 1"]).end(cmd="cmd").submit(cmds=["cmd"])
    steps = both.capture(scenario.read_back("image", level=2, extent=[4, 4, 1]), "--count", 2)[
        "steps"
    ]
    assert steps[1]["inputs"][0]["size_bytes"] == 8 * 8 * 4
    assert both.json("check", "cap", "--steps", 1)["captures"][0]["status"] == "ok"


def test_steps_that_use_device_addresses(both):
    scenario = run(buffers(both), PUSHED % "y.v[i] += x.v[i];", ("x", 0), ("y", 64), times=3)
    assert both.capture(scenario, "--count", 3)["steps"][1]["feeds"] == [2]


def test_a_draw_that_writes_an_input_is_refused(newest):
    color_attachment = 0x10
    scenario = mip_chain(newest, V13 + "dynamicRendering", usage=color_attachment)
    everything = {"cmd": "cmd", "image": "image", "old": GENERAL, "new": GENERAL}
    scenario.change_layout(**everything).render(cmd="cmd", view="view 0").change_layout(
        **everything
    )
    scenario.work(sets=["set 0"]).end(cmd="cmd").submit(cmds=["cmd"]).read_back("image")
    assert "a draw between steps 0 and 1" in newest.refusal(scenario, "--count", 2)


def test_another_queue_that_writes_an_input_is_refused(system):
    scenario = Steps(system.with_fault("two-queues")).rounds("double")
    scenario.on_other_queue(lambda other: other.copies("d", "a"))
    assert "another queue between steps 0 and 1" in system.refusal(
        scenario.rounds("double"), "--count", 2
    )


def test_run_names_the_first_step_that_differs(system):
    system.capture(Steps(system).rounds(CHAIN, 0.1, 0.2), "--count", 6)
    path = system.folder / "cap/capture.json"
    edit_json(path, lambda capture: capture["steps"][4].update(push_constants=floats(1)))
    check = system.json("run", "cap", "--iterations", 1, status=1)["check"]
    assert check["first_differing_step"] == 4 and "step 4 (root)" in check["reason"]
    assert [(one["step"], one["binding"]) for one in check["mismatches"]] == [(4, 2)]


def test_commands_about_one_shader_take_steps(system):
    stray = kernel("d[i] += c[i + 1];", "c", "d")
    scenario = Steps(system, "VkPhysicalDeviceFeatures.robustBufferAccess", total=stray)
    system.capture(scenario.rounds(CHAIN), "--count", 3)
    every = system.json("sanitize", "cap", status=None)["captures"]
    assert [bool(one["findings"]) for one in every] == [False, False, True]
    source = system.write("root.comp", KERNELS["root"])
    system.vkreplay("source", "cap", "--steps", 1, "--file", source)
    system.write("cap/steps/1/source/root.comp", KERNELS["root"].replace("sqrt", "1 + sqrt"))
    for steps in ([], ["--steps", 1]):
        assert "wrong" in system.vkreplay("compare", "cap", *steps, "--edited", status=1).out
    assert len(system.json("history", "cap", "--steps", 1)["runs"]) == 2
    system.vkreplay("pack", "cap")
    assert system.json("branches", "cap.vkr", "--steps", 1)["check"]["verdict"] == "bit-exact"
    system.vkreplay("report", "cap", "-o", "report.html")
    assert "1 + sqrt" in (system.folder / "report.html").read_text()
    assert "--steps" in system.vkreplay("run", "cap", "--isa", "isa.txt", status=2).err


def test_neighbors_are_those_that_overlap_and_the_work_on_either_side(system):
    scenario = Steps(system).rounds("total total double+ other root total")
    options = ["-o", "cap", "--name", "other", "--neighbors"]
    system.vkreplay("capture", *options, "--", *scenario.command())
    steps = system.json("info", "cap")["steps"]
    assert [step["name"] for step in steps] == ["total", "double", "other", "root"]
    assert [step["selected"] for step in steps] == [False, False, True, False]
    assert kinds(steps[2]) == []


def test_top_takes_neighbors_as_the_context_of_a_dispatch(system):
    command = Steps(system).rounds("double+ other root total", *[0.5] * 4).command()
    system.vkreplay("capture", "-o", "set", "--top", 4, "--", *command)
    counts = {one["name"]: len(one["steps"]) for one in system.json("info", "set")["captures"]}
    assert counts["root"] == counts["total"] == 1 and counts["other"] >= 3
    path = "set/other-4x1x1"
    assert "steps" not in system.json("run", path, "--iterations", 1)
    slow = "float s = a[i]; for (int n = 0; n < 20000; ++n) s = s * push.factor + n;"
    slow = system.compile("slow", kernel(slow + "d[i] = a[i] + (s < 0 ? 2 : 1);", "a", "d"))
    result = system.json("compare", path, slow, "--quick", "--budget", 0.5)
    among = result["variants"][0]["in_sequence"]
    share = result["in_application"]["share"]
    change = share * among["scale"] * (among["time_ratio"] - 1)
    [prediction] = result["predictions"]
    overlap = result["in_application"]["overlap_ratio"]
    assert prediction["time_ratio"] == pytest.approx(1 + change / overlap)
    alone = 1 + share * (result["variants"][0]["time_ratio"] - 1)
    assert prediction["time_ratio_alone"] == pytest.approx(alone)
    for mode, key in [([], "time_ratio_alone"), (["--light"], "time_ratio")]:
        options = [*mode, "--quick", "--budget", 0.2, "--rounds", 1, "--no-wall-time"]
        tried = system.json("try", path, slow, *options, "--", *command)
        assert tried["gpu_time"]["predicted_ratio"] == tried["replay"]["predictions"][0][key]
    assert system.json("trim", path, "--hash-outputs")["captures"][0]["outputs_hashed"]
    assert len(system.json("info", path)["steps"]) == 1
    system.vkreplay("capture", "-o", "plain", "--top", 4, "--no-neighbors", "--", *command)
    assert {len(one["steps"]) for one in system.json("info", "plain")["captures"]} == {1}


def test_a_prediction_allows_for_like_dispatches_that_overlap_each_other(system):
    # Two of each three overlap. They store the same values, which the validation would report.
    loop = "float s = a[i]; for (int n = 0; n < %d; ++n) s = s * push.factor + n;"
    loop += "d[i] = a[i] + (s < 0 ? 2 : 1);"
    system.env["VK_LAYER_ENABLES"] = ""
    scenario = Steps(system, loop=kernel(loop % 1, "a", "d"))
    command = scenario.rounds("loop double loop+ loop root", *[0.5] * 4).command()
    system.vkreplay("capture", "-o", "set", "--top", 1, "--name", "loop", "--", *command)
    slow = system.compile("slow", kernel(loop % 20000, "a", "d"))
    result = system.json("compare", "set/loop-4x1x1", slow, "--quick", "--budget", 0.3)
    [variant], known = result["variants"], result["in_application"]
    among = variant["in_sequence"]
    assert len(among["like_steps"]) == 1 and known["context_weight"] == pytest.approx(2 / 3)
    alone_ns = result["baseline"]["time_ns"]["median"]
    added_ns = 2 / 3 * among["captured_ns"] * (among["time_ratio"] - 1) / 2
    added_ns += 1 / 3 * alone_ns * (variant["time_ratio"] - 1)
    change = known["share"] / known["overlap_ratio"] * added_ns / alone_ns
    assert result["predictions"][0]["time_ratio"] == pytest.approx(1 + change)


def test_a_profile_lists_chains_with_the_command_that_captures_each(system):
    command = Steps(system).rounds("double root other", 0.1, 0.2).command()
    [chain] = system.json("profile", "--", *command)["chains"]
    assert chain["names"] == ["double", "root"] and chain["count"] == 2
    assert (chain["launches_saved"], chain["barriers_saved"], chain["bytes_saved"]) == (
        1,
        1,
        2 * SIZE,
    )
    system.vkreplay(*capture_arguments(chain["capture"], command))
    assert [step["name"] for step in system.json("info", "double")["steps"]] == chain["names"]


def test_a_whole_token_of_llama_bench_is_one_capture(newest):
    command = bench_command(newest, "IQ4_NL", prompt=0, generate=3)
    # One token warms up, and three are generated.
    count = newest.json("profile", "--", *command)["count"] // 4
    options = ["--occurrence", 2 * count, "--count", count]
    [capture] = newest.json("capture", "-o", "token", *options, "--", *command)["captures"]
    assert capture["check"]["verdict"] == "bit-exact"
    info = newest.json("info", "token")
    assert len(info["steps"]) == count > 30 and all(step["feeds"] for step in info["steps"][:-1])
    assert info["size_on_disk_bytes"] <= 1.1 * info["kept_bytes"]
