/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The steps of writing a CQE, for the holder of its CQ's lock. */
#ifndef MFHCA_CARD_ENGINE_CQ_WRITE_H
#define MFHCA_CARD_ENGINE_CQ_WRITE_H

#include "bus.h"
#include "message.h"

void *cq_find_entry(struct card *card, struct card_cq *cq);
/* Ends cq_write_and_unlock() on a CQ that is armed. */
void cq_announce_and_unlock(struct card *card, struct card_cq *cq,
			    bool solicited);

/* Returns NULL, and breaks the CQ for good, if no entry can be written. */
static __always_inline void *cq_next_entry(struct card *card,
					   struct card_cq *cq)
{
	if (unlikely(!cq->credit || cq->error || !cq->live))
		return cq_find_entry(card, cq);
	cq->credit--;
	/* A CQE ends where the next entry starts. */
	return shared_ring_entry(card, &cq->ring, cq->producer + cq->skew) +
	       (1U << cq->ring.log_stride) - CARD_CQE_SIZE;
}

/* Writes a CQE at @entry and stores @value in @retired, as one step. */
static __always_inline void cq_write_and_unlock(
	const struct card_chip *chip, struct card *card, void *entry,
	const struct card_completion *completion, __u32 *retired, __u32 value)
{
	struct card_cq *cq = completion->cq;
	const __u32 index = cq->producer;
	const bool phase = ring_phase(&cq->ring, index);
	const bool solicited =
		completion->syndrome ||
		(completion->message && completion->message->solicited);

	chip->write_cqe(card, entry, completion, phase);
	journal_commit(&cq->journal, &cq->producer, index + 1, retired, value);
	chip->publish_cqe(entry, phase);
	if (unlikely(solicited))
		cq->after_solicited = index + 1;
	if (unlikely(cq->arming)) {
		cq_announce_and_unlock(card, cq, solicited);
		return;
	}
	journal_store(&cq->journal, retired, value);
	lock_release(&cq->lock);
	/* A prefetch beyond the ring's end is harmless. */
	if (completion->message)
		prefetch_to_write((char *)entry +
				  ((1 + LOOK_AHEAD) << cq->ring.log_stride));
}

#endif
