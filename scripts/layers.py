# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Holds includes against the table in architecture.md, and calls to order."""
import os
import re
import sys
from pathlib import Path
from typing import Iterator

from calls import find_calls, find_chain, find_circle

TABLE = Path("docs/architecture.md")
# These stand in for the system's headers, and so belong to nobody.
SHIMS = "embedded/linux/include/"
INCLUDE = re.compile(r'#\s*include ["<]([^">]+)')
# In each of these, no files call each other in a circle.
ORDERED = "card", "embedded/cm", "embedded/daemon", "embedded/wire"
# These run in any process, so nothing that they call may lead to the firmware.
ANYWHERE = "card/engine/", "card/link/", "card/roce/"
FIRMWARE = "card/firmware/"


def read_rules() -> dict[str, list[str]]:
    """Gives, for each part, the parts that it may include."""
    table = TABLE.read_text().split("## The tree")[1].split("\n## ")[0]
    return {part: re.findall(r"`([^`]+)`", allowed) for part, allowed
            in re.findall(r"^\| `([^`]+)` \|.*\|(.*)\|$", table, re.M)}


def headers_named(name: str, source: str, headers: list[str]) -> list[str]:
    """More than one may fit, as each environment has its own of some."""
    neighbour = os.path.normpath(Path(source).parent / name)
    if neighbour in headers:
        return [neighbour]
    return [header for header in headers if f"/{header}".endswith(f"/{name}")]


def breaches(rules: dict[str, list[str]]) -> Iterator[str]:
    def part_of(path: str) -> str:
        return max(filter(path.startswith, rules), key=len, default="")

    tops = {part.split("/")[0] for part in rules}
    sources = sorted(str(path) for top in tops
                     for path in Path(top).rglob("*.[ch]"))
    headers = [path for path in sources
               if path.endswith(".h") and not path.startswith(SHIMS)]
    for source in sources:
        part = part_of(source)
        if not part:
            yield f"{source}: in no part that {TABLE} lists"
            continue
        for number, line in enumerate(Path(source).read_text().split("\n"), 1):
            if "__KERNEL__" in line:
                yield f"{source}:{number}: tests for __KERNEL__"
            include = INCLUDE.match(line)
            found = include and headers_named(include[1], source, headers)
            if found and not any(
                    part_of(header) == part or header in rules[part]
                    or part_of(header) in rules[part] for header in found):
                yield f"{source}:{number}: {part} may not include {found[0]}"


def upward_calls() -> Iterator[str]:
    for folder in ORDERED:
        calls = find_calls(sorted(map(str, Path(folder).rglob("*.c"))))
        if circle := find_circle(calls):
            yield "a circle of calls: " + " -> ".join(circle)
        for source in calls:
            if source.startswith(ANYWHERE) and (
                    chain := find_chain(calls, source, FIRMWARE)):
                yield "a call of the firmware: " + " -> ".join(chain)


def main() -> int:
    os.chdir(Path(__file__).resolve().parent.parent)
    found = [*breaches(read_rules()), *upward_calls()]
    for breach in found:
        print(breach)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
