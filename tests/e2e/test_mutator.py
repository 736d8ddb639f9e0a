"""The mutator of the benchmark. The shader is never run."""

import sys

from harness import ROOT

sys.path.append(str(ROOT / "scripts/benchmark"))

from mutator import Mutator  # noqa: E402
from spirv import Module, Op  # noqa: E402

SHADER = """#version 450
layout(local_size_x = 8) in;
layout(push_constant) uniform Push { uint count; uint start; };
layout(binding = 0) buffer Data { float data[]; };
shared float sums[8];
void main() {
  uint i = gl_LocalInvocationID.x;
  float sum = 0;
  for (int n = int(count); n > 0; n -= 1) sum += max(data[start + i], 2.0);
  sums[i] = sum;
  barrier();
  if (i < count) data[i] = 3.0 / sums[i ^ 1];
}
"""


def instructions(code):
    return [(one.op, one.type, one.result, one.operands) for one in Module(code).instructions]


def test_mutants_are_valid_seeded_and_differ_in_one_instruction_that_ends_no_loop(system):
    for flags in [(), ("-O",)]:
        code = system.compile("shader", SHADER, *flags).read_bytes()
        mutator = Mutator(code)
        mutations = mutator.mutations(1)
        assert mutations == Mutator(code).mutations(1) != mutator.mutations(2)
        assert {one.kind for one in mutations} >= {
            "float operator",
            "swapped operands",
            "constant",
            "min and max",
            "comparison boundary",
            "dropped term of an index",
            "dropped store",
            "dropped barrier",
        }
        before = instructions(code)
        offsets = [one.offset for one in mutator.module.instructions]
        for mutation in mutations:
            mutant = mutator.apply(mutation)
            (system.folder / "mutant.spv").write_bytes(mutant)
            system.execute("spirv-val", "--target-env", "vulkan1.2", "mutant.spv")
            after, at = instructions(mutant), offsets.index(mutation.offset)
            assert after != before and after[:at] == before[:at]
            assert after[at + bool(mutation.words) :] == before[at + 1 :]
            assert before[at][0] not in (Op.SGreaterThan, Op.ISub, Op.BitwiseXor)
