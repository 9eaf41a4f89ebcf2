/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the packet transport share. */
#ifndef MFHCA_CARD_ROCE_ROCE_H
#define MFHCA_CARD_ROCE_ROCE_H

#include "card/engine/state.h"

/* A PSN that is behind by no more than this is a duplicate's. */
#define PSN_HALF (1U << 23)

/* How far @to lies after @from. */
static inline __u32 psn_distance(__u32 from, __u32 to)
{
	return (to - from) & MFHCA_NUMBER_MASK;
}

static inline __u32 psn_add(__u32 psn, __u32 packets)
{
	return (psn + packets) & MFHCA_NUMBER_MASK;
}

static inline __u32 min32(__u32 a, __u32 b)
{
	return a < b ? a : b;
}

static inline __u32 max32(__u32 a, __u32 b)
{
	return a > b ? a : b;
}

static inline struct roce_qp *roce_qp(const struct card *card,
				      const struct card_qp *qp)
{
	return &card->sw->roce_qps[qp_index(card, qp)];
}

static inline struct card_port *wire_port(struct card_switch *sw)
{
	return &sw->cards->state->ports[0];
}

static inline void roce_count(const struct card *card,
			      enum roce_counter counter, __u32 packets)
{
	atomic_fetch_add_explicit(&card->sw->state->roce.counters[counter],
				  packets, memory_order_relaxed);
}

/* The peer's card takes these in, so no responder here counts them. */
static inline void roce_count_message(const struct card *card, __u32 packets,
				      __u64 bytes)
{
	struct roce_state *state = &card->sw->state->roce;

	atomic_fetch_add_explicit(&state->packets_out, packets,
				  memory_order_relaxed);
	atomic_fetch_add_explicit(&state->bytes_out, bytes,
				  memory_order_relaxed);
}

#endif
