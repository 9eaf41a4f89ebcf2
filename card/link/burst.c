// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The responder's side of requests whose copies share one call to the host. */
#include "burst.h"
#include "card/engine/holder.h"

void burst_start(struct link_burst *burst)
{
	burst->target = NULL;
}

bool burst_join(struct link_burst *burst, struct card *card, struct card_qp *qp)
{
	if (burst->target) {
		burst->target->responder.owes_copies = true;
		return burst->target == qp;
	}
	if (!lock_try(&qp->responder.lock, holder_id(card)))
		return false;
	burst->target = qp;
	burst->card = card;
	burst->range = NULL;
	burst->psn = qp->responder.psn;
	burst->next_saved = qp->responder.next_saved;
	burst->saved_count = qp->responder.saved_count;
	burst->traffic = qp->responder.traffic;
	batch_start(&burst->batch, card);
	return true;
}

/* Makes the copies that have been put off, and unlocks their range. */
static enum card_fault copy(struct link_burst *burst)
{
	const enum card_fault fault = batch_finish(&burst->batch);

	if (burst->range)
		range_unlock(burst->card, burst->range);
	burst->range = NULL;
	return fault;
}

/* One lock covers all the WRITEs that have been put off. */
bool burst_add_write(struct link_burst *burst, const struct card_buffer *target,
		     const struct card_buffer *data)
{
	if (!data->length)
		return true;
	burst->batch.kind = CARD_TO_POLLER;
	if (burst->range && !range_widen(burst->range, target))
		copy(burst);
	burst->range = burst->range ?: range_lock(target, false);
	if (burst->range)
		batch_add_buffer(&burst->batch, target, 0, data);
	return burst->range;
}

void burst_add_read(struct link_burst *burst, const struct card_buffer *to,
		    const struct card_buffer *source)
{
	batch_add_buffer(&burst->batch, to, 0, source);
}

bool burst_end(struct link_burst *burst)
{
	struct card_responder *responder;
	bool failed;

	if (!burst->target)
		return true;
	responder = &burst->target->responder;
	failed = copy(burst);
	responder->owes_copies = false;
	if (failed) {
		responder->psn = burst->psn;
		responder->next_saved = burst->next_saved;
		responder->saved_count = burst->saved_count;
		responder->reads_are_routine = false;
		burst->target->notes.reads = 0;
		responder->traffic = burst->traffic;
	}
	lock_release(&responder->lock);
	return !failed;
}
