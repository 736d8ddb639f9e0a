"""`sanitize` on what only other devices get wrong: precision, descriptors, progress, robustness."""

import pytest

from marks import assert_marks_found, capture_shader, found, marked
from scenario import COMBINED, STORAGE, STORAGE_IMAGE, V12, Scenario, shader, with_extensions
from test_images import GENERAL, R32_UINT, READ_ONLY, RGBA8, SAMPLE, STORE, Picture

START = """
  const uint t = i % 64, at = 16 * i, zero = uint(push.factor) - 2;
  const float v = x[i], nought = float(zero);
"""

# x is from 1 to 10. Each fault has a store of its own, so that none hides another.
IMPRECISE = """
  y[at] = tanh(12 * v); // precision
  y[at + 1] = float(tanh(float16_t(2 * v))); // precision
  tile[t] = sin(vec2(v, 1e7 * v)).y; // precision
  barrier();
  y[at + 2] = tile[63 - t];
  y[at + 3] = atan(nought, nought * v); // precision
  y[at + 4] = clamp(v, 5, 10 - v); // precision
  y[at + 5] = x[clamp(i, 7, zero)]; // precision
  y[at + 6] = smoothstep(nought, 2 * nought, v); // precision
  y[at + 7] = fma(1e37, v, 1) / fma(2e37, v, 1); // precision
  y[at + 8] = float(float16_t(1e-5 * v) / float16_t(2e-5 * v)); // precision
  y[at + 9] = asinh(float16_t(300 * v)) > 0.0hf ? 1 : 2; // precision
"""

PRECISE = """
  y[at] = tanh(clamp(120 * v, -12, 12)) + float(tanh(float16_t(v)));
  y[at + 1] = v < 7 ? tanh(12 * v) : 1;
  tile[t] = tanh(t == 0 ? 100 * v : v);
  barrier();
  y[at + 2] = tile[t | 1] + sin(1e5 * v) + cos(vec2(v, 1e8 * v)).x;
  y[at + 3] = atan(nought, v) + pow(nought, v) + smoothstep(9, 2, v) + clamp(v, v, v);
  y[at + 4] = v / (1 + exp(87.5 + nought));
"""


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_arguments_for_which_vulkan_promises_no_result(newest, optimisation):
    def source(body):
        text = shader(START + body, "shared float tile[64];")
        return with_extensions(text, "EXT_shader_explicit_arithmetic_types")

    features = V12 + "shaderFloat16"
    capture_shader(newest, source(PRECISE), features, flags=[optimisation], output_size=1 << 14)
    assert newest.json("sanitize", "cap")["findings"] == []
    result = assert_marks_found(newest, source(IMPRECISE), optimisation)
    assert "tanh() gets an argument beyond 88" in result["findings"][0]["message"]


def test_a_buffer_index_that_differs_within_a_subgroup(newest):
    def source(body):
        text = shader(START.replace("x[i]", "1") + body).replace("x[]; };", "x[]; } xs[2];")
        return with_extensions(text, "EXT_nonuniform_qualifier")

    twin = """y[i] = xs[nonuniformEXT(i % 2)].x[t] + xs[gl_WorkGroupID.x % 2].x[t];
      if (i % 2 == 1) y[i] += xs[i % 2].x[t];"""
    features = ["VkPhysicalDeviceFeatures.shaderStorageBufferArrayDynamicIndexing"]
    scenario = Scenario(newest, *features, V12 + "shaderStorageBufferArrayNonUniformIndexing")
    scenario.storage("x").storage("y").layouts([(0, STORAGE, 2, 0), (1, STORAGE, 1, 0)])
    scenario.program("scale", source(twin)).bound(("x", 0, 256), ("x", 256, 256), ("y", 0, None))
    newest.capture(scenario.submitted())
    assert newest.json("sanitize", "cap")["findings"] == []
    faults = """y[i] = xs[i % 2].x[t]; // nonuniform
      const uint kept = nonuniformEXT(i % 2);
      y[i] += xs[kept].x[t]; // nonuniform
    """
    result = assert_marks_found(newest, source(faults))
    assert "array xs differs" in result["findings"][0]["message"]


def without_x(source):
    source = source.replace("layout(binding = 0) readonly", "//", 1)
    return with_extensions(source, "EXT_nonuniform_qualifier")


def capture_pictures(bench, scenario, source, kind, image):
    scenario.storage("y").layouts([(0, kind, 2, 0), (1, STORAGE, 1, 0)])
    scenario.program("scale", source).set(id="set", layout="set layout")
    scenario.write(set="set", binding=0, type=kind, images=[image] * 2)
    scenario.write(set="set", binding=1, type=STORAGE, ranges=[("y", 0, None)])
    bench.capture(scenario.submitted())


def test_an_image_index_that_differs_within_a_subgroup(newest):
    more = """layout(binding = 0) uniform sampler2D pictures[2];
      float red(sampler2D one) { return textureLod(one, vec2(0.5), 0).r; }"""

    def source(index, mark):
        body = f"""y[i] = texelFetch(pictures[{index}], ivec2(1), 0).r; {mark}
          y[i] += red(pictures[{index}]); {mark}
        """
        return without_x(shader(body, more))

    features = ["VkPhysicalDeviceFeatures.shaderSampledImageArrayDynamicIndexing"]
    scenario = Picture(newest, *features, V12 + "shaderSampledImageArrayNonUniformIndexing")
    scenario.filled("in", SAMPLE, READ_ONLY).view(id="view", image="in", format=RGBA8)
    scenario.sampler(id="sampler")
    twin = source("nonuniformEXT(i % 2)", "")
    capture_pictures(newest, scenario, twin, COMBINED, ("view", "sampler", READ_ONLY))
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source("i % 2", "// nonuniform"), kinds=["nonuniform"])


def test_a_storage_image_index_without_any_mark_does_not_crash_lavapipe(newest):
    def source(index, mark):
        body = f"""imageStore(pictures[{index}], ivec2(i % 16, i / 16), uvec4(i)); {mark}
          y[i] = imageAtomicOr(pictures[{index}], ivec2(i % 16, i / 16), 0); {mark}
        """
        return without_x(shader(body, "layout(binding = 0, r32ui) uniform uimage2D pictures[2];"))

    features = ["VkPhysicalDeviceFeatures.shaderStorageImageArrayDynamicIndexing"]
    scenario = Picture(newest, *features, V12 + "shaderStorageImageArrayNonUniformIndexing")
    scenario.filled("out", STORE, GENERAL, R32_UINT).view(id="view", image="out", format=R32_UINT)
    twin = source("nonuniformEXT(i % 2)", "")
    capture_pictures(newest, scenario, twin, STORAGE_IMAGE, ("view", None, GENERAL))
    result = newest.json("sanitize", "cap")
    assert result["findings"] == [] == result["not_checked"]
    unmarked = source("i % 2", "// nonuniform")
    assert_marks_found(newest, unmarked, "--target-env=vulkan1.1", kinds=["nonuniform"])


LOOK_BACK = """
  if (t == 0) {
    const uint part = PART;
    uint sum = 1;
    while (part > 0 && sum == 1)
      sum += atomicOr(y[8 + part - 1], 0); MARK
    atomicExchange(y[8 + part], sum);
  }
"""
NO_WAITS = """
  for (uint old = 0, seen; (seen = atomicCompSwap(y[1], old, old + i)) != old;) old = seen;
  for (bool is_done = false; !is_done;)
    if (atomicCompSwap(y[2], 0, 1) == 0) {
      atomicAdd(y[3], 1);
      is_done = atomicExchange(y[2], 0) == 1;
    }
  for (uint attempt = 0; attempt < 100 && atomicOr(y[4], 0) == 0;) ++attempt;
"""
GRID_BARRIER = """
  if (t == 0) atomicAdd(y[0], 1);
  do {
    barrier();
    if (t == 0) arrived = atomicOr(y[0], 0); // progress
    barrier();
  } while (arrived < gl_NumWorkGroups.x);
"""


def test_a_wait_for_a_workgroup_that_may_not_have_started(newest):
    def source(body):
        return shader("const uint t = i % 64;" + body, "shared uint arrived;", "uint")

    ticket = LOOK_BACK.replace("PART", "atomicAdd(y[0], 1)").replace("MARK", "")
    capture_shader(newest, source(ticket + NO_WAITS), flags=["-O"])
    result = newest.json("sanitize", "cap")
    assert result["findings"] == [] == result["not_checked"]
    by_id = LOOK_BACK.replace("PART", "gl_WorkGroupID.x").replace("MARK", "// progress")
    assert_marks_found(newest, source(by_id), "-O")
    # This is how naga bounds a loop.
    bounded = by_id.replace("sum = 1;", "sum = 1; uvec2 left = uvec2(~0u);").replace(
        "sum == 1)", "sum == 1 && (left -= uvec2(left.y == 0, 1)) != uvec2(0))"
    )
    assert_marks_found(newest, source(bounded), "-O0")
    assert_marks_found(newest, source(GRID_BARRIER), "-O0", kinds=["progress"])


def test_a_lock_is_no_wait_for_another_workgroup(newest):
    body = "if (i % 64 < 1) { while (atomicExchange(y[0], 1) != 0); atomicExchange(y[0], 0); }"
    capture_shader(newest, shader(body, output="uint"), groups=2)
    assert newest.json("sanitize", "cap")["findings"] == []
    # If two invocations of a subgroup want it, the holder may never get to release it.
    result = assert_marks_found(newest, shader(body.replace("< 1", "< 2"), output="uint"))
    assert newest.is_gpu or "may not end on this device" in result["not_checked"][0]


ROBUST = "VkPhysicalDeviceFeatures.robustBufferAccess"
# x has 256 elements and y has 1024. Only the invocations below 200 store within y.
DROPPED = """
  const float far = x[i + 56];
  tile[t] = far;
  barrier();
  float kept = far;
  if (far > 3) kept = x[uint(far)];
  if (i < 200) y[i] = kept + tile[t / 2];
  y[824 + i] = far;
  if (far < 2) y[824 + i] = 1;
  y[256 + i] = (i < 200 ? far : 0) + float(i < 200) * far + min(far, -1);
"""
USED = """
  y[i] = x[i + 1]; // range
  tile[t] = x[i + 2]; // range
  barrier();
  y[256 + i] = tile[63 - t];
  uint count = 0;
  if (x[i + 3] > 3) ++count; // range
  y[512 + i] = count;
  const float dropped = x[i + 4];
  if (i < 200) y[i] += dropped;
"""


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_a_robust_load_is_a_fault_only_if_it_reaches_the_output(newest, optimisation):
    def source(body):
        return shader("const uint t = i % 64;" + body, "shared float tile[64];")

    capture_shader(newest, source(DROPPED), ROBUST, flags=[optimisation], output_size=4096)
    findings = newest.json("sanitize", "cap")["findings"]
    assert {(one["kind"], one["permitted"]) for one in findings} == {("range", True)}
    result = assert_marks_found(newest, source(USED), optimisation)
    assert sum(one["permitted"] for one in result["findings"]) == 1


def test_a_robust_load_that_the_captured_shader_uses_too_is_not_held_against_a_variant(system):
    source = shader("y[i] = x[i + 1]; // range\n")
    capture_shader(system, source, ROBUST)
    assert found(system.json("sanitize", "cap", status=1)) == marked(source)
    variant = system.write("variant.comp", source.replace("i + 1", "2 * i + 1 - i"))
    (entry,) = system.json("check", "cap", "--glsl", variant)["captures"]
    assert entry["status"] == "ok"
