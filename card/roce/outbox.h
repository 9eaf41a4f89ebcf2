/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Gathers one QP's packets into datagrams, and hands those to the host. */
#ifndef MFHCA_CARD_ROCE_OUTBOX_H
#define MFHCA_CARD_ROCE_OUTBOX_H

#include "packet.h"

struct roce_outbox {
	struct card *card;
	struct card_datagram datagram;
	unsigned int packets;
	__u32 psn; /* of the first packet that has not gone */
	int error; /* why the last packets were lost, or zero */
	/*
	 * Why the packets from @psn on have to be sent again: EAGAIN or EMFILE,
	 * as for the host's send(). It takes no more once this is set.
	 */
	int refusal;
};

/* @bytes must hold a packet, or else CARD_DATAGRAM_BYTES if several come. */
void outbox_open(struct roce_outbox *outbox, struct card *card,
		 const struct card_address *to, char *bytes);
/* These two return false after a refusal. */
bool outbox_add(struct roce_outbox *outbox, const struct roce_packet *packet);
bool outbox_flush(struct roce_outbox *outbox);
/* Flushes, and sends @packet, a FLUSH, with the ICRC that Soft-RoCE wants. */
bool outbox_send_for_soft_roce(struct roce_outbox *outbox,
			       const struct roce_packet *packet);

/* A packet to a connected QP's peer, with the headers that all of them have. */
struct roce_packet packet_to_peer(const struct card *card,
				  const struct card_qp *qp, __u32 psn);

/* Notes why the host could not send, with @error. */
void because_of_sending(const struct card_message *message, int error) COLD;

#endif
