// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Adapters count on a network that loses nothing, but a socket drops what it
 * has no room for. So the requester keeps a congestion window, as TCP does. It
 * also probes: it sends the oldest packets again long before the ACK timeout,
 * and without using up a retry. Otherwise each loss at the end of a burst would
 * cost a timeout, which rdma_cm sets to half a second.
 */
#include "card/engine/pending.h"
#include "window.h"

/* A socket of the default size holds about three times the first. */
#define FIRST_WINDOW_BYTES   (64U << 10)
#define LARGEST_WINDOW_BYTES (1U << 20)
#define LARGEST_WINDOW	     1024
#define SMALLEST_WINDOW	     2

#define ACK_TIMEOUT_UNIT_NS 4096ULL
/* 17 ms. A peer that is software may have to wait so long for a processor. */
#define SHORTEST_ACK_TIMEOUT 12
#define PROBE_DOUBLINGS	     8
#define ROUND_TRIP_WEIGHT    8

__u32 flight_with(const struct card_qp *qp, struct roce_requester *roce,
		  __u32 psn)
{
	const struct card_requester *requester = &qp->requester;
	__u32 index = requester->acked;

	if (psn == requester->psn)
		return requester->sent;
	while (index != requester->sent &&
	       psn_distance(flight_at(roce, index)->psn, psn) >=
		       flight_at(roce, index)->packets)
		index++;
	return index;
}

static __u32 largest_window(const struct card_qp *qp)
{
	return min32(LARGEST_WINDOW_BYTES >> qp->config.log_mtu,
		     LARGEST_WINDOW);
}

void window_stop_timers(struct roce_requester *roce)
{
	roce->timeout_at = 0;
	roce->probe_at = 0;
	roce->timed_at = 0;
	roce->probes = 0;
	atomic_store_explicit(&roce->alarm, 0, memory_order_relaxed);
}

void window_start(const struct card_qp *qp, struct roce_requester *roce)
{
	roce->unacked_psn = qp->requester.psn;
	roce->next_psn = qp->requester.psn;
	roce->fresh_psn = qp->requester.psn;
	roce->verdict = CARD_ACK;
	window_stop_timers(roce);
	if (roce->window)
		return;
	roce->window = min32(FIRST_WINDOW_BYTES >> qp->config.log_mtu,
			     CARD_DATAGRAM_PACKETS);
	roce->threshold = largest_window(qp);
}

/*
 * Waking the firmware's process costs a system call, so an alarm that only
 * moves later leaves its timer as it is.
 */
void window_set_alarm(struct card *card, struct card_qp *qp, __u64 due)
{
	struct roce_qp *roce = roce_qp(card, qp);
	__u64 known;

	/*
	 * The store of the alarm before the load of the known one; the firmware
	 * clears the known one, and then loads the alarm.
	 */
	atomic_store(&roce->requester.alarm, due);
	known = atomic_load(&roce->known_alarm);
	if (due && (!known || due < known)) {
		atomic_store(&roce->known_alarm, due);
		qp_schedule(card, qp);
	}
}

void window_set_timers(struct card *card, struct card_qp *qp)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u8 timeout = qp->config.ack_timeout;
	const __u64 now = card_now();
	__u64 due;

	if (!roce->timeout_at)
		roce->timeout_at =
			now + (timeout ?
				       ACK_TIMEOUT_UNIT_NS << max32(
					       timeout, SHORTEST_ACK_TIMEOUT) :
				       ROCE_ENDLESS_WAIT_NS);
	due = roce->timeout_at;
	/* A peer that is not ready yet must cost retries, as on an adapter. */
	if (roce->is_answered) {
		roce->probe_at =
			now + ((ROCE_PROBE_NS + 2 * roce->round_trip)
			       << min32(roce->probes, PROBE_DOUBLINGS));
		due = roce->probe_at < due ? roce->probe_at : due;
	}
	window_set_alarm(card, qp, due);
}

void window_note_sent(struct card *card, struct card_qp *qp, __u32 first)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u32 sent = psn_distance(first, roce->next_psn);
	const __u32 old = psn_distance(first, roce->fresh_psn);

	if (old)
		roce_count(card, ROCE_RETRANSMITTED, min32(old, sent));
	if (sent > old && !roce->timed_at) {
		roce->timed_psn = roce->fresh_psn;
		roce->timed_at = card_now();
	}
	if (sent > old)
		roce->fresh_psn = roce->next_psn;
	if (!window_is_empty(roce) && !roce->timeout_at)
		window_set_timers(card, qp);
}

static void grow(const struct card_qp *qp, struct roce_requester *roce,
		 __u32 acked)
{
	if (roce->window < roce->threshold) {
		roce->window = min32(roce->window + acked, roce->threshold);
		return;
	}
	roce->growth += acked;
	if (roce->growth >= roce->window) {
		roce->growth = 0;
		roce->window = min32(roce->window + 1, largest_window(qp));
	}
}

/* A packet that was sent twice counts from the first time: too long is safe. */
static void measure(struct roce_requester *roce)
{
	const __u64 sample = card_now() - roce->timed_at;

	roce->round_trip += sample / ROUND_TRIP_WEIGHT -
			    roce->round_trip / ROUND_TRIP_WEIGHT;
	roce->timed_at = 0;
}

void window_advance(struct card *card, struct card_qp *qp, __u32 psn)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u32 acked = psn_distance(roce->unacked_psn, psn);

	if (roce->timed_at &&
	    psn_distance(roce->unacked_psn, roce->timed_psn) < acked)
		measure(roce);
	if (psn_distance(roce->unacked_psn, roce->next_psn) < acked) {
		/* It has more than the probe: the peer was only slow. */
		roce->next_psn = roce->window_before_probe ? roce->fresh_psn :
							     psn;
		roce->window = roce->window_before_probe ?: roce->window;
	}
	if (roce->next_psn == roce->fresh_psn)
		roce->window_before_probe = 0;
	roce->unacked_psn = psn;
	roce->has_gone_back = false;
	roce->wants_other_psn = false;
	qp->requester.retries_used = 0;
	grow(qp, roce, acked);

	roce->timeout_at = 0;
	roce->probes = 0;
	/* The next packet starts them again, which may be after an RNR wait. */
	if (roce->next_psn == psn)
		window_stop_timers(roce);
	else
		window_set_timers(card, qp);
}

void window_go_back(struct roce_requester *roce)
{
	const __u32 used = psn_distance(roce->unacked_psn, roce->fresh_psn);

	roce->threshold = max32(min32(roce->window, used) / 2, SMALLEST_WINDOW);
	roce->window = roce->threshold;
	roce->growth = 0;
	roce->window_before_probe = 0;
	roce->next_psn = roce->unacked_psn;
}

void window_restart(struct roce_requester *roce)
{
	roce->window_before_probe = 0;
	if (roce->window > SMALLEST_WINDOW)
		roce->threshold = max32(roce->window / 2, SMALLEST_WINDOW);
	roce->window = SMALLEST_WINDOW;
	roce->next_psn = roce->unacked_psn;
}

void window_probe(struct roce_requester *roce)
{
	const __u32 window = roce->window_before_probe ?: roce->window;

	window_restart(roce);
	roce->window_before_probe = window;
}
