"""Statistics, ISA, counters and traces, from the real RADV with no AMD GPU."""

import glob
import re
import shutil

import pytest

import harness
from harness import CONDA, ROOT, edit_json
from llama import bench_command
from scenario import Scenario, shader

RADV = ROOT / ".deps/radv"
# N values stay live across a barrier.
HUNGRY = shader(
    """float v[N];
    [[unroll]] for (uint n = 0; n < N; ++n) v[n] = y[i * 3 + n * 77];
    tile[gl_LocalInvocationID.x] = x[i]; memoryBarrier(); barrier();
    float s = tile[63 - gl_LocalInvocationID.x];
    [[unroll]] for (uint n = 0; n < N; ++n) s = s * s + v[n];
    if (push.factor < 0) y[i] = s;""",
    "layout(constant_id = 0) const uint N = 2; shared float tile[64];",
).replace("450", "450\n#extension GL_EXT_control_flow_attributes : require")


def newer_radv():
    harness.need((RADV / "radv.json").exists(), "a RADV with the drm-shim (scripts/get-radv.sh)")
    return RADV / "radv.json"


def need_chosen_chip():
    if harness.settings["sanitized"]:
        pytest.skip("under ASan the drm-shim does not see AMDGPU_GPU_ID")


def on_shim(bench, chip="navi21"):
    libraries = f"{RADV}/lib:{bench.env.get('LD_LIBRARY_PATH', '')}".strip(":")
    return {
        "VK_DRIVER_FILES": str(newer_radv()),
        "AMDGPU_GPU_ID": chip,
        "LD_LIBRARY_PATH": libraries,
        "LD_PRELOAD": "libamdgpu_noop_drm_shim.so",
    }


@pytest.fixture
def bench(system):
    harness.system_driver("radeon")
    scenario = Scenario(system, "VkPhysicalDeviceVulkan13Features.subgroupSizeControl")
    scenario.usual(HUNGRY, output_size=1 << 17, require_subgroup_size=True).submitted()
    arguments = ["capture", "-o", "cap", "--", *scenario.command()]
    system.shared(__name__, "cap", lambda: system.json(*arguments))
    return system


def test_statistics_equal_those_that_llama_cpp_prints(newest):
    need_chosen_chip()
    name = "mul_mat_vec_q6_k_f32_f32"
    # llama-bench would load conda's libdrm, which does not work with the drm-shim.
    preload = f"libamdgpu_noop_drm_shim.so {RADV}/lib/libdrm.so.2 {RADV}/lib/libdrm_amdgpu.so.1"
    command = bench_command(newest, "Q6_K", prompt=0, generate=1, preload=preload)
    env = {
        **on_shim(newest),
        "LD_PRELOAD": "",
        "GGML_VK_PIPELINE_STATS": name,
        "VK_INSTANCE_LAYERS": "",
    }
    done = newest.vkreplay(
        "capture", "-o", "cap", "--name", name, "--no-validate", "--", *command, env=env
    )
    block = done.err.split(f"pipeline stats for {name}:")[1].split("pipeline stats")[0]
    printed = {
        key: int(value) for key, value in re.findall(r"^ggml_vulkan:   (.+): (\d+)$", block, re.M)
    }
    assert "no inputs to replay" in newest.vkreplay("check", "cap", status=3).out
    shim, null = newest.json(
        "stats",
        "cap",
        "--target",
        "navi21",
        "--isa",
        "out.s",
        "--driver",
        newer_radv(),
        "--driver",
        harness.system_driver("radeon"),
        env={"LD_LIBRARY_PATH": ""},
    )["targets"]
    assert (shim["route"], null["route"]) == ("drm-shim", "null device")
    for statistics in (printed, shim["statistics"]["driver"]):
        # The hash covers the pipeline layout, of which a capture keeps only the part that is used.
        statistics.pop("Driver pipeline hash")
    assert shim["statistics"]["driver"] == printed and len(printed) > 10
    assert [shim["statistics"][key] for key in ("vgprs", "lds_bytes")] == [
        printed["VGPRs"],
        printed["LDS size"],
    ]
    assert null["statistics"]["vgprs"] > 0 and null["baseline"]["instruction_mix"]["memory"] > 0
    assert (newest.folder / "out.s").read_text().count("s_endpgm") >= 2


def test_targets_go_by_either_name_and_are_listed(bench):
    need_chosen_chip()
    targets = bench.json("stats", "cap", "--target", "GFX1030", "--target", "navi10")["targets"]
    assert [(target["target"], target["gfx"]) for target in targets] == [
        ("navi21", "gfx1030"),
        ("navi10", "gfx1010"),
    ]
    assert (
        targets[0]["statistics"]["lds_bytes"] >= 256
        and targets[0]["statistics"]["spilled_vgprs"] == 0
    )
    mix = targets[0]["baseline"]["instruction_mix"]
    assert mix["lds"] == 2 and mix["matrix"] == 0 and mix["waits"] > 0
    assert "default, 64, is used" in targets[0]["baseline"]["notes"][0]
    listed = {
        (t["gfx"], t["route"])
        for t in bench.json("stats", "--list", "--driver", newer_radv())["available"]
    }
    assert {
        ("gfx1030", "drm-shim"),
        ("gfx1151", "null device"),
        ("gfx1201", "null device"),
    } <= listed
    assert "navi21 (gfx1030)" in bench.vkreplay("stats", "cap", "--target", "navi99", status=2).err


def test_trouble_is_one_explained_row(bench):
    harness.newest_driver()
    bench.write(
        "matrix.comp",
        shader(
            "coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;"
            "coopMatLoad(m, x, 0, 16, 0); coopMatStore(m, y, 0, 16, 0);"
        ).replace(
            "450",
            "450\n#extension GL_KHR_cooperative_matrix : require\n"
            "#extension GL_KHR_memory_scope_semantics : require",
        ),
    )
    options = [
        "stats",
        "cap",
        "--target",
        "navi21",
        "--target",
        "gfx1201",
        "--subgroup-size",
        16,
        "--vs",
        "matrix.comp",
        "--compiler",
        CONDA / "bin/glslc",
    ]
    good, absent = bench.json(*options)["targets"]
    assert good["baseline"]["statistics"]["vgprs"] > 0
    assert "subgroup size 16" in good["variants"][0]["error"]["message"]
    assert "cooperativeMatrix" in good["variants"][1]["error"]["message"]
    assert (
        absent["statistics"] is None
        and "offers no navi48" in absent["baseline"]["error"]["message"]
    )
    assert bench.vkreplay(*options).out.count("not compiled [") == 5
    bench.env.update(harness.Bench(bench.folder, "newest").env)
    done = bench.vkreplay(
        "check", "cap", "--glsl", "matrix.comp", "--compiler", CONDA / "bin/glslc", status=3
    )
    assert "cooperative matrices of 16x16 f32" in done.out


def test_isa_its_diff_and_the_other_representations(bench):
    options = [
        "stats",
        "cap",
        "--target",
        "navi21",
        "--spec",
        "N=3",
        "--spec",
        "N=2",
        "--isa-diff",
        "--isa",
        "out.s",
    ]
    more, same = bench.json(*options)["targets"][0]["variants"]
    assert re.search(r"^\+buffer_load", more["isa_diff"], re.M) and same["isa_diff"] == ""
    assert "NIR" not in (bench.folder / "out.s").read_text()
    bench.vkreplay(*options, "--ir")
    assert all(
        f": {name} ====" in (bench.folder / "out.s").read_text()
        for name in ("NIR Shader(s)", "ACO IR")
    )


def test_what_is_not_isa_is_not_called_so(bench):
    result = bench.json(
        "stats", "cap", "--target", "gfx1201", "--driver", newer_radv(), "--isa", "out.s", status=3
    )
    entry = result["targets"][0]["baseline"]
    assert entry["statistics"]["vgprs"] > 0 and "too old" in entry["unmeasured"]["instruction_mix"]
    assert not (bench.folder / "out.s").exists()


def test_a_folder_of_spirv_against_a_baseline_with_limits(bench):
    image = (
        "#version 450\nlayout(binding = 0, r8) uniform image2D a;"
        "layout(binding = 1) uniform sampler2D b;"
        "void main() { imageStore(a, ivec2(0), textureLod(b, vec2(0), 0)); }"
    )
    for folder, counts in {"old": (2, 2, 2), "new": (2, 60, 300)}.items():
        for name, count in zip(("same", "grew", "spills"), counts):
            bench.compile(f"{folder}/{name}", HUNGRY.replace("N = 2", f"N = {count}"))
        bench.compile(f"{folder}/image", image)
    target = ["--target", "navi21"]
    bench.write("old.json", bench.vkreplay("stats", "old", *target, "--json").out)
    for baseline in ("old", "old.json"):
        result = bench.json(
            "stats", "new", *target, "--baseline", baseline, "--no-new-spills", status=1
        )
        entries = {c["name"]: c["targets"][0]["baseline"] for c in result["captures"]}
        assert (
            entries["same"]["changes"] == entries["image"]["changes"] == []
            and entries["image"]["statistics"]
        )
        assert (
            re.fullmatch(r"gained \d+ VGPRs", *entries["grew"]["changes"])
            and not entries["grew"]["broken_limits"]
        )
        assert "began to spill" in entries["spills"]["changes"]
    (bench.folder / "old/spills.spv").unlink()
    bench.vkreplay("stats", "new", *target, "--baseline", "old", "--no-new-spills", status=1)
    for limit, status in [
        (["--max-vgprs", 64], 1),
        (["--max-vgprs", 256], 0),
        (["--max-spills", 0], 1),
        (["--max-vgpr-gain", 8], 2),
        (["--max-vgpr-gain", 8, "--baseline", "old"], 1),
    ]:
        bench.vkreplay("stats", "new", *target, *limit, status=status)


def test_a_driver_crash_is_one_row(bench):
    good = bench.compile("folder/good", HUNGRY).read_bytes()
    # OpFMul becomes an opcode that does not exist.
    (bench.folder / "folder/bad.spv").write_bytes(
        good.replace(b"\x85\x00\x05\x00", b"\x09\x00\x05\x00")
    )
    bad, good = bench.json("stats", "folder", "--target", "navi21", clean=False)["captures"]
    assert (
        "error" in bad["targets"][0]["baseline"] and good["targets"][0]["statistics"]["vgprs"] > 0
    )


def test_a_limit_never_passes_for_want_of_statistics(bench):
    assert "cannot be checked" in bench.vkreplay("stats", "cap", "--max-vgprs", 999, status=3).out


def test_run_on_the_shim_drives_counters_and_shows_no_measurement(both):
    need_chosen_chip()
    both.capture(Scenario(both).usual().submitted())
    # RADV has counters on its graphics queue alone.
    compute = {"queue": {"family": 1, "graphics": False}}
    edit_json(both.folder / "cap/capture.json", lambda capture: capture.update(compute))
    options = ["run", "cap", "--counters", "--no-validate", "--isa", "out.s", "--flops", 1]
    result = both.json(*options, env=on_shim(both))
    assert {"GPU active cycles", "L0 cache hit ratio", "L2 cache hit ratio"} <= set(
        result["counter_names"]
    )
    assert "a graphics one, for its counters" in str(result["notes"])
    for key in ("counters", "time_ns", "gflops"):
        assert result[key] is None and result["unmeasured"][key]
    assert result["statistics"]["vgprs"] > 0 and "s_endpgm" in (both.folder / "out.s").read_text()
    assert (
        both.json("check", "cap", env=on_shim(both), status=3)["captures"][0]["check"]["verdict"]
        == "not-checked"
    )
    assert (
        "runs nothing"
        in both.vkreplay("compare", "cap", "--groups", 4, env=on_shim(both), status=3).err
    )


def test_without_counters_run_says_so_and_carries_on(system):
    system.shared_capture(Scenario(system).usual().submitted())
    out = system.vkreplay("run", "cap", "--counters", "--iterations", 1).out
    assert "lacks VK_KHR_performance_query" in out and "median" in out


def test_an_rgp_trace_has_the_dispatch_under_its_name(system):
    system.shared_capture(Scenario(system).usual().submitted())
    system.vkreplay("run", "cap", "--no-validate", "--rgp", "my trace.rgp", env=on_shim(system))
    trace = (system.folder / "my trace.rgp").read_bytes()
    assert trace.startswith(b"B00P") and b"_amdgpu_cs_main" in trace
    assert not glob.glob("/tmp/scale.vkreplay-*")
    done = system.vkreplay("run", "cap", "--rgp", "none.rgp", "--iterations", 1, status=3)
    assert "needs RADV" in done.out and "bit-exact" in done.out


def test_frames_are_presented(newest):
    newest.capture(Scenario(newest).usual().submitted())
    result = newest.json("run", "cap", "--iterations", 1, "--frames", 9)
    assert result["frames"] == {"count": 9, "marked_by": "a headless swapchain"}


def test_check_gives_one_table_over_drivers(system):
    older = system.driver
    system.capture(Scenario(system).usual().submitted(), output="set/plain")
    # Whether a product is rounded before the sum is the driver's choice.
    source = shader(
        "y[i] = sin(x[i] * 1000) + fma(x[i], x[i], -x[i] * x[i]) + exp2(x[i]) + inversesqrt(x[i]);"
    )
    system.capture(Scenario(system).usual(source).submitted(), output="set/loose")
    edit_json(
        system.folder / "set/plain/capture.json",
        lambda c: c["device"]["features"].append(
            "VkPhysicalDeviceRayTracingMotionBlurFeaturesNV.rayTracingMotionBlur"
        ),
    )
    done = system.vkreplay(
        "check",
        "set",
        "--driver",
        older,
        "--driver",
        newer_radv(),
        "--driver",
        harness.newest_driver(),
        env={"VK_INSTANCE_LAYERS": ""},
        status=None,
    )
    rows = {
        line.split()[0]: line.split()[1:]
        for line in done.out.splitlines()
        if re.match(r"set/\w+  ", line)
    }
    assert rows["set/plain"] == ["bit-exact", "not-checked", "bit-exact"]
    assert rows["set/loose"][:2] == ["bit-exact", "not-checked"] and "Mesa 26" in done.out


def test_offsets_are_realigned(system):
    shutil.copytree(ROOT / "tests/samples/capture-v1", system.folder / "cap")
    edit_json(
        system.folder / "cap/capture.json", lambda c: c["regions"][0].update(allocation_offset=4)
    )
    system.vkreplay("check", "cap")
