"""Variants that take the place of steps of a sequence."""

import json

import pytest

from scenario import HEAD, SIZE, floats
from steps import KERNELS, Steps, kernel

FUSED = "c[i] = sqrt(2 * a[i] - push.factor);"
QUICK = ["--iterations", 1]


@pytest.fixture
def bench(system):
    """A second round of three steps. Its buffers still hold the equal results of the first."""
    scenario = Steps(system).rounds("double root total", 0.5, 0.5)
    system.shared_capture(scenario, "--occurrence", 3, "--count", 3)
    return system


def compare(bench, *options, status=None):
    return bench.json("compare", "cap", *QUICK, *options, status=status)["variants"]


def test_a_fusion_is_right_only_if_it_computes_all_that_matters(bench):
    shaders = {
        "ok": kernel(FUSED, "a", "c"),
        "wrong": kernel(FUSED.replace("2 *", "3 *"), "a", "c"),
        # These three are right while memory holds what the application left there.
        "stale scratch": kernel("c[i] = sqrt(b[i] - push.factor);", "b", "c"),
        "stale output": kernel(f"if (i > 0) {FUSED}", "a", "c"),
        "stray store": kernel(f"{FUSED} a[i] = 0;", "", "ac"),
    }
    files = [bench.compile(name.replace(" ", "_"), source) for name, source in shaders.items()]
    variants = compare(bench, "--steps", "0-1", *files, "--scratch", 1, status=1)
    assert [one["status"] for one in variants] == ["ok", "wrong", "wrong", "wrong", "wrong"]
    assert variants[0]["other_inputs"] > 5 and variants[0]["in_sequence"]["steps"] == "0-2"
    [without_scratch] = compare(bench, "--steps", "0-1", files[0], status=1)
    assert without_scratch["status"] == "wrong" and "--scratch" in without_scratch["notes"][-1]


def test_other_inputs_and_the_checks_of_sanitize_apply(bench):
    racy = "s[i % 64] = a[i]; c[i] = s[(i + 1) % 64] == 12345 ? 0 : sqrt(2 * a[i] - push.factor);"
    racy = kernel(racy, "a", "c")
    shaders = [
        bench.compile("clamped", kernel(FUSED.replace("a[i]", "min(a[i], 100)"), "a", "c")),
        bench.compile("racy", racy.replace("void main", "shared float s[64]; void main")),
    ]
    clamped, racy = compare(bench, "--steps", "0-1", *shaders, "--scratch", "0:1", status=0)
    assert (clamped["status"], racy["status"]) == ("suspect", "suspect")
    assert "race" in {finding["kind"] for finding in racy["findings"]}
    again = ["--input", clamped["findings"][0]["input"]]
    assert (
        compare(bench, "--steps", "0-1", shaders[0], "--scratch", 1, *again)[0]["status"] == "wrong"
    )


def test_a_size_that_the_steps_share_is_varied(system):
    def sized(body, reads, writes):
        return kernel(body, reads, writes).replace("float factor", "uint n")

    scenario = Steps(
        system,
        double=sized("if (i < push.n) b[i] = 2 * a[i];", "a", "b"),
        root=sized("if (i < push.n) c[i] = sqrt(b[i]);", "b", "c"),
    )
    # The bits of this float are those of the integer 256.
    system.capture(scenario.rounds("double root", 256 * 2.0**-149), "--count", 2)
    whole = system.compile("whole", sized("if (i < push.n) c[i] = sqrt(2 * a[i]);", "a", "c"))
    no_tail = system.compile("no_tail", sized("c[i] = sqrt(2 * a[i]);", "a", "c"))
    right, suspect = compare(system, whole, no_tail, "--scratch", "b")
    assert right["status"] == "ok" and suspect["findings"][0]["kind"] == "size-dependent"


def test_scratch_that_a_later_step_reads_is_an_error(bench):
    fused = bench.compile("fused", kernel(FUSED, "a", "c"))
    options = ["compare", "cap", "--steps", "0-1", fused, "--scratch"]
    assert "step 2 (total) reads" in bench.vkreplay(*options, "1:2", status=2).err
    assert "names no binding" in bench.vkreplay(*options, "0", status=2).err


def test_several_shaders_with_new_memory_from_options_or_a_plan(bench):
    bench.write("plans/double.comp", KERNELS["double"])
    root = bench.compile("root", KERNELS["root"])
    bind = ["--bind", f"1=halfway:{SIZE}"]
    options = ["--steps", "0-1", "--scratch", 1, "plans/double.comp", *bind, "--then", root]
    assert compare(bench, *options, *bind)[0]["status"] == "ok"
    # The second shader now reads the application's buffer, which the first no longer writes.
    assert compare(bench, *options)[0]["status"] == "wrong"
    plan = {"format": "vkreplay-plan", "version": 1, "steps": "0-1", "scratch": [1]}
    plan["shaders"] = [
        {"glsl": "double.comp", "bind": {"b": f"halfway:{SIZE}"}, "groups": [4, 1, 1]},
        {"like_step": 1, "bind": {"1": f"halfway:{SIZE}"}, "push": {"factor": 0.5}},
    ]
    bench.write("plans/plan.json", "\ufeff" + json.dumps(plan))
    assert compare(bench, "--plan", "plans/plan.json")[0]["status"] == "ok"
    bench.write("plans/plan.json", json.dumps({**plan, "scrach": []}))
    assert "scrach" in bench.vkreplay("compare", "cap", "--plan", "plans/plan.json", status=2).err


def test_a_variant_may_bind_any_memory_of_the_sequence(bench):
    source = "layout(binding = 7) readonly buffer X { float x[]; };"
    source += "layout(binding = 3) buffer D { float d[]; };"
    source += "void main() { d[i] += sqrt(2 * x[i] - push.factor); }"
    variant = bench.compile("variant", HEAD + source)
    assert compare(bench, "--steps", 2, variant, "--bind", "x=0:0", "--quick")[0]["status"] == "ok"
    for bind, message in [("7=1:0", "no binding"), ("6=0:0", "no such binding"), ("7=x", "BYTES")]:
        [failed] = compare(bench, "--steps", 2, variant, "--bind", bind, status=2)
        assert message in failed["error"]["message"]


def test_a_variant_of_a_single_dispatch_may_add_a_binding(system):
    system.capture(Steps(system).rounds("double"))
    variant = system.compile("variant", kernel("d[i] = a[i]; b[i] = d[i] + a[i];", "a", "bd"))
    assert compare(system, variant, "--bind", f"3=new:{SIZE}")[0]["status"] == "ok"


def test_a_fill_between_the_steps_stays_only_for_one_shader_each(system):
    scenario = Steps(system).start().run("double")
    scenario.transfer(cmd="cmd", word=0x41000000, to="b", size=16).run("root").finish()
    scenario.store(memory="a memory", at=0, data=floats(5))
    system.capture(scenario.rounds("double"), "--count", 3)
    options = ["--steps", "0-1", "--scratch", 1, "--quick"]
    fused = system.compile("fused", kernel(FUSED, "a", "c"))
    filling = system.compile(
        "filling", kernel(FUSED.replace("a[i]", "(i < 4 ? 4 : a[i])"), "a", "c")
    )
    variants = compare(system, *options, fused, filling, "--vs", "--like-step", 0, "--then")
    assert [one["status"] for one in variants] == ["wrong", "ok", "ok"]
    [failed] = compare(system, "--steps", "0-2", fused, status=2)
    assert "from outside the sequence before step 2" in failed["error"]["message"]
