"""llama.cpp, unmodified."""

import pytest

from llama import bench_command


@pytest.mark.parametrize("quantisation", ["IQ4_NL", "Q6_K"])
def test_every_distinct_dispatch_replays_bit_exactly(newest, quantisation):
    command = bench_command(newest, quantisation)
    result = newest.json("capture", "-o", "set", "--each", "--", *command)
    assert {capture["check"]["verdict"] for capture in result["captures"]} == {"bit-exact"}
    seen = newest.json("capture", "-o", "none", "--name", "absent", "--", *command, status=3)[
        "seen"
    ]
    shapes = {(c["name"], c["shader"], *c["groups"]) for c in result["captures"]}
    assert shapes == {(d["name"], d["shader"], *d["groups"]) for d in seen} and len(shapes) > 20
    for name in ("matmul", "mul_mat_vec"):
        assert any(shape[0].startswith(f"{name}_{quantisation.lower()}") for shape in shapes)


def test_every_shader_instruments_and_stays_bit_exact(newest):
    newest.vkreplay("capture", "-o", "set", "--each", "--", *bench_command(newest, "IQ4_NL"))
    shaders = set()
    for capture in newest.json("info", "set")["captures"]:
        if capture["shader"] not in shaders:
            shaders.add(capture["shader"])
            assert newest.json("branches", capture["path"])["check"]["verdict"] == "bit-exact"
            # The benchmark has the others. lavapipe takes minutes to compile all their checks.
            if capture["name"].startswith(("soft_max", "rope_norm_f32_f16", "mul_mat_vec_p021")):
                assert newest.json("sanitize", capture["path"])["check"]["verdict"] == "bit-exact"
    assert len(shaders) > 10


def test_a_part_of_a_repeated_matmul_is_not_enough(newest):
    command = bench_command(newest, "IQ4_NL", generate=0)
    newest.vkreplay(
        "capture",
        "-o",
        "cap",
        "--name",
        "matmul_iq4_nl*",
        "--groups",
        "16,1,1",
        "--occurrence",
        3,
        "--stop",
        "--",
        *command,
    )
    result = newest.json("run", "cap", "--groups", "15,1,1", "--iterations", 1, status=1)
    assert result["check"]["verdict"] == "differs"


@pytest.mark.parametrize(
    "name, title, options",
    [
        ("matmul_iq4_nl*", "scalar matmul", []),
        ("mul_mat_vec_iq4_nl*", "mat-vec", []),
        ("flash_attn*", "scalar flash attention", ["-fa", 1]),
    ],
)
def test_the_built_in_descriptions_fit_and_give_right_candidates(newest, name, title, options):
    command = [*bench_command(newest, "IQ4_NL", prompt=64, generate=1), *options]
    newest.vkreplay("capture", "-o", "cap", "--name", name, "--stop", "--", *command)
    brief = ["--max-candidates", 4, "--quick", "--iterations", 1]
    result = newest.json("tune", "cap", *brief, "--nmse", 1e-4)
    assert f"the space is that of ggml's {title}" in result["notes"]
    assert result["candidates"]
    assert {one["status"] for one in result["candidates"]} <= {"ok", "not-checked"}
