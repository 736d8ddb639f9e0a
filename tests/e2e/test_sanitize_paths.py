"""`sanitize` follows each kind of faulty value along the same paths through a shader."""

import pytest

from harness import VALIDATION, built
from marks import assert_marks_found, capture_shader, found
from scenario import V12, shader, with_extensions

START = """
  const uint t = i % 64, at = 16 * i, zero = uint(push.factor) - 2;
  const float good = x[i];
"""
# Each of these is a faulty float. x is from 1 to 10.
FAULTY = {"overflow": "x[i] * 3e38", "nan": "sqrt(-x[i])", "shift": "float(1u << (t + 32))"}

DECLARATIONS = """
struct Pair { float a; vec2 b; };
shared float tile[64];
float kept;
void put(inout float into[4], uint k, float v) { into[k] = v; }
float second(Pair pair) { return pair.b.y; }
"""

# Each path has a faulty value and a good one. PICK is 1 to take the first, and 0 for the second.
PATHS = """
  const uint pick = PICK + zero;
  float carried = FAULTY; MARK
  for (uint k = pick; k < 1; ++k) carried = good;
  y[at] = carried;
  const float left = FAULTY; MARK
  y[at + 1] = mix(good, left, pick == 1);
  vec4 v = vec4(good);
  v[zero + 2] = FAULTY; MARK
  y[at + 2] = v.wzyx[pick];
  float filled[4] = float[](0, 0, 0, 0), other[4] = filled;
  put(filled, 1 + zero, FAULTY); MARK
  put(other, 1, good);
  y[at + 3] = filled[pick] + other[1];
  const float member = FAULTY; MARK
  y[at + 4] = second(Pair(member, PICK == 1 ? vec2(good, member) : vec2(member, good)));
  kept = FAULTY; MARK
  if (pick == 0) kept = good;
  y[at + 5] = kept;
  const float passed = FAULTY; MARK
  const float got = subgroupShuffleXor(t % 2 == 1 ? passed : good, 1);
  if (t % 2 != pick) y[at + 6] = got;
  const float stored = FAULTY; MARK
  tile[t] = t == 1 ? stored : good;
  barrier();
  y[at + 7] = tile[pick];
"""


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
@pytest.mark.parametrize("kind", FAULTY)
def test_a_faulty_value_is_followed_and_its_good_neighbour_is_not(newest, kind, optimisation):
    def source(pick, mark):
        first, *parts = PATHS.replace("PICK", str(pick)).replace("MARK", mark).split("FAULTY")
        # The values differ, so that the compiler does not merge them.
        values = (FAULTY[kind].replace("x[i]", f"x[i ^ {n}]").replace("32", f"{32 + n}")
                  for n in range(len(parts)))
        body = START + first + "".join(value + part for value, part in zip(values, parts))
        return with_extensions(shader(body, DECLARATIONS), "KHR_shader_subgroup_shuffle")

    capture_shader(newest, source(0, ""), flags=[optimisation], output_size=1 << 14)
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source(1, f"// {kind}"), optimisation, kinds=[kind])


@pytest.mark.parametrize(
    "path, note",
    [
        ("float big[20000]; big[zero] = good * 3e38; y[i] = big[zero];", "very large arrays"),
        ("float a[2000], b[2000]; a[zero] = good * 3e38; b = a; y[i] = b[zero];", "very large"),
        ("s[t] = (t + 65536) * (65536 + zero); y[i] = x[s[t] >> 16];", "not followed from there"),
    ],
)
def test_a_path_that_is_not_followed_is_named(newest, path, note):
    capture_shader(newest, shader(START + path, "shared uint s[64];"), groups=1)
    result = newest.json("sanitize", "cap", status=None)
    assert found(result, "overflow", "wrap") == set()
    assert any(note in one for one in result["not_checked"]), result["not_checked"]


MIXED = "VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE.shaderMixedFloatDotProductFloat16"
NEWER_FEATURES = ["VkPhysicalDeviceShaderFmaFeaturesKHR.shaderFmaFloat32", V12 + "shaderFloat16"]
NEWER_FEATURES += [MIXED + "AccFloat32", MIXED + "AccFloat16"]
NEWER_INSTRUCTIONS = """
spirv_instruction(extensions = ["SPV_KHR_fma"], capabilities = [6030], id = 4427)
float fused(float a, float b, float c);
#define VALVE extensions = ["SPV_VALVE_mixed_float_dot_product"]
spirv_instruction(VALVE, capabilities = [6912], id = 6916)
float dot32(f16vec2 a, f16vec2 b, float c);
spirv_instruction(VALVE, capabilities = [6913], id = 6917)
float16_t dot16(f16vec2 a, f16vec2 b, float16_t c);
"""


def test_overflow_and_nans_in_fma_and_mixed_dot_products(newest):
    # lavapipe lacks these instructions, so the layer replaces them after vkreplay has seen them.
    newest.env.update(
        VK_ADD_LAYER_PATH=str(built("tests/newer_layers")),
        VK_INSTANCE_LAYERS=f"VK_LAYER_VKREPLAY_newer_driver:{VALIDATION}",
    )

    def source(body):
        extensions = ["EXT_shader_explicit_arithmetic_types", "EXT_spirv_intrinsics"]
        return with_extensions(shader(START + body, NEWER_INSTRUCTIONS), *extensions)

    twins = """
      y[at] = fused(good, 3e37, 1);
      y[at + 1] = dot32(f16vec2(good * 6000), f16vec2(6000), good);
      y[at + 2] = dot16(f16vec2(good), f16vec2(3000), 1.0hf);"""
    capture_shader(newest, source(twins), *NEWER_FEATURES, output_size=1 << 14)
    result = newest.json("sanitize", "cap")
    assert result["findings"] == [] and result["not_checked"] == []

    faults = """
      const float infinity = uintBitsToFloat(0x7f800000 + zero);
      y[at] = fused(good, 3e38, 1); // overflow
      y[at + 1] = fused(infinity, float(zero), good); // nan
      y[at + 2] = dot16(f16vec2(good), f16vec2(6000), 1.0hf); // overflow
      y[at + 3] = dot16(f16vec2(infinity, 1), f16vec2(zero), 1.0hf); // nan
      y[at + 4] = dot32(f16vec2(infinity, 1), f16vec2(good, 1), -infinity); // nan
      const f16vec2 narrow = f16vec2(good * 60000); // overflow
      y[at + 5] = fused(dot32(narrow, f16vec2(1), 0), 2, 1);"""
    messages = [one["message"] for one in assert_marks_found(newest, source(faults))["findings"]]
    for start in ("fma() makes a", "a mixed-precision dot product makes a"):
        for fault in ("finite value infinite", "NaN"):
            assert any(one.startswith(f"{start} {fault}") for one in messages), messages
