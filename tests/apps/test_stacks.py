# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""UCX 1.22, libfabric 2, MPICH 5 and Open MPI 5.

Each runs with no setting, when it may choose any transport, and again when
told to use only the card, whose counters must then show the payload.
"""
import os
import unittest
from pathlib import Path
from unittest import mock

import caches
import mpi
import stacks
from harness import free_port
from runs import ADDRESS, compiled, pair

ANY_TRAFFIC = None
# libfabric's rxd sends more datagrams than it has receives, and repeats them.
# Each QP tells of that once, so the limit on the rate is never reached.
OVERFLOW = ("the responder has no receive posted",)


def built_against(prefix: Path) -> list[str]:
    return [f"-isystem{prefix}/include", f"-L{prefix}/lib",
            f"-Wl,-rpath,{prefix}/lib"]


class CurrentCaches(unittest.TestCase):
    def test_ucx(self) -> None:
        caches.check_ucx(self, *built_against(stacks.mpich()))

    def test_libfabric(self) -> None:
        caches.check_libfabric(self, *built_against(stacks.mpich()))


class CurrentUcx(unittest.TestCase):
    def tag_bw(self, settings, options, traffic):
        port = free_port()
        common = f"env {settings} {stacks.mpich()}/bin/ucx_perftest -p {port}"
        return pair(common, f"{common} {ADDRESS} -t tag_bw {options}", traffic,
                    port, deserved=[mpi.LATE_DATAGRAM])

    def test_with_no_setting(self):
        self.assertRegex(self.tag_bw("", "", ANY_TRAFFIC), r"Final: +1000000 ")

    def test_on_the_card(self):
        for transports in "rc,ud", "ud":
            with self.subTest(transports):
                text = self.tag_bw(f"UCX_TLS={transports}", "-s 16384 -n 1000",
                                   16384 * 1000)
                self.assertRegex(text, r"Final: +1000 ")


class Mpi(unittest.TestCase):
    def setUp(self):
        self.prefix = self.environment()
        self.enterContext(mock.patch.dict(
            os.environ, PATH=f"{self.prefix}/bin:{os.environ['PATH']}"))

    def check(self, launcher, on_the_card=False, deserved=(), arguments=""):
        # The stack's mpicc would want conda-forge's compiler.
        job = compiled(self, "/usr/bin/cc", mpi.JOB, "-lmpi",
                       *built_against(self.prefix))
        for ranks in 2, 4:
            with self.subTest(ranks=ranks):
                mpi.check(self, f"{launcher} -n {ranks} {job} {arguments}",
                          ranks,
                          mpi.payload(ranks) if on_the_card else ANY_TRAFFIC,
                          deserved)


class Mpich5(Mpi):
    environment = staticmethod(stacks.mpich)
    OFI = "FI_PROVIDER=verbs MPIR_CVAR_CH4_NETMOD=ofi"

    def test_with_no_setting(self):
        self.check("mpiexec", deserved=[mpi.FLUSH_AFTER_EXIT])

    def test_ucx_on_the_card(self):
        self.check("env MPIR_CVAR_NOLOCAL=1 UCX_TLS=rc,ud,self mpiexec",
                   on_the_card=True, deserved=[mpi.FLUSH_AFTER_EXIT])

    def test_libfabric(self):
        self.check(f"env {self.OFI} mpiexec")

    def test_libfabric_on_the_card(self):
        self.check(f"env MPIR_CVAR_NOLOCAL=1 {self.OFI} mpiexec",
                   on_the_card=True)


class OpenMpi5(Mpi):
    """By default its windows go through libfabric's rxd, over UD.

    rxd never completes a fetching atomic whose entry last held a transfer of
    several datagrams, on any device: it keeps that transfer's segment count.
    """
    environment = staticmethod(stacks.open_mpi)

    def test_with_no_setting_where_rxd_is_sound(self):
        self.check(mpi.OPEN_MPIRUN, on_the_card=True, deserved=OVERFLOW,
                   arguments="--atomics-first")

    def test_without_rxd(self):
        self.check(f"{mpi.OPEN_MPIRUN} --mca btl ^ofi")

    def test_ucx_on_the_card(self):
        self.check(f"{mpi.OPEN_MPIRUN} {mpi.UCX_MESSAGES} {mpi.UCX_WINDOWS} "
                   "-x UCX_FENCE_MODE=weak", on_the_card=True,
                   deserved=[mpi.FLUSH_AFTER_EXIT])


if __name__ == "__main__":
    unittest.main()
