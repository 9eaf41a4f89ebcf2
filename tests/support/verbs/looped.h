/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* For the tests of many CQs on one channel. */
#ifndef MFHCA_TESTS_VERBS_LOOPED_H
#define MFHCA_TESTS_VERBS_LOOPED_H

#include "fixture.h"

/* A QP that talks to itself, with a CQ of its own on a's channel. */
static inline struct ibv_qp *open_looped_qp(uint32_t sends)
{
	struct ibv_cq *cq = ibv_create_cq(a->context, 4, a, a->channel, 0);
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { sends, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };
	struct ibv_qp_attr attr = path_to(a, a);
	struct ibv_qp *qp = ibv_create_qp(a->pd, &init);

	assert_non_null(qp);
	attr.dest_qp_num = qp->qp_num;
	assert_int_equal(raise_qp(qp, attr, IBV_QPS_RTS), 0);
	return qp;
}

#endif
