"""Finds the values of a shader that a mutant could turn into an endless loop or a bad address."""

from collections import defaultdict
from enum import Flag
from typing import Iterable

from spirv import Instruction, Module, Op

UNIFORM, WORKGROUP, PUSH_CONSTANT, STORAGE_BUFFER = 2, 4, 9, 12
CHAINS = {Op.AccessChain, Op.InBoundsAccessChain, Op.PtrAccessChain}
# The result of these does not grow when an unsigned operand shrinks.
MONOTONIC = {
    *(Op.IAdd, Op.IMul, Op.Phi, Op.CopyObject, Op.UConvert, Op.Bitcast),
    *(Op.CompositeConstruct, Op.CompositeExtract, Op.CompositeInsert, Op.VectorShuffle),
    *(Op.Variable, Op.FunctionParameter, Op.FunctionCall, Op.Function),
}
# The same holds for the first operand of these, or the result is bounded by the second.
MONOTONIC_IN_FIRST = {Op.UDiv, Op.UMod, Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.Load}


class Use(Flag):
    DATA = 0  # Any change is safe.
    INDEX = 1  # It adds to an index, so it may only shrink.
    GUARD = 2  # It decides a branch, which may keep an access within bounds.
    FIXED = 4  # It ends a loop, or it affects an address in a way that is not followed.


def has_own_addressing(op: int) -> bool:
    """Images, atomics, cooperative matrices and tensors."""
    return 86 <= op <= 107 or 227 <= op <= 242 or op > 4456


class Uses:
    """A backward slice from each loop condition, index and branch. A variable is one value."""

    def __init__(self, module: Module, robust: bool) -> None:
        self.module = module
        self.uses: dict[int, Use] = defaultdict(lambda: Use.DATA)
        self.sources: dict[int, list[int]] = defaultdict(list)
        # The branch conditions that choose which of its sources a value gets.
        self.conditions: dict[int, set[int]] = defaultdict(set)
        self.code = [one for one in module.instructions if one.block]
        self.link_calls()
        self.link_values()
        loop_conditions = self.link_control_flow()
        self.mark(loop_conditions, Use.FIXED)
        if not (robust and self.robustness_suffices()):
            self.mark_addresses()

    def of(self, value: int) -> Use:
        return self.uses[value]

    def root(self, pointer: int) -> int:
        while self.module.values[pointer].op in CHAINS:
            pointer = self.module.values[pointer].operands[0]
        return pointer

    def indices(self, pointer: int) -> list[int]:
        chain = self.module.values[pointer]
        return [*chain.operands[1:], *self.indices(chain.operands[0])] if chain.op in CHAINS else []

    def is_pointer(self, value: int) -> bool:
        return self.module.component_op(value) == Op.TypePointer

    def depends_on_push_constant(self, value: int) -> bool:
        seen, pending = {value}, [value]
        while pending:
            value = pending.pop()
            if self.is_pointer(value) and self.module.storage_class(value) == PUSH_CONSTANT:
                return True
            pending += set(self.sources[value]) - seen
            seen.update(self.sources[value])
        return False

    def shares_only_data(self) -> bool:
        """Whether a race in shared memory can reach no address, branch or loop."""
        return not any(
            use and self.is_pointer(value) and self.module.storage_class(value) == WORKGROUP
            for value, use in self.uses.items()
        )

    def link_calls(self) -> None:
        parameters: dict[int, list[int]] = defaultdict(list)
        function = 0
        for one in self.module.instructions:
            if one.op == Op.Function:
                function = one.result
            elif one.op == Op.FunctionParameter:
                parameters[function].append(one.result)
            elif one.op == Op.ReturnValue:
                self.sources[function].append(one.operands[0])
        for call in (one for one in self.code if one.op == Op.FunctionCall):
            self.sources[call.result].append(call.operands[0])
            for parameter, argument in zip(parameters[call.operands[0]], call.operands[1:]):
                self.sources[parameter].append(self.root(argument))
                if self.is_pointer(argument):
                    self.sources[self.root(argument)].append(parameter)

    def link_values(self) -> None:
        for one in self.code:
            ids = [value for value in one.ids if value in self.module.values]
            if one.op == Op.Store:
                self.sources[self.root(ids[0])].append(ids[1])
            elif one.op == Op.Load:
                self.sources[one.result] += [self.root(ids[0]), *self.indices(ids[0])]
            elif one.result and one.op != Op.FunctionCall:
                self.sources[one.result] += ids

    def link_control_flow(self) -> list[int]:
        """Returns the conditions that end loops. A construct lies before its merge block."""
        place = {one.block: i for i, one in enumerate(self.code) if one.op == Op.Label}
        branches = {
            i: one for i, one in enumerate(self.code) if one.op in (Op.BranchConditional, Op.Switch)
        }
        around: dict[int, set[int]] = defaultdict(set)
        ends: list[int] = []
        for i, one in enumerate(self.code):
            if one.op == Op.SelectionMerge:
                for block in {inner.block for inner in self.code[i : place[one.operands[0]]]}:
                    around[block].add(self.code[i + 1].operands[0])
            elif one.op == Op.LoopMerge:
                merge, continued = one.operands[:2]
                last = max(place[merge], place[continued])
                inside = [branch for at, branch in branches.items() if i < at < last]
                exits = [branch for branch in branches.values() if merge in branch.operands[1:]]
                ends += [branch.operands[0] for branch in exits or inside]
        for one in self.code:
            if one.op == Op.Phi:
                for parent in one.operands[1::2]:
                    self.conditions[one.result] |= around[parent] - around[one.block]
            elif one.op == Op.Store:
                self.conditions[self.root(one.operands[0])] |= around[one.block]
        return ends

    def robustness_suffices(self) -> bool:
        """Whether only buffers are indexed, and no branch keeps a loop's bound from wrapping."""
        for one in self.code:
            if has_own_addressing(one.op) or (one.op == Op.ISub and self.of(one.result)):
                return False
            if one.op in CHAINS and not all(map(self.module.is_constant, one.operands[1:])):
                if self.module.storage_class(one.result) not in (UNIFORM, STORAGE_BUFFER):
                    return False
        return True

    def mark_addresses(self) -> None:
        for one in self.code:
            if one.op in CHAINS:
                self.mark(one.operands[1:], Use.INDEX)
            elif one.op in (Op.BranchConditional, Op.Switch):
                self.mark(one.operands[:1], Use.GUARD)
            elif has_own_addressing(one.op):
                for value in one.ids:
                    if self.is_pointer(value):
                        self.mark(self.indices(value), Use.FIXED)
                    elif self.module.component_op(value) == Op.TypeInt:
                        self.mark([value], Use.FIXED)
            if one.op != Op.Variable and one.op not in CHAINS and self.is_pointer(one.result):
                self.mark([one.result], Use.FIXED)  # It is a device address.

    def passed_on(self, one: Instruction, position: int, source: int, use: Use) -> Use:
        """The use that a source of an instruction gets from one use of its result."""
        module = self.module
        if use == Use.GUARD and module.component_op(source) == Op.TypeFloat:
            return Use.DATA
        if use != Use.INDEX:
            return use
        constants = [module.number(value) for value in one.ids if module.is_constant(value)]
        if any(number >= 1 << 31 for number in constants):
            return Use.FIXED  # It may be a negative number.
        if one.op == Op.BitwiseAnd and constants and constants[0] < 16:
            return Use.DATA  # It is an index into a small table.
        monotonic = one.op in MONOTONIC or (one.op in MONOTONIC_IN_FIRST and position == 0)
        return Use.INDEX if monotonic else Use.FIXED

    def mark(self, values: Iterable[int], use: Use) -> None:
        pending = [(value, use) for value in values]
        while pending:
            value, use = pending.pop()
            if use in self.uses[value] or value not in self.module.values:
                continue
            self.uses[value] |= use
            one = self.module.values[value]
            for position, source in enumerate(self.sources[value]):
                pending.append((source, self.passed_on(one, position, source, use)))
            if use == Use.FIXED:
                pending += [(condition, use) for condition in self.conditions[value]]
