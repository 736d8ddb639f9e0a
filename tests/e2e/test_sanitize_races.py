"""`sanitize` on data races, and on barriers that are not reached alike."""

import pytest

from harness import VALIDATION, built
from marks import MATRICES, assert_marks_found, capture_shader, found, marked, newest_compile
from scenario import shader, with_extensions

SHARED = """shared float a[64], b[64], c[64], d[64];
shared uint count;
#define t gl_LocalInvocationID.x"""
EXTENSIONS = ["KHR_memory_scope_semantics", "KHR_shader_subgroup_basic"]

WITHIN_A_GROUP = """
  a[t] = x[i]; // race
  float sum = a[t ^ 1]; // race
  for (uint k = 0; k < uint(push.factor); ++k) {
    b[t] = x[k]; // race
    barrier();
    sum += b[63 - t]; // race
  }
  c[t] = sum; // race
  subgroupBarrier();
  sum += c[63 - t]; // race
  d[t] = sum; // race
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer,
                 gl_SemanticsAcquireRelease);
  sum += d[63 - t]; // race
  if (t == 0) count = 0; // race
  atomicAdd(count, 1); // race
  y[i] = sum; // race
  barrier();
  y[256 + i] = y[i ^ 63]; // race
"""

ORDERED = """
  a[t] = x[i];
  if (t == 0) count = 0;
  barrier();
  float sum = a[t ^ 1];
  for (uint k = 0; k < uint(push.factor); ++k) {
    b[t] = x[k];
    barrier();
    sum += b[63 - t];
    barrier();
  }
  const uint lane = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
  c[lane] = sum;
  subgroupBarrier();
  sum += c[lane ^ 1];
  atomicAdd(count, 1);
  y[i] = sum;
  memoryBarrierBuffer();
  barrier();
  y[256 + i] = y[i ^ 63] + count;
"""


def source_of(body, more="", output="float"):
    return with_extensions(shader(body, SHARED + "\n" + more, output), *EXTENSIONS)


@pytest.mark.parametrize("optimisation", ["-O0", "-O"])
def test_races_within_a_workgroup_and_their_twins(newest, optimisation):
    capture_shader(newest, source_of(ORDERED), flags=[optimisation], output_size=2048)
    assert newest.json("sanitize", "cap")["findings"] == []
    result = assert_marks_found(newest, source_of(WITHIN_A_GROUP), optimisation)
    first = min(result["findings"], key=lambda one: one["line"])
    assert (first["invocation"], first["other"]["invocation"]) == ([0, 0, 0], [1, 0, 0])


SPLIT = """
  a[t] = x[i];
  controlBarrierArrive();
  b[t] = x[i]; MARK
  controlBarrierWait();
  float sum = a[63 - t];
  c[t] = sum;
  AGAIN
  sum += b[63 - t]; MARK
  memoryBarrierShared();
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);
  sum += c[63 - t];
  controlBarrierArrive();
  sum += a[t ^ 1]; MARK
  controlBarrierWait();
  c[t] = 0;
  AGAIN
  a[t] = 0; MARK
  y[i] = sum;
"""


def test_a_split_barrier_orders_what_is_before_its_arrival(newest):
    # lavapipe lacks split barriers, so the layer replaces them after vkreplay has seen them.
    newest.env.update(
        VK_ADD_LAYER_PATH=str(built("tests/newer_layers")),
        VK_INSTANCE_LAYERS=f"VK_LAYER_VKREPLAY_newer_driver:{VALIDATION}",
    )

    def source(again, mark):
        body = SPLIT.replace("AGAIN", again).replace("MARK", mark)
        return with_extensions(shader(body, SHARED), *EXTENSIONS, "EXT_split_barrier")

    feature = "VkPhysicalDeviceShaderSplitBarrierFeaturesEXT.shaderSplitBarrier"
    capture_shader(newest, source("controlBarrierArrive(); controlBarrierWait();", ""), feature)
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source("", "// race"))


def test_stores_of_one_value_are_permitted(system):
    capture_shader(system, source_of("a[0] = push.factor; y[0] = 7;"))
    findings = system.json("sanitize", "cap")["findings"]
    assert len(findings) == 3 and all(one["permitted"] for one in findings)
    assert_marks_found(system, source_of("y[0] = i == 200 ? 8 : 7; // race\n"))


def test_races_between_workgroups_of_a_large_grid(both):
    body = """
      if (i == 0) y[0] = 0; // race
      if (i == 64 * 55555) atomicAdd(y[0], 1); // race
      if (i == 64 * 500 + 3) y[1] = 5; // race
      if (i == 64 * 60000) y[2] = y[1]; // race
      if (t == 0) atomicAdd(y[3], 1);
    """
    source = source_of(body, output="uint")
    capture_shader(both, source, groups=65535)
    result = assert_marks_found(both, source)
    assert all("in another workgroup" in one["message"] for one in result["findings"])
    assert any("of the 65535 workgroups" in note for note in result["not_checked"])


LAST_GROUP_SUMS = """
  if (t == 0) {
    data[1 + gl_WorkGroupID.x] = i; MARK
    FENCE
    if (atomicAdd(data[0], 1) == 3) {
      FENCE
      data[8] = data[1] + data[2] + data[3] + data[4]; MARK
    }
  }
"""


def test_workgroups_may_pass_data_through_fences_and_atomics(newest):
    def source(qualifier, fence, mark):
        body = LAST_GROUP_SUMS.replace("FENCE", fence).replace("MARK", mark)
        return source_of(body, f"layout(binding = 1) {qualifier} buffer D {{ uint data[]; }};")

    capture_shader(newest, source("coherent", "memoryBarrierBuffer();", ""))
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source("coherent", "", "// race"))
    result = assert_marks_found(newest, source("", "memoryBarrierBuffer();", "// race"))
    assert "not coherent" in result["findings"][0]["message"]


@pytest.mark.parametrize(
    "body, words",
    [
        ("if (t >= 60) return;\n barrier(); // barrier\n", "invocation 60,0,0 never does"),
        ("for (uint k = 0; k <= t / 32; ++k)\n barrier(); // barrier\n", "equally often"),
        ("if (t < 32) wait(); else wait();", "through another call"),
    ],
    ids=["return", "loop", "calls"],
)
def test_a_barrier_that_is_not_reached_alike(newest, body, words):
    more = "void wait() { barrier(); } // barrier" if "wait" in body else ""
    capture_shader(newest, source_of("if (gl_WorkGroupID.x > 1) return; barrier(); y[i] = 1;"))
    assert newest.json("sanitize", "cap")["findings"] == []
    result = assert_marks_found(newest, source_of(body, more))
    assert words in result["findings"][0]["message"]


def test_a_cooperative_matrix_is_loaded_by_its_whole_subgroup(newest):
    def source(between, mark):
        body = f"""a[t] = x[i]; {mark}
          {between}
          coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
          coopMatLoad(m, a, 0, 8, gl_CooperativeMatrixLayoutRowMajor); {mark}
          y[i] = m[0];"""
        return source_of(body).replace("460", "460\n#extension GL_KHR_cooperative_matrix : enable")

    capture_shader(newest, source("barrier();", ""), *MATRICES)
    assert newest.json("sanitize", "cap")["findings"] == []
    assert_marks_found(newest, source("subgroupBarrier();", "// race"), kinds=["race"])


def test_a_variant_without_a_needed_barrier_is_suspect(newest):
    source = source_of("a[t] = x[i];\n barrier();\n y[i] = a[t ^ 1];")
    capture_shader(newest, source)
    variant = newest_compile(newest, "lockstep", source.replace("barrier();", ""))
    (result,) = newest.json("compare", "cap", variant, "--iterations", 2)["variants"]
    assert result["check"]["verdict"] == "bit-exact" and result["status"] == "suspect"
    assert [one["kind"] for one in result["findings"]] == ["race"]
    (quick,) = newest.json("check", "cap", "--spirv", variant, "--quick")["captures"]
    assert quick["status"] == "ok"


def test_a_race_that_the_captured_shader_has_too_is_not_held_against_a_variant(newest):
    source = source_of("a[t] = x[i]; // race\n y[i] = 2 * a[t ^ 1]; // race\n")
    capture_shader(newest, source)
    assert found(newest.json("sanitize", "cap", status=1)) == marked(source)
    variant = newest_compile(newest, "sum", source.replace("2 * a[t ^ 1]", "a[t ^ 1] + a[t ^ 1]"))
    (entry,) = newest.json("check", "cap", "--spirv", variant)["captures"]
    assert entry["status"] == "ok"
