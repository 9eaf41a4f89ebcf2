/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A message's way through the switch, from the top down. */
#ifndef MFHCA_CARD_LINK_TRANSFER_H
#define MFHCA_CARD_LINK_TRANSFER_H

#include "card/engine/request.h"

struct link_burst;

/*
 * A message in the switch. It travels in its sender's thread, and under its
 * lock.
 */
struct link_transfer {
	const struct card_message *message;
	const struct card_port *source;
	/* Both NULL for a message of the switch's own, or from the wire. */
	struct card_qp *sender;
	struct card_request *request;
	struct link_burst *burst; /* that its copy may join, or NULL */
	__u64 generation; /* the switch's, as it set out */
};

/* switch.c */
struct card_reply link_send(struct card_switch *sw,
			    const struct link_transfer *transfer);
struct card_reply link_forward(struct card_switch *sw,
			       const struct link_transfer *transfer);
struct card_reply link_deliver(struct card_switch *sw, unsigned int switch_port,
			       const struct link_transfer *transfer);

/* ethernet.c */
struct card_reply ethernet_send(struct card_switch *sw,
				const struct link_transfer *transfer);

/* multicast.c */
__u32 multicast_hash(const struct card *card, const __u8 *gid);
/* A QP's number, or zero if the group has none. */
__u32 multicast_first_member(const struct card *card, const __u8 *gid);
/* Returns false if the sender's memory could not be read. */
bool multicast_deliver(struct card *card, struct card_port *port,
		       const struct link_transfer *transfer);

/* delivery.c */
struct card_reply deliver_to_qp(struct card *card, struct card_port *port,
				__u32 qpn,
				const struct link_transfer *transfer);

#endif
