"""The `status` of a variant, and what --strict, --quick and --allow-suspect do with it."""

import os
import pty
import subprocess

import pytest

from harness import built
from scenario import HEAD, Scenario, shader

# The captured inputs lie between 1 and 10, so CLAMP=0 is right only on them. It is also quick.
# WORK=1 is right on all inputs, and nearly as quick.
SOURCE = (
    HEAD
    + """
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(constant_id = 0) const int CLAMP = 1;
layout(constant_id = 1) const int WORK = 40;
void main() {
  float s = float(i);
  for (int n = 0; n < 200 * WORK * CLAMP; ++n) s = sin(s) + 2;
  y[i] = s > -1 ? (CLAMP == 1 ? max(x[i], 0) : x[i]) : 0;
}"""
)
BRIEF = ["--iterations", 2]
SUSPECT = ["--spec", "CLAMP=0"]


@pytest.fixture
def bench(system):
    system.scenario = Scenario(system).usual(SOURCE).submitted()
    system.shared_capture(system.scenario)
    return system


def statuses(entries):
    return [entry["status"] for entry in entries]


def outcomes(entry):
    assert all(check["reason"] for check in entry["checks"])
    return {check["name"]: check["outcome"] for check in entry["checks"]}


def test_each_variant_has_one_status(bench):
    bench.write("broken.comp", "not GLSL")
    variants = ["--spec", "WORK=1", "--vs", *SUSPECT, "--vs", "--groups", 1, "--vs", "broken.comp"]
    result = bench.json("compare", "cap", *variants, *BRIEF, status=2)
    assert statuses(result["variants"]) == ["ok", "suspect", "wrong", "failed"]
    assert result["variants"][0]["other_inputs"] > 0
    right, suspect, wrong, broken = map(outcomes, result["variants"])
    assert (right["output"], right["edit-coverage"]) == ("passed", "not-applicable")
    assert (suspect["other-inputs"], wrong["output"], broken["run"]) == ("found",) * 3
    assert result["variants"][1]["check"]["verdict"] == "bit-exact"
    assert statuses(bench.json("history", "cap")["runs"][0]["variants"])[1] == "suspect"
    unchecked = bench.json("compare", "cap", *SUSPECT, "--no-validate", *BRIEF)
    assert statuses(unchecked["variants"]) == ["not-checked"]


@pytest.mark.parametrize("command, entries", [("compare", "variants"), ("check", "captures")])
def test_strict_fails_a_suspect_and_quick_says_what_it_left_out(bench, command, entries):
    arguments = [command, "cap", *SUSPECT, *(BRIEF if command == "compare" else [])]
    text = bench.vkreplay(*arguments).out
    assert "suspect" in text and "--input" in text and "Next: vkreplay try" not in text
    assert statuses(bench.json(*arguments, "--strict", status=1)[entries]) == ["suspect"]
    quick = bench.json(*arguments, "--strict", "--quick")
    assert statuses(quick[entries]) == ["ok"] and "--quick was given" in str(quick["notes"])
    assert outcomes(quick[entries][0])["sanitize"] == "not-applicable"


def test_a_variant_is_not_checked_if_the_sanitizer_crashes(system):
    scenario = Scenario(system).usual().submitted()
    system.capture(scenario)
    spirv = system.compile("variant", shader("y[i] = 0 + x[i] * push.factor;"))
    variant = ["cap", "--spirv", spirv]
    # Only the copies of the shader that look for faults have an OpAtomicUMin.
    crashing = system.with_fault("crash-on-opcode", 237)
    (entry,) = crashing.json("check", *variant, "--junit", "r.xml")["captures"]
    assert entry["status"] == "not-checked" and outcomes(entry)["sanitize"] == "failed"
    assert '<error type="not-checked"' in (system.folder / "r.xml").read_text()
    system.write("r.json", crashing.vkreplay("check", *variant, "--json").out)
    system.vkreplay("report", "r.json", "--no-replay")
    assert "sanitize failed: " in (system.folder / "report.html").read_text()
    strict = crashing.vkreplay("compare", *variant, *BRIEF, "--strict", status=3)
    assert "sanitize failed" in strict.out
    tried = crashing.json("try", *variant, *BRIEF, "--strict", "--", *scenario.command(), status=3)
    assert outcomes(tried)["sanitize"] == "failed" and tried["ran"] is None


def test_a_variant_is_not_checked_if_no_input_can_be_varied(system):
    body = "float s = 0; while (s < x[0]) s += %s; y[i] = s;"
    system.capture(Scenario(system).usual(shader(body % "1").replace("x[]", "x[1]")).submitted())
    variant = system.compile("variant", shader(body % "x[0]").replace("x[]", "x[1]"))
    (entry,) = system.json("check", "cap", "--spirv", variant, "--strict", status=3)["captures"]
    assert entry["status"] == "not-checked" and outcomes(entry)["other-inputs"] == "failed"


def test_junit_fails_a_suspect_only_under_strict(bench):
    for options, failures in [([], 0), (["--strict"], 1)]:
        bench.vkreplay("check", "cap", *SUSPECT, "--junit", "r.xml", *options, status=failures)
        assert f'failures="{failures}"' in (bench.folder / "r.xml").read_text()


def test_a_suspect_wins_a_search_only_if_that_is_allowed(bench):
    arguments = ["tune", "cap", *SUSPECT, "--iterations", 30]
    alone = bench.vkreplay(*arguments).out
    assert "Winner" not in alone and "--allow-suspect" in alone
    allowed = bench.json(*arguments, "--allow-suspect")
    assert allowed["winner"] == "--spec CLAMP=0" and statuses(allowed["candidates"]) == ["suspect"]


def test_try_reports_a_suspect_and_strict_keeps_it_out_of_the_application(bench):
    arguments = ["cap", *SUSPECT, *BRIEF, "--rounds", 1, "--no-wall-time"]
    application = ["--", *bench.scenario.command()]
    assert "The variant is suspect" in bench.vkreplay("try", *arguments, *application).out
    strict = bench.json("try", *arguments, "--strict", *application, status=1)
    assert strict["status"] == "suspect" and strict["ran"] is None


def test_a_terminal_gets_the_first_verdict_before_the_other_inputs(bench):
    ours, theirs = pty.openpty()
    command = [built("bin/vkreplay"), "compare", "cap", *SUSPECT, "--iterations", "2"]
    subprocess.run(command, cwd=bench.folder, env=bench.env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    text = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert text.index("bit-exact on the captured inputs") < text.index("suspect")
