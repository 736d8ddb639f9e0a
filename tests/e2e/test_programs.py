"""Vulkan programs of other people: ffmpeg, Mesa's Zink and ggml."""

import ctypes.util
import json
import re
import shutil
import sys

import pytest

from harness import CONDA, ROOT, need


def capture_each(bench, command):
    """These programs cause validation errors themselves, so this asserts that we add none."""
    alone = bench.execute(*command, clean=False)
    done = bench.vkreplay("capture", "--json", "-o", "set", "--each", "--", *command, clean=False)
    results, complaints = (
        [set(re.findall(pattern, run.text, re.M)) for run in (alone, done)]
        for pattern in (r"^(?:result |MD5=)\w+", r"(?:VUID|SYNC-HAZARD|UNASSIGNED)-[\w-]+")
    )
    assert results[0] and results[0] == results[1] and complaints[1] <= complaints[0]
    assert {capture["check"]["verdict"] for capture in json.loads(done.out)["captures"]} == {
        "bit-exact"
    }
    bench.vkreplay("check", "set")
    return [
        binding for info in bench.json("info", "set")["captures"] for binding in info["bindings"]
    ]


@pytest.mark.parametrize("name", ["avgblur_vulkan", "scale_vulkan=48:40", "chromaber_vulkan=2:2"])
def test_ffmpegs_filters(system, name):
    need(shutil.which("ffmpeg"), "ffmpeg")
    source = "-v error -nostdin -init_hw_device vulkan=v -filter_hw_device v"
    source += " -f lavfi -i testsrc=64x64 -frames 2"
    filters = f"format=yuv420p,hwupload,{name},hwdownload,format=yuv420p"
    bindings = capture_each(
        system, [*system.foreign(), "ffmpeg", *source.split(), "-vf", filters, "-f", "md5", "-"]
    )
    assert any(b["sampler"] for b in bindings) and any(
        b["image"] and b["written"] for b in bindings
    )


def test_opengl_through_zink(system):
    need(
        ctypes.util.find_library("EGL") and ctypes.util.find_library("GLESv2"),
        "Mesa's EGL and OpenGL ES",
    )
    zink = ["LIBGL_ALWAYS_SOFTWARE=1", "GALLIUM_DRIVER=zink", "MESA_LOADER_DRIVER_OVERRIDE=zink"]
    bindings = capture_each(
        system, [*system.foreign(), *zink, sys.executable, ROOT / "tests/programs/zink.py"]
    )
    assert {bool(binding["image"]) for binding in bindings if binding["written"]} == {False, True}


def test_ggmls_im2col(newest):
    command = [
        *newest.foreign(),
        "GGML_VK_VISIBLE_DEVICES=0",
        sys.executable,
        ROOT / "tests/programs/im2col.py",
        CONDA / "lib",
    ]
    assert any(
        binding["set"] is None and binding["written"] for binding in capture_each(newest, command)
    )
