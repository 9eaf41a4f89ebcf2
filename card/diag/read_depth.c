// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * An adapter refuses a READ or an atomic that finds max_dest_rd_atomic others
 * under way. Here each is answered before the next one starts, so that never
 * happens. Instead, a request counts as in flight until its program has polled
 * a completion that was written after it.
 */
#include "card/engine/request.h"
#include "card/engine/state.h"
#include "log.h"
#include "names.h"
#include "read_depth.h"
#include "sender.h"
#include "wr_id.h"

static bool has_polled_past(struct card *card, struct card_cq *cq, __u32 index)
{
	const __u32 consumed = host_count(card, &cq->ring, &cq->doorbell_count);
	const __u32 producer = cq->producer;

	return ((producer - consumed) & ((1U << cq->ring.log_size) - 1)) <
	       producer - index;
}

/* Within a switch, the message that travels is the one in its request. */
static bool is_fenced(const struct card_message *message)
{
	const struct card_request *request =
		(const void *)((const char *)message -
			       offsetof(struct card_request, message));

	return request->fenced;
}

bool watch_read_depth(struct card *card, struct card_qp *qp,
		      const struct card_message *message)
{
	const unsigned int room = qp->config.max_dest_rd_atomic;
	struct card_qp_notes *notes = &qp->notes;
	struct card_sender sender;
	struct card_cq *cq;

	if (notes->has_told_of_reads ||
	    !find_sender(card, qp, message, &sender) ||
	    sender.qp->config.max_rd_atomic <= room)
		return false;

	cq = card_cq(sender.card, sender.qp->config.send_cq);
	if (!notes->reads || is_fenced(message) ||
	    has_polled_past(sender.card, cq, notes->reads_since)) {
		notes->reads = 0;
		notes->reads_since = cq->producer;
	}
	if (++notes->reads <= room)
		return true;
	qp_log(sender.card, sender.qp, CARD_EXPLAIN,
	       "request %u%s, %s %s, makes %u READs and atomics in flight, but QP %#x has a max_dest_rd_atomic of %u; an adapter may fail it with rem_inv_req_err, so lower this QP's max_rd_atomic from %u",
	       sender.index + 1, SEND_ID(sender.card, sender.qp, sender.index),
	       article_for(message->opcode),
	       name_of(opcode_names, message->opcode), notes->reads,
	       qp->config.number, room, sender.qp->config.max_rd_atomic);
	notes->has_told_of_reads = true;
	return false;
}
