/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Matching fault rules, and applying them to work requests. */
#ifndef MFHCA_CARD_DIAG_FAULT_H
#define MFHCA_CARD_DIAG_FAULT_H

#include "card/engine/request.h"

bool fault_read_rule(const struct card *card, unsigned int index, __u32 client,
		     struct card_rule *rule);
bool fault_count(struct card *card, unsigned int index,
		 const struct card_rule *rule, struct card_tally *tally);
bool instrument_request(struct card *card, struct card_qp *qp,
			struct card_request *request,
			struct card_reply *result);

#endif
