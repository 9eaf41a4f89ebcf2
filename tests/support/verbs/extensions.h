/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Posting ATOMIC WRITE and FLUSH from the end a, which must not be apart. */
#ifndef MFHCA_TESTS_VERBS_EXTENSIONS_H
#define MFHCA_TESTS_VERBS_EXTENSIONS_H

#include "fixture.h"
#include "flush.h"

/* Gives a an extended QP with @ops, WRITE and SEND. It is left in reset. */
static inline struct ibv_qp_ex *extend(uint64_t ops)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = a->options.type,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.cap = a->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = a->pd,
		.send_ops_flags = ops | IBV_QP_EX_WITH_RDMA_WRITE |
				  IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp_ex *qp;

	adopt_qp(a, ibv_create_qp_ex(a->context, &attr));
	qp = ibv_qp_to_qp_ex(a->qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	qp->wr_id = 1;
	return qp;
}

/* Follows each builder. */
static inline void name_srq(struct ibv_qp_ex *qp)
{
	if (a->options.type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, b->srqn);
}

static inline void post_atomic_write(uint32_t rkey, uint64_t address,
				     uint64_t value)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(a->qp);

	ibv_wr_start(qp);
	ibv_wr_atomic_write(qp, rkey, address, &value);
	name_srq(qp);
	assert_int_equal(ibv_wr_complete(qp), 0);
}

static inline void expect_success(uint64_t id, enum ibv_wc_opcode opcode)
{
	const struct ibv_wc wc = next_completion(a, a->send_cq);

	assert_string_equal(ibv_wc_status_str(wc.status), "success");
	assert_int_equal(wc.wr_id, id);
	assert_int_equal(wc.opcode, opcode);
}

/* The request with id 1 has failed both ends, and changed nothing. */
static inline void expect_refusal(enum ibv_wc_status status)
{
	expect_send_error(a, 1, status);
	expect_event(b, status == IBV_WC_REM_ACCESS_ERR ?
				IBV_EVENT_QP_ACCESS_ERR :
				IBV_EVENT_QP_REQ_ERR);
	expect_state(a, IBV_QPS_ERR);
	expect_state(b, IBV_QPS_ERR);
	assert_untouched(b, 0, BUFFER_SIZE);
	move_to(a, IBV_QPS_RESET);
	move_to(b, IBV_QPS_RESET);
}

/* Connects a and b, with these attributes for b. */
static inline void connect_serving(unsigned int access, uint8_t reads)
{
	struct ibv_qp_attr attr = path_to(b, a);

	attr.qp_access_flags = access;
	attr.max_dest_rd_atomic = reads;
	bring_up(a, path_to(a, b), IBV_QPS_RTS);
	bring_up(b, attr, IBV_QPS_RTS);
}

#endif
