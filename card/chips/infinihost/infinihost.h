/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the firmware of Tavor and of Arbel share. */
#ifndef MFHCA_CARD_CHIPS_INFINIHOST_INFINIHOST_H
#define MFHCA_CARD_CHIPS_INFINIHOST_INFINIHOST_H

#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_queue.h>
#include <mfhca/hw/ih_setup.h>

#include "card/firmware/handlers.h"

#define IH_LOG_QPS	     16
#define IH_LOG_CQES	     17
#define IH_EXTENDED_QPC_SIZE 0x20

/* setup.c */
extern const struct card_handler ih_handlers[];
void ih_report_limits(const struct card *card, struct mfhca_dev_lim *out);
int ih_open(struct card *card, const struct mfhca_init_hca *in);

/* contexts.c. IH_CONTEXTS lists those that both chips use as they are. */
int ih_read_mpt(struct card *card, const struct mfhca_mpt *mpt,
		struct card_mr *fields);
int ih_read_eq(struct card *card, const struct mfhca_eqc *context,
	       struct card_eq *eq, __u32 pd);
int ih_read_cq(struct card *card, const struct mfhca_cqc *context,
	       struct card_cq *cq);
void ih_merge_cq(struct mfhca_cqc *to, const struct mfhca_cqc *from);
bool ih_place_cq(struct card *card, const struct mfhca_cqc *context,
		 struct card_ring *ring);
int ih_read_qp(struct card *card, const struct mfhca_qpc *context,
	       struct card_qp *qp, struct card_qp_config *config,
	       __u32 sq_start, __u32 rq_start);
void ih_merge_qp(struct mfhca_qpc *to, const struct mfhca_qpc *from,
		 __u32 options);
void ih_read_attributes(const struct mfhca_qpc *context,
			struct card_qp_config *config);
void ih_move_path(struct mfhca_qpc *context);

#define IH_CONTEXTS                                       \
	.read_mpt = ih_read_mpt, .merge_cq = ih_merge_cq, \
	.place_cq = ih_place_cq, .merge_qp = ih_merge_qp, \
	.read_attributes = ih_read_attributes, .move_path = ih_move_path

#endif
