"""Each job of vkreplay, done by the Windows build."""

import json
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, edit, need, results_of
from later_runs import applied, optimize
from scenario import Scenario, shader
from steps import Steps
from test_export import build_and_run
from test_find import find
from test_optimize import application, described
from wine import BUILD, WindowsBench

LLAMA = ROOT / ".deps/llama-windows/node_modules/@node-llama-cpp/win-x64-vulkan/bins/win-x64-vulkan"
WITH_CONSTANT = shader(
    "y[i] = x[i] * push.factor + (N == 0 ? 1 : 0);", "layout(constant_id = 0) const uint N = 1;"
)


@pytest.mark.parametrize("shard", range(2))
def test_the_unit_tests(windows, shard):
    shards = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": str(shard)}
    done = windows.execute(BUILD / "tests/unit_tests.exe", "--gtest_brief=1", env=shards)
    assert "[  PASSED  ]" in done.out


def test_the_example_is_profiled_captured_edited_and_compared(windows):
    example = windows.program.with_name("vkreplay-example.exe")
    rows = windows.json("profile", "-o", "profile.json", "--", example)["dispatches"]
    assert rows and all(row["count"] > 0 and row["total_ns"] > 0 for row in rows)
    assert windows.linux.json("diff", "profile.json", "profile.json")["schema"] == 1
    (captured,) = windows.json("capture", "-o", "cap", "--name", "matvec*", "--", example)[
        "captures"
    ]
    assert captured["check"]["verdict"] == "bit-exact"
    assert windows.json("source", "cap")["match"] == "identical"
    main = windows.folder / "cap/source/matvec.comp"
    main.write_bytes(
        b"\xef\xbb\xbf// Saved by Notepad.\r\n" + main.read_bytes().replace(b"\n", b"\r\n")
    )
    (variant,) = windows.json("compare", "cap", "--iterations", 4, "--quick")["variants"]
    assert variant["check"]["verdict"] == "bit-exact" and variant["time_ratio"] > 0
    assert len(windows.linux.json("history", "cap")["runs"]) == 1
    edit(main, "void main() {", "void main() { mistake")
    assert "cap/source/matvec.comp:" in windows.vkreplay("compare", "cap", status=2).text


def test_captures_and_packs_cross_systems(windows):
    for maker, reader, name in [(windows, windows.linux, "é w"), (windows.linux, windows, "着 l")]:
        maker.capture(Scenario(maker).usual(glslc=["-g"]).submitted(), output=name)
        maker.vkreplay("source", name)
        maker.vkreplay("pack", name)
        reader.vkreplay("unpack", f"{name}.vkr", "-o", f"{name} again")
        for path in (name, f"{name}.vkr", f"{name} again"):
            assert (
                reader.json("run", path, "--edited", "--iterations", 1)["check"]["verdict"]
                == "bit-exact"
            )
    shutil.make_archive(windows.folder / "zipped", "zip", windows.folder, "着 l")
    windows.vkreplay("check", "zipped.zip")
    windows.vkreplay("check", ROOT / "tests/samples/set-v1.vkr")


def test_optimize_and_apply(windows):
    command = application(windows)
    result = optimize(windows, command, *described(windows), "--no-wall-time", "--quick")
    assert result["outcome"] == "faster" and applied(windows, command)
    assert applied(windows.linux, command)


def test_find_sanitize_and_export(windows):
    found = find(windows, "nan", Steps(windows).rounds("double root total", 3))["found"]
    assert found["name"] == "root"
    hazard = find(windows, None, Steps(windows).rounds("double+ root"), output="all", clean=False)[
        "found"
    ]
    assert (hazard["kind"], hazard["earlier"]["name"]) == ("hazard", "double")

    windows.capture(Scenario(windows).usual().submitted())
    windows.write("stray.comp", shader("y[i + 8] = x[i];"))
    assert (
        "stray.comp:" in windows.vkreplay("sanitize", "cap", "--glsl", "stray.comp", status=1).out
    )
    windows.vkreplay("export", "cap", "-o", "out")
    assert "PASS" in build_and_run(windows.linux, "out")
    libraries = ROOT / ".deps/windows"
    flags = ["-std=c++17", "-static", f"-I{libraries}/include", f"-L{libraries}/lib"]
    windows.execute(
        "x86_64-w64-mingw32-g++-posix", *flags, "out/main.cpp", "-lvulkan-1", "-o", "out/main.exe"
    )
    assert "PASS" in windows.execute("cmd.exe", "/c", "cd out && main.exe").out


@pytest.mark.parametrize(
    "fault, said", [("compiler-crash", "crashed while compiling"), ("compiler-hang", "compil")]
)
def test_a_fault_of_the_worker_is_blamed_on_its_variant(windows, fault, said):
    windows.shared_capture(Scenario(windows).usual(WITH_CONSTANT).submitted())
    options = [
        "--spec",
        "N=77",
        "--vs",
        "--spec",
        "N=2",
        "--iterations",
        2,
        "--quick",
        "--timeout",
        5,
    ]
    bad, good = windows.with_fault(fault, 77).json("compare", "cap", *options, status=3)["variants"]
    assert said in bad["error"]["message"] and good["check"]["verdict"] == "bit-exact"


def test_source_is_recovered_from_a_build(windows):
    windows.write("src/common/scale.glsl", "#define SCALE(v) (v * push.factor)\r\n")
    windows.write("src/main.comp", shader("y[i] = SCALE(x[i]) + BIAS;", '#include "scale.glsl"'))
    windows.write("build.cmd", "@cd src\r\n@glslc -Icommon -DBIAS=3 main.comp -o ..\\main.spv\r\n")
    windows.execute("cmd.exe", "/c", "build.cmd")
    scenario = Scenario(windows).storage("x").storage("y").layouts()
    scenario.pipeline(id="scale", layout="layout", spirv=str(windows.folder / "main.spv"))
    windows.capture(scenario.bound(("x", 0, None), ("y", 0, None)).submitted())
    assert windows.json("source", "cap", "--", "build")["match"] == "identical"
    assert (windows.folder / "cap/source/common/scale.glsl").exists()
    assert (
        windows.linux.json("run", "cap", "--edited", "--iterations", 1)["check"]["verdict"]
        == "bit-exact"
    )


def test_mcp_speaks_on_binary_streams(windows):
    windows.shared_capture(Scenario(windows).usual().submitted())
    server = windows.start(windows.program, "mcp", stdin=subprocess.PIPE)

    def call(name, **arguments):
        params = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": "é\x1a", "method": "tools/call", "params": params}
        print(json.dumps(message, ensure_ascii=False), file=server.stdin, flush=True)
        line = server.stdout.buffer.readline()
        assert not line.endswith(b"\r\n") and json.loads(line)["id"] == "é\x1a"
        return json.loads(line)["result"]["structuredContent"]

    assert [one["path"] for one in call("list_captures")["captures"]] == ["cap"]
    assert call("run", capture="cap", iterations=2)["check"]["verdict"] == "bit-exact"
    for outside in ("..\\cap", "C:\\windows", "\\cap"):
        assert "workspace" in json.dumps(call("run", capture=outside))
    server.communicate(timeout=60)
    assert server.returncode == 0


def test_what_needs_radv_is_refused_by_name(windows):
    windows.shared_capture(Scenario(windows).usual().submitted())
    for command, *options in (["stats", "--target", "navi21"], ["run", "--rgp", "out.rgp"]):
        done = windows.vkreplay(command, "cap", *options, status=3)
        assert f"{options[0]} needs Mesa's RADV, which runs only on Linux" in done.text


def test_llama_cpp_from_msvc_replays_bit_exactly_on_both_systems(folder, machine):
    need(LLAMA.exists(), "npm, for llama.cpp's DLLs")
    bench = WindowsBench(folder, machine, "newest")
    for one in (bench, bench.linux):
        one.env.update(GALLIVM_PERF="nopt", VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC="0")
    bench.env.update(
        GGML_VK_VISIBLE_DEVICES="0", GGML_VK_DISABLE_COOPMAT="1", GGML_VK_DISABLE_COOPMAT2="1"
    )
    maker = [sys.executable, ROOT / "scripts/make_model.py", "model.gguf", "IQ4_NL"]
    bench.execute(*maker, env={"LD_LIBRARY_PATH": ""})
    libraries = [next(LLAMA.glob(f"{name}.vulkan.*.dll")) for name in ("llama", "ggml")]
    command = [BUILD / "tests/llama_prompt.exe", *libraries, "model.gguf", 32]
    done = bench.vkreplay("capture", "--json", "-o", "set", "--each", "--", *command)
    assert results_of(done) == results_of(bench.execute(*command)) != []
    for result in (json.loads(done.out), bench.linux.json("check", "set")):
        verdicts = [one["check"]["verdict"] for one in result["captures"]]
        assert set(verdicts) == {"bit-exact"} and len(verdicts) > 20
