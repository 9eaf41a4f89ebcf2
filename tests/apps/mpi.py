# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running mpi_job.c, with the settings that docs/projects.md gives."""
from runs import output_of

JOB = "tests/apps/mpi_job.c"
LARGEST_MESSAGE = 1 << 20

OPEN_MPIRUN = "mpirun --allow-run-as-root --oversubscribe"
UCX_MESSAGES = ("--mca pml ucx --mca pml_ucx_tls any "
                "--mca pml_ucx_devices any -x UCX_TLS=rc,ud,self")
UCX_WINDOWS = "--mca osc ucx"

# In MPI_Finalize, a rank may flush its connection to one that has left.
FLUSH_AFTER_EXIT = "the responder does not exist"
# UCX frees its receive buffers before it destroys its UD QP, and its cache
# keeps their region. A peer's last datagram may arrive in between.
LATE_DATAGRAM = "has since been unmapped, freed or discarded"


def payload(ranks):
    """More than the job moves with either its messages or its windows alone.

    A rank's largest messages are one to each other rank in the all-to-all,
    and one each for point-to-point, all-reduce, put and get.
    """
    return ranks * (ranks - 1 + 4) * LARGEST_MESSAGE


def check(test, command, ranks, traffic, deserved=()):
    text = output_of(command, traffic, [*deserved, LATE_DATAGRAM])
    test.assertEqual(text.count(f"of {ranks} is right"), ranks, text)
