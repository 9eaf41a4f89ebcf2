/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The part of a QP's shared state that only the in-memory link uses. */
#ifndef MFHCA_CARD_LINK_QP_STATE_H
#define MFHCA_CARD_LINK_QP_STATE_H

#include "card/engine/base.h"
#include "card/engine/lock.h"

/*
 * Where an RC QP's last message has arrived, having passed every check of the
 * ports, the switch and the two QPs' attributes. Those checks would pass again
 * for as long as both generations stay the same.
 */
struct link_route {
	__u64 switch_generation; /* zero if no route is known */
	__u64 peer_generation;
	__u32 peer; /* its index */
	__u8 card;
};

/*
 * Small SENDs wait in the bounce buffer, a ring, until the receiver copies them
 * out to its private memory.
 */
struct link_qp {
	struct link_route route; /* under the requester's lock */
	__u64 generation; /* counts the QP's transitions */
	__u32 bounce_size;
	__u64 bounce_buffer; /* its offset in the shared DMA mapping */
	bool was_bounced; /* the last SEND that it took */
	bool burst_failed; /* so its requests go singly */
	/* The capture has its oldest request, which then met a busy lock. */
	bool is_captured;
	/* Byte positions in the bounce buffer. */
	_Atomic __u32 copied_in OWN_LINE;
	__u32 copied_out_as_read; /* under the responder's lock */
	/*
	 * The peer may have the receive CQE of a request whose own CQE is still
	 * due. It lies here as the peer's sender has this line anyway.
	 */
	atomic_bool completing;
	struct card_lock copy_out_lock OWN_LINE;
	_Atomic __u32 copied_out;
	/* 1 + copied_out when a poll last gave up waiting. */
	_Atomic __u32 awaited;
};

#endif
