"""Each rewrite gives valid SPIR-V and the original's output, on every shader that it accepts."""

import collections
import json
import random

import pytest

from harness import need
from llama import bench_command
from random_shaders import random_scenario
from scenario import Scenario, shader
from test_clients import CLIENTS, PROGRAMS, WEBGPU, complaints_of, ffmpeg

# Their values leave partial workgroups and bands in most grids.
EACH = ["specialize", "regroup=5,3,1", "coarsen=3", "swizzle=3", "split", "pad", "unroll"]
HLSL = """
[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
[[vk::push_constant]] cbuffer Push { float factor; };
groupshared float tile[8][8];
[numthreads(64, 1, 1)]
void alone(int3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint lane : SV_GroupIndex) {
  uint count, stride;
  y.GetDimensions(count, stride);
  if (id.x >= count / 2) return;
  float sum = x[2 * id.x] - x[2 * id.x + 1];
  for (uint k = 0; k < lane % 4; ++k) sum += group.x;
  y[id.x] = sum * factor;
}
[numthreads(8, 8, 1)]
void together(uint3 group : SV_GroupID, uint3 at : SV_GroupThreadID, uint lane : SV_GroupIndex) {
  tile[at.y][at.x] = x[group.x * 64 + lane];
  GroupMemoryBarrierWithGroupSync();
  y[group.x * 64 + lane] = tile[at.x][at.y] * factor;
}
"""


def accepted_rewrites(bench, path, variants, *options, allowed=None):
    """Asserts that each variant is right or refused, and counts the captures that took each
    rewrite. A variant is a string of rewrites. `allowed` has the validation errors of the original.
    """
    words = []
    for variant in variants:
        words += ["--vs", *(word for one in variant.split() for word in ("--rewrite", one))]
    brief = ["--iterations", 1, "--no-history", "--caches", "warm"]
    done = bench.vkreplay(
        "compare", "--json", path, *words[1:], *brief, *options, status=None, clean=allowed is None
    )
    assert complaints_of(done) <= (allowed or set()), done.text[-6000:]
    result = json.loads(done.out)
    counts = collections.Counter()
    for capture in result.get("captures", [result]):
        names = set()
        for variant in capture["variants"]:
            error = variant.get("error")
            if error and error["status"] == 3 and " does not apply: " in error["message"]:
                continue
            context = (capture["name"], variant["label"], error, variant["checks"])
            assert variant["status"] == "ok" and variant["check"]["verdict"] == "bit-exact", context
            # A real shader has values that cannot be varied, so the check may be `partial`.
            assert "--quick" in options or variant["other_inputs"], context
            assert not any("not validated" in note for note in variant["notes"]), context
            names.update(rewrite["name"] for rewrite in variant["rewrites"])
        counts.update(names)
    print(path, dict(counts))
    return counts


def assert_at_least(counts, **least):
    assert {name: counts[name] for name in least if counts[name] < least[name]} == {}


@pytest.fixture
def bench(newest):
    # Without it most of the time goes to LLVM's optimiser.
    newest.env["GALLIVM_PERF"] = "nopt"
    return newest


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_generated_shaders_run_each_invocation_once_with_its_ids(bench, seed):
    chance = random.Random(seed)
    scenario = random_scenario(bench, chance, range(6 * seed, 6 * seed + 6))
    bench.vkreplay("capture", "-o", "set", "--each", "--", *scenario.command())

    def regroup():
        return "regroup=" + ",".join(str(chance.randint(1, most)) for most in (16, 7, 4))

    def coarsen():
        return f"coarsen={chance.randint(2, 5)}{chance.choice('xyz')}"

    swizzle = f"swizzle={chance.randint(2, 4)}"
    variants = ["specialize", "pad", "unroll", swizzle, regroup(), regroup(), coarsen()]
    variants.append(f"{swizzle} {regroup()} {coarsen()} specialize")
    variants.append(f"{swizzle} {coarsen()} pad specialize unroll")
    variants += ["split=y", "split=z"]
    variants.append(f"split={chance.choice('yz')} {regroup()} {coarsen()} specialize")
    counts = accepted_rewrites(bench, "set", variants, "--quick")
    assert_at_least(counts, split=1)
    assert_at_least(counts, specialize=6, regroup=3, coarsen=6, swizzle=6, pad=3, unroll=6)


def test_the_record_of_ids_shows_a_missing_and_an_extra_workgroup(bench):
    scenario = random_scenario(bench, random.Random(4), [0])
    bench.vkreplay("capture", "-o", "cap", "--", *scenario.command())
    grids = ["--groups", "groups_x-1,groups_y,groups_z", "--vs"]
    grids += ["--groups", "groups_x+1,groups_y,groups_z"]
    result = bench.json("compare", "cap", *grids, "--iterations", 1, "--quick", status=1)
    assert [variant["status"] for variant in result["variants"]] == ["wrong"] * 2


def test_specialize_runs_the_general_code_for_other_uniform_values(bench):
    scenario = random_scenario(bench, random.Random(5), [0, 1])
    bench.vkreplay("capture", "-o", "set", "--each", "--", *scenario.command())
    assert accepted_rewrites(bench, "set", ["specialize=uniforms,grid"])["specialize"] == 2


def test_a_refusal_gives_its_reason_and_line(system):
    source = shader("s[i % 64] = x[i];\nbarrier(); y[i] = s[0];", "shared float s[64];")
    system.capture(Scenario(system).usual(source, glslc=["-g"]).submitted())
    done = system.vkreplay("check", "cap", "--rewrite", "regroup=32", status=3)
    assert "may work together, through shared memory (line 8)" in done.text


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_glslangs_hlsl(bench, optimisation):
    scenario = Scenario(bench).storage("x").storage("y").layouts()
    scenario.bound(("x", 0, None), ("y", 0, None))
    for entry in ("alone", "together"):
        flags = ["-xhlsl", "-fshader-stage=comp", f"-fentry-point={entry}", optimisation]
        flags.append("--target-env=vulkan1.1")
        scenario.program(entry, HLSL, glslc=flags, entry=entry)
        scenario.recorded(2.0, pipeline=entry, cmd=f"{entry} cmd").submit(cmds=[f"{entry} cmd"])
    bench.vkreplay("capture", "-o", "set", "--each", "--", *scenario.command())
    counts = accepted_rewrites(bench, "set", EACH)
    assert_at_least(counts, specialize=2, regroup=1, coarsen=2, swizzle=2, pad=1, unroll=1)


def rewrites_of_client(bench, command):
    need((CLIENTS / "bin/ffmpeg").exists(), "micromamba, for FFmpeg 9 and wgpu-py")
    captured = bench.vkreplay("capture", "-o", "set", "--each", "--", *command, clean=False)
    allowed = complaints_of(captured)
    # naga's SPIR-V has this error. Once a shader has a specialization constant, the validation
    # layer reports it under a second name too.
    if "VUID-StandaloneSpirv-None-10684" in allowed:
        allowed.add("VUID-VkPipelineShaderStageCreateInfo-pSpecializationInfo-06849")
    return accepted_rewrites(bench, "set", EACH, allowed=allowed)


def test_ffmpeg(bench):
    filters = "avgblur_vulkan,scale_vulkan=12:12,transpose_vulkan,gblur_vulkan,bwdif_vulkan"
    command = ffmpeg("-vf", f"format=yuv420p,hwupload,{filters},hwdownload,format=yuv420p")
    counts = rewrites_of_client(bench, command)
    assert_at_least(counts, specialize=5, regroup=6, coarsen=6, swizzle=6, split=5, unroll=4)


@pytest.mark.parametrize("name", ["wgpu", "dawn"])
def test_webgpu(bench, name):
    command = [CLIENTS / "bin/python", PROGRAMS / "histogram.py"]
    if name == "dawn":
        need(WEBGPU.exists(), "webgpu, from npm")
        command = ["node", PROGRAMS / "histogram.cjs", WEBGPU]
    counts = rewrites_of_client(bench, command)
    assert_at_least(counts, specialize=2, regroup=2, coarsen=3, swizzle=4, pad=1, unroll=1)


def test_llama(bench):
    bench.vkreplay("capture", "-o", "set", "--each", "--", *bench_command(bench, "IQ4_NL"))
    counts = accepted_rewrites(bench, "set", EACH, "--quick")
    assert_at_least(counts, specialize=14, regroup=7, coarsen=12, swizzle=14, pad=3, unroll=10)
