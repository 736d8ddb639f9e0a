"""For the tests of `sanitize`. In a shader, the comment `// KIND` marks a line to be found."""

import re

from harness import CONDA
from scenario import V12, Scenario

MATRICES = ["VkPhysicalDeviceCooperativeMatrixFeaturesKHR.cooperativeMatrix"]
MATRICES += [V12 + "vulkanMemoryModel", V12 + "vulkanMemoryModelDeviceScope", V12 + "shaderFloat16"]


def marked(source):
    marks = (re.search(r"// ([\w-]+)$", line) for line in source.splitlines())
    return {(number, mark[1]) for number, mark in enumerate(marks, 1) if mark}


def found(result, *kinds):
    """The lines of the faults, of all kinds unless some are given. A race has two lines."""
    return {
        (place["line"], one["kind"])
        for one in result["findings"]
        for place in (one, one.get("other", one))
        if not one["permitted"] and one["kind"] in (kinds or [one["kind"]])
    }


def newest_compile(bench, name, source, *flags):
    path = bench.write(f"{name}.comp", source)
    glslc = CONDA / "bin/glslc"
    bench.execute(glslc, "--target-env=vulkan1.3", "-g", *flags, path, "-o", f"{name}.spv")
    return bench.folder / f"{name}.spv"


def capture_shader(bench, source, *features, flags=(), groups=4, output_size=1024):
    """Captures a shader with the buffers x and y."""
    scenario = Scenario(bench, *features).storage("x").storage("y", output_size, "00").layouts()
    spirv = newest_compile(bench, "captured", source, *flags)
    scenario.pipeline(id="scale", name="scale", layout="layout", spirv=str(spirv))
    command = scenario.bound(("x", 0, None), ("y", 0, None)).submitted(groups=groups).command()
    bench.vkreplay("capture", "--force", "--no-validate", "-o", "cap", "--", *command)


def assert_marks_found(bench, source, *flags, kinds=()):
    """Runs `sanitize` on a variant of the capture, and returns the result."""
    spirv = newest_compile(bench, "variant", source, *flags)
    result = bench.json("sanitize", "cap", "--spirv", spirv, status=None)
    assert found(result, *kinds) == marked(source), result["findings"]
    return result
