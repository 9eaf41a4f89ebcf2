/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Handing QPs, CQs and SRQs to the engine, and taking them back. */
#ifndef MFHCA_CARD_FIRMWARE_LIFECYCLE_H
#define MFHCA_CARD_FIRMWARE_LIFECYCLE_H

#include "firmware.h"

bool qp_claim(struct card *card, struct card_qp *qp);
void qp_release(struct card_qp *qp);
void qp_open(struct card *card, struct card_qp *qp, __u32 client);
void qp_drain(struct card *card, struct card_qp *qp, bool announce);
bool qp_close(struct card *card, struct card_qp *qp);
void cq_open(struct card *card, struct card_cq *cq);
int cq_close(struct card *card, struct card_cq *cq);
int cq_resize(struct card *card, struct card_cq *cq,
	      const struct card_ring *ring);
void srq_open(struct card *card, struct card_srq *srq);
int srq_resize(struct card *card, struct card_srq *srq,
	       const struct card_ring *ring, const __u16 *limit);
int srq_close(struct card *card, struct card_srq *srq);

#endif
