/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Revoking and changing keys. */
#ifndef MFHCA_CARD_ENGINE_KEYS_H
#define MFHCA_CARD_ENGINE_KEYS_H

#include "holder.h"
#include "request.h"

bool key_revoke(struct card *card, struct card_mr *mr, holder_test *may_pass);
struct card_reply key_execute(struct card *card, struct card_qp *qp,
			      const struct card_request *request);
struct card_reply key_invalidate_for_peer(struct card *card, struct card_qp *qp,
					  const struct card_message *message,
					  const struct card_qp *held);

#endif
