/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The short cut for small SENDs into private memory; see staging.c. */
#ifndef MFHCA_CARD_LINK_STAGING_H
#define MFHCA_CARD_LINK_STAGING_H

#include "card/engine/message.h"

void staging_open(struct card *card, struct card_qp *qp);
void staging_close(struct card *card, struct card_qp *qp);
bool staging_land(struct card *card, struct card_qp *qp);
void staging_prepare(struct card *card, const struct card_qp *qp);
bool staging_put(struct card *card, struct card_qp *qp,
		 const struct card_buffer *to, __u32 skip,
		 const struct card_buffer *from);
enum card_answer staging_settle(struct card *card, struct card_qp *qp,
				bool last_chance);
bool staging_catch_up(struct card *card, struct card_qp *qp);

#endif
