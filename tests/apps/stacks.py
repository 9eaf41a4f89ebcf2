# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The current stacks, from conda-forge. Run this file to fetch them."""
from guest import cache

TRANSPORTS = "ucx=1.22", "libfabric=2"


def mpich():
    return cache.conda_forge("mpich-5", "mpich=5", *TRANSPORTS)


def open_mpi():
    return cache.conda_forge("openmpi-5", "openmpi=5", *TRANSPORTS)


if __name__ == "__main__":
    mpich()
    open_mpi()
