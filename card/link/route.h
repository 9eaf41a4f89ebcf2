/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Keeps a connection's route, and tells when it must be found and checked anew.
 */
#ifndef MFHCA_CARD_LINK_ROUTE_H
#define MFHCA_CARD_LINK_ROUTE_H

#include "card/engine/state.h"

/*
 * Call after any change to a port's state, LID, GIDs or P_Keys, or to the
 * forwarding table. A port's first state makes the generation nonzero.
 */
static inline void route_forget_all(struct card_switch *sw)
{
	/* The change before this store, which route_generation() acquires. */
	sw->state->generation++;
}

/* For the holder of both of the QP's locks, who changes its attributes. */
static inline void route_forget_qp(struct card_qp *qp)
{
	qp->link.generation++;
	qp->link.route.switch_generation = 0;
}

/* Call before the checks whose result is to be kept. */
static inline __u64 route_generation(const struct card_switch *sw)
{
	return atomic_load_explicit(&sw->state->generation,
				    memory_order_acquire);
}

/* For @sender, whose message the locked @peer on @card has acknowledged. */
static inline void route_keep(const struct card *sender_card,
			      struct card_qp *sender, __u64 generation,
			      const struct card *card,
			      const struct card_qp *peer)
{
	struct link_route *route = &sender->link.route;

	/* The peer reads this line, so it is written only for a change. */
	if (route->switch_generation == generation &&
	    route->peer_generation == peer->link.generation)
		return;
	/*
	 * The fast path is compiled for RC and one chip. With unequal MTUs, a
	 * path that may migrate or a first message, the checks depend on the
	 * message or have effects.
	 */
	if (sender->config.transport != MFHCA_RC ||
	    sender_card->chip != card->chip ||
	    sender->config.log_mtu != peer->config.log_mtu ||
	    qp_may_migrate(sender) || qp_may_migrate(peer) ||
	    !peer->responder.established)
		return;
	*route = (struct link_route){ generation, peer->link.generation,
				      qp_index(card, peer), card->index };
}

#endif
