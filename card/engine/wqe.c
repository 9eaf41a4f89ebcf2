// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What the chips' decoders share: address vectors, counts and doorbell checks.
 */
#include <string.h>

#include "card/diag/violation.h"
#include "wqe.h"

#define QKEY_FROM_CONTEXT (1U << 31)

bool wqe_read_datagram(struct card *card, const struct card_qp *qp,
		       const struct mfhca_datagram_seg *seg,
		       struct card_message *message)
{
	const struct mfhca_av *av = &seg->av;
	struct card_address *address = &message->address;

	address->dlid = MFHCA_GET(av, MFHCA_AV_DLID);
	address->port = MFHCA_GET(av, MFHCA_AV_PORT);
	address->sl = MFHCA_GET(av, MFHCA_AV_SL);
	address->global = MFHCA_GET(av, MFHCA_AV_GLOBAL);
	address->gid_index = MFHCA_GET(av, MFHCA_AV_GID_INDEX) &
			     (port_gid_count(qp_port(card, qp)) - 1);
	address->hop_limit = MFHCA_GET(av, MFHCA_AV_HOP_LIMIT);
	address->traffic_class = MFHCA_GET(av, MFHCA_AV_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(av, MFHCA_AV_FLOW_LABEL);
	memcpy(address->dgid, MFHCA_AT(av, MFHCA_AV_DGID),
	       sizeof(address->dgid));
	message->remote_qpn = read_word(&seg->qpn) & MFHCA_NUMBER_MASK;
	message->qkey = read_word(&seg->qkey);
	if (message->qkey & QKEY_FROM_CONTEXT)
		message->qkey = qp->config.qkey;

	if (unlikely(MFHCA_GET(av, MFHCA_AV_PD) != qp->config.pd))
		because(message,
			"the address handle belongs to PD %u, but the QP to PD %u",
			MFHCA_GET(av, MFHCA_AV_PD), qp->config.pd);
	else if (unlikely(card->state->check_av_port &&
			  address->port != qp->config.path.port))
		because(message,
			"the address handle is for port %u, but the QP is on port %u",
			address->port, qp->config.path.port);
	else
		return true;
	return false;
}

__u32 wqe_count_posted(struct card *card, const struct card_qp *qp,
		       const struct card_ring *ring, __u32 done)
{
	__u16 count = card->chip->read_db_record(card, ring) - done;

	if (unlikely(count > 1U << ring->log_size)) {
		card_violation(card,
			       "QP %#x has %u %s, more than its ring holds",
			       qp->config.number, count,
			       ring == &qp->config.sq ? "sends" : "receives");
		return 0;
	}
	return count;
}

__u32 wqe_count_receives(struct card *card, struct card_qp *qp)
{
	const struct card_ring *ring = &qp->config.rq;

	return ring->db_record ?
		       wqe_count_posted(card, qp, ring, qp->responder.done) :
		       0;
}

void doorbell_misdirected(struct card *card, __u32 uar, const char *kind,
			  __u32 number, bool is_live)
{
	if (card->state->uar_is_revoked[uar % CARD_UARS])
		return;
	card_violation_unless(card, is_live ? 0 : CARD_LATE_DOORBELL,
			      "UAR %u rang for %s %#x, which is not its own",
			      uar, kind, number);
}

void doorbell_unknown(struct card *card, __u32 uar, unsigned int offset)
{
	card_violation(card, "UAR %u has no doorbell at %#x", uar, offset);
}

enum card_arming doorbell_arming(struct card *card, const struct card_cq *cq,
				 __u32 command, __u32 any, __u32 solicited)
{
	if (command == any)
		return CARD_ARMED;
	if (command == solicited)
		return CARD_ARMED_SOLICITED;
	card_violation(card, "CQ %#x got the unknown command %u", cq->number,
		       command);
	return CARD_DISARMED;
}
