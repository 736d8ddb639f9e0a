#!/usr/bin/env python3
"""Write common/vulkan/generated/ from a current vk.xml and SPIRV-Headers.

usage: generate_vulkan_tables.py VK_XML SPIRV_H OUT_DIR

The project builds on Vulkan 1.3.239 headers. What it must know of newer Vulkan is in the files
written here: tables of names, the few newer structs that it reads or fills, and the operands of
SPIR-V's instructions. Those come from spirv.core.grammar.json, which lies beside SPIRV_H.
"""

import json
import re
import sys
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

ENUMS = [
    "VkResult",
    "VkDescriptorType",
    "VkMemoryPropertyFlagBits",
    "VkBufferUsageFlagBits2",
    "VkPipelineCreateFlagBits2",
    "VkPipelineShaderStageCreateFlagBits",
    "VkDescriptorSetLayoutCreateFlagBits",
    "VkDescriptorBindingFlagBits",
    "VkPipelineRobustnessBufferBehavior",
    "VkPipelineRobustnessImageBehavior",
    "VkFormat",
    "VkImageType",
    "VkImageViewType",
    "VkImageCreateFlagBits",
    "VkImageUsageFlagBits",
    "VkImageAspectFlagBits",
    "VkComponentSwizzle",
    "VkFilter",
    "VkSamplerMipmapMode",
    "VkSamplerAddressMode",
    "VkCompareOp",
    "VkBorderColor",
    "VkSamplerReductionMode",
]
STRUCTS = [
    "VkPipelineCreateFlags2CreateInfo",
    "VkBufferUsageFlags2CreateInfo",
    "VkBindDescriptorSetsInfo",
    "VkPushConstantsInfo",
    "VkPushDescriptorSetInfo",
    "VkPushDescriptorSetWithTemplateInfo",
    "VkFrameBoundaryEXT",
    "VkCooperativeMatrixPropertiesKHR",
    "VkCooperativeMatrixFlexibleDimensionsPropertiesNV",
    "VkPhysicalDeviceCooperativeMatrix2PropertiesNV",
    "VkShaderCreateInfoEXT",
    "VkMemoryMapInfo",
    "VkMemoryUnmapInfo",
    "VkSetDescriptorBufferOffsetsInfoEXT",
    "VkBindDescriptorBufferEmbeddedSamplersInfoEXT",
    "VkMemoryRangeBarrierKHR",
    "VkMemoryRangeBarriersInfoKHR",
]
NEWER_TYPES = {
    "VkPipelineCreateFlags2": "uint64_t",
    "VkBufferUsageFlags2": "uint64_t",
    "VkFrameBoundaryFlagsEXT": "uint32_t",
    "VkComponentTypeKHR": "uint32_t",
    "VkScopeKHR": "uint32_t",
    "VkShaderCreateFlagsEXT": "uint32_t",
    "VkShaderCodeTypeEXT": "uint32_t",
    "VkMemoryUnmapFlags": "uint32_t",
    "VkAddressCommandFlagsKHR": "uint32_t",
    "VkDeviceAddressRangeKHR": "struct { uint64_t address, size; }",
    "VkMemoryRangeBarrierKHR*": "MemoryRangeBarrierKHR*",
}
# common/spirv/instruction.cpp explains the letters. Any other kind is one id or one literal word.
OPERAND_LETTERS = {
    "IdResultType": "T",
    "IdResult": "R",
    "LiteralString": "s",
    "LiteralContextDependentNumber": "*n",
    "LiteralSpecConstantOpInteger": "o",
}
MASK_LETTERS = {
    "ImageOperands": "I",
    "LoopControl": "L",
    "MemoryAccess": "M",
    "TensorAddressingOperands": "A",
    "TensorOperands": "X",
}


def for_vulkan(node: ET.Element, key: str = "api") -> bool:
    return "vulkan" in node.get(key, "vulkan").split(",")


def minor_version(name: str) -> int:
    """Returns x for a name that ends in VERSION_1_x, and -1 for any other name."""
    found = re.search(r"VERSION_1_(\d+)$", name)
    return int(found[1]) if found else -1


def alternatives(expression: str) -> list[list[str]]:
    """A `depends` expression as alternatives, each a list of names that are all needed."""
    tokens = re.findall(r"[\w:]+|[(),+]", expression)

    def term() -> list[list[str]]:
        token = tokens.pop(0)
        if token != "(":
            return [[token]]
        inner = sequence()
        tokens.pop(0)
        return inner

    def sequence() -> list[list[str]]:
        result = term()
        while tokens and tokens[0] != ")":
            operator, right = tokens.pop(0), term()
            result = result + right if operator == "," else [a + b for a in result for b in right]
        return result

    return sequence() if tokens else []


class Registry:
    def __init__(self, path: str) -> None:
        self.root = ET.parse(path).getroot()
        self.types = {t.get("name", ""): t for t in self.root.iterfind("types/type[@name]")}
        self.versions = [f for f in self.root.iterfind("feature") if for_vulkan(f)]
        self.extensions = [
            e for e in self.root.iterfind("extensions/extension") if for_vulkan(e, "supported")
        ]
        self.enums = self._read_enums()
        self.providers: dict[str, list[str]] = {}
        for owner in self.versions + self.extensions:
            for node in owner.iterfind("require/type"):
                owners = self.providers.setdefault(self.canonical(node.attrib["name"]), [])
                if owner.attrib["name"] not in owners:
                    owners.append(owner.attrib["name"])

    def canonical(self, name: str) -> str:
        alias = self.types[name].get("alias") if name in self.types else None
        return self.canonical(alias) if alias else name

    def _read_enums(self) -> dict[str, dict[str, int]]:
        nodes = [
            (group.attrib["name"], node, "0")
            for group in self.root.iterfind("enums")
            if group.get("type") in ("enum", "bitmask")
            for node in group.iterfind("enum")
        ]
        nodes += [
            (node.attrib["extends"], node, owner.get("number", "0"))
            for owner in self.versions + self.extensions
            for node in owner.iterfind("require/enum[@extends]")
        ]
        enums: dict[str, dict[str, int]] = {}
        for group, node, number in nodes:
            if "bitpos" in node.attrib:
                value = 1 << int(node.attrib["bitpos"])
            elif "offset" in node.attrib:
                value = 10**9 + (int(node.get("extnumber", number)) - 1) * 1000
                value = (value + int(node.attrib["offset"])) * (-1 if node.get("dir") else 1)
            elif "value" in node.attrib:
                value = int(node.attrib["value"], 0)
            else:
                continue
            enums.setdefault(group, {})[node.attrib["name"]] = value
        # Aliases come last, because a value is written under its first name and read under any.
        for group, node, _ in nodes:
            if node.get("alias") in enums.get(group, {}):
                enums[group][node.attrib["name"]] = enums[group][node.attrib["alias"]]
        return enums

    def members(self, struct: str) -> list[ET.Element]:
        return [m for m in self.types[struct].iterfind("member") if for_vulkan(m)]

    def structure_type(self, struct: str) -> int:
        return self.enums["VkStructureType"][self.members(struct)[0].attrib["values"]]

    def version(self) -> str:
        for node in self.root.iterfind("types/type[name='VK_HEADER_VERSION']"):
            if for_vulkan(node):
                return "".join(node.itertext()).split()[-1]
        raise ValueError("vk.xml has no VK_HEADER_VERSION")


def feature_rows(registry: Registry) -> list[str]:
    def row(name: str, structure_type: int, members: list[ET.Element]) -> str:
        owners = registry.providers[name]
        core = max(minor_version(owner) for owner in owners)
        extensions = " ".join(owner for owner in owners if minor_version(owner) < 0)
        names = " ".join(member.findtext("name", "") for member in members)
        return f'{{"{name}", {structure_type}, {core}, "{extensions}", "{names}"}}'

    rows = [
        row(
            "VkPhysicalDeviceFeatures",
            registry.structure_type("VkPhysicalDeviceFeatures2"),
            registry.members("VkPhysicalDeviceFeatures"),
        )
    ]
    for name, node in registry.types.items():
        if (
            "VkPhysicalDeviceFeatures2" in node.get("structextends", "")
            and name in registry.providers
        ):
            members = registry.members(name)[2:]
            if all(member.findtext("type") == "VkBool32" for member in members):
                rows.append(row(name, registry.structure_type(name), members))
    return rows


def extension_rows(registry: Registry) -> list[str]:
    rows = []
    for node in registry.extensions:
        needs = " ".join("+".join(names) for names in alternatives(node.get("depends", "")))
        device = "true" if node.get("type") == "device" else "false"
        core = minor_version(node.get("promotedto", ""))
        rows.append(f'{{"{node.attrib["name"]}", {device}, {core}, "{needs}"}}')
    return rows


def spirv_rows(registry: Registry) -> list[str]:
    rows = []
    for node in [
        *registry.root.iterfind("spirvextensions/spirvextension"),
        *registry.root.iterfind("spirvcapabilities/spirvcapability"),
    ]:
        for way in node.iterfind("enable"):
            if "struct" in way.attrib:
                kind = "kFeature"
                what = f"{registry.canonical(way.attrib['struct'])}.{way.attrib['feature']}"
            elif "property" in way.attrib:
                kind, what = "kProperty", f"{way.attrib['member']}={way.attrib['value']}"
            else:
                kind, what = "kExtension", way.get("extension") or way.attrib["version"]
            rows.append(f'{{"{node.attrib["name"]}", SpirvRule::{kind}, "{what}"}}')
    return rows


def format_rows(registry: Registry) -> list[str]:
    values = registry.enums["VkFormat"]
    letters = {"SFLOAT": "F", "UNORM": "U", "UINT": "U", "SRGB": "U", "SNORM": "I", "SINT": "I"}
    rows = []
    for node in registry.root.iterfind("formats/format"):
        if node.attrib["name"] not in values:
            continue
        components = node.findall("component")
        kinds = {letters.get(c.attrib["numericFormat"], "?") + c.attrib["bits"] for c in components}
        scalar = kinds.pop() if len(kinds) == 1 else ""
        if not re.fullmatch(r"[UI]8|[UIF](16|32|64)", scalar):
            scalar = "Unknown"
        depth = next((int(c.attrib["bits"]) for c in components if c.get("name") == "D"), 0)
        planes = ", ".join(
            f"{{{values[p.attrib['compatible']]}, "
            f"{p.get('widthDivisor')}, {p.get('heightDivisor')}}}"
            for p in node.iterfind("plane")
        )
        rows.append(
            f"{{{values[node.attrib['name']]}, {node.get('blockSize')}, "
            f"{{{node.get('blockExtent', '1,1,1')}}}, Scalar::k{scalar}, {depth}, {{{planes}}}}}"
        )
    return rows


def tables(registry: Registry, capabilities: list[tuple[str, str]]) -> str:
    enums = [
        f'{{"{group}", "{name}", {value}LL}}'
        for group in ENUMS
        for name, value in registry.enums[group].items()
        if value < 1 << 63
    ]
    parts = [
        ("EnumName", "kEnumNames", enums),
        ("FeatureStruct", "kFeatureStructs", feature_rows(registry)),
        ("Extension", "kExtensions", extension_rows(registry)),
        ("Format", "kFormats", format_rows(registry)),
        ("SpirvRule", "kSpirvRules", spirv_rows(registry)),
        ("Capability", "kCapabilities", [f'{{"{n}", {v}}}' for n, v in capabilities]),
    ]
    return arrays(parts)


def arrays(parts: list[tuple[str, str, list[str]]]) -> str:
    return "".join(
        f"constexpr {kind} {name}[] = {{\n" + "".join(f"    {r},\n" for r in rows) + "};\n"
        for kind, name, rows in parts
    )


def structs(registry: Registry) -> str:
    out = "#pragma once\n\n#include <vulkan/vulkan_core.h>\n\nnamespace vkr::newer {\n\n"
    # An older vk.xml lacks the newest ones.
    for name in filter(registry.types.__contains__, STRUCTS):
        out += f"struct {name[2:]} {{\n"
        out += f"  static constexpr uint32_t kType = {registry.structure_type(name)};\n"
        out += "  uint32_t sType = kType;\n"
        for member in registry.members(name)[1:]:
            words = "".join(member.itertext()).split()
            out += f"  {' '.join(NEWER_TYPES.get(word, word) for word in words)}{{}};\n"
        out += "};\n\n"
    return out + "}  // namespace vkr::newer\n"


def grammar_tables(grammar: dict[str, Any]) -> str:
    kinds = {kind["kind"]: kind for kind in grammar["operand_kinds"]}

    def letters(name: str, opname: str) -> str:
        kind = kinds[name]
        if known := {**OPERAND_LETTERS, **MASK_LETTERS}.get(name):
            return known
        # The opcode says whether their parameters are ids, also for enumerants that come later.
        if name in ("Decoration", "ExecutionMode"):
            return "n*i" if re.search("Id[A-Z]*$", opname) else "n*n"
        if any(one.get("parameters") for one in kind.get("enumerants", [])):
            raise ValueError(f"{name} has parameters; give it a letter")
        if kind["category"] == "Composite":
            return "".join(letters(base, opname) for base in kind["bases"])
        return "i" if kind["category"] == "Id" else "n"

    def layout(operands: list[dict[str, str]], opname: str = "") -> str:
        return "".join(
            ("*" if one.get("quantifier") == "*" else "") + letters(one["kind"], opname)
            for one in operands
        )

    opcodes = [
        f'{{{one["opcode"]}, "{layout(one.get("operands", []), one["opname"])}", '
        f'"{one["opname"]}", {str(one.get("version") == "None" or "extensions" in one).lower()}}}'
        for one in sorted(grammar["instructions"], key=lambda one: int(one["opcode"]))
    ]
    bits = [
        f"{{'{letter}', {int(one['value'], 16):#x}, \"{layout(one.get('parameters', []))}\"}}"
        for name, letter in MASK_LETTERS.items()
        for one in kinds[name]["enumerants"]
        if int(one["value"], 16) != 0
    ]
    return arrays([("Opcode", "kOpcodes", opcodes), ("MaskBit", "kMaskBits", bits)])


def read_capabilities(spirv_header: Path) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in re.findall(
            r"^ +SpvCapability(\w+) = (\d+),", spirv_header.read_text(), re.M
        )
    ]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    registry = Registry(sys.argv[1])
    capabilities = read_capabilities(Path(sys.argv[2]))
    banner = (
        f"// Written by scripts/generate_vulkan_tables.py from vk.xml {registry.version()}"
        " and SPIRV-Headers. Do not edit.\n"
    )
    out = Path(sys.argv[3])
    (out / "vulkan_tables.inc").write_text(banner + tables(registry, capabilities))
    (out / "vulkan_structs.h").write_text(banner + structs(registry))
    grammar = json.loads(Path(sys.argv[2]).with_name("spirv.core.grammar.json").read_text())
    (out / "spirv_grammar.inc").write_text(banner + grammar_tables(grammar))


if __name__ == "__main__":
    main()
