# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The provider's barriers for arm64, and embedded mode in arm64 guests."""
import json
import os
import shlex
import time
import unittest

import arm64
from arm64 import CROSS_BUILD, TRIPLET
from checks import AS_NOBODY
from guest.host import TOP, output_of

BARRIERS = {"udma_to_device_barrier": "dmb\toshst",
            "udma_from_device_barrier": "dmb\toshld",
            "mmio_flush_writes": "dsb\tst"}
SUITES = "verbs", "memory", "paths"
PATIENCE = 1800
PINGPONG = """if True:
    from harness import run_pair
    print(run_pair(*2 * [["ibv_rc_pingpong", "-c", "-n", "100"]]))"""


def setUpModule():
    arm64.configure()
    output_of("ninja", "-C", CROSS_BUILD, "mfhca", "mfhca_provider",
              "mfhca_preload", *(f"tests/{suite}/all" for suite in SUITES))


def instructions_by_line(library):
    """Gives pairs of a source's "path:line" and an instruction made of it."""
    place = None
    for line in output_of(f"{TRIPLET}-objdump", "--disassemble",
                          "--line-numbers", "--no-addresses",
                          "--no-show-raw-insn", library).splitlines():
        if line.startswith("/"):
            place = os.path.normpath(line.split()[0])
        elif line.startswith("\t"):
            yield place, line.strip()


def barrier_calls():
    for directory in "include", "providers":
        for path in (TOP / directory).rglob("*.[ch]"):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                name = line.strip().removesuffix("();")
                if name in BARRIERS:
                    yield f"{path}:{number}", BARRIERS[name]


def commands(pattern):
    """Gives the name of each of ctest's tests that matches, and its script."""
    for test in json.loads(output_of("ctest", "--show-only=json-v1", "-R",
                                     pattern, cwd=CROSS_BUILD))["tests"]:
        properties = {each["name"]: each["value"]
                      for each in test["properties"]}
        yield test["name"], shlex.join(
            ["env", *properties.get("ENVIRONMENT", []), *test["command"]])


def files():
    yield TOP / "tests/in-fabric"
    yield TOP / "tests/support/harness.py"
    for directory in "bin", "lib*/**", *(f"tests/{name}" for name in SUITES):
        yield from (path for path in CROSS_BUILD.glob(f"{directory}/*")
                    if path.is_file() and os.access(path, os.X_OK))


class Arm64(unittest.TestCase):
    def test_the_provider_has_each_barrier(self):
        wanted = set(barrier_calls())
        self.assertEqual({instruction for _, instruction in wanted},
                         set(BARRIERS.values()))
        [provider] = CROSS_BUILD.glob("lib*/**/libmfhca-rdmav34.so")
        self.assertEqual(wanted - set(instructions_by_line(provider)), set())

    def check_guest(self, page_size, patterns, processors):
        with arm64.Guest(page_size, files(), processors) as guest:
            self.assertEqual(guest.run("uname -m; getconf PAGESIZE").split(),
                             ["aarch64", str(page_size)])
            with self.subTest("pingpong"):
                self.check_pingpong(guest)
            for pattern in patterns:
                self.check_programs(guest, pattern)

    def check_pingpong(self, guest):
        output = guest.run(f"{AS_NOBODY} " + shlex.join([
            "env", f"PYTHONPATH={TOP}/tests/support", f"{TOP}/tests/in-fabric",
            f"{CROSS_BUILD}/bin/mfhca", "python3", "-c", PINGPONG]), PATIENCE)
        self.assertEqual(output.count("100 iters in"), 2, output)
        self.assertNotIn("invalid data", output)

    def check_programs(self, guest, pattern):
        scripts = dict(commands(pattern))
        self.assertTrue(scripts, f"no test matches {pattern}")
        for name, script in scripts.items():
            start = time.monotonic()
            with self.subTest(name):
                output = guest.run(script, PATIENCE)
                self.assertIn("[  PASSED  ]", output)
                print(f"{name}: {output.count('[       OK ]')} passed in "
                      f"{time.monotonic() - start:.0f} s", flush=True)

    def test_pages_of_16_kib(self):
        """A second processor would multiply the time of each fork."""
        self.check_guest(16384, ["^(verbs|connectx)_.*@connectx$",
                                 "^on_demand@connectx$",
                                 "^memory_(blocks|shared)$"],
                         processors=1)

    def test_pages_of_4_kib(self):
        """What races, the other chips, and the hooks."""
        self.check_guest(4096, ["^verbs_placement@connectx$",
                                "^verbs_chips@arbel,tavor$", "^paths_calls$"],
                         processors=2)


if __name__ == "__main__":
    unittest.main()
