"""The first run of a search's candidates, which must end whatever the candidate does."""

import json

import pytest

from marks import MATRICES, capture_shader, newest_compile
from scenario import Scenario, shader, with_extensions
from test_radv import losing, on_gpu, quick_capture

QUICK = ["--iterations", 1, "--quick"]
CONSTANTS = """layout(constant_id = 0) const uint N = 0;
#define lane gl_LocalInvocationID.x
shared float s[64];"""
ENDLESS = "its loops did not end within"
UNEVEN = "only some invocations of a workgroup would reach a barrier"


def assert_reasons(bench, expected):
    """`expected` has, for each value of N, a part of the reason for dropping it, or None."""
    values = ",".join(map(str, expected))
    result = bench.json("tune", "cap", "--spec", f"0={values}", *QUICK, status=None)
    by_value = {int(one["label"].split("0=")[1].split()[0]): one for one in result["candidates"]}
    assert by_value.keys() == expected.keys()
    for value, reason in expected.items():
        one = by_value[value]
        if reason is None:
            assert one["check"]["verdict"] == "bit-exact", one
        else:
            assert one["status"] == "failed" and reason in one["error"]["message"], one
            assert one["error"]["message"].startswith("it was not run, because")


def capture(bench, body, more="", flag="-O0", output_size=1024):
    source = shader(body, CONSTANTS + more)
    quick_capture(bench, Scenario(bench).usual(source, output_size, glslc=[flag]).submitted())


@pytest.mark.parametrize("flag", ["-O0", "-O"])
def test_loops_that_do_not_end(system, flag):
    more = """
    float called(float v) { for (uint n = 0; n < 4; n += N == 2 ? 0 : 1) v += 1; return v; }"""
    body = """float v = called(x[i]);
    for (uint n = 0; n < 4; n += N == 1 ? 0 : 1) v += 1;
    for (uint a = 0; a < (N == 3 ? 200 : 2); ++a)
      for (uint b = 0; b < (N == 3 ? 200 : 2); ++b) v = sin(v);
    while (true) { v += 1; if (v > 3 && (N != 4 || i != 77)) { v *= 2; break; } }
    for (uint n = 0; n < 3; ++n) {
      s[lane] = v;
      barrier();
      for (uint k = 0; k < 2; k += N == 5 && lane == 9 ? 0 : 1) v += s[63 - lane];
      barrier();
    }
    uint left = 2;
    do { barrier(); left -= N == 6 ? 0 : 1; } while (left > 0);
    for (bool goes_on = true; goes_on;)
      switch (N == 7 ? 5 : left++) { case 0: v += 1; case 5: break; default: goes_on = false; }
    while (N == 8) v += 1;
    y[i] = v;"""
    capture(system, body, more, flag)
    assert_reasons(system, {**dict.fromkeys(range(1, 8), ENDLESS), 8: "has no exit", 9: None})


@pytest.mark.parametrize("flag", ["-O0", "-O"])
def test_barriers_that_are_reached_unevenly(system, flag):
    more = "\nvoid wait() { barrier(); }"
    body = """if (N == 1 && lane < 5) barrier();
    if (N == 2 && i == 200) return;
    for (uint n = lane; n < (N == 3 ? 100 : 128); n += 64) wait();
    if (N == 4 && lane < 32) { s[lane] = 1; barrier(); } else { s[lane] = 2; barrier(); }
    switch (N == 5 ? lane % 3 : gl_WorkGroupID.x) { case 1: barrier(); case 2: break; }
    for (uint n = 0; n < 3; ++n) { if (N == 6 && lane == n) continue; barrier(); }
    // These are even, although they depend on the invocation or on shared memory.
    for (uint n = lane; n < 100; n += 64) if (x[n] > 5) break;
    barrier();
    if (lane == 63) s[0] = gl_WorkGroupID.x;
    barrier();
    for (uint n = 0; n < s[0]; ++n) barrier();
    y[i] = x[i];"""
    capture(system, body, more, flag)
    assert_reasons(system, {**dict.fromkeys(range(1, 7), UNEVEN), 7: None})


def test_what_the_captured_shader_does_too_is_no_fault(system):
    body = """if (i >= 250) return;
    s[lane] = s[lane + 1];
    if (N == 1 && lane < 5) barrier();
    for (uint n = 0; n < 2; n += N == 2 ? 0 : 1) barrier();
    y[i] = x[i] + (s[N == 3 ? lane + 9 : 0] == 1234.5 ? 1 : 0);"""
    capture(system, body)
    assert_reasons(system, {1: UNEVEN, 2: ENDLESS, 3: "a load from s has the index", 4: None})


def test_a_smaller_workgroup_may_make_more_trips(system):
    source = """#version 450
    layout(local_size_x_id = 0, local_size_x = 64) in;
    layout(binding = 1) buffer Y { uint y[]; };
    void main() {
      uint sum = 0;
      for (uint n = gl_LocalInvocationID.x; n < 50000; n += gl_WorkGroupSize.x) sum += n * n;
      atomicAdd(y[gl_WorkGroupID.x], sum);
    }"""
    quick_capture(system, Scenario(system).usual(source).submitted())
    (one,) = system.json("tune", "cap", "--spec", "0=1", *QUICK)["candidates"]
    assert one["check"]["verdict"] == "bit-exact"


def test_the_limit_grows_for_a_long_loop_before_a_barrier(system):
    body = """uint sum = N;
    for (uint n = 0; n < 40000; ++n) sum = sum * 3 + n;
    for (uint n = 0; n < 2; ++n) barrier();
    y[i] = sum == 12345 ? 0 : x[i];"""
    capture(system, body)
    assert_reasons(system, {1: None})


def test_matrix_operations_need_the_whole_subgroup(newest):
    body = """s[lane] = 1;
    barrier();
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    for (uint n = 0; n < 2 + (N == 1 ? lane % 2 : gl_SubgroupID); n += N == 2 ? 0 : 1)
      coopMatLoad(m, s, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    y[i] = m[0];"""
    names = ["KHR_cooperative_matrix", "KHR_memory_scope_semantics", "KHR_shader_subgroup_basic"]
    capture_shader(newest, with_extensions(shader(body, CONSTANTS), *names), *MATRICES)
    assert_reasons(newest, {1: "of a subgroup would reach a cooperative", 2: ENDLESS, 3: None})


def test_matrices_stay_aligned_and_within_their_arrays(newest):
    more = "\nshared float other[N == 1 ? 2 : 4];"
    body = """s[lane] = other[lane % 2] = 1;
    barrier();
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, s, N == 2 ? 1 : 0, N == 3 ? 1 << 26 : 8, gl_CooperativeMatrixLayoutRowMajor);
    y[i] = m[0] + other[1];
    barrier();
    if (N == 4) coopMatStore(m, s, 0, 1 << 26, gl_CooperativeMatrixLayoutRowMajor);"""
    names = ["KHR_cooperative_matrix", "KHR_memory_scope_semantics"]
    capture_shader(newest, with_extensions(shader(body, CONSTANTS + more), *names), *MATRICES)
    reasons = {1: "multiple of 16 bytes", 2: "starts at byte 4", 3: "load from s[] ends at byte"}
    assert_reasons(newest, {**reasons, 4: "store to s[] ends at byte", 5: None})


def test_only_a_variant_is_refused_for_matrices_in_a_partial_subgroup(newest):
    body = """coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, x, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    y[i] = m[0];"""
    source = with_extensions(shader(body), "KHR_cooperative_matrix", "KHR_memory_scope_semantics")
    capture_shader(newest, source, *MATRICES)
    narrow = newest_compile(newest, "narrow", source.replace("x = 64", "x = 6"))
    assert "width, 6, is not a multiple" in newest.vkreplay("compare", "cap", narrow, status=3).text
    # An application's own shader may break the rule, as the validation layer would point out.
    newest.env["VK_INSTANCE_LAYERS"] = ""
    capture_shader(newest, source.replace("x = 64", "x = 12"), *MATRICES)
    assert "error" not in newest.json("run", "cap", "--iterations", 1, status=None)
    (variant,) = newest.json("compare", "cap", "--groups", 3, *QUICK, status=None)["variants"]
    assert variant["status"] == "wrong"


def test_a_lost_gpu_names_the_candidate_and_it_is_not_run_again(system):
    capture(system, "if (i < 256 && N < 99) y[i] = x[i];")
    search = ["cap", "--spec", "N=4..9", "--groups", "N", *QUICK]
    result = losing(system, "tune", *search, lose_groups=7)
    assert "It was running scale with --spec N=7 --groups 7,1,1 (shader " in result["stopped"]
    assert result["stopped"].endswith("7,1,1 groups, constants 0=7)")
    done = system.vkreplay("tune", "--json", *search, env=on_gpu(lose_groups=7))
    failed = [one for one in json.loads(done.out)["candidates"] if one["status"] == "failed"]
    assert "mock reset" not in done.err and [one["label"][:10] for one in failed] == ["--spec N=7"]
