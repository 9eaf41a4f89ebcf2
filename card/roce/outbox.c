// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * One system call takes up to 64 packets of one size, of which the last may be
 * shorter. That is several times faster than a call for each.
 */
#include <errno.h>
#include <string.h>

#include "card/diag/capture.h"
#include "card/diag/explain.h"
#include "icrc.h"
#include "outbox.h"
#include "roce.h"

/* We take no notice of congestion marks, and so must not ask for any. */
#define ECN_BITS 3

void outbox_open(struct roce_outbox *outbox, struct card *card,
		 const struct card_address *to, char *bytes)
{
	*outbox = (struct roce_outbox){
		.card = card,
		.datagram = { .source_port = MFHCA_ROCE_V2_PORT,
			      .traffic_class = to->traffic_class & ~ECN_BITS,
			      .hop_limit = to->hop_limit,
			      .flow_label = to->flow_label,
			      .bytes = bytes },
	};
	memcpy(outbox->datagram.source,
	       wire_port(card->sw)->gids[to->gid_index].bytes, CARD_GID_SIZE);
	memcpy(outbox->datagram.destination, to->dgid, CARD_GID_SIZE);
}

static inline int seal_and_send(struct card_switch *sw,
				const struct card_datagram *datagram,
				typeof(icrc_seal) *seal)
{
	const __u64 time = is_tapped(sw->cards) ? tap_time() : 0;
	int error;

	if (!sw->wire)
		return EMFILE;
	if (wire_port(sw)->state != MFHCA_PORT_ACTIVE)
		return ENETDOWN;
	seal(sw->wire, datagram);
	error = sw->wire->send(datagram);
	if (unlikely(time) && !error)
		capture_datagram(sw->cards, datagram, time);
	return error;
}

static int send_whole(struct card_switch *sw,
		      const struct card_datagram *datagram)
{
	return seal_and_send(sw, datagram, icrc_seal);
}

/* Moves the outbox's PSN on, as only some of them may find room. */
static int send_singly(struct roce_outbox *outbox)
{
	const struct card_datagram *all = &outbox->datagram;
	struct card_datagram one = *all;
	int error = 0;

	for (__u32 at = 0; !error && at < all->length; at += all->packet_size) {
		one.bytes = all->bytes + at;
		one.length = datagram_packet_size(all, at);
		outbox->psn = MFHCA_GET((const struct mfhca_bth *)one.bytes,
					MFHCA_BTH_PSN);
		error = send_whole(outbox->card->sw, &one);
	}
	return error;
}

bool outbox_flush(struct roce_outbox *outbox)
{
	struct roce_state *state = &outbox->card->sw->state->roce;
	int error = EIO;

	if (!outbox->packets || outbox->refusal)
		return !outbox->refusal;
	if (!state->sends_singly)
		error = send_whole(outbox->card->sw, &outbox->datagram);
	if (unlikely(error == EIO) && !state->sends_singly)
		state->sends_singly = true;
	/* Some kernels give EINVAL for segments that exceed the MTU. */
	if (unlikely(error == EIO || error == EINVAL))
		error = send_singly(outbox);

	if (unlikely(error == EAGAIN || error == EMFILE)) {
		outbox->refusal = error;
		return false;
	}
	roce_count(outbox->card, error ? ROCE_NOT_SENT : ROCE_SENT,
		   outbox->packets);
	outbox->error = error;
	outbox->packets = 0;
	outbox->datagram.length = 0;
	return true;
}

static bool has_room(const struct roce_outbox *outbox, __u32 size)
{
	const struct card_datagram *datagram = &outbox->datagram;

	return size <= datagram->packet_size &&
	       datagram->length == outbox->packets * datagram->packet_size &&
	       datagram->length + size <= CARD_DATAGRAM_BYTES &&
	       outbox->packets < CARD_DATAGRAM_PACKETS;
}

bool outbox_add(struct roce_outbox *outbox, const struct roce_packet *packet)
{
	struct card_datagram *datagram = &outbox->datagram;
	const __u32 size = packet_size(packet);

	if (outbox->refusal ||
	    (!has_room(outbox, size) && !outbox_flush(outbox)))
		return false;
	if (!outbox->packets++) {
		outbox->psn = packet->psn;
		datagram->packet_size = size;
	}
	packet_write(datagram->bytes + datagram->length, packet);
	datagram->length += size;
	return true;
}

bool outbox_send_for_soft_roce(struct roce_outbox *outbox,
			       const struct roce_packet *packet)
{
	struct card_datagram alone = outbox->datagram;
	int error;

	if (!outbox_flush(outbox))
		return false;
	alone.length = alone.packet_size = packet_size(packet);
	packet_write(alone.bytes, packet);
	error = seal_and_send(outbox->card->sw, &alone, icrc_seal_as_soft_roce);
	roce_count(outbox->card, error ? ROCE_NOT_SENT : ROCE_SENT, 1);
	return true;
}

struct roce_packet packet_to_peer(const struct card *card,
				  const struct card_qp *qp, __u32 psn)
{
	return (struct roce_packet){
		.transport = qp->config.transport,
		.is_first = true,
		.is_last = true,
		.may_migrate = qp_may_migrate(qp),
		.pkey = qp_port(card, qp)->pkeys[qp->config.pkey_index],
		.qpn = qp->config.remote_qpn,
		.psn = psn,
	};
}

void because_of_sending(const struct card_message *message, int error)
{
	switch (error) {
	case EMSGSIZE:
		because(message,
			"its packets are too large for the MTU of the route; use no larger path_mtu than the port's active_mtu");
		break;
	case ENETDOWN:
		because(message, "the requester's port is not active");
		break;
	case ENETUNREACH:
	case EHOSTUNREACH:
		because(message, "this host has no route to that address");
		break;
	case EADDRNOTAVAIL:
		because(message,
			"the GID at its sgid_index is not an address of the interface that --netdev names");
		break;
	case EPERM:
		because(message, "this host's firewall refuses its packets");
		break;
	default:
		because(message, "this host cannot send its packets: %s",
			strerrordesc_np(error));
	}
}
