"""Keeps the benchmark's tables in a JSON file, and compares two such files."""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Sequence

FORMAT = {"format": "vkreplay-benchmark", "version": 1}
# A number that stands by itself, and not in a name such as pp512 or Q6_K.
NUMBER = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?(?![\w×]|\.\d)")

# Those of the section that is running.
tables: list[dict[str, Any]] = []


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    sys.stdout.flush()


def table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    tables.append({"title": title, "headings": list(headings), "rows": cells})
    print_table(title, headings, cells)


def read_sections(file: Path) -> dict[str, Any]:
    document = json.loads(file.read_text())
    if not isinstance(document, dict) or {key: document.get(key) for key in FORMAT} != FORMAT:
        raise ValueError(f"{file} is not a file of this benchmark")
    sections: dict[str, Any] = document["sections"]
    return sections


def save_section(file: Path, name: str, facts: dict[str, Any]) -> None:
    """Stores the tables since the last call. The file keeps its other sections."""
    sections = read_sections(file) if file.exists() else {}
    sections[name] = {**facts, "tables": tables}
    file.write_text(json.dumps({**FORMAT, "sections": sections}, indent=1) + "\n")
    tables.clear()


def cells_of(section: Any) -> dict[tuple[str, int], str]:
    """Names each cell by its table, the cells that start its row with no figure, and its column.

    Cells with the same name are numbered.
    """
    cells = {("seconds of the whole section", 0): f"{section['seconds']:.1f}"}
    if section["error"]:
        cells["error", 0] = " ".join(section["error"].split())[:200]
    seen: Counter[str] = Counter()
    for one in section["tables"]:
        for row in one["rows"]:
            words = 0
            while words < len(row) - 1 and not NUMBER.match(row[words]):
                words += 1
            for heading, cell in list(zip(one["headings"], row))[words:]:
                name = ": ".join(filter(None, [one["title"], *row[:words], heading]))
                cells[name, seen[name]] = cell
                seen[name] += 1
    return cells


def change_text(first: str, second: str) -> str:
    """For each number of the cells, the difference of percentages, or the ratio of the others."""
    if NUMBER.sub("", first) != NUMBER.sub("", second):
        return "differs"
    parts = []
    for one, other in zip(NUMBER.finditer(first), NUMBER.finditer(second)):
        old, new = float(one[0]), float(other[0])
        if first[one.end() :].startswith("%"):
            parts.append(f"{new - old:+.1f} points")
        elif old > 0 and one[0][0] != "+":
            parts.append(f"{new / old:.2f} times")
        else:
            parts.append(f"{new - old:+g}")
    return ", ".join(parts)


def compare(files: Sequence[Path]) -> None:
    first, second = map(read_sections, files)
    for name in {**first, **second}:
        if name not in first or name not in second:
            print(f"\nOnly {files[name in second]} has the section {name}.")
            continue
        old, new = cells_of(first[name]), cells_of(second[name])
        for side, section in ((old, first[name]), (new, second[name])):
            side["vkreplay", 0] = section["vkreplay"]
        rows = []
        for key in {**old, **new}:
            pair = old.get(key, "-"), new.get(key, "-")
            rows.append([key[0], *pair, "" if key[0] == "vkreplay" else change_text(*pair)])
        print_table(name, ["figure", *map(str, files), "second against first"], rows)
        for option, value in first[name]["options"].items():
            if (other := second[name]["options"].get(option)) != value:
                print(f"\nThe runs differ in {option}: {value} and {other}.")
