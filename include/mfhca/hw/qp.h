/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The QP states, transports and option bits that all generations share. */
#ifndef MFHCA_HW_QP_H
#define MFHCA_HW_QP_H

enum mfhca_qp_state {
	MFHCA_QP_RESET = 0,
	MFHCA_QP_INIT = 1,
	MFHCA_QP_RTR = 2,
	MFHCA_QP_RTS = 3,
	MFHCA_QP_SQE = 4,
	MFHCA_QP_SQD = 5,
	MFHCA_QP_ERROR = 6,
	MFHCA_QP_DRAINING = 7,
};

/* These are also the top three bits of an opcode on the wire. */
enum mfhca_transport {
	MFHCA_RC = 0,
	MFHCA_UC = 1,
	MFHCA_UD = 3,
	MFHCA_XRC = 6, /* ConnectX alone; 5 on the wire */
	/* Not on the wire: UD with headers from the host, for QP0 and QP1. */
	MFHCA_MLX = 7,
};

enum mfhca_migration_state {
	MFHCA_PATH_ARMED = 0,
	MFHCA_PATH_REARM = 1,
	MFHCA_PATH_MIGRATED = 3,
};

/* Names the optional fields that a transition sets. */
enum mfhca_qp_option {
	MFHCA_OPT_ALT_PATH = 1 << 0,
	MFHCA_OPT_REMOTE_READ = 1 << 1,
	MFHCA_OPT_REMOTE_ATOMIC = 1 << 2,
	MFHCA_OPT_REMOTE_WRITE = 1 << 3,
	MFHCA_OPT_PKEY_INDEX = 1 << 4,
	MFHCA_OPT_QKEY = 1 << 5,
	MFHCA_OPT_RNR_TIMER = 1 << 6,
	MFHCA_OPT_PATH = 1 << 7,
	MFHCA_OPT_READS_SENT = 1 << 8,
	MFHCA_OPT_READS_SERVED = 1 << 9,
	MFHCA_OPT_MIGRATION = 1 << 10,
	MFHCA_OPT_PORT = 1 << 11,
	MFHCA_OPT_RETRIES = 1 << 12,
	MFHCA_OPT_ALT_RNR_RETRIES = 1 << 13,
	CX_OPT_RNR_RETRIES = 1 << 13, /* it has one count for both paths */
	MFHCA_OPT_ACK_TIMEOUT = 1 << 14,
	MFHCA_OPT_RNR_RETRIES = 1 << 15,
	MFHCA_OPT_SCHEDULE = 1 << 16,
};

/* The access bits of an MPT entry, as one field. */
enum mfhca_access {
	MFHCA_ACCESS_LOCAL_READ = 1 << 0,
	MFHCA_ACCESS_LOCAL_WRITE = 1 << 1,
	MFHCA_ACCESS_REMOTE_READ = 1 << 2,
	MFHCA_ACCESS_REMOTE_WRITE = 1 << 3,
	MFHCA_ACCESS_ATOMIC = 1 << 4,
	MFHCA_ACCESS_BIND = 1 << 5, /* ConnectX: windows may be bound to it */
	/* These two are the software ConnectX's: see extensions.h. */
	MFHCA_ACCESS_FLUSH_GLOBAL = 1 << 6,
	MFHCA_ACCESS_FLUSH_PERSISTENT = 1 << 7,
};

#endif
