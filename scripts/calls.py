# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Finds which C files call which, from the names of their functions."""
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterable

Calls = dict[str, set[str]]

COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
DEFINITION = re.compile(r"^(?!static)\w[^(;={]*?(\w+)\([^;{]*\)\n\{", re.M)
STATIC = re.compile(r"^static [^(;={]*?(\w+)\(", re.MULTILINE)
# A member of a structure may have the name of a function.
USE = re.compile(r"(?<![.>\w])(?<!struct )(\w+)\s*[(,;)}]")


def find_calls(sources: Iterable[str]) -> Calls:
    """A table of operations counts as a call of each function in it."""
    texts = {source: COMMENT_OR_STRING.sub("", Path(source).read_text())
             for source in sources}
    homes = {name: source for source, text in texts.items()
             for name in DEFINITION.findall(text)}
    return {source: {homes[name] for name in
                     set(USE.findall(text)) - set(STATIC.findall(text))
                     if name in homes} - {source}
            for source, text in texts.items()}


def find_circle(calls: Calls) -> list[str]:
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def find_chain(calls: Calls, start: str, folder: str) -> list[str]:
    """A shortest chain of calls from a file into a folder, or none."""
    chains = [[start]]
    seen = {start}
    for chain in chains:
        if chain[-1].startswith(folder):
            return chain
        for callee in sorted(calls[chain[-1]] - seen):
            seen.add(callee)
            chains.append(chain + [callee])
    return []
