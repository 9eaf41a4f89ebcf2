# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""--help, the installed manual pages and the completion say the same."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

MFHCA = os.environ["MFHCA"]
SHARE = Path(MFHCA).parent.parent / "share"
OPTION = r"--[a-z][a-z-]*"

COMPLETE = """
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2}
shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_mfhca
printf '%s\\n' "${COMPREPLY[@]}"
"""


def mfhca(*arguments, **options):
    return subprocess.run([MFHCA, *arguments], text=True, capture_output=True,
                          **options)


def help_section(title, *command):
    text = mfhca(*command, "--help", check=True).stdout
    return re.search(rf"^{title}:\n(.*?)\n\n", text, re.M | re.S)[1]


def commands():
    return set(re.findall(r"^  (\w+)", help_section("Commands"), re.M))


def options(command):
    return set(re.findall(f"^  ({OPTION})", help_section("Options", command),
                          re.M))


def choices(*arguments):
    """Those that the command names when it refuses a value."""
    listed = mfhca(*arguments).stderr.split("the choices are ")[1]
    return set(re.findall(r"\w+", listed)) - {"and"}


def page_section(title):
    text = (SHARE / "man/man1/mfhca.1").read_text().replace(r"\-", "-")
    return re.search(rf"^\.S[HS] {title}\n(.*?)(?=^\.SH|^\.SS mfhca)", text,
                     re.M | re.S)[1]


def complete(line, prefix=(), **options):
    """What Tab offers after `mfhca LINE`, which bash splits at = and :."""
    words = re.findall(r"[=:]|[^ =:]+|(?<= )$", f" {line}")
    return set(subprocess.run(
        [*prefix, "bash", "-c", COMPLETE, "bash",
         SHARE / "bash-completion/completions/mfhca", f"{MFHCA} {line}",
         MFHCA, *words],
        text=True, capture_output=True, check=True, **options).stdout.split())


class Help(unittest.TestCase):
    def test_version(self):
        self.assertRegex(mfhca("--version").stdout, r"\Amfhca \d+\.\d+\.\d+\n")

    def test_each_command_has_examples_with_its_own_options(self):
        for command in commands():
            examples = help_section("Examples", command)
            self.assertIn(f"  mfhca {command} ", examples)
            self.assertLessEqual(set(re.findall(OPTION, examples)),
                                 options(command))

    def test_it_fits_a_terminal(self):
        for command in commands():
            for line in mfhca(command, "--help").stdout.splitlines():
                self.assertLessEqual(len(line), 80, line)

    def test_output_that_is_lost_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([MFHCA, "--help"], stdout=full,
                                  stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot write", done.stderr)


class Pages(unittest.TestCase):
    def test_synopsis_is_the_usage(self):
        synopsis = re.sub(r"\\f.", "", page_section("SYNOPSIS")).splitlines()
        self.assertEqual(
            {line for line in synopsis if re.match(r"mfhca \w", line)},
            {mfhca(command, "--help").stdout.splitlines()[0].removeprefix(
                "Usage: ") for command in commands()})

    def test_each_command_describes_its_options(self):
        for command in commands():
            tags = re.findall(r"^\.TP\n(.*)", page_section(f"mfhca {command}"),
                              re.M)
            self.assertEqual(set(re.findall(OPTION, " ".join(tags))),
                             options(command) - {"--help"}, command)

    def test_each_word_of_a_fault_rule_is_described(self):
        described = re.sub(r"\\f.", " ", page_section("FAULT RULES"))
        for rule in "x", "op=x,drop", "status=x", "event=x":
            self.assertLessEqual(choices("fault", "add", rule),
                                 set(re.findall(r"\w+", described)))

    def test_provider_and_module_have_pages(self):
        for page in "man7/mfhca.7", "man4/ib_mfhca.4":
            self.assertIn(".SH NAME", (SHARE / "man" / page).read_text())


class Completion(unittest.TestCase):
    def test_commands(self):
        self.assertEqual(complete(""), commands() | {"--help", "--version"})
        self.assertEqual(complete("s"), {"selftest", "serve", "show"})

    def test_options(self):
        for command in commands():
            self.assertEqual(complete(f"{command} --"), options(command))
        self.assertEqual(complete("run --cards 2 --trace --q"), {"--quiet"})

    def test_values(self):
        for option in "--card", "--link":
            for joint in " =":
                self.assertEqual(complete(f"run {option}{joint}"),
                                 choices("run", option, "x", "true"))
        self.assertEqual(complete("serve --card tavor,a"), {"tavor,arbel"})
        self.assertEqual(complete("RUN --Card Tavor,Conn"), {"Tavor,connectx"})
        self.assertEqual(complete("run --link Eth"), {"ethernet"})
        self.assertEqual(complete("daemon --ports "), {"1", "2"})
        self.assertEqual(complete("run --fabric "), set())

    def test_operands(self):
        self.assertEqual(complete("fault --fabric x "),
                         {"add", "list", "clear"})
        self.assertEqual(complete("link "), {"down", "up"})
        self.assertEqual(complete("link down "), set())

    def test_devices(self):
        with tempfile.TemporaryDirectory() as directory:
            self.assertEqual(
                complete("selftest mf", prefix=[MFHCA, "run", "--cards=2"],
                         env={**os.environ, "MFHCA_RUNTIME_DIR": directory}),
                {"mfhca0", "mfhca1"})

    def test_files(self):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "cards").mkdir()
            Path(directory, "cards.log").touch()
            self.assertEqual(complete("serve c", cwd=directory), {"cards"})
            self.assertEqual(complete("run --log c", cwd=directory),
                             {"cards", "cards.log"})

    def test_the_program_takes_over(self):
        for before in "", "--cards=2 ", "--fault nth=1,drop ", "--trace -- ":
            self.assertEqual(complete(f"run {before}ibv_rc_pingp"),
                             {"ibv_rc_pingpong"})
            self.assertEqual(complete(f"run {before}ls --almost"),
                             {"--almost-all"})


if __name__ == "__main__":
    unittest.main()
