/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Lines about one queue, for the client that owns it. */
#ifndef MFHCA_CARD_DIAG_LOG_H
#define MFHCA_CARD_DIAG_LOG_H

#include "card/engine/state.h"

/* These start the line with the queue's name. */
void qp_log(struct card *card, const struct card_qp *qp,
	    enum card_debug_flag topic, const char *format, ...)
	__attribute__((format(printf, 4, 5), cold));
void cq_log(struct card *card, const struct card_cq *cq,
	    enum card_debug_flag topic, const char *format, ...)
	__attribute__((format(printf, 4, 5), cold));

#endif
