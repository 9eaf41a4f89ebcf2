// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Automatic path migration. Every packet tells whether its sender has migrated.
 * A QP that is rearming becomes armed when it hears that its peer has not. An
 * armed one migrates when it runs out of retries, or hears that its peer has.
 */
#include <string.h>

#include "card/diag/explain.h"
#include "card/diag/log.h"
#include "holder.h"
#include "migration.h"
#include "pending.h"

/* The caller holds both of the QP's locks. */
void path_migrate(struct card *card, struct card_qp *qp)
{
	struct card_qp_config *config = &qp->config;

	config->path = config->alternate.path;
	config->pkey_index = config->alternate.pkey_index;
	config->ack_timeout = config->alternate.ack_timeout;
	qp->requester.retries_used = 0;
	qp->requester.awaiting_ack = false;
	qp->path_moved = true;
	qp->migration = CARD_PATH_MIGRATED;
	qp_raise(card, qp, MFHCA_EVENT_PATH_MIGRATED);
}

static bool migrate_under(struct card *card, struct card_qp *qp,
			  struct card_lock *other_lock)
{
	if (!lock_try(other_lock, holder_id(card)))
		return false;
	path_migrate(card, qp);
	lock_release(other_lock);
	return true;
}

/* For the requester of an armed QP. Returns false if the responder is busy. */
bool path_fail_over(struct card *card, struct card_qp *qp)
{
	return migrate_under(card, qp, &qp->responder.lock);
}

/* The peer has not migrated. The caller holds either lock. */
void path_hear_peer(struct card_qp *qp)
{
	__u8 state = CARD_PATH_REARMING;

	atomic_compare_exchange_strong(&qp->migration, &state, CARD_PATH_ARMED);
}

static bool came_by(const struct card *card, const struct card_address *path,
		    const struct card_port *port,
		    const struct card_message *message)
{
	return port == &card->state->ports[path->port - 1] &&
	       message->slid == path->dlid &&
	       (!path->global || !message->address.global ||
		!memcmp(message->source_gid.bytes, path->dgid,
			sizeof(path->dgid)));
}

/* For the responder. CARD_ACK means that the usual checks are to follow. */
enum card_answer path_follow_peer(struct card *card, struct card_qp *qp,
				  const struct card_port *port,
				  const struct card_message *message)
{
	if (message->source_qpn != qp->config.remote_qpn)
		return CARD_ACK;
	if (message->may_migrate) {
		if (came_by(card, &qp->config.path, port, message))
			path_hear_peer(qp);
		return CARD_ACK;
	}
	if (qp->migration != CARD_PATH_ARMED)
		return CARD_ACK;
	if (came_by(card, &qp->config.alternate.path, port, message))
		return migrate_under(card, qp, &qp->requester.lock) ? CARD_ACK :
								      CARD_BUSY;
	because(message,
		"the requester has migrated, to a path from LID %u to port %td, but the responder's alternate path is from LID %u to port %u",
		message->slid, port - card->state->ports + 1,
		qp->config.alternate.path.dlid, qp->config.alternate.path.port);
	qp_log(card, qp, CARD_EXPLAIN,
	       "cannot follow QP %#x to another path: %s", message->source_qpn,
	       message->reason);
	qp_raise(card, qp, MFHCA_EVENT_MIGRATION_FAILED);
	return CARD_DROPPED;
}
