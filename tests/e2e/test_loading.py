"""The layer, driven by environment variables alone."""

import json
import re
from pathlib import Path

import pytest

import harness
from harness import LAYER, VALIDATION, built, need, results_of
from scenario import Scenario, factor_of


@pytest.mark.parametrize(
    "loading",
    [
        {},
        {"VKREPLAY_ENABLE": "", "VK_INSTANCE_LAYERS": f"{LAYER}:{VALIDATION}"},
        {"VK_INSTANCE_LAYERS": f"{LAYER}:{VALIDATION}"},
    ],
    ids=["implicit", "explicit", "both"],
)
def test_variables_alone_capture(both, loading):
    scenario = Scenario(both).usual().submitted(2, 3, 4)
    env = {
        **both.layer_env(output="deep/cap", name="sca*", groups="4,1,1", occurrence=1),
        **loading,
    }
    done = both.execute(*scenario.command(), env=env)
    assert done.err.count("vkreplay: captured scale") == 1
    assert factor_of(both.json("info", "deep/cap")) == 3
    assert both.json("check", "deep/cap")["captures"][0]["check"]["verdict"] == "bit-exact"


@pytest.mark.parametrize("ours_first", [True, False])
def test_capture_works_beside_gfxreconstruct(system, ours_first):
    """Its layer guards mapped memory with a handler for SIGSEGV, which our thread must receive."""
    other = "VK_LAYER_LUNARG_gfxreconstruct"
    manifest = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_gfxreconstruct.json")
    need(manifest.exists(), "gfxreconstruct")
    env = system.layer_env(output="cap", occurrence=1)
    order = [LAYER, other] if ours_first else [other, LAYER]
    if not ours_first:
        # Implicit layers come first, in the order of their folders.
        layer = json.loads(manifest.read_text())
        layer["layer"]["disable_environment"] = {"NO_GFXRECONSTRUCT": "1"}
        system.write("first/vulkan/implicit_layer.d/other.json", json.dumps(layer))
        env["XDG_DATA_DIRS"] = f"{system.folder / 'first'}:{env['XDG_DATA_DIRS']}"
    env.update(VK_INSTANCE_LAYERS=other if ours_first else "", VK_LOADER_DEBUG="layer")
    done = system.execute(built("examples/matvec"), env=env)
    stack = done.err.partition("vkCreateDevice layer callstack")[2]
    assert re.findall(f"{LAYER}|{other}", stack)[:2] == order
    assert "0 rows wrong" in done.out and list(system.folder.glob("*.gfxr"))
    assert system.json("check", "cap")["captures"][0]["check"]["verdict"] == "bit-exact"


@pytest.mark.parametrize("wait", ["fence", "poll", "idle"])
@pytest.mark.parametrize("how", ["exit", "_exit"])
def test_capture_survives_an_exit_without_cleanup(system, wait, how):
    scenario = Scenario(system).usual().recorded(2).submit(cmds=["cmd"], wait=wait).leave(how=how)
    system.execute(*scenario.command(), env=system.layer_env(output="cap"))
    system.vkreplay("check", "cap")


def test_capture_is_finished_for_an_application_that_never_waits(system):
    scenario = (
        Scenario(system).usual().recorded(2).submit(cmds=["cmd"], wait="none").leave(how="exit")
    )
    system.execute(*scenario.command(), env=system.layer_env(output="cap"))
    system.vkreplay("check", "cap")


@pytest.mark.parametrize("layers", [VALIDATION, f"{LAYER}:{VALIDATION}"])
def test_disable_wins(both, layers):
    env = {**both.layer_env(output="cap", disable=1), "VK_INSTANCE_LAYERS": layers}
    done = both.execute(*Scenario(both).usual().submitted().command(), env=env)
    assert "vkreplay:" not in done.err
    both.assert_nothing_left("cap")


def test_without_a_request_it_only_forwards(both):
    command = Scenario(both).usual().submitted().command()
    done = both.execute(*command, env={**both.layer_env(), "VK_LOADER_DEBUG": "layer"})
    assert re.search(f'Insert instance layer "?{LAYER}', done.err)
    assert "vkreplay:" not in done.err
    assert results_of(done) == results_of(both.execute(*command))


@pytest.mark.parametrize(
    "variables, complaint",
    [
        ({"output": "cap", "groups": "many"}, 'VKREPLAY_GROUPS: "many" is not a grid'),
        ({"output": "cap", "occurrence": "-1"}, "VKREPLAY_OCCURRENCE"),
        ({"output": "cap", "shader": "xyz"}, "VKREPLAY_SHADER"),
        ({"name": "scale"}, "VKREPLAY_OUTPUT"),
        ({"output": "cap", "name": "scael"}, "4,1,1                1  scale"),
        ({"output": "/proc/nowhere/cap"}, "cannot create the folder /proc/nowhere"),
    ],
)
def test_a_request_that_fails_is_named_and_harmless(system, variables, complaint):
    command = Scenario(system).usual().submitted().command()
    done = system.execute(*command, env=system.layer_env(**variables))
    assert complaint in done.err
    assert results_of(done) == results_of(system.execute(*command))
    system.assert_nothing_left("cap")


def test_the_layer_overwrites_nothing(system):
    kept = system.write("cap/mine.txt", "mine")
    command = Scenario(system).usual().submitted().command()
    assert "already exists" in system.execute(*command, env=system.layer_env(output="cap")).err
    assert list(kept.parent.iterdir()) == [kept]


def test_occurrences_count_across_instances(system):
    first, second = (Scenario(system).usual().submitted(n).command() for n in (5, 6))
    system.execute(*first, second[1], env=system.layer_env(output="cap", occurrence=1))
    assert factor_of(system.json("info", "cap")) == 6


def test_it_exports_one_symbol_and_needs_only_libc(system):
    layer = built("lib/libVkLayer_vkreplay.so")
    symbols = system.execute("nm", "-D", "--defined-only", layer).out.split()[2::3]
    assert symbols == ["vkNegotiateLoaderLayerInterfaceVersion"]
    if harness.settings["sanitized"]:
        pytest.skip("a sanitized layer needs the sanitizers' libraries")
    needed = re.findall(r"NEEDED.*\[(.*)\]", system.execute("readelf", "-d", layer).out)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
