# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""How our module's commands differ from those of Linux's drivers, and why.

Each pattern has the number of times that it must match. A field's two values
are Linux's, then ours. docs/module.md has the same list.
"""
EVERY_CHIP = {
    # Our asynchronous EQ has room for an event from every queue.
    "SW2HW_EQ MFHCA_EQC_LOG_SIZE 0x[89] 0x11": 1,
}

INFINIHOST = {
    **EVERY_CHIP,
    # The ring of that EQ.
    "SW2HW_MPT MFHCA_MPT_LENGTH 0x2000 0x400000": 1,
    # Linux remembers across a reset that a QP served READs.
    "RST2INIT_QP MFHCA_QPC_REMOTE_(READ|ATOMIC) 0x1 0x0": 2,
    # In destroying a QP, ib_mthca asks for the context, for its debug log.
    "2RST_QP opmod 0x2 0x3": 9,
}

ARBEL = {
    **INFINIHOST,
    # ib_mthca gives its own index for the EQ, and we give the EQ's number.
    "SW2HW_SRQ ARBEL_SRQC_EQ 0x1 0x2": 2,
}

TAVOR = {
    **INFINIHOST,
    # We round the entries of the kernel's rings up to a power of two.
    "SW2HW_MPT MFHCA_MPT_LENGTH (0xc000 0x18000|0x5000 0x[89]000)": 6,
}

EQ_TABLES = "only .*: (UN)?MAP_ICM .*(EQC_BASE . 0x0|table . 0xc0000000)'"

CONNECTX = {
    **EVERY_CHIP,
    # mlx4 has no parameters for these sizes, and so the tables lie elsewhere.
    "INIT_HCA MFHCA_INIT_LOG_(QPS 0x12 0x10|MPTS 0x13 0x12)": 2,
    r"INIT_HCA \w+_BASE .*": 10,
    "(SET_ICM_SIZE in|MAP_ICM_AUX size) .*": 2,
    # Its special QPs have higher numbers, whose RDBs are in a second chunk.
    "only stock: (UN)?MAP_ICM .*RDB_BASE.*": 2,
    # It maps more EQ contexts and cMPT entries than its tables have.
    EQ_TABLES: 8,
    # Our EQEs have 32 bytes.
    "INIT_HCA CX_INIT_LARGE_EQES 0x1 0x0": 1,
    # It asks about what we do not use: the ports' ids, and counters.
    "only stock: (MOD_STAT_CFG|DIAG_RPRT) opmod=0x2.*": 5,
    # It closes each port twice more at the end.
    "only stock: CLOSE_IB .*": 4,
    # It makes room in the kernel's WQEs for tunnelling and masked atomics.
    r"\w+_QP MFHCA_QPC_LOG_RQ_UNITS 0x1 0x0": 12,
    r"\w+_QP MFHCA_QPC_LOG_SQ_(UNITS 0x3 0x2|SIZE 0x5 0x6)": 47,
    # An XRC target sends nothing, so we give it the kernel's UAR.
    r"\w+_QP MFHCA_QPC_UAR 'uar 2' 'uar 1'": 9,
    # For a QP with no receive queue it gives a stride of minus four.
    r"\w+_QP (MFHCA_QPC_LOG_RQ_(SIZE 0xf|UNITS 0x4)|word 0x10 0x800000) 0x0":
        126,
    # It remembers across a reset that a QP served READs.
    "RST2INIT_QP MFHCA_QPC_REMOTE_(READ|ATOMIC) 0x1 0x0": 12,
}

SYSTEM_EQS = {**CONNECTX, EQ_TABLES: 4}

ONE_ETHERNET_PORT = {
    **CONNECTX,
    # mlx4 asks the agent of that port too, and closes the port once.
    "only stock: MAD_IFC .* word 0x10=0x1[56]0000 .*": 2,
    "only stock: CLOSE_IB .*": 3,
    # There are half as many special QPs to differ.
    r"\w+_QP MFHCA_QPC_LOG_RQ_UNITS 0x1 0x0": 6,
}

EXPLAINED = {"connectx": CONNECTX, "arbel": ARBEL, "tavor": TAVOR}
