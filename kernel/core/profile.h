/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the device offers, and how much of it the driver sets up. */
#ifndef MFHCA_CORE_PROFILE_H
#define MFHCA_CORE_PROFILE_H

#include <linux/types.h>
#include <mfhca/hw/extensions.h>

#include "core/icm.h"

#define MFHCA_MAX_PORTS	       2
#define MFHCA_MTTS_PER_SEGMENT 8
#define MFHCA_COMMAND_SECONDS  60

/*
 * All that takes up ICM, or Tavor's own memory. Of two tables of one size, the
 * earlier lies lower. One that a chip lacks has entries of no size.
 */
enum mfhca_resource {
	MFHCA_QPC,
	MFHCA_EEC, /* for reliable datagrams, which the driver does not offer */
	MFHCA_SRQC,
	MFHCA_CQC,
	MFHCA_EQPC, /* more of each QP's context */
	MFHCA_ALTC, /* and its alternate path */
	MFHCA_EEEC, /* likewise */
	MFHCA_EQC,
	MFHCA_RDB, /* an entry holds all of one QP's */
	MFHCA_MGM,
	MFHCA_MPT,
	MFHCA_MTT, /* an entry is a segment */
	/* ConnectX's entry for each ring. These four lie in MFHCA_CMPT. */
	MFHCA_QP_CMPT,
	MFHCA_SRQ_CMPT,
	MFHCA_CQ_CMPT,
	MFHCA_EQ_CMPT,
	MFHCA_TABLES,
	/* The rest are not mapped in chunks. */
	MFHCA_UAR_SCRATCH = MFHCA_TABLES, /* an entry for each UAR */
	MFHCA_AVS, /* unused, but puts the others where ib_mthca has them */
	MFHCA_UAR_CONTEXT, /* an entry for each UAR */
	MFHCA_CMPT,
	MFHCA_RESOURCES
};

/* Counts are powers of two, and are cut down to what the device has. */
struct mfhca_profile {
	u32 qps, cqs, srqs, mpts, mtt_segments, mgms, pds;
	u64 memory_pages; /* the machine's, for which the MTT may grow */
	u32 kernel_qps; /* of the QPs, those that no process can take */
	u32 reads_per_qp; /* incoming READs and atomics */
	u32 uar_context_size;
	u32 cqe_size;
	u32 completion_vectors; /* need not be a power of two */
	u32 eq_entries; /* for each vector, and again for other events */
	unsigned long command_timeout; /* in jiffies */
	/* Random bits make QP numbers and keys hard for a stranger to guess. */
	struct {
		u32 qps, mrs;
	} seeds;
	bool intx_only;
	/* Special QPs that a MAD layer opens on each port, with a PD and a CQ.
	 */
	u8 mad_qps;
	bool ethernet; /* take ports that can be nothing else, for RoCE */
	bool force_infiniband; /* on a port that can be either type */
	u32 extensions; /* to enable, if the card offers them */
};

extern const struct mfhca_profile mfhca_default_profile;

/*
 * The chip fills these in from the firmware's answers. Then
 * mfhca_apply_profile() lowers the counts, and places the tables.
 */
struct mfhca_limits {
	struct mfhca_table_layout resources[MFHCA_RESOURCES];
	u64 icm_base, icm_size;
	u32 pds, reserved_pds;
	u32 reserved_xrcds;
	u32 completion_vectors;
	u32 commands; /* in flight at once */
	u32 min_page_size;
	u32 uar_shift; /* of the device's; @resources counts the host's pages */

	u32 cq_entries, srq_entries, qp_entries;
	u32 sges, read_sges, srq_sges, wqe_size, cqe_size;
	u32 reads_sent, reads_served; /* per QP */
	u32 message_shift;
	u32 group_members;
	u32 queues_per_uar, srqs_per_uar; /* that it has doorbell records for */

	u32 ports, gids, pkeys;
	u8 mtu, port_width, vl_cap, ack_delay;
	u16 rates; /* a bit for each of the chip's static rates */
	u64 ib_flags; /* enum ib_device_cap_flags */

	/* What some chips lack is false, or zero. */
	bool atomics, xrc, windows, rereg, moderation;
	bool alt_paths, loopback_blocking;
	bool ethernet; /* all of the ports are, and carry RoCE */
	/* Or else these are Ethernet, and are left closed. */
	bool idle_ports[MFHCA_MAX_PORTS];
	/* The firmware tells of a manager's Sets; the second, of an SL mapping.
	 */
	bool port_events, lane_events;
	bool mad_demux; /* it may want to answer some SMPs by itself */
	u32 system_eqs; /* of all functions, if it shares them out */
	u32 extensions; /* enum mfhca_extension: the software card's alone */
	u32 fast_mr_pages;
	u32 dma_lkey; /* lets the kernel's QPs use bus addresses */
	u32 blueflame_size, blueflames_per_page;
	u32 clock_khz;
	u64 clock_address; /* physical */
};

int mfhca_apply_profile(struct mfhca_limits *limits,
			const struct mfhca_profile *profile);

#endif
