/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The trace of work requests and completions. */
#ifndef MFHCA_CARD_DIAG_TRACE_H
#define MFHCA_CARD_DIAG_TRACE_H

#include "card/engine/request.h"

#define CARD_ADDRESS_SIZE 56
void describe_address(const struct card_address *address,
		      char text[CARD_ADDRESS_SIZE]);
void trace_request(struct card *card, const struct card_qp *qp,
		   const struct card_request *request);
void trace_completion(struct card *card,
		      const struct card_completion *completion);

#endif
