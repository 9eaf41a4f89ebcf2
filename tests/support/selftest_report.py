# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Reads what mfhca selftest prints. A check has a name such as "RC send"."""
import re


def named(transports, checks):
    return {f"{transport} {check}" for transport in transports.split()
            for check in checks.split()}


EVERYWHERE = "send send_imm inline lists events"
RELIABLE = "write write_imm read fetch_add cmp_swap"
BASIC = (named("RC UC UD", f"{EVERYWHERE} error_state") | named("RC", RELIABLE)
         | named("UC", "write write_imm") | named("RC UD", "srq"))
WINDOWS = (named("RC UC", "bind_mw1 bind_mw2")
           | named("RC", "local_inv send_inv"))
XRC = named("XRC", f"{EVERYWHERE} {RELIABLE}")
# Whether these are offered depends on the release of libibverbs too.
NEWER_OPCODES = named("RC XRC", "atomic_write flush")
OF_CHIP = {"connectx": BASIC | WINDOWS | XRC, "arbel": BASIC, "tavor": BASIC}


def passed(report):
    return set().union(*(named(*line) for line in re.findall(
        r"^  (\w+) +passed:(.*(?:\n   .*)*)", report, re.M)))


def failed(report):
    """Gives the reason for each."""
    return {f"{transport} {check}": reason for transport, check, reason
            in re.findall(r"^  (\w+) +FAILED (\w+): (.*)", report, re.M)}
