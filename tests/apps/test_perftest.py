# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Debian's perftest across its own options.

Each program runs with each option that it takes. With MFHCA_TEST_FULL=1 it
runs with every combination of them.
"""
import itertools
import os
import re
import unittest

from harness import free_port
from runs import ADDRESS, pair, run

FULL = os.environ.get("MFHCA_TEST_FULL") == "1"
SIZE, ATOMIC_SIZE = 1024, 8
ITERATIONS = 100

PROGRAMS = [f"ib_{verb}_{measure}" for measure in ("lat", "bw")
            for verb in ("send", "write", "read", "atomic")]
TRANSPORTS = "-c RC", "-c XRC", "-c UC", "-c UD"
OPTIONS = "-e", "--use-srq", "-b", "-q 2", "-l 4", "-R"

# The commands that perftest refuses on any device, and how it says so.
REFUSED = {
    "(read|atomic).* -c UC": "UC connection not possible in READ/ATOMIC",
    "(write|read|atomic).* -c UD": "UD connection only possible in SEND",
    "write.* -e": "Events feature not available on WRITE",
    "(write|read|atomic).* --use-srq": "SRQ only avavilible in SEND",
    "lat.* -b": "Bidirectional is only available in BW",
    "lat.* -q": "Multiple QPs only available on bw",
    "lat.* -l": "Post list is supported in BW tests only",
    "-c UC.* -R": "UC is not supported in librdmacm",
    "-c XRC.* -R": "XRC does not support RDMA_CM",
}

# The commands that perftest takes, but gets wrong.
UNSOUND = (
    # It posts a receive to a QP that has an SRQ, which any provider refuses.
    "(lat.* -c UD.* --use-srq|-c UD.* --use-srq -b).* -R",
    # Its SRQ holds the messages of only one QP. The rest are lost unless the
    # receiver keeps pace, and it then waits for them.
    "-c U[CD].* --use-srq.* -q",
)

COMBINATIONS = [(program, transport, *options)
                for program in PROGRAMS for transport in TRANSPORTS
                for count in range(len(OPTIONS) + 1)
                for options in itertools.combinations(OPTIONS, count)]


def refusals(words):
    return [message for pattern, message in REFUSED.items()
            if re.search(pattern, " ".join(words))]


def is_sound(words):
    return not any(re.search(pattern, " ".join(words))
                   for pattern in (*REFUSED, *UNSOUND))


def covering(combinations):
    """A few of them, in which each program still meets each of its options."""
    def pairs(words):
        return {(words[0], option) for option in words[1:]}

    missing = set().union(*map(pairs, combinations))
    while missing:
        best = max(combinations, key=lambda words: len(pairs(words) & missing))
        missing -= pairs(best)
        yield best


class Perftest(unittest.TestCase):
    def check(self, words, iterations=ITERATIONS):
        port = free_port()
        common = f"{' '.join(words)} -F -n {iterations} -p {port}"
        size = ATOMIC_SIZE
        if "atomic" not in words[0]:
            size = SIZE
            common += f" -s {size}"
        messages = iterations * (2 if "-q 2" in words else 1)
        text = pair(common, f"{common} {ADDRESS}", size * messages,
                    None if "-R" in words else port)
        self.assertRegex(text, rf"\n {size} +{messages} ")

    def test_options(self):
        sound = list(filter(is_sound, COMBINATIONS))
        for words in sound if FULL else covering(sound):
            with self.subTest(" ".join(words)):
                self.check(words)

    def test_on_demand_paging(self):
        """perftest refuses that for atomics, on any device."""
        programs = [name for name in PROGRAMS if "atomic" not in name]
        for program in programs if FULL else ["ib_write_bw"]:
            with self.subTest(program):
                self.check([program, "--odp"])

    def test_the_refusals_are_those_of_perftest(self):
        for message in REFUSED.values():
            words = next(words for words in COMBINATIONS
                         if refusals(words) == [message])
            with self.subTest(" ".join(words)):
                result = run(" ".join(words))
                self.assertIn(message, result.stdout)
                self.assertNotEqual(result.returncode, 0)

    def test_many_events_on_one_channel(self):
        """It expects a SEND's event before that of the peer's answer."""
        self.check(["ib_send_lat", "-e"], 20000)


if __name__ == "__main__":
    unittest.main()
