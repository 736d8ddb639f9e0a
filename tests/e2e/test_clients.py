"""Current programs with other shader compilers: FFmpeg 9, wgpu and Dawn."""

import json
import re

import pytest

from harness import ROOT, need

CLIENTS = ROOT / ".deps/clients"
WEBGPU = ROOT / ".deps/webgpu/node_modules/webgpu"
PROGRAMS = ROOT / "tests/programs"
EDIT = r"\g<0> if (STOP) return;"
# The first variant does what the shader did, with other code. The second does nothing.
VARIANTS = ["--edited", "-D", "STOP=gl_NumWorkGroups.z>999u", "-D", "STOP=true"]
# FFmpeg's descriptors name the general layout for uploaded images that are in another one. The
# layer's copy takes the layout from the descriptor, and so repeats that mistake.
WRONG_LAYOUT = "VUID-vkCmdCopyImageToBuffer-srcImageLayout-00189"


@pytest.fixture
def bench(newest):
    need((CLIENTS / "bin/ffmpeg").exists(), "micromamba, for FFmpeg 9 and wgpu-py")
    return newest


def complaints_of(done):
    return set(re.findall(r"(?:VUID|SYNC-HAZARD|UNASSIGNED)-[\w-]+", done.text))


def capture_edit_and_compare(bench, command, dispatches, origin, *more):
    alone = bench.execute(*command, clean=False)
    result = re.search(r"^(result |MD5=)\w+", alone.text, re.M)[0]

    def vkreplay(name, *arguments, **options):
        """wgpu's own SPIR-V causes validation errors, so this asserts that we add none."""
        done = bench.vkreplay(name, "--json", *arguments, clean=False, **options)
        repeated = {WRONG_LAYOUT} if name == "capture" and origin == "embedded" else set()
        assert complaints_of(done) <= complaints_of(alone) | repeated, done.text
        assert name != "capture" or result in done.text
        return json.loads(done.out)

    captured = vkreplay("capture", "-o", "set", "--each", "--", *command)
    assert [one["check"]["verdict"] for one in captured["captures"]] == ["bit-exact"] * dispatches
    assert not captured["refused"] and captured["application"]["exit_code"] == 0

    sources = vkreplay("source", "set", "--compiler", CLIENTS / "bin/glslc")["captures"]
    assert [one["origin"] for one in sources] == [origin] * dispatches, sources
    for path in (bench.folder / file for one in sources for file in one["files"]):
        path.write_text(re.sub(r"void main\((void)?\)\s*\{", EDIT, path.read_text()))

    options = [*VARIANTS, "--iterations", 2, *more]
    compared = vkreplay("compare", "set", *options, status=1)["captures"]
    assert len(compared) == dispatches
    for one in compared:
        assert [variant["status"] for variant in one["variants"]] == ["ok", "wrong"], one
        assert one["variants"][0]["shader"] != one["shader"] and "valid" not in str(one)


def ffmpeg(*options):
    start = "-v error -nostdin -init_hw_device vulkan=v -filter_hw_device v"
    start += " -f lavfi -i testsrc=16x16 -frames 1"
    return [CLIENTS / "bin/ffmpeg", *start.split(), *options, "-f", "md5", "-"]


def test_ffmpeg_9s_filters(bench):
    filters = "avgblur_vulkan,scale_vulkan=12:12,transpose_vulkan"
    command = ffmpeg("-vf", f"format=yuv420p,hwupload,{filters},hwdownload,format=yuv420p")
    capture_edit_and_compare(bench, command, 3, "embedded")


def test_ffmpeg_9s_ffv1_encoder(bench):
    command = ffmpeg("-vf", "format=gray,hwupload", "-c:v", "ffv1_vulkan", "-slices", 4)
    # lavapipe takes seconds to compile each instrumented form of these shaders.
    capture_edit_and_compare(bench, command, 3, "embedded", "--quick")


# Both implementations of WebGPU add a dispatch of their own, which checks the indirect grid.
def test_wgpu(bench):
    command = [CLIENTS / "bin/python", PROGRAMS / "histogram.py"]
    capture_edit_and_compare(bench, command, 4, "spirv-cross")


def test_dawn(bench):
    need(WEBGPU.exists(), "webgpu, from npm")
    capture_edit_and_compare(bench, ["node", PROGRAMS / "histogram.cjs", WEBGPU], 4, "spirv-cross")
