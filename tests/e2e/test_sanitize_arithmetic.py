"""`sanitize` on overflow, NaNs and integers that wrap."""

import pytest

from marks import MATRICES, assert_marks_found, capture_shader
from scenario import V12, shader, with_extensions

EXTENSIONS = ["EXT_shader_explicit_arithmetic_types", "KHR_shader_subgroup_arithmetic"]
DECLARATIONS = """shared float tile[64];
float square(float v) { return v * v; }"""

# x is from 1 to 10. Each fault has a store of its own, so that none hides another.
FAULTS = """
  const uint t = i % 64, at = 16 * i, zero = uint(push.factor) - 2;
  const float v = 300 * x[i], nought = float(zero);
  const float packed = unpackHalf2x16(packHalf2x16(vec2(v * v))).x; // overflow
  y[at] = v * inversesqrt(packed);
  float16_t sum = 0.0hf;
  for (uint k = zero; k < 300; ++k)
    sum += float16_t(v); // overflow
  y[at + 1] = 1 / float(sum);
  tile[t] = v * 1e37; // overflow
  barrier();
  y[at + 2] = tile[63 - t];
  const float root = sqrt(3 - x[i]); // nan
  y[at + 3] = subgroupAdd(square(root));
  y[at + 4] = nought / (nought * v); // nan
  const uint row = (i + 65536) * (65536 + zero); // wrap
  y[at + 5] = x[row / 65536];
"""

TWINS = """
  const uint t = i % 64, at = 16 * i, zero = uint(push.factor) - 2;
  const float v = 300 * x[i];
  y[at] = 1 / (1 + exp(v));
  y[at + 1] = min(v * 1e37, 6);
  const float mask = t < 32 ? uintBitsToFloat(0xff800000) : 0;
  y[at + 2] = exp(x[i] + mask) + tanh(x[i]);
  const float root = sqrt(3 - x[i]);
  y[at + 3] = x[i] < 3 ? root : 0;
  y[at + 4] = x[(i * 2654435761u + zero) & 255] + x[(i * 2654435761u) >> 24];
  const uint before = i + (zero - 1);
  if (i > 0) y[at + 5] = x[before];
  y[at + 6] = float(float16_t(v));
  const uint hash = (i + zero) * 1664525u + 4013904223u;
  y[at + 7] = x[hash / 16777216u] + x[i * 2654435761u / (16777216u + zero)];
"""


def source_of(body):
    return with_extensions(shader(body, DECLARATIONS), *EXTENSIONS)


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_faults_are_found_at_their_lines_and_twins_are_not(newest, optimisation):
    features = V12 + "shaderFloat16"
    capture_shader(newest, source_of(TWINS), features, flags=[optimisation], output_size=1 << 14)
    assert newest.json("sanitize", "cap")["findings"] == []
    result = assert_marks_found(newest, source_of(FAULTS), optimisation)
    assert any("packHalf2x16() makes a finite" in one["message"] for one in result["findings"])


def test_overflow_in_a_cooperative_matrix(newest):
    def source(value, mark):
        body = f"""
          coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA> a =
              coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA>({value} * push.factor);
          coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB> b =
              coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB>(100);
          coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> c =
              coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(0);
          c = coopMatMulAdd(a, b, c); {mark}
          y[i] = float(c[0]);"""
        more = ["KHR_cooperative_matrix", "KHR_memory_scope_semantics"]
        return with_extensions(shader(body), *EXTENSIONS, *more)

    capture_shader(newest, source(1, ""), *MATRICES)
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source(100, "// overflow"))
