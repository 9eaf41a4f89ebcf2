/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive queues. Except for receive_flush(), the responder must be locked. */
#ifndef MFHCA_CARD_ENGINE_RECEIVE_H
#define MFHCA_CARD_ENGINE_RECEIVE_H

#include "message.h"

struct card_reply receive_reserve(struct card *card, struct card_qp *qp,
				  const struct card_message *message);
struct card_reply receive_resolve(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  struct card_buffer *target);
struct card_reply receive_complete(struct card *card, struct card_qp *qp,
				   const struct card_message *message);
struct card_reply receive_refuse(struct card *card, struct card_qp *qp,
				 const struct card_message *message,
				 __u8 syndrome);
bool receive_flush(struct card *card, struct card_qp *qp);
bool receive_return_srq_wqe(struct card *card, struct card_qp *qp);
void srq_recover(struct card_srq *srq);

#endif
