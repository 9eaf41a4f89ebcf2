/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Matching fault rules, and applying them to work requests and packets. */
#ifndef MFHCA_CARD_DIAG_FAULT_H
#define MFHCA_CARD_DIAG_FAULT_H

#include "card/engine/request.h"

bool fault_read_rule(const struct card *card, unsigned int index, __u32 client,
		     struct card_rule *rule);
/* Returns whether the rule in slot @index fires on its match number @count. */
bool fault_note_match(struct card *card, unsigned int index,
		      const struct card_rule *rule, __u32 count);
bool fault_count(struct card *card, unsigned int index,
		 const struct card_rule *rule, struct card_tally *tally);
bool instrument_request(struct card *card, struct card_qp *qp,
			struct card_request *request,
			struct card_reply *result);
/* Whether a rule may act on one of the QP's work requests. */
bool fault_awaits_requests(const struct card *card, const struct card_qp *qp);
/* Counts a packet for the QP. Gives the rule that fires, or one of no effect.
 */
struct card_rule fault_for_packet(struct card *card, struct card_qp *qp,
				  __u32 psn);

#endif
