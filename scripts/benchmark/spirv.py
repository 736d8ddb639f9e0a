"""Reads the instructions of a SPIR-V module, and writes the module with one of them replaced."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Sequence

HEADER_WORDS = 5


class Op(IntEnum):
    """The opcodes that the mutator names."""

    ExtInstImport = 11
    ExtInst = 12
    TypeBool = 20
    TypeInt = 21
    TypeFloat = 22
    TypeVector = 23
    TypePointer = 32
    Constant = 43
    Function = 54
    FunctionParameter = 55
    FunctionCall = 57
    Variable = 59
    Load = 61
    Store = 62
    AccessChain = 65
    InBoundsAccessChain = 66
    PtrAccessChain = 67
    VectorShuffle = 79
    CompositeConstruct = 80
    CompositeExtract = 81
    CompositeInsert = 82
    CopyObject = 83
    UConvert = 113
    Bitcast = 124
    FNegate = 127
    IAdd = 128
    FAdd = 129
    ISub = 130
    FSub = 131
    IMul = 132
    FMul = 133
    UDiv = 134
    FDiv = 136
    UMod = 137
    VectorTimesScalar = 142
    LogicalOr = 166
    LogicalAnd = 167
    LogicalNot = 168
    Select = 169
    IEqual = 170
    INotEqual = 171
    UGreaterThan = 172
    SGreaterThan = 173
    UGreaterThanEqual = 174
    SGreaterThanEqual = 175
    ULessThan = 176
    SLessThan = 177
    ULessThanEqual = 178
    SLessThanEqual = 179
    FOrdEqual = 180
    FUnordNotEqual = 183
    FOrdLessThan = 184
    FOrdGreaterThan = 186
    FOrdLessThanEqual = 188
    FOrdGreaterThanEqual = 190
    ShiftRightLogical = 194
    ShiftRightArithmetic = 195
    ShiftLeftLogical = 196
    BitwiseOr = 197
    BitwiseXor = 198
    BitwiseAnd = 199
    ControlBarrier = 224
    Phi = 245
    LoopMerge = 246
    SelectionMerge = 247
    Label = 248
    BranchConditional = 250
    Switch = 251
    ReturnValue = 254
    GroupNonUniformFAdd = 350
    GroupNonUniformFMin = 355
    GroupNonUniformFMax = 358


# The core types, and those of cooperative matrices, cooperative vectors and tensors.
TYPES = {*range(19, 39), 4456, 5288, 5358, 5370, 5371}
# For instructions that have literals: which of the operands are ids.
ID_OPERANDS: dict[int, slice] = {
    Op.ExtInst: slice(2, None),
    Op.Function: slice(0),
    Op.Variable: slice(1, None),
    Op.Load: slice(1),
    Op.Store: slice(2),
    Op.VectorShuffle: slice(2),
    Op.CompositeExtract: slice(1),
    Op.CompositeInsert: slice(2),
}


@dataclass(frozen=True)
class Instruction:
    offset: int  # In words, from the start of the module.
    op: int
    type: int  # 0 if there is none, as for `result` and `block`.
    result: int
    operands: tuple[int, ...]
    block: int  # The id of the block's label.

    @property
    def ids(self) -> tuple[int, ...]:
        """The operands that are ids. For rare instructions, this may include literals."""
        return self.operands[ID_OPERANDS.get(self.op, slice(None))]

    def rewritten(self, op: int, operands: Sequence[int]) -> tuple[int, ...]:
        """The words of an instruction that has the same result."""
        return ((len(operands) + 3) << 16 | op, self.type, self.result, *operands)


class Module:
    def __init__(self, code: bytes) -> None:
        self.words: tuple[int, ...] = struct.unpack(f"<{len(code) // 4}I", code)
        self.instructions: list[Instruction] = []
        self.types: dict[int, Instruction] = {}
        self.values: dict[int, Instruction] = {}
        offset, block = HEADER_WORDS, 0
        while offset < len(self.words):
            count, op = divmod(self.words[offset], 1 << 16)
            rest = self.words[offset + 1 : offset + count]
            block = rest[0] if op == Op.Label else 0 if op == Op.Function else block
            if op in TYPES:
                self.types[rest[0]] = one = Instruction(offset, op, 0, rest[0], rest[1:], 0)
            elif len(rest) >= 2 and rest[0] in self.types:
                self.values[rest[1]] = one = Instruction(
                    offset, op, rest[0], rest[1], rest[2:], block
                )
            else:
                one = Instruction(offset, op, 0, 0, rest, block)
            self.instructions.append(one)
            offset += count

    def type_of(self, value: int) -> int:
        return self.values[value].type if value in self.values else 0

    def component_op(self, value: int) -> int:
        """The opcode of a value's type. For a vector, it is that of the components' type."""
        if value not in self.values:
            return 0
        declared = self.types[self.type_of(value)]
        return (self.types[declared.operands[0]] if declared.op == Op.TypeVector else declared).op

    def storage_class(self, pointer: int) -> int:
        return self.types[self.type_of(pointer)].operands[0]

    def is_constant(self, value: int) -> bool:
        return value in self.values and self.values[value].op == Op.Constant

    def number(self, constant: int) -> float:
        """The value of an OpConstant. An integer is read as unsigned."""
        one = self.values[constant]
        data = struct.pack(f"<{len(one.operands)}I", *one.operands)
        declared = self.types[one.type]
        if declared.op == Op.TypeInt:
            return int.from_bytes(data, "little")
        layout = {16: "<e", 32: "<f", 64: "<d"}.get(declared.operands[0], "<B")
        return float(struct.unpack_from(layout, data)[0])

    def replaced(self, offset: int, words: Sequence[int]) -> bytes:
        """The module with these words in place of the instruction at the offset."""
        end = offset + (self.words[offset] >> 16)
        changed = (*self.words[:offset], *words, *self.words[end:])
        return struct.pack(f"<{len(changed)}I", *changed)
