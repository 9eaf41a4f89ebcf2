# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Each check of scripts/layers.py fails on a tree that breaks its rule."""
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
TABLE = """
## The tree

| Part | Its job | It may include |
|---|---|---|
| `card/` | Top. | `card/engine/`, `card/firmware/open.h` |
| `card/engine/` | Engine. | |
| `card/link/` | Link. | `card/engine/` |
| `card/firmware/` | Firmware. | `card/engine/` |
| `embedded/cm/` | CM. | |
| `embedded/daemon/` | Daemon. | |
"""


def function(name: str, body: str = "") -> str:
    return f"void {name}(int one,\n\tint other)\n{{\n\t{body}\n}}\n"


class Layers(unittest.TestCase):
    def findings(self, files: dict[str, str]) -> list[str]:
        tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (tree / "scripts").mkdir()
        for script in "layers.py", "calls.py":
            shutil.copy(SCRIPTS / script, tree / "scripts")
        for name, text in {
                "docs/architecture.md": TABLE,
                "card/engine/step.h": "",
                "card/engine/step.c": function("step"),
                "card/firmware/open.h": "",
                "card/firmware/closed.h": "",
                "card/firmware/serve.c": function("serve", "step(1, 2);"),
                **files}.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        done = subprocess.run(
            [sys.executable, "-B", tree / "scripts/layers.py"],
            capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        self.assertEqual(done.returncode, 1 if done.stdout else 0)
        return done.stdout.splitlines()

    def test_what_the_table_allows_passes(self) -> None:
        self.assertEqual(self.findings({"card/top.c": (
            '#include <stdio.h>\n#include "engine/step.h"\n'
            '#include "card/firmware/open.h"\n')}), [])

    def test_an_include_is_found_however_it_is_spelled(self) -> None:
        for line in ('#include "card/firmware/closed.h"',
                     '#include "firmware/closed.h"', "# include <closed.h>",
                     '#include "../card/firmware/closed.h"'):
            with self.subTest(line):
                self.assertEqual(
                    self.findings({"card/top.c": f"\n{line}\n"}),
                    ["card/top.c:2: card/ may not include "
                     "card/firmware/closed.h"])

    def test_a_file_in_no_part(self) -> None:
        self.assertEqual(self.findings({"embedded/stray.c": ""}), [
            "embedded/stray.c: in no part that docs/architecture.md lists"])

    def test_a_test_for_the_kernel(self) -> None:
        self.assertEqual(self.findings({"card/top.c": "#ifdef __KERNEL__"}),
                         ["card/top.c:1: tests for __KERNEL__"])

    def test_a_circle_in_each_ordered_folder(self) -> None:
        for folder in "card", "embedded/cm", "embedded/daemon":
            with self.subTest(folder):
                found, = self.findings({
                    f"{folder}/{name}.c": function(name, f"{callee}(1, 2);")
                    for name, callee in ("ab", "bc", "ca")})
                self.assertRegex(found, "^a circle of calls: ")
                for caller, callee in "ab", "bc", "ca":
                    self.assertIn(f"{caller}.c -> {folder}/{callee}.c", found)

    def test_the_firmware_is_reached_through_another_file(self) -> None:
        for folder in "card/engine", "card/link":
            with self.subTest(folder):
                self.assertEqual(self.findings({
                    f"{folder}/low.c": function("low", "top(1, 2);"),
                    "card/top.c": function("top", "serve(1, 2);"),
                }), [f"a call of the firmware: {folder}/low.c -> card/top.c"
                     " -> card/firmware/serve.c"])

    def test_a_function_that_is_handed_on_counts_as_called(self) -> None:
        for use in ("struct ops ops = {\n\t.run = serve,\n};",
                    "struct ops ops = { .run = serve };",
                    function("low", "later(serve);"),
                    function("low", "hook = serve;")):
            with self.subTest(use):
                self.assertEqual(self.findings({"card/link/low.c": use}), [
                    "a call of the firmware: card/link/low.c"
                    " -> card/firmware/serve.c"])

    def test_a_name_alone_is_no_call(self) -> None:
        for text in ("/* serve(1, 2); */", 'char *name = "serve(1, 2);";',
                     function("low", "ops->serve(1, 2); ops.serve(1, 2);"),
                     "static " + function("serve", "serve(1, 2);")):
            with self.subTest(text):
                self.assertEqual(self.findings({"card/link/low.c": text}), [])


if __name__ == "__main__":
    unittest.main()
