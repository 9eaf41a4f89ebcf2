/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A QP: its decoded context, and the state of its two sides. */
#ifndef MFHCA_CARD_ENGINE_QP_H
#define MFHCA_CARD_ENGINE_QP_H

#include <mfhca/hw/qp.h>

#include "card/control.h"
#include "card/link/qp_state.h"
#include "port.h"
#include "ring.h"

struct card_alternate_path {
	struct card_address path;
	__u8 pkey_index;
	__u8 ack_timeout;
};

/* Changes only under both of the QP's locks: by a command, or a migration. */
struct card_qp_config {
	__u32 number;
	__u32 remote_qpn;
	__u32 pd;
	__u32 uar;
	__u32 xrcd;
	__u32 qkey;
	__u32 send_cq;
	__u32 receive_cq;
	__u32 srq;
	bool has_srq; /* never with XRC, where each request names one */
	bool signal_all;
	bool may_use_reserved_key;
	bool may_register;
	bool prefetches; /* so the host must stamp free WQEs */
	bool is_on_wire; /* it is connected, and its peer is on another host */
	__u8 transport;
	__u8 log_mtu;
	__u8 log_max_message;
	__u8 pkey_index;
	__u8 may_request; /* the remote bits of enum mfhca_access */
	__u8 may_serve;
	__u8 extensions; /* enum mfhca_extension: the card's enabled ones */
	bool serves_atomic_writes;
	__u8 ack_timeout;
	__u8 retries;
	__u8 rnr_retries;
	__u8 rnr_timer;
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
	struct card_address path;
	struct card_ring sq;
	struct card_ring rq;
	struct card_alternate_path alternate;
};

enum card_migration {
	CARD_PATH_MIGRATED,
	CARD_PATH_REARMING,
	CARD_PATH_ARMED,
};

/*
 * The four cursors count WQEs from the QP's last reset, and each is at or ahead
 * of the next. A CQE is due while the last two differ.
 */
struct card_requester {
	struct card_lock lock;
	/* The oldest WQE waits until then; zero if it does not wait. */
	_Atomic __u64 deadline;
	_Atomic __u64 doorbells; /* the chip's own note of its doorbells */
	__u32 posted; /* as far as the card has looked */
	__u32 sent;
	__u32 acked; /* or failed */
	__u32 retired;
	__u32 psn; /* of the WQE at @sent */
	__u32 acked_psn; /* of the WQE at @acked */
	__u64 reads; /* bit n: WQE acked + n is a READ or an atomic in flight */
	bool awaiting_ack;
	__u8 retries_used;
	__u8 rnr_retries_used;
	__u8 busy_rounds;
	bool announce_drained;
	/* The first failed WQE's CQE is due, so the RQ's flush waits. */
	atomic_bool has_failed_wqe;
	/* The syndrome that a fault rule wants from the responder. */
	__u8 injected_error;
	_Atomic __u64 late_until; /* the last deadline that late DMA has set */
	/* Index + 1 of the last WQE that the fault rules saw. */
	__u32 faults_checked;
	/* Index + 1 of a WQE that gets RNR NAKs, and when to log the wait. */
	__u32 waiter;
	__u64 patient_until;
	/* For the CQE that is due. */
	__u32 length;
	__u8 opcode;
	__u8 syndrome;
	struct card_traffic traffic;
	/* In a chained ring, what describes each WQE from @retired on. */
	__u64 links[CARD_CHAIN_LINKS];
};

/* A READ or an atomic that has been executed, should it come again. */
struct card_saved_result {
	__u32 psn;
	__u32 packets : 24;
	__u32 opcode : 8;
	__u64 value; /* that an atomic found */
};

struct card_responder {
	struct card_lock lock;
	__u32 done; /* receives retired from the QP's own ring */
	__u32 posted; /* as last read from its doorbell record */
	__u32 srq; /* the QP's own, or the one that XRC last named */
	__u32 srq_wqe; /* index + 1 of one taken from the SRQ, or zero */
	__u32 psn;
	bool established;
	bool drained;
	/* The first failed WQE's CQE is due, so the SQ's flush waits. */
	atomic_bool has_failed_wqe;
	__u8 syndrome; /* of the reserved WQE, if it has failed */
	__u8 next_saved; /* its place among the QP's saved results */
	__u8 saved_count;
	/* That count is at its most, and the requester needs no watching. */
	bool reads_are_routine;
	/* Earlier requests' copies have been put off, and may yet fail. */
	bool owes_copies;
	struct card_traffic traffic;
	_Atomic __u64 doorbells; /* the chip's own note of its doorbells */
	__u64 link; /* in a chained ring, what describes the next WQE */
};

/* How many requests or commands have matched a fault rule. */
struct card_tally {
	__u32 rule;
	__u32 count;
};

/* What the log has said of a QP since its reset, or may have to say. */
struct card_qp_notes {
	/* Index + 1 of a request that its responder's line has dealt with. */
	__u32 explained;
	/* A hash of the reason of the last drop, as sender and as receiver. */
	__u32 last_drops[CARD_WAYS];
	/* READs that have come since the peer's send CQ had this index. */
	__u32 reads_since;
	__u8 reads;
	bool has_told_of_reads;
};

struct card_qp {
	_Atomic __u32 state;
	_Atomic __u8 migration; /* enum card_migration */
	/* The alternate path is now the primary, which ICM does not yet say. */
	bool path_moved;
	struct card_qp_config config;
	struct card_requester requester OWN_LINE;
	struct card_responder responder OWN_LINE;
	struct link_qp link OWN_LINE;
	_Atomic __u32 events; /* a bit for each type that is still to send */
	/* The next two belong to the firmware. */
	struct card_icm_refs icm_refs;
	__u64 second_look;
	__u32 client;
	/* Why its oldest or its last failed request failed, for the log. */
	char reason[CARD_REASON_SIZE];
	_Atomic __u8 last_error; /* a syndrome, but never a flush's */
	struct card_wr_ids send_ids, receive_ids;
	struct card_qp_notes notes;
	/* Under the requester's lock, or for packets under their socket's. */
	struct card_tally tallies[CARD_RULES];
};

static inline enum mfhca_qp_state qp_state(const struct card_qp *qp)
{
	return atomic_load_explicit(&qp->state, memory_order_acquire);
}

static inline bool qp_may_migrate(const struct card_qp *qp)
{
	return atomic_load_explicit(&qp->migration, memory_order_relaxed) !=
	       CARD_PATH_MIGRATED;
}

#endif
