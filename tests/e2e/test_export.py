"""`export`: reproducers that need only the Vulkan loader."""

import json
import re
import shutil
from pathlib import Path

import numpy

from harness import need, system_driver
from llama import shared_set
from scenario import SIZE, floats, shader as scaling
from steps import Steps, kernel
from test_addresses import LOOKALIKES, PUSHED, buffers, capture_unchecked, run, with_table
from test_find import find, replacing
from test_sequences import mip_chain

FLAGS = ["-std=c++17", "-Wall", "-Wextra", "-Werror"]
NO_CONDA = {"LD_LIBRARY_PATH": ""}


def build_and_run(bench, folder, status=0):
    script = f"cd {folder} && LD_LIBRARY_PATH= c++ {' '.join(FLAGS)} main.cpp -lvulkan && ./a.out"
    return bench.execute("sh", "-c", script, status=status).out


def assert_all_pass(bench, captures):
    """Their main.cpp differ only in main(), so one compilation builds them all."""
    mains = []
    for number, capture in enumerate(captures):
        bench.vkreplay("export", capture, "-o", f"out{number}", "--no-sanitize")
        common, main = (bench.folder / f"out{number}/main.cpp").read_text().split("\nint main(")
        mains.append(f"int main{number}({main}")
    calls = "".join(f"case {n}: return main{n}(1, argv);" for n in range(len(mains)))
    chooser = (
        f"int main(int, char** argv) {{ switch (std::atoi(argv[1])) {{ {calls} }} return 3; }}"
    )
    bench.write("all.cpp", "\n".join([common, *mains, chooser]))
    bench.execute("c++", *FLAGS, "all.cpp", "-lvulkan", "-o", "all", env=NO_CONDA)
    for number in range(len(mains)):
        out = bench.execute("sh", "-c", f"cd out{number} && ../all {number}").out
        assert "PASS" in out and re.search(r": 0 of [1-9]", out)


def test_a_reproducer_relocates_addresses_and_no_data(newest):
    for kind, (*case, _) in LOOKALIKES.items():
        capture_unchecked(newest, with_table(newest, *case), kind)
    assert_all_pass(newest, LOOKALIKES)


def test_a_reproducer_passes_until_the_output_is_another(both):
    scenario = Steps(both).start().run("double")
    scenario.script["steps"][-4]["name"] = 'a "name" \\\n*/ ??/'
    both.capture(scenario.finish())
    result = both.json("export", "cap", "-o", "out")
    assert (result["output"], result["seen"]["verdict"]) == ("out", "bit-exact")
    assert result["device"]["driver_info"] in (both.folder / "out/README.md").read_text()
    assert "0 of 256 values differ" in build_and_run(both, "out")
    expected = both.folder / "out/expected.bin"
    expected.write_bytes(bytes.fromhex(floats(5)) + expected.read_bytes()[4:])
    assert "expected 5, seen 2" in both.execute("sh", "-c", "cd out && ./a.out", status=1).out
    assert "already exists" in both.vkreplay("export", "cap", "-o", "out", status=2).err


def test_sequences_images_and_device_addresses(both):
    scenario = Steps(both).start().run("double")
    scenario.transfer(cmd="cmd", source="b", to="a", size=SIZE // 2)
    scenario.transfer(cmd="cmd", word=0x41000000, to="b", size=32).run("root total").finish()
    both.capture(
        scenario.host_writes("a", 9).rounds("double root total"), "--count", 6, output="steps"
    )
    scenario = mip_chain(both).work(sets=["set 1"]).end(cmd="cmd").submit(cmds=["cmd"])
    both.capture(scenario.read_back("image"), "--count", 2, output="images")
    scenario = run(buffers(both), PUSHED % "y.v[i] += x.v[i];", ("x", 0), ("y", 64), times=2)
    both.capture(scenario, "--count", 2, output="addresses")
    assert_all_pass(both, ["steps", "images", "addresses"])


def test_the_findings_of_a_sequence_name_their_step(system):
    system.capture(Steps(system).rounds("double root", 3), "--count", 2)
    (finding,) = system.json("export", "cap", "-o", "out")["sanitize"]["findings"]
    assert finding["kind"] == "nan" and finding["message"].startswith("in root, ")
    refused = system.vkreplay("export", "cap", "-o", "small", "--reduce", status=2)
    assert "Leave it out to export them together" in refused.err


def test_every_distinct_dispatch_of_llama_bench(newest):
    captured = shared_set(newest, "IQ4_NL")
    assert len(captured["captures"]) > 20
    assert_all_pass(newest, [one["path"] for one in captured["captures"]])


def test_the_dispatches_of_an_ffmpeg_filter(system):
    need(shutil.which("ffmpeg"), "ffmpeg")
    command = "ffmpeg -v error -nostdin -init_hw_device vulkan=v -filter_hw_device v -f lavfi"
    command += " -i testsrc=64x64 -frames 1 -vf"
    command += " format=yuv420p,hwupload,avgblur_vulkan,hwdownload,format=yuv420p -f md5 -"
    options = ["-o", "set", "--each", "--", *system.foreign(), *command.split()]
    captured = system.json("capture", *options, clean=False)["captures"]
    assert len(captured) == 2
    assert_all_pass(system, [one["path"] for one in captured])


def test_reducing_keeps_a_difference_and_drops_the_other_data(system):
    secret = 1234.5
    scenario = Steps(system).host_writes("a", secret, at=40).host_writes("a", 77, at=4 * 200)
    command = scenario.rounds("double").command()
    shader = system.json("profile", "--", *command)["dispatches"][0]["shader"]
    env = replacing(system, shader, kernel("b[i] = a[i] == 77 ? 0 : 2 * a[i];", "a", "b"))
    find(system, "differs", command, env=env)
    result = system.json("export", "found", "-o", "out", "--reduce")
    reduction = result["reduction"]
    assert (reduction["failure"], reduction["groups"], reduction["base_group"]) == (
        "differs",
        [1, 1, 1],
        [3, 0, 0],
    )
    assert reduction["input_bytes"] <= 16 and result["seen"]["verdict"] == "differs"
    left = sum(byte != 0 for byte in (system.folder / "out/input.bin").read_bytes())
    assert f"still has {left} B of" in result["holds"][0]["description"]
    assert f"(set 0 binding 0: {left} B)" in (system.folder / "out/README.md").read_text()
    for file in (system.folder / "out").iterdir():
        assert bytes.fromhex(floats(secret)) not in file.read_bytes()
        assert bytes.fromhex(floats(2 * secret)) not in file.read_bytes()
    assert "expected 154, seen 0" in build_and_run(system, "out", status=1)
    assert "The output differs" in (system.folder / "out/README.md").read_text()


def test_reducing_keeps_the_nan_that_the_capture_has(system):
    # A zero would make a NaN too, but in another element.
    scenario = Steps(system, root=kernel("c[i] = sqrt(a[i] - push.factor);", "a", "c"))
    find(system, "nan", scenario.host_writes("a", 0.25, at=4 * 130).rounds("root"))
    reduction = system.json("export", "found", "-o", "out", "--reduce")["reduction"]
    assert (reduction["failure"], reduction["base_group"]) == ("nan", [2, 0, 0])
    assert "a NaN in element 130" in (system.folder / "out/README.md").read_text()


def test_a_dispatch_that_does_not_fail_cannot_be_reduced(system):
    system.capture(Steps(system).rounds("double"))
    done = system.vkreplay("export", "cap", "-o", "out", "--reduce", status=3)
    assert "nothing to reduce" in done.err
    system.assert_nothing_left("out")
    options = ["-o", "out", "--reference", system_driver("lvp")]
    assert system.json("export", "cap", *options)["seen"]["verdict"] == "bit-exact"


def test_reducing_keeps_a_finding_of_sanitize_and_the_readme_lists_it(system):
    # Zeros would make a division by 0 too, but on another line.
    body = "y[i] = 7 / (int(x[i]) - 5);\nif (i % 64 == 63) y[i] += 9 / int(x[i - 1] + x[i]);"
    source = system.write("divide.comp", scaling(body, output="int"))
    line = source.read_text().count("\n") - 1
    values = numpy.ones(256, "f4")
    values[130] = 5
    numpy.save(system.folder / "x.npy", values)
    buffers = ["--buffer", "x=x.npy", "--buffer", "y=zeros:1024"]
    system.vkreplay("create", "-o", "cap", "--glsl", "divide.comp", "--groups", 4, *buffers)
    (finding,) = system.json("export", "cap", "-o", "whole")["sanitize"]["findings"]
    listed = f"division: divide.comp:{line}: {finding['message']}"
    assert listed in (system.folder / "whole/README.md").read_text()
    reduction = system.json("export", "cap", "-o", "out", "--reduce")["reduction"]
    assert (reduction["failure"], reduction["base_group"]) == ("fault", [2, 0, 0])
    assert reduction["groups"] == [1, 1, 1] and 0 < reduction["input_bytes"] <= 16
    assert (system.folder / "out/README.md").read_text().count(listed) == 2


# Makes the device offer VK_KHR_portability_subset, and refuse to be created without it.
PORTABILITY_SUBSET = """
#include <vulkan/vulkan.h>
#include <cstring>
static const VkExtensionProperties subset{"VK_KHR_portability_subset", 1};
extern "C" {
decltype(vkEnumerateDeviceExtensionProperties) __real_vkEnumerateDeviceExtensionProperties;
decltype(vkCreateDevice) __real_vkCreateDevice;
VkResult __wrap_vkEnumerateDeviceExtensionProperties(
    VkPhysicalDevice device, const char* layer, uint32_t* count, VkExtensionProperties* all) {
  const VkResult result = __real_vkEnumerateDeviceExtensionProperties(device, layer, count, all);
  if (all) all[*count] = subset;
  ++*count;
  return result;
}
VkResult __wrap_vkCreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                               const VkAllocationCallbacks* allocator, VkDevice* device) {
  VkDeviceCreateInfo info = *given;
  const char* names[512];
  info.ppEnabledExtensionNames = names;
  info.enabledExtensionCount = 0;
  for (uint32_t i = 0; i < given->enabledExtensionCount; ++i)
    if (std::strcmp(given->ppEnabledExtensionNames[i], subset.extensionName) != 0)
      names[info.enabledExtensionCount++] = given->ppEnabledExtensionNames[i];
  if (info.enabledExtensionCount == given->enabledExtensionCount) return VK_ERROR_UNKNOWN;
  return __real_vkCreateDevice(physical, &info, allocator, device);
}
}
"""


def test_a_reproducer_runs_on_a_portability_driver(system):
    system.shared_capture(Steps(system).rounds("double"))
    system.vkreplay("export", "cap", "-o", "out", "--no-sanitize")
    manifest = json.loads(Path(system.driver).read_text())
    manifest["file_format_version"] = "1.0.1"
    manifest["ICD"]["is_portability_driver"] = True
    env = {"VK_DRIVER_FILES": str(system.write("portability.json", json.dumps(manifest)))}
    assert "no Vulkan driver" in system.vkreplay("check", "cap", env=env, status=3).text
    system.write("subset.cpp", PORTABILITY_SUBSET)
    wraps = "-Wl,--wrap=vkEnumerateDeviceExtensionProperties,--wrap=vkCreateDevice"
    system.execute("c++", *FLAGS, "out/main.cpp", "subset.cpp", wraps, "-lvulkan", "-o", "out/run")
    assert "PASS" in system.execute("sh", "-c", "cd out && ./run", env=env).out
