"""The benchmark's file of results, and how it judges the output of other programs."""

import json
import struct
import sys

from harness import ROOT, built

BENCHMARK = ROOT / "scripts/benchmark"
sys.path.append(str(BENCHMARK))

from other_programs import sameness  # noqa: E402
from results import change_text  # noqa: E402


def test_sections_run_alone_and_two_runs_can_be_compared(system):
    def benchmark(*arguments, **options):
        return system.execute(sys.executable, BENCHMARK, *arguments, **options)

    common = ["--vkreplay", built("bin/vkreplay"), "--work", "work", "--small", "--rounds", 1]
    benchmark(*common, "checks")
    assert "needs --llama" in benchmark(*common, "matmul", status=1).err
    document = json.loads((system.folder / "work/results.json").read_text())
    sections = document["sections"]
    assert sections["checks"]["error"] is None and "--llama" in sections["matmul"]["error"]

    rows = sections["checks"]["tables"][0]["rows"]
    name, median = rows[0][:2]
    rows[0][1] = f"{2 * float(median.split()[0]):.3f} s"
    rows.reverse()
    del sections["matmul"]
    system.write("other.json", json.dumps(document))
    text = benchmark("--compare", "work/results.json", "other.json").out
    assert f"| Checks: {name}: median | {median} | {rows[-1][1]} | 2.00 times |" in text
    assert text.count("2.00 times") == 1 and "Only work/results.json has the section matmul" in text
    system.write("other.json", "{}")
    assert "not a file of" in benchmark(*common, "--json", "other.json", "checks", status=2).err


def test_figures_are_compared_number_by_number():
    assert change_text("40 MB, 0.50 s", "20 MB, 1.00 s") == "0.50 times, 2.00 times"
    assert change_text("pp512 +3.0%", "pp512 -1.5%") == "-4.5 points"
    assert change_text("25 bit-exact", "25 differs") == "differs"


def test_only_floats_may_differ_and_only_by_rounding():
    def floats(last):
        return {struct.pack("<2f", 1, last)}

    assert sameness(floats(2), floats(2), False) == "identical"
    assert sameness(floats(2), floats(2.00001), True).startswith("within tolerance")
    for plain, changed, are_floats in [
        (floats(2), floats(2.00001), False),
        (floats(2), floats(2) | floats(2.01), True),
        (floats(2), floats(2) | floats(float("nan")), True),
        (floats(2), {b"four"}, True),
        (floats(2) | floats(3), floats(2) | floats(3), True),
    ]:
        assert sameness(plain, changed, are_floats).startswith("DIFFERS")
