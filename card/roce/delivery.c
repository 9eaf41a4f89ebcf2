// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Finds a packet's QP, checks who has sent it, and takes the QP's lock. */
#include <arpa/inet.h>
#include <string.h>

#include "card/diag/explain.h"
#include "card/diag/log.h"
#include "card/engine/grh.h"
#include "card/engine/pending.h"
#include "card/engine/pkey.h"
#include "card/engine/responder.h"
#include "card/engine/send_queue.h"
#include "card/link/transfer.h"
#include "completer.h"
#include "delivery.h"
#include "lock.h"
#include "responder.h"
#include "response.h"
#include "roce.h"

/* Short, as a packet's thread has often taken the holder's processor. */
#define LOCK_SPIN_NS 3000
/* Short too, as each QP that shares a stopped process's CQ waits so long. */
#define PATIENCE_NS 5000000

void roce_end_delivery(struct roce_delivery *delivery)
{
	struct card *card = delivery->card;
	struct card_qp *qp = delivery->qp;

	if (!qp)
		return;
	if (delivery->lock == &qp->requester.lock) {
		send_queue_run_locked(card, qp);
	} else if (qp_state(qp) != MFHCA_QP_RESET) {
		response_settle(card, qp);
		if (unlikely(roce_qp(card, qp)->responder.owes_ack))
			qp_schedule(card, qp);
	}
	lock_release(delivery->lock);
	delivery->qp = NULL;
}

/*
 * Whether to try again after a busy CQ, SRQ or key. A QP that has given up
 * gives up at once, until a packet has got through. @deadline starts out zero.
 */
static bool may_retry(struct card *card, struct card_qp *qp, __u64 *deadline)
{
	atomic_bool *is_blocked = &roce_qp(card, qp)->is_blocked;

	*deadline = *deadline ?: card_now() + PATIENCE_NS;
	if (!*is_blocked && card_now() < *deadline)
		return true;
	*is_blocked = true;
	return false;
}

static void note_passage(struct card *card, struct card_qp *qp)
{
	if (unlikely(roce_qp(card, qp)->is_blocked))
		roce_qp(card, qp)->is_blocked = false;
}

/* A datagram is a whole message, which the in-memory link can place. */
static void deliver_datagram(struct card *card,
			     const struct roce_packet *packet,
			     const struct card_message *message)
{
	const struct link_transfer transfer = { .message = message };
	struct card_port *port = wire_port(card->sw);
	struct card_reply result;
	__u32 qpn = packet->qpn;
	struct card_qp *qp;
	__u64 deadline = 0;

	if (is_multicast(message)) {
		multicast_deliver(card, port, &transfer);
		return;
	}
	qp = responder_find(card, port, &qpn, message);
	if (!qp) {
		roce_count(card, ROCE_NOT_ADMITTED, 1);
		return;
	}
	do
		result = deliver_to_qp(card, port, packet->qpn, &transfer);
	while (unlikely(result.answer == CARD_BUSY) &&
	       may_retry(card, qp, &deadline));

	if (result.answer == CARD_BUSY)
		roce_count(card, ROCE_BUSY, 1);
	else
		note_passage(card, qp);
	if (result.answer == CARD_DROPPED)
		roce_count(card, ROCE_NOT_ADMITTED, 1);
}

static bool is_on_path(const struct card_port *port,
		       const struct card_address *path,
		       const struct card_message *message)
{
	return !memcmp(path->dgid, message->source_gid.bytes, CARD_GID_SIZE) &&
	       !memcmp(port->gids[path->gid_index].bytes, message->address.dgid,
		       CARD_GID_SIZE);
}

static bool is_from_peer(struct card *card, const struct card_qp *qp,
			 const struct card_message *message)
{
	const struct card_qp_config *config = &qp->config;
	const struct card_port *port = wire_port(card->sw);

	return config->is_on_wire &&
	       (is_on_path(port, &config->path, message) ||
		(qp_may_migrate(qp) &&
		 is_on_path(port, &config->alternate.path, message)));
}

static COLD void explain_stranger(struct card *card, const struct card_qp *qp,
				  const struct card_message *message)
{
	const struct card_address *path = &qp->config.path;
	const __u8 *const gids[] = {
		message->source_gid.bytes, message->address.dgid, path->dgid,
		qp_port(card, qp)->gids[path->gid_index].bytes
	};
	char names[ARRAY_SIZE(gids)][INET6_ADDRSTRLEN];

	for (size_t i = 0; i < ARRAY_SIZE(gids); i++)
		inet_ntop(AF_INET6, gids[i], names[i], sizeof(*names));
	qp_log(card, qp, CARD_EXPLAIN,
	       "a packet from %s to %s is dropped: this QP's dgid is %s, and the GID at its sgid_index is %s",
	       names[0], names[1], names[2], names[3]);
}

static void take_response(struct card *card, struct card_qp *qp,
			  struct roce_packet *packet,
			  const struct card_message *message)
{
	const enum mfhca_qp_state state = qp_state(qp);

	if ((state == MFHCA_QP_RTS || state == MFHCA_QP_DRAINING) &&
	    packet->transport == qp->config.transport &&
	    pkey_index_for(card, qp, message) >= 0)
		roce_take_response(card, qp, packet);
	else
		roce_count(card, ROCE_NOT_ADMITTED, packet->count);
}

static void take_request(struct card *card, struct card_qp *qp,
			 struct roce_packet *packet,
			 struct card_message *message)
{
	__u64 deadline = 0;

	message->source_qpn = qp->config.remote_qpn;
	message->log_mtu = qp->config.log_mtu;
	if (responder_admit(card, wire_port(card->sw), qp, packet->qpn, message)
		    .answer != CARD_ACK) {
		roce_count(card, ROCE_NOT_ADMITTED, packet->count);
		return;
	}
	while (unlikely(!roce_take_request(card, qp, packet, message))) {
		if (!may_retry(card, qp, &deadline)) {
			roce_count(card, ROCE_BUSY, packet->count);
			return;
		}
	}
	note_passage(card, qp);
}

static bool hold(struct roce_delivery *delivery, struct card_qp *qp,
		 struct card_lock *lock)
{
	if (delivery->qp && delivery->lock == lock)
		return true;
	roce_end_delivery(delivery);
	if (!roce_lock(delivery->card, qp, lock, LOCK_SPIN_NS))
		return false;
	delivery->qp = qp;
	delivery->lock = lock;
	return true;
}

void roce_deliver(struct roce_delivery *delivery, struct roce_packet *packet,
		  const struct card_datagram *datagram)
{
	struct card *card = delivery->card;
	SCRATCH(struct card_message, message, 1);
	SCRATCH(struct card_buffer, payload, 1);
	SCRATCH(char, reason, CARD_REASON_SIZE);
	__u32 qpn = packet->qpn;
	struct card_qp *qp;

	packet_to_message(message, packet, datagram);
	message->reason = reason;
	*reason = '\0';
	if (gid_is_multicast(datagram->destination) != is_multicast(message)) {
		roce_count(card, ROCE_WRONG_ADDRESS, packet->count);
		return;
	}
	if (packet->transport == MFHCA_UD) {
		buffer_init(payload, card);
		buffer_add_bytes(payload, packet->payload, packet->length);
		message->payload = payload;
		roce_end_delivery(delivery);
		deliver_datagram(card, packet, message);
		return;
	}

	qp = responder_find(card, wire_port(card->sw), &qpn, message);
	if (unlikely(!qp || qp->config.number != packet->qpn)) {
		roce_count(card, ROCE_NOT_ADMITTED, packet->count);
	} else if (unlikely(!is_from_peer(card, qp, message))) {
		roce_count(card, ROCE_WRONG_ADDRESS, packet->count);
		explain_stranger(card, qp, message);
	} else if (unlikely(!hold(delivery, qp,
				  packet->is_response ? &qp->requester.lock :
							&qp->responder.lock))) {
		roce_count(card, ROCE_BUSY, packet->count);
	} else if (unlikely(!is_from_peer(card, qp, message))) {
		/* It has been connected anew since the first look. */
		roce_count(card, ROCE_WRONG_ADDRESS, packet->count);
	} else if (packet->is_response) {
		take_response(card, qp, packet, message);
	} else {
		take_request(card, qp, packet, message);
	}
}
