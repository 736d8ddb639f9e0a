"""Makes mutants of a shader: valid SPIR-V modules that differ from it in one instruction."""

import random
import struct
from collections import defaultdict
from dataclasses import dataclass
from typing import Collection, Iterator, Sequence

from spirv import Instruction, Module, Op
from uses import Use, Uses


def both_ways(*pairs: tuple[int, int]) -> dict[int, int]:
    return {**dict(pairs), **{second: first for first, second in pairs}}


BOUNDARIES = both_ways(
    (Op.ULessThan, Op.ULessThanEqual),
    (Op.SLessThan, Op.SLessThanEqual),
    (Op.UGreaterThan, Op.UGreaterThanEqual),
    (Op.SGreaterThan, Op.SGreaterThanEqual),
    (Op.FOrdLessThan, Op.FOrdLessThanEqual),
    (Op.FOrdGreaterThan, Op.FOrdGreaterThanEqual),
)
# By kind: the opcode that takes the place of another.
OPERATORS: dict[str, dict[int, int]] = {
    "float operator": both_ways((Op.FAdd, Op.FSub), (Op.FMul, Op.FDiv)),
    "integer operator": {
        **both_ways((Op.IAdd, Op.ISub), (Op.UDiv, Op.UMod)),
        Op.IMul: Op.IAdd,
    },
    "bit operator": {
        **both_ways((Op.BitwiseAnd, Op.BitwiseOr), (Op.ShiftLeftLogical, Op.ShiftRightLogical)),
        Op.BitwiseXor: Op.BitwiseOr,
        Op.ShiftRightArithmetic: Op.ShiftRightLogical,
    },
    "logical operator": both_ways((Op.LogicalAnd, Op.LogicalOr)),
    "comparison boundary": BOUNDARIES,
    "negated comparison": both_ways(
        (Op.IEqual, Op.INotEqual),
        (Op.ULessThan, Op.UGreaterThanEqual),
        (Op.SLessThan, Op.SGreaterThanEqual),
        (Op.UGreaterThan, Op.ULessThanEqual),
        (Op.SGreaterThan, Op.SLessThanEqual),
        (Op.FOrdEqual, Op.FUnordNotEqual),
        (Op.FOrdLessThan, Op.FOrdGreaterThanEqual),
        (Op.FOrdGreaterThan, Op.FOrdLessThanEqual),
    ),
    "subgroup reduction": {
        Op.GroupNonUniformFAdd: Op.GroupNonUniformFMax,
        Op.GroupNonUniformFMax: Op.GroupNonUniformFMin,
    },
}
# By kind: the function of GLSL.std.450 that takes the place of another.
FUNCTIONS = {
    "min and max": both_ways((37, 40), (38, 41), (39, 42)),
    # Floor and Ceil, Sin and Cos, Exp and Exp2, Log and Log2, Sqrt and InverseSqrt.
    "other function": both_ways((8, 9), (13, 14), (27, 29), (28, 30), (31, 32)),
}
ORDERED = {Op.FSub, Op.FDiv, Op.ISub, Op.UDiv, Op.UMod, Op.ShiftLeftLogical, Op.ShiftRightLogical}
ARITHMETIC = {*ORDERED, Op.FAdd, Op.FMul, Op.IAdd, Op.IMul, Op.BitwiseAnd, Op.BitwiseOr}
# The result of these can be replaced by one of their operands.
DROPPABLE = {*ARITHMETIC, Op.VectorTimesScalar, Op.FNegate, Op.LogicalAnd, Op.LogicalNot}
TAKE_CONSTANTS = {*ARITHMETIC, *BOUNDARIES, Op.IEqual, Op.VectorTimesScalar, Op.Select, Op.Phi}


@dataclass(frozen=True)
class Mutation:
    kind: str
    offset: int  # Of the instruction, in words.
    words: tuple[int, ...]  # What takes its place. This is empty if it is dropped.


class Mutator:
    def __init__(self, code: bytes, robust: bool = False) -> None:
        """`robust` says that the pipeline has robust buffer access."""
        self.module = Module(code)
        self.uses = Uses(self.module, robust)
        self.constants: dict[int, list[int]] = defaultdict(list)
        for value in filter(self.module.is_constant, self.module.values):
            self.constants[self.module.type_of(value)].append(value)
        self.glsl = [
            one.operands[0]
            for one in self.module.instructions
            if one.op == Op.ExtInstImport
            and one.operands[1:4] == struct.unpack("<3I", b"GLSL.std.450")
        ]

    def apply(self, mutation: Mutation) -> bytes:
        return self.module.replaced(mutation.offset, mutation.words)

    def mutations(self, seed: object, dead_blocks: Collection[int] = ()) -> list[Mutation]:
        """Every safe mutation, in a random order in which the kinds take turns."""
        by_kind: dict[str, list[Mutation]] = defaultdict(list)
        for one in self.uses.code:
            if one.block not in dead_blocks:
                for kind, words in dict.fromkeys(self.changes(one)):
                    by_kind[kind].append(Mutation(kind, one.offset, words))
        generator = random.Random(str(seed))
        turns: list[tuple[float, Mutation]] = []
        for found in by_kind.values():
            generator.shuffle(found)
            turns += [(turn + generator.random(), one) for turn, one in enumerate(found)]
        return [mutation for _, mutation in sorted(turns, key=lambda turn: turn[0])]

    def equivalents(self) -> Iterator[bytes]:
        """Modules that compute the same, with the operands of one integer operation swapped."""
        for one in self.uses.code:
            if one.op in (Op.IAdd, Op.IMul) and len(set(one.operands)) == 2:
                yield self.module.replaced(one.offset, one.rewritten(one.op, one.operands[::-1]))

    def changes(self, one: Instruction) -> Iterator[tuple[str, tuple[int, ...]]]:
        if one.op == Op.Store and not self.uses.of(self.uses.root(one.operands[0])):
            yield "dropped store", ()
        elif one.op == Op.ControlBarrier and self.uses.shares_only_data():
            yield "dropped barrier", ()
        elif self.module.component_op(one.result) in (Op.TypeBool, Op.TypeInt, Op.TypeFloat):
            use = self.uses.of(one.result)
            on_floats = one.ids and self.module.component_op(one.ids[0]) == Op.TypeFloat
            if use == Use.DATA or (use == Use.GUARD and on_floats):
                yield from self.any_changes(one)
            elif use == Use.INDEX:
                yield from self.smaller_indices(one)
            elif use == Use.GUARD and one.op in BOUNDARIES:
                # A bound that is a constant is likely to be the size of an array in shared memory.
                if self.uses.depends_on_push_constant(one.result):
                    yield "comparison boundary", one.rewritten(BOUNDARIES[one.op], one.operands)

    def any_changes(self, one: Instruction) -> Iterator[tuple[str, tuple[int, ...]]]:
        operands = one.operands
        for kind, swaps in OPERATORS.items():
            if one.op in swaps:
                yield kind, one.rewritten(swaps[one.op], operands)
        is_function = one.op == Op.ExtInst and operands[0] in self.glsl
        for kind, swaps in FUNCTIONS.items():
            if is_function and operands[1] in swaps:
                yield kind, self.with_operand(one, 1, swaps[operands[1]])
        if one.op in ORDERED or one.op == Op.Select:
            first, second = operands[-2:]
            if first != second and self.module.type_of(first) == self.module.type_of(second):
                yield "swapped operands", one.rewritten(one.op, (*operands[:-2], second, first))
        if one.op in DROPPABLE or is_function:
            for words in self.copies(one, one.ids):
                yield "dropped operation", words
        if one.op in TAKE_CONSTANTS or is_function:
            for words in self.with_other_constants(one, (-1, 1)):
                yield "constant", words

    def smaller_indices(self, one: Instruction) -> Iterator[tuple[str, tuple[int, ...]]]:
        if one.op not in (Op.IAdd, Op.IMul) or any(map(self.is_negative, one.ids)):
            return
        if one.op == Op.IAdd:
            for words in self.copies(one, one.operands):
                yield "dropped term of an index", words
        for words in self.with_other_constants(one, (-1,)):
            yield "smaller constant in an index", words

    def is_negative(self, value: int) -> bool:
        return self.module.is_constant(value) and self.module.number(value) >= 1 << 31

    def with_operand(self, one: Instruction, position: int, word: int) -> tuple[int, ...]:
        operands = one.operands
        return one.rewritten(one.op, (*operands[:position], word, *operands[position + 1 :]))

    def copies(self, one: Instruction, values: Sequence[int]) -> Iterator[tuple[int, ...]]:
        for value in values:
            if self.module.type_of(value) == one.type and not self.module.is_constant(value):
                yield one.rewritten(Op.CopyObject, [value])

    def with_other_constants(
        self, one: Instruction, directions: Sequence[int]
    ) -> Iterator[tuple[int, ...]]:
        """Uses the module's nearest constant in each direction, so that none has to be added."""
        number = self.module.number
        for position, value in enumerate(one.ids, len(one.operands) - len(one.ids)):
            for direction in directions if self.module.is_constant(value) else ():
                distances = [
                    (distance, other)
                    for other in self.constants[self.module.type_of(value)]
                    if (distance := direction * (number(other) - number(value))) > 0
                ]
                if distances:
                    yield self.with_operand(one, position, min(distances)[1])
