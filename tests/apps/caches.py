# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running cache_loop.c, with shareable blocks and without."""
from collections.abc import Sequence
from unittest import TestCase

from runs import ADDRESS, TOP, compiled, output_of

KINDS = 4
# Each kind's buffers come to 15 MiB, and cross at least twice.
TRAFFIC = KINDS * 30 << 20


def check(test: TestCase, source: str, options: Sequence[str],
          settings: Sequence[str]) -> None:
    program = compiled(test, "/usr/bin/cc", "tests/apps/cache_loop.c",
                       TOP / "tests/apps" / source, "-rdynamic",
                       "-Wl,--no-as-needed", *options, "-libverbs")
    for setting in settings:
        for memory in "", "--private-memory":
            with test.subTest(f"{setting} {memory}"):
                text = output_of(f"{memory} env {setting} {program} {ADDRESS}",
                                 TRAFFIC)
                test.assertEqual(text.count("grew by"), 2 * KINDS, text)


def check_ucx(test: TestCase, *options: str) -> None:
    check(test, "cache_ucx.c", [*options, "-lucp"],
          ["UCX_TLS=rc,ud UCX_RNDV_THRESH=32k"])


def check_libfabric(test: TestCase, *options: str) -> None:
    """It comes after the C library, as when an MPI library brings it in."""
    check(test, "cache_libfabric.c", [*options, "-lc", "-lfabric"],
          [f"FI_MR_CACHE_MONITOR={monitor}"
           for monitor in ("memhooks", "userfaultfd")])
