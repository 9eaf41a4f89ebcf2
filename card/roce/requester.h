/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The requester's side of the packet transport, under its lock. */
#ifndef MFHCA_CARD_ROCE_REQUESTER_H
#define MFHCA_CARD_ROCE_REQUESTER_H

#include "card/engine/request.h"
#include "packet.h"

/*
 * A peer sends the response to a READ with no regard to our socket's size. So a
 * long READ is asked for in parts, which always start at the same offsets.
 */
static inline __u32 read_part_packets(const struct card_qp *qp)
{
	const unsigned int log_bytes = 17, most = 128;
	const __u32 packets = 1U << (log_bytes - qp->config.log_mtu);

	return packets < most ? packets : most;
}

/*
 * Sends as far as the window allows. Returns false if a WQE is not to travel,
 * with that in @request and its outcome in @result. It is the oldest then.
 */
bool roce_push(struct card *card, struct card_qp *qp,
	       struct card_request *request, struct card_reply *result);

#endif
