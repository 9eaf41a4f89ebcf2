/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Who has sent a message, for a line that speaks of both ends. */
#ifndef MFHCA_CARD_DIAG_SENDER_H
#define MFHCA_CARD_DIAG_SENDER_H

#include "card/engine/message.h"
#include "card/engine/state.h"

struct card_sender {
	struct card *card;
	struct card_qp *qp;
	__u32 index; /* of the request */
};

/* For a responder. Returns false unless this thread is sending @message. */
bool find_sender(struct card *card, const struct card_qp *responder,
		 const struct card_message *message,
		 struct card_sender *sender);

#endif
