"""`sanitize` on undefined values."""

import pytest

from marks import MATRICES, assert_marks_found, capture_shader, found, marked
from scenario import V12, shader, with_extensions

KINDS = ("uninitialized", "shift", "division")
TYPES = ["VkPhysicalDeviceFeatures.shaderInt64", "VkPhysicalDeviceFeatures.shaderInt16"]
TYPES += ["VkPhysicalDeviceFeatures.shaderFloat64", V12 + "shaderFloat16"]
EXTENSIONS = ["EXT_shader_explicit_arithmetic_types", "KHR_shader_subgroup_arithmetic"]
EXTENSIONS += ["KHR_shader_subgroup_shuffle"]

DECLARATIONS = """
layout(constant_id = 0) const uint BITS = 32;
struct Pair { float a; vec2 b; };
shared float tile[64];
shared uint counter;
void add_to(inout float sums[4], uint k) { sums[k] = 1; }
float last_of(uint k) {
  float kept[2];
  kept[k] = 1;
  return kept[0]; MARK
}
"""

FAULTS = """
  const uint t = i % 64, zero = uint(push.factor) - 2;
  if (t < 60) tile[t] = 1;
  barrier();
  float all = tile[63 - t]; // uninitialized
  float sum;
  for (uint k = 0; k < 3 + zero; ++k)
    sum += x[k]; // uninitialized
  Pair pairs[2];
  pairs[zero].b.x = 1;
  all += pairs[t / 64].b.y; // uninitialized
  for (uint k = zero; k < 2; ++k) all += last_of(k);
  all += atomicAdd(counter, 1); // uninitialized
  all += (1u << t) - 1; // shift
  all += float((u64vec2(5) >> uvec2(1, t + 1)).y); // shift
  all += float(uint16_t(t) << (t % 17)); // shift
  all += t & ((1u << BITS) - 1); // shift
  all += bitfieldExtract(i, int(t % 32), 2); // shift
  all += subgroupAdd(100 / (i ^ 77)); // division
  all += subgroupShuffleXor(int(i) % int(t), 1); // division
  all += int(x[i] * 1e30); // division
  all += float(int16_t(-32768.0lf - t)); // division
  if (uint(float16_t(t) - 1.0hf) == 5) all += x[1]; // division
  y[i] = all + sum;
"""

TWINS = """
  const uint t = i % 64, zero = uint(push.factor) - 2;
  if (t < 60) tile[t] = 1;
  if (t == 0) counter = 0;
  barrier();
  const float padded = 2 * tile[t];
  if (t < 60) y[i] = padded;
  float all = mix(padded, 0, t >= 60) + min(atomicAdd(counter, 1), 0);
  float sums[4];
  add_to(sums, t % 4);
  all += sums[t % 4] + last_of(zero);
  Pair pair;
  pair.b.x = 1;
  const Pair copy = pair;
  all += unpackHalf2x16(packHalf2x16(copy.b)).x;
  uint packed;
  for (uint k = zero; k < 4; ++k) packed = packed << 8 | k;
  const uint mask = 1u << t, ratio = 100 / t;
  const bool is_odd = (mask & 1) != 0, is_low = t < 32;
  if (is_low && is_odd) all += packed;
  all += mix(ratio, 0, t == 0) + mask * zero + (BITS < 32 ? 1u << BITS : 0);
  all += float(uint64_t(1) << t) + subgroupShuffleXor(t < 32 ? mask : 0, 1);
  all += uint(-0.9 + zero) + int(-2147483648.0 + zero) + float(int16_t(-32768.9lf + zero));
  y[i] += all + x[i];
"""


def source_of(body, mark=""):
    return with_extensions(shader(body, DECLARATIONS.replace("MARK", mark)), *EXTENSIONS)


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_faults_are_found_at_their_lines_and_twins_are_not(newest, optimisation):
    capture_shader(newest, source_of(TWINS), *TYPES, flags=[optimisation])
    assert newest.json("sanitize", "cap")["findings"] == []

    # Once last_of() is inlined, its array keeps the value that the first call gave it.
    faulty = source_of(FAULTS, "// uninitialized" if optimisation == "-O0" else "")
    result = assert_marks_found(newest, faulty, optimisation, kinds=KINDS)
    (tile,) = (one for one in result["findings"] if one["message"].startswith("tile in shared"))
    assert (tile["invocation"], tile["count"]) == ([0, 0, 0], 4 * 4)
    assert "reaches a store to set 0 binding 1 in line" in tile["message"]


def test_a_read_that_races_with_the_first_write_is_not_uninitialized(system):
    body = """
      s[i % 64] = x[i];
      y[i] = s[63 - i % 64];
      y[i] += late[63 - i % 64]; // uninitialized
      barrier();
      late[i % 64] = 1;"""
    source = shader(body, "shared float s[64], late[64];")
    capture_shader(system, source)
    assert found(system.json("sanitize", "cap", status=1), *KINDS) == marked(source)


def test_a_large_grid_says_which_workgroups_were_examined(system):
    body = """
      if (gl_WorkGroupID.x < 1999) s[i % 64] = 1;
      barrier();
      if (i % 64 == 5 && s[6] == 12345) y[0] = 1; // uninitialized
    """
    source = shader(body, "shared float s[8000];")
    capture_shader(system, source, groups=2000)
    result = system.json("sanitize", "cap", status=1)
    assert found(result, *KINDS) == marked(source)
    assert result["findings"][-1]["invocation"] == [1999 * 64 + 5, 0, 0]
    assert any("first 262 and the last 262 of 2000" in note for note in result["not_checked"])


def test_cooperative_matrices_carry_undefined_elements(newest):
    body = """
      if (i >= 64) return;
      full[i] = 1;
      if (i != 37) holed[i] = 1;
      barrier();
      if (gl_SubgroupID != 0) return;
      coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> a, b, c;
      coopMatLoad(a, full, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
      coopMatLoad(b, holed, 0, 8, gl_CooperativeMatrixLayoutRowMajor); // uninitialized
      for (int k = 0; k < b.length(); ++k) b[k] = min(b[k], 9);
      for (int k = 0; k < c.length(); ++k) c[k] = 0;
      coopMatStore(a + b + c, y, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
      coopMatLoad(a, holed, 0, 8, gl_CooperativeMatrixLayoutColumnMajor);
      coopMatStore(a, stage, 0, 8, gl_CooperativeMatrixLayoutColumnMajor);
      controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                     gl_SemanticsAcquireRelease);
      y[64 + i] = stage[i % 8];"""
    extensions = ["KHR_cooperative_matrix", "KHR_memory_scope_semantics"]
    more = "shared float full[64], holed[64], stage[64];"
    source = with_extensions(shader(body, more), *extensions, "KHR_shader_subgroup_basic")
    capture_shader(newest, source, *MATRICES)
    result = newest.json("sanitize", "cap", status=1)
    assert found(result, *KINDS) == marked(source)
    assert any("could not be decided" in note for note in result["not_checked"])
