/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the cards keep in shared memory, and one process's handles on it.
 *
 * The objects here are the engine's decoded copy of the contexts in ICM, with
 * their locks and counters. Unlike ICM this memory never changes its type, so a
 * doorbell can lock an object that another process is destroying. It holds no
 * pointers, all zeros means unused, and only the parts in use are ever touched.
 * Each group of members that one side writes has a cache line of its own.
 */
#ifndef MFHCA_CARD_ENGINE_STATE_H
#define MFHCA_CARD_ENGINE_STATE_H

#include <mfhca/hw/eqe.h>
#include <mfhca/hw/packet.h>
#include <mfhca/hw/regs.h>

#include "card/diag/tap_state.h"
#include "card/roce/qp_state.h"
#include "card/thread.h"
#include "chip.h"
#include "mr.h"
#include "range_lock.h"
#include "set.h"
#include "srq.h"

struct card_state {
	__u32 variants; /* enum card_variant */
	/* From INIT_HCA: numbers carry generation bits above these masks. */
	__u32 qp_mask;
	__u32 cq_mask;
	__u32 srq_mask;
	__u32 mr_mask;
	__u32 reserved_key; /* for bus addresses; no MR may have it */
	__u32 blueflame_start; /* the first such page among the UARs */
	/* A fault rule, a trace, a tap or late DMA is in use. */
	atomic_bool instrumented;
	bool check_av_port;
	__u32 special_qps[2]; /* port 1's QP0 and QP1, or zero */
	bool mcgs_are_counted; /* or else their members are marked */
	__u32 mcg_size;
	__u32 mcg_count;
	__u32 mcg_hash_size;
	__u64 mcgs; /* in ICM */
	_Atomic __u32 mcg_version; /* odd while an entry is being written */
	_Atomic __u32 violations;
	atomic_bool uar_is_revoked[CARD_UARS];

	struct card_port ports[CARD_PORTS] OWN_LINE;

	/* By port; those that belong to none come first. */
	_Atomic __u32 errors[1 + CARD_PORTS][CARD_WAYS][CARD_ERRORS] OWN_LINE;

	struct card_set live_qps OWN_LINE;
	/*
	 * The QPs that have lately used an MR which had more users than it can
	 * name. One joins under either of its locks, and leaves under both,
	 * with its bounce buffer empty.
	 */
	struct card_set crowd;
	struct card_set written_mcgs;
	struct card_set xrc_pds; /* each that has ever had an XRC SRQ */

	/* Objects that have something for the firmware's process to do. */
	_Atomic __u32 completion_events OWN_LINE; /* fired so far */
	struct card_set pending_qps OWN_LINE;
	struct card_set pending_cqs;
	struct card_set pending_srqs;

	_Atomic __u64 exclusive_ranges OWN_LINE; /* a bit for each such lock */
	struct card_range_lock range_locks[CARD_RANGE_LOCKS];
	struct card_cq cqs[CARD_QUEUES];
	struct card_channel channels[CARD_CHANNELS];
	struct card_srq srqs[CARD_QUEUES];
	struct card_mr mrs[1U << CARD_LOG_MRS];
	/* By QP. They lie apart, as most QPs never touch theirs. */
	struct card_saved_result saved_results[CARD_QPS][CARD_MOST_READS];
	/* Each ICM page's bus address, with bit 0 set if it is mapped. */
	_Atomic __u64 icm[CARD_ICM_PAGES];
	/* Last, as sparse takes an array of 2^31 bits for a flexible one. */
	struct card_qp qps[CARD_QPS];
};

struct card_client {
	__u8 debug_flags; /* enum card_debug_flag */
	atomic_bool has_had_xrc_srq;
	__u32 run;
	__u64 terminal; /* see card_switch_set_terminal() */
	/* By slot: a rule's id, above its count of verbs or connections. */
	_Atomic __u64 tallies[CARD_RULES];
	/* The rate of its explanations. */
	atomic_bool knows_limit;
	_Atomic __u32 suppressed;
	_Atomic __u64 paid_until;
	/*
	 * A bit for each of its threads that is in a verb which gives commands.
	 */
	_Atomic __u64 in_command[CARD_THREADS / 64];
	_Atomic __u64 command_began; /* when the latest such verb began */
	/*
	 * Bit n: a QP whose index / 64 % 64 is n may have bounced data for it.
	 */
	_Atomic __u64 bounced_for OWN_LINE;
};

struct card_rule_slot {
	_Atomic __u32 id; /* set last; zero if the slot is empty */
	_Atomic __u32 matched, fired;
	struct card_rule rule;
};

struct card_switch_state {
	__u16 pci_devices[CARD_MAX_CARDS];
	__u64 started;
	unsigned int count;
	unsigned int ports_per_card;
	bool strict;
	bool is_ethernet;
	/* Counts the changes to ports, their addresses and the routes. */
	_Atomic __u64 generation;

	/* Port 0 is the switch's own. */
	struct card_port ports[1 + CARD_SWITCH_PORTS];
	struct mfhca_smp info; /* SwitchInfo */
	__u64 traps;
	bool routes_multicast, always_floods;
	__u32 multicast[CARD_MULTICAST_LIDS]; /* a bit for each port */
	/* By LID: port ^ CARD_NO_ROUTE. */
	__u8 routes[MFHCA_FIRST_MULTICAST_LID];

	/* Fault rules, taps, and clients that have a trace or late DMA. */
	unsigned int instruments;
	__u32 last_rule;
	struct card_rule_slot rules[CARD_RULES];
	struct card_client clients[CARD_CLIENTS];

	struct roce_state roce;
	struct card_taps taps;

	/* The memory of the cards that have any follows, and then `roce_qps`.
	 */
	struct card_state cards[];
};

/* One process's handle on a card. */
struct card {
	struct card_state *state;
	struct card_host *host;
	const struct card_chip *chip;
	struct card_switch *sw;
	struct card_firmware *firmware; /* NULL in the other processes */
	unsigned int index;
	bool strict;
	struct card_dma_mapping memory; /* its own, if it has any */
};

struct card_switch {
	struct card_switch_state *state;
	const struct card_transport *transports[2]; /* by is_on_wire */
	const struct card_wire *wire; /* NULL if this process cannot use one */
	struct roce_qp *roce_qps; /* of the first card, by index */
	/* Puts a UD message on the wire. */
	struct card_reply (*send_datagram)(struct card *card,
					   const struct card_message *message);
	/* The switch's management agent, in the firmware's process. */
	void (*manage)(struct card_switch *sw, unsigned int switch_port,
		       const struct card_message *message);
	unsigned int count;
	struct card cards[CARD_MAX_CARDS];
};

static inline struct card_qp *card_qp(struct card *card, __u32 number)
{
	return OPAQUE(&card->state->qps[number & card->state->qp_mask]);
}

static inline struct card_cq *card_cq(struct card *card, __u32 number)
{
	return OPAQUE(&card->state->cqs[number & card->state->cq_mask]);
}

static inline struct card_srq *card_srq(struct card *card, __u32 number)
{
	return &card->state->srqs[number & card->state->srq_mask];
}

static __always_inline struct card_mr *chip_mr(const struct card_chip *chip,
					       const struct card *card,
					       __u32 key)
{
	struct card_state *state = card->state;

	return OPAQUE(&state->mrs[key >> chip->key_shift & state->mr_mask]);
}

static inline struct card_mr *card_mr(const struct card *card, __u32 key)
{
	return chip_mr(card->chip, card, key);
}

static inline struct card_client *client_of(const struct card *card,
					    __u32 number)
{
	return &card->sw->state->clients[number % CARD_CLIENTS];
}

static inline bool is_instrumented(const struct card *card)
{
	return unlikely(atomic_load_explicit(&card->state->instrumented,
					     memory_order_relaxed));
}

static inline __u32 qp_index(const struct card *card, const struct card_qp *qp)
{
	return qp - card->state->qps;
}

static inline struct card_port *qp_port(const struct card *card,
					const struct card_qp *qp)
{
	return &card->state->ports[qp->config.path.port - 1];
}

/* Where the QP's next receive comes from, or NULL for its own ring. */
static inline struct card_srq *shared_queue(struct card *card,
					    const struct card_qp *qp)
{
	return qp->config.has_srq || qp->config.transport == MFHCA_XRC ?
		       card_srq(card, qp->responder.srq) :
		       NULL;
}

/* The PD of the rkeys that a peer sends. The responder must be locked. */
static inline __u32 responder_pd(struct card *card, const struct card_qp *qp)
{
	return unlikely(qp->config.transport == MFHCA_XRC) ?
		       card_srq(card, qp->responder.srq)->pd :
		       qp->config.pd;
}

static inline unsigned int port_count(const struct card *card)
{
	return card->sw->state->ports_per_card;
}

static inline struct card_port *port_find(struct card *card, __u32 number)
{
	return number >= 1 && number <= port_count(card) ?
		       &card->state->ports[number - 1] :
		       NULL;
}

/*
 * @way is CARD_OUT for a requester, and CARD_IN for a responder. @qp is NULL
 * for an error that belongs to no port.
 */
static inline void count_error(struct card *card, const struct card_qp *qp,
			       unsigned int way, __u8 error)
{
	const unsigned int port = qp ? qp->config.path.port : 0;

	atomic_fetch_add_explicit(
		&card->state->errors[port % (1 + CARD_PORTS)][way][error], 1,
		memory_order_relaxed);
}

static inline bool qp_uses_pd(struct card *card, const struct card_qp *qp,
			      __u32 pd)
{
	return qp->config.pd == pd ||
	       (qp->config.transport == MFHCA_XRC &&
		set_has(&card->state->xrc_pds, pd % CARD_QPS)) ||
	       (qp->config.has_srq && card_srq(card, qp->config.srq)->pd == pd);
}

/* What the host has posted or consumed: by doorbell record, or doorbells. */
static inline __u32 host_count(struct card *card, const struct card_ring *ring,
			       _Atomic __u32 *doorbell_count)
{
	return ring->db_record ? card->chip->read_db_record(card, ring) :
				 atomic_load(doorbell_count);
}

#endif
