/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The bounce buffer: a QP's ring in shared memory, in which small SENDs wait
 * until the receiver copies them out to its private memory.
 */
#ifndef MFHCA_CARD_LINK_BOUNCE_H
#define MFHCA_CARD_LINK_BOUNCE_H

#include "bounce_ring.h"
#include "card/engine/message.h"

void bounce_open(struct card *card, struct card_qp *qp);
void bounce_close(struct card *card, struct card_qp *qp);
bool bounce_copy_out(struct card *card, struct card_qp *qp);
bool bounce_put(struct card *card, struct card_qp *qp,
		const struct card_buffer *to, __u32 skip,
		const struct card_buffer *from);
enum card_answer bounce_flush(struct card *card, struct card_qp *qp,
			      bool last_chance);
bool bounce_catch_up(struct card *card, struct card_qp *qp);

/* Whether bounce_flush() would have nothing to do. */
static inline bool bounce_is_flushed(const struct card_qp *qp)
{
	return qp->link.copied_out_as_read ==
	       atomic_load_explicit(&qp->link.copied_in, memory_order_relaxed);
}

/* Whether bounce_catch_up() would have nothing to do. */
static inline bool bounce_is_caught_up(const struct card_qp *qp)
{
	return qp_state(qp) != MFHCA_QP_ERROR &&
	       qp->link.copied_out == qp->link.copied_in;
}

static inline void bounce_note_use(struct card_qp *qp, bool is_bounced)
{
	/* The receiver reads this line, so it is written only for a change. */
	if (unlikely(qp->link.was_bounced != is_bounced))
		qp->link.was_bounced = is_bounced;
}

#endif
