// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Warns of an MR that is deregistered while a posted request still names it.
 * The search is cut short, so that a deregistration costs no more with many
 * queues, and it passes over any queue that is locked.
 */
#include "card/engine/completer.h"
#include "card/engine/holder.h"
#include "card/engine/requester.h"
#include "card/engine/wqe.h"
#include "dereg_warning.h"
#include "log.h"
#include "wr_id.h"

#define MOST_QPS  256
#define MOST_WQES 1024

struct search {
	struct card *card;
	const struct card_mr *mr;
	__u32 wqes_left;
	__u32 index; /* of the WQE that was looked at last */
};

static bool names_mr(struct search *search, __u32 index,
		     const struct mfhca_data_seg *seg, __u32 count)
{
	search->index = index;
	search->wqes_left--;
	for (; seg && count--; seg++) {
		__u32 key = read_word(&seg->lkey);

		if (key == MFHCA_LKEY_END)
			break;
		if (key == search->mr->key && read_word(&seg->length))
			return true;
	}
	return false;
}

static bool is_in_srq(struct search *search, struct card_srq *srq)
{
	struct card *card = search->card;
	__u32 index = srq->position >> CARD_SRQ_INDEX_SHIFT;
	__u16 left = host_count(card, &srq->ring, &srq->doorbell_count) -
		     srq->position;

	for (; left && search->wqes_left; left--) {
		__u32 count;
		const struct mfhca_data_seg *list = wqe_scatter_list(
			card, &srq->ring, index, CARD_SRQ_HEADER_SIZE, &count);

		if (!list)
			break;
		if (names_mr(search, index, list, count))
			return true;
		index = card->chip->srq_link(
			&srq->ring, (const char *)list - CARD_SRQ_HEADER_SIZE);
	}
	return false;
}

static bool is_in_own_ring(struct search *search, struct card_qp *qp)
{
	struct card *card = search->card;
	__u32 posted = card->chip->count_receives(card, qp);

	for (__u32 i = 0; i < posted && search->wqes_left; i++) {
		__u32 count;
		const struct mfhca_data_seg *list = card->chip->find_receive(
			card, qp, qp->responder.done + i, &count);

		if (names_mr(search, qp->responder.done + i, list, count))
			return true;
	}
	return false;
}

static bool is_in_receive(struct search *search, struct card_qp *qp)
{
	struct card *card = search->card;
	struct card_srq *srq = card_srq(card, qp->config.srq);
	struct card_lock *lock = qp->config.has_srq ? &srq->lock :
						      &qp->responder.lock;
	bool found;

	if (lock->holder || !lock_try(lock, holder_id(card)))
		return false;
	found = qp->config.has_srq ? is_in_srq(search, srq) :
				     is_in_own_ring(search, qp);
	lock_release(lock);
	return found;
}

/*
 * A send WQE is still posted only if it waits for a timer, and only the oldest
 * can be decoded.
 */
static bool is_in_send(struct search *search, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	struct card *card = search->card;
	struct card_request request;
	__u8 syndrome = MFHCA_SYN_NONE;

	if (!requester->deadline ||
	    !lock_try(&requester->lock, holder_id(card)))
		return false;
	request.index = search->index = requester->retired;
	request.message.length = 0;
	request.message.reason = NULL;
	buffer_init(&request.data, card);
	if (!completer_is_due(qp) &&
	    requester_is_posted(card, qp, request.index))
		syndrome = card->chip->read_send(card, qp, &request) ?:
				   expects_response(request.message.opcode) ?
				   completer_resolve(qp, &request) :
				   MFHCA_SYN_NONE;
	lock_release(&requester->lock);
	return syndrome == MFHCA_SYN_LOCAL_PROTECTION &&
	       request.refused_key == search->mr->key;
}

/* For the firmware, once the MR's key has been revoked. */
void warn_of_posted_wqes(struct card *card, const struct card_mr *mr)
{
	const struct card_set *live = &card->state->live_qps;
	struct search search = { card, mr, MOST_WQES, 0 };
	__u32 index = set_next(live, 0);

	if (is_mw(mr) || !card_client_wants(card, mr->client, CARD_EXPLAIN))
		return;
	for (__u32 left = MOST_QPS; left && index < CARD_QPS;
	     left--, index = set_next(live, index + 1)) {
		struct card_qp *qp = &card->state->qps[index];
		bool sends;

		if (qp->client != mr->client || qp_state(qp) == MFHCA_QP_ERROR)
			continue;
		sends = is_in_send(&search, qp);
		if (!sends && !is_in_receive(&search, qp))
			continue;
		qp_log(card, qp, CARD_EXPLAIN,
		       "the region with lkey %#x, of %llu bytes at %#llx, is deregistered under a posted %s%s, which will fail if it runs",
		       mr->key, mr->length, mr->start,
		       sends ? "send" : "receive",
		       sends ? SEND_ID(card, qp, search.index) :
			       RECEIVE_ID(card, qp, search.index));
		return;
	}
}
