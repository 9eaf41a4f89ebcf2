/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The pause in a poll that has caught up with a fast sender. */
#ifndef MFHCA_CARD_LINK_STREAM_H
#define MFHCA_CARD_LINK_STREAM_H

#include "card/engine/cq.h"

void stream_end(void);
void stream_note_receive(const struct card_cq *cq);
void stream_note_empty_poll(const struct card_cq *cq);

#endif
