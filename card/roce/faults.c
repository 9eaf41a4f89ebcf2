// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Drops, repeats, delays and reorders packets as they arrive. Each QP counts
 * its own, so the same ones are hit in each run. Those that are held lie in
 * shared memory, and the firmware's process delivers them when they are due.
 */
#include <string.h>

#include "card/diag/fault.h"
#include "card/engine/holder.h"
#include "card/link/transfer.h"
#include "faults.h"
#include "roce.h"

/* A packet that is to be overtaken waits so long for another. */
#define OVERTAKING_NS 1000000
#define AGAIN_NS      100000

/* Returns its slot's index + 1, or zero if it is lost for want of one. */
static __u32 hold(struct card *card, const struct card_datagram *datagram,
		  __u64 delay)
{
	struct roce_state *state = &card->sw->state->roce;

	for (__u32 i = 0; i < ROCE_HELD_PACKETS; i++) {
		struct roce_held *held = &state->held[i];
		__u32 used = i;
		bool is_free;

		if (held->due || held->lock.holder)
			continue;
		atomic_compare_exchange_strong(&state->held_used, &used, i + 1);
		if (!lock_try(&held->lock, holder_id(card)))
			continue;
		is_free = !held->due;
		if (is_free) {
			held->datagram = *datagram;
			memcpy(held->bytes, datagram->bytes, datagram->length);
			held->due = card_now() + delay;
		}
		lock_release(&held->lock);
		if (is_free) {
			card->host->wake(card->host);
			return i + 1;
		}
	}
	roce_count(card, ROCE_INJECTED, 1);
	return 0;
}

/* Returns false if somebody else has the slot. */
static bool release(struct roce_delivery *delivery, struct roce_held *held)
{
	struct card_datagram datagram;
	struct roce_packet packet;

	if (!lock_try(&held->lock, holder_id(delivery->card)))
		return false;
	datagram = held->datagram;
	if (atomic_exchange(&held->due, 0) &&
	    packet_parse(&packet, held->bytes, datagram.length))
		roce_deliver(delivery, &packet, &datagram);
	lock_release(&held->lock);
	return true;
}

static struct roce_held *first_due(struct roce_state *state)
{
	struct roce_held *first = NULL;
	__u64 soonest = CARD_NEVER;

	for (__u32 i = 0; i < state->held_used; i++) {
		const __u64 due = state->held[i].due;

		if (due && due < soonest) {
			first = &state->held[i];
			soonest = due;
		}
	}
	return first;
}

__u64 roce_release_held(struct card_switch *sw)
{
	struct roce_delivery delivery = { .card = sw->cards };
	const __u64 now = card_now();
	__u64 due = CARD_NEVER;
	struct roce_held *held;

	while (due == CARD_NEVER && (held = first_due(&sw->state->roce))) {
		const __u64 at = held->due;

		if (at > now)
			due = at;
		else if (!release(&delivery, held))
			due = now + AGAIN_NS;
	}
	roce_end_delivery(&delivery);
	return due;
}

/* A group's packet arrives only once, and counts as its first member's. */
static struct card_qp *counting_qp(struct card *card,
				   const struct roce_packet *packet,
				   const struct card_datagram *datagram)
{
	__u32 qpn = packet->qpn;
	struct card_qp *qp;

	if (qpn == MFHCA_QP1)
		qpn = card->state->special_qps[MFHCA_QP1];
	else if (qpn == MFHCA_MULTICAST_QPN)
		qpn = multicast_first_member(card, datagram->destination);
	qp = card_qp(card, qpn);
	return qp_state(qp) != MFHCA_QP_RESET && qp->config.number == qpn ?
		       qp :
		       NULL;
}

void roce_deliver_by_rules(struct roce_delivery *delivery,
			   struct roce_packet *packet,
			   const struct card_datagram *datagram)
{
	struct card *card = delivery->card;
	struct card_qp *qp = counting_qp(card, packet, datagram);
	struct card_rule rule;
	struct roce_packet twin = *packet;
	__u32 overtaken;

	if (!qp) {
		roce_deliver(delivery, packet, datagram);
		return;
	}
	rule = fault_for_packet(card, qp, packet->psn);
	switch (rule.effect) {
	case CARD_DROP:
		roce_count(card, ROCE_INJECTED, 1);
		return;
	case CARD_DELAY:
		hold(card, datagram, rule.value * NS_PER_US);
		return;
	case CARD_REORDER:
		roce_qp(card, qp)->overtaken =
			hold(card, datagram, OVERTAKING_NS);
		return;
	case CARD_REPEAT:
		roce_deliver(delivery, &twin, datagram);
		break;
	default:
		break;
	}
	roce_deliver(delivery, packet, datagram);

	overtaken = atomic_exchange(&roce_qp(card, qp)->overtaken, 0);
	/* The slot may have a packet that a rule has delayed by now. */
	if (overtaken && card->sw->state->roce.held[overtaken - 1].due <=
				 card_now() + OVERTAKING_NS)
		release(delivery, &card->sw->state->roce.held[overtaken - 1]);
}
