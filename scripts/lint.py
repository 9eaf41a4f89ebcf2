# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs every linter, given a build directory with compile_commands.json."""
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
PYTHON = "/usr/bin/python3"

Command = list[str]


def source_files() -> list[str]:
    """Walks the tree, which need not be a git checkout."""
    found = []
    for directory, subdirectories, names in os.walk(TOP):
        here = Path(directory).relative_to(TOP)
        subdirectories[:] = [
            name for name in subdirectories
            if name not in (".git", "__pycache__", ".mypy_cache")
            and not (here == Path() and name.startswith("build"))]
        found += [str(here / name) for name in names]
    return sorted(found)


def is_shell(path: str) -> bool:
    with open(TOP / path, "rb") as file:
        first = file.readline()
    return path.endswith((".sh", ".bash")) or (
        first.startswith(b"#!") and b"sh" in first)


def flags_of(compile_command: str) -> list[str]:
    words = shlex.split(compile_command)
    return words[1:words.index("-o")]


def sparse_command(words: list[str], path: str) -> Command:
    flags = [word for word in words if word.startswith(("-I", "-D", "-std"))]
    # The C library's PTHREAD_MUTEX_INITIALIZER has zeros for pointers, and
    # its regexec() has an array parameter that sparse cannot parse.
    # It takes the card's array of QPs, of 2^31 bits, for a flexible one.
    return ["sparse", "-Wsparse-error", "-Wno-non-pointer-null",
            "-Wno-flexible-array-array",
            "-D__STDC_NO_VLA__", *flags, path]


def commands(build: Path) -> list[Command]:
    files = source_files()
    python = [path for path in files if path.endswith(".py")]
    result = [
        ["clang-format", "--dry-run", "--Werror",
         *(path for path in files if path.endswith((".c", ".h")))],
        ["shellcheck", "--external-sources", *filter(is_shell, files)],
        [PYTHON, "scripts/layers.py"],
        [PYTHON, "-m", "flake8", *python],
        [PYTHON, "-m", "mypy", "--strict", f"--cache-dir={build}/mypy",
         *(path for path in python if not path.startswith("tests/"))],
    ]
    result += [["groff", "-man", "-ww", "-z", path] for path in files
               if re.fullmatch(r"man/.*\.\d", path)]
    entries = json.loads((build / "compile_commands.json").read_text())
    # Tests compile some files again; the first time is the product's.
    compiled = {os.path.relpath(entry["file"], TOP): flags_of(entry["command"])
                for entry in reversed(entries)}
    for path, flags in compiled.items():
        result.append(["clang-tidy", "--quiet", path, "--", *flags])
        if not path.startswith("tests/"):
            result.append(sparse_command(flags, path))
    return result


def passes(command: Command) -> bool:
    done = subprocess.run(
        command, cwd=TOP, text=True, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "MYPYPATH": "tests/programs"})
    # groff's warnings do not change its status.
    failed = done.returncode or (command[0] == "groff" and done.stdout)
    if failed:
        print(f"{command[0]} failed:\n{done.stdout}", flush=True)
    return not failed


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands(Path(sys.argv[1]).resolve())))
    print(f"{results.count(True)} of {len(results)} linter runs are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
