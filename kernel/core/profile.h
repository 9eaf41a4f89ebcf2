/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the device offers, and how much of it the driver sets up. */
#ifndef MFHCA_CORE_PROFILE_H
#define MFHCA_CORE_PROFILE_H

#include <linux/types.h>

#include "core/icm.h"

#define MFHCA_MAX_PORTS		2
#define MFHCA_MTTS_PER_SEGMENT	8
#define MFHCA_MAX_MESSAGE_SHIFT 31

/* All that takes up ICM. Of two tables of one size, the earlier lies lower. */
enum mfhca_resource {
	MFHCA_QPC,
	MFHCA_EEC, /* for reliable datagrams, which the driver does not offer */
	MFHCA_SRQC,
	MFHCA_CQC,
	MFHCA_EQPC,
	MFHCA_EEEC, /* likewise */
	MFHCA_EQC,
	MFHCA_RDB, /* an entry holds all of one QP's */
	MFHCA_MGM,
	MFHCA_MPT,
	MFHCA_MTT, /* an entry is a segment */
	MFHCA_TABLES,
	/* These have an entry for each UAR, and are not mapped in chunks. */
	MFHCA_UAR_SCRATCH = MFHCA_TABLES,
	MFHCA_UAR_CONTEXT,
	MFHCA_RESOURCES
};

/* Counts are powers of two, and are cut down to what the device has. */
struct mfhca_profile {
	u32 qps, cqs, srqs, mpts, mtt_segments, mgms, pds;
	u32 reads_per_qp; /* incoming READs and atomics */
	u32 uar_context_size;
	u32 eq_entries; /* for completions, and again for other events */
	unsigned long command_timeout; /* in jiffies */
	bool intx_only;
};

extern const struct mfhca_profile mfhca_default_profile;

/*
 * The chip fills these in from the firmware's answers. Then
 * mfhca_apply_profile() lowers the counts, and places the tables.
 */
struct mfhca_limits {
	struct mfhca_table_layout resources[MFHCA_RESOURCES];
	u64 icm_size;
	u32 pds, reserved_pds;
	u32 commands; /* in flight at once */
	u32 min_page_size;

	u32 cq_entries, srq_entries, qp_entries;
	u32 sges, wqe_size;
	u32 reads_sent, reads_served; /* per QP */
	u32 group_members;
	u32 queues_per_uar, srqs_per_uar; /* that it has doorbell records for */

	u32 ports, gids, pkeys;
	u8 mtu, port_width, vl_cap, ack_delay;
	u16 rates; /* a bit for each of the chip's static rates */
	u64 ib_flags; /* enum ib_device_cap_flags */
	bool atomics;
};

int mfhca_apply_profile(struct mfhca_limits *limits,
			const struct mfhca_profile *profile);

#endif
