# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs every linter on the named files, or else on the whole tree."""
import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from guest import cache

TOP = Path(__file__).resolve().parent.parent
PYTHON = "/usr/bin/python3"
# An empty file for each run that was clean, named by a hash of its inputs.
CLEAN_RUNS = cache.directory() / "lint"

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
    # It takes the card's array of QPs, of 2^31 bits, for a flexible one,
    # and lacks one of the compiler's builtins.
    return ["sparse", "-Wsparse-error", "-Wno-non-pointer-null",
            "-Wno-flexible-array-array",
            "-D__builtin_thread_pointer()=((void *)1)",
            "-D__STDC_NO_VLA__", *flags, path]


def file_commands(build: Path, files: list[str]) -> list[Command]:
    """The linters that need no compiler's flags."""
    python = [path for path in files if path.endswith(".py")]
    linters = [
        (["clang-format", "--dry-run", "--Werror"],
         [path for path in files if path.endswith((".c", ".h"))]),
        (["shellcheck", "--external-sources"], list(filter(is_shell, files))),
        ([PYTHON, "-m", "flake8"], python),
        ([PYTHON, "-m", "mypy", "--strict", f"--cache-dir={build}/mypy"],
         [path for path in python if not path.startswith("tests/")]),
        *((["groff", "-man", "-ww", "-z"], [path]) for path in files
          if re.fullmatch(r"man/.*\.\d", path))]
    return [[PYTHON, "scripts/layers.py"],
            *(command + paths for command, paths in linters if paths)]


def compiled_files(build: Path) -> dict[str, list[str]]:
    """Gives the flags of each."""
    entries = json.loads((build / "compile_commands.json").read_text())
    # Tests compile some files again; the first time is the product's.
    return {os.path.relpath(entry["file"], TOP): flags_of(entry["command"])
            for entry in reversed(entries)}


def run(command: Command) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command, cwd=TOP, text=True, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "MYPYPATH": "tests/support"})


def passes(command: Command) -> bool:
    done = run(command)
    # groff's warnings do not change its status.
    failed = done.returncode or (command[0] == "groff" and done.stdout)
    if failed:
        print(f"{command[0]} failed:\n{done.stdout}", flush=True)
    return not failed


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def version(linter: str) -> str:
    return run([linter, "--version"]).stdout.partition("\n")[0]


def record_of(command: Command, inputs: list[str]) -> Path:
    """It is the same for a copy of the tree in another place."""
    words = [version(command[0]), *command, *inputs,
             *(digest(TOP / path) for path in inputs)]
    text = "\0".join(words).replace(str(TOP), "")
    return CLEAN_RUNS / hashlib.sha256(text.encode()).hexdigest()


def unit_passes(path: str, flags: list[str]) -> bool:
    """Lints a C file, unless it and its headers have been found clean."""
    rule = run(["gcc", "-M", *flags, path])
    if rule.returncode:
        print(rule.stdout, flush=True)
        return False
    inputs = shlex.split(rule.stdout.replace("\\\n", ""))[1:] + [".clang-tidy"]
    commands = [["clang-tidy", "--quiet", "--config-file=.clang-tidy", path,
                 "--", *flags]]
    if not path.startswith("tests/"):
        commands.append(sparse_command(flags, path))
    records = [record_of(command, inputs) for command in commands]
    for command, record in zip(commands, records):
        if not record.exists() and passes(command):
            record.touch()
    return all(record.exists() for record in records)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, metavar="BUILD_DIRECTORY")
    parser.add_argument("files", nargs="*", metavar="FILE")
    options = parser.parse_args()
    build = options.build.resolve()
    if not (build / "compile_commands.json").exists():
        parser.error(f"{options.build} has no compile_commands.json")
    files, units = source_files(), compiled_files(build)
    if options.files:
        named = [os.path.relpath(path, TOP) for path in options.files]
        for path in set(named) - set(files):
            parser.error(f"{path} is not a file of the source tree")
        files = named
        units = {path: units[path] for path in files if path in units}

    CLEAN_RUNS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        by_linter = pool.map(passes, file_commands(build, files))
        by_unit = pool.map(unit_passes, units, units.values())
        results = [*by_linter, *by_unit]
    print(f"{results.count(True)} of {len(results)} linter runs are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
