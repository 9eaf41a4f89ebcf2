/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The bounce buffer: a QP's ring in shared memory, in which small SENDs wait
 * until the receiver copies them out to its private memory.
 */
#ifndef MFHCA_CARD_LINK_BOUNCE_H
#define MFHCA_CARD_LINK_BOUNCE_H

#include "card/engine/message.h"

void bounce_open(struct card *card, struct card_qp *qp);
void bounce_close(struct card *card, struct card_qp *qp);
bool bounce_copy_out(struct card *card, struct card_qp *qp);
void bounce_prepare(struct card *card, const struct card_qp *qp);
bool bounce_put(struct card *card, struct card_qp *qp,
		const struct card_buffer *to, __u32 skip,
		const struct card_buffer *from);
enum card_answer bounce_flush(struct card *card, struct card_qp *qp,
			      bool last_chance);
bool bounce_catch_up(struct card *card, struct card_qp *qp);

#endif
