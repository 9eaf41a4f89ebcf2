/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The requester's PSNs, congestion window and timers, under its lock. The PSNs
 * here lie among those of the WQEs in flight.
 */
#ifndef MFHCA_CARD_ROCE_WINDOW_H
#define MFHCA_CARD_ROCE_WINDOW_H

#include "card/engine/message.h"
#include "roce.h"

/* The least time from a packet to its probe. */
#define ROCE_PROBE_NS 4000000ULL
/* With a timeout of 0, a wait is explained after so long. */
#define ROCE_ENDLESS_WAIT_NS (2 * NS_PER_SECOND)

static inline struct roce_flight *flight_at(struct roce_requester *roce,
					    __u32 index)
{
	return &roce->flights[index % CARD_MOST_IN_FLIGHT];
}

/* Counts from the start of the oldest WQE, so that PSNs can be compared. */
static inline __u32 place_of(const struct card_qp *qp, __u32 psn)
{
	return psn_distance(qp->requester.acked_psn, psn);
}

static inline bool window_is_empty(const struct roce_requester *roce)
{
	return roce->unacked_psn == roce->fresh_psn;
}

/* How many more packets may go now. */
static inline __u32 window_room(const struct roce_requester *roce)
{
	const __u32 used = psn_distance(roce->unacked_psn, roce->next_psn);

	return used < roce->window ? roce->window - used : 0;
}

/* The index of the WQE that has @psn, or the `sent` cursor if none has. */
__u32 flight_with(const struct card_qp *qp, struct roce_requester *roce,
		  __u32 psn);

/* For a queue that has nothing in flight. */
void window_start(const struct card_qp *qp, struct roce_requester *roce);
/* Notes that the packets from @first up to `next_psn` have gone out. */
void window_note_sent(struct card *card, struct card_qp *qp, __u32 first);
/* Notes that the peer has all before @psn, which lies after `unacked_psn`. */
void window_advance(struct card *card, struct card_qp *qp, __u32 psn);
/* After a loss: shrinks the window, and goes back to `unacked_psn`. */
void window_go_back(struct roce_requester *roce);
/* After an RNR NAK: goes back, and starts with few packets. */
void window_restart(struct roce_requester *roce);
/* The same after a silence, but undone if the peer turns out to have more. */
void window_probe(struct roce_requester *roce);
/* Stops the timers, until something is sent again. */
void window_stop_timers(struct roce_requester *roce);
/* Sets the probe's timer anew, and the ACK timeout if it is not running. */
void window_set_timers(struct card *card, struct card_qp *qp);
/* Has the firmware run the queue at the time @due, or before. */
void window_set_alarm(struct card *card, struct card_qp *qp, __u64 due);

#endif
