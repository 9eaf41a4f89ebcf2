// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A provider's fast path, for callgrind to count. Each counted_ function makes
 * DEPTH calls of one verb, or twice that many polls, none of which is empty.
 */
#include "endpoint.h"

#define COUNTED static __attribute__((noinline, used)) void

static struct endpoint end;
static struct ibv_sge sge;

COUNTED counted_receives(void)
{
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_qp *qp = end.qp;

	for (int i = 0; i < DEPTH; i++)
		require(!ibv_post_recv(qp, &wr, &bad));
}

COUNTED counted_sends(void)
{
	struct ibv_qp *qp = end.qp;
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	for (int i = 0; i < DEPTH; i++)
		require(!ibv_post_send(qp, &wr, &bad));
}

COUNTED counted_new_sends(struct ibv_qp_ex *qp)
{
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (int i = 0; i < DEPTH; i++) {
		ibv_wr_start(qp);
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
		require(!ibv_wr_complete(qp));
	}
}

COUNTED counted_polls(void)
{
	struct ibv_cq *cq = end.cq;
	struct ibv_wc wc;

	for (int i = 0; i < 2 * DEPTH; i++)
		require(ibv_poll_cq(cq, 1, &wc) == 1 && !wc.status);
}

static void run_rounds(size_t size, unsigned long count, struct ibv_qp_ex *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	sge = (struct ibv_sge){ (uintptr_t)end.mr->addr, size, end.mr->lkey };
	connect_qp(end.qp, end.qp->qp_num);
	while (count--) {
		counted_receives();
		if (qp)
			counted_new_sends(qp);
		else
			counted_sends();
		/* The card answers a command after the doorbells before it. */
		require(!ibv_query_qp(end.qp, &attr, IBV_QP_STATE, &init));
		counted_polls();
	}
}

static void classic(size_t size, unsigned long count)
{
	end = open_endpoint(open_domain(), map_buffer(size, false), size);
	run_rounds(size, count, NULL);
}

static void in_thread_domain(size_t size, unsigned long count)
{
	struct ibv_parent_domain_init_attr domain = { .pd = open_domain() };
	struct ibv_context *context = domain.pd->context;
	struct ibv_cq_init_attr_ex cq = {
		.cqe = 2 * DEPTH,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
	};
	struct ibv_qp_init_attr_ex attr;

	end = open_endpoint(domain.pd, map_buffer(size, false), size);
	domain.td = ibv_alloc_td(context, &(struct ibv_td_init_attr){});
	require(domain.td);
	cq.parent_domain = ibv_alloc_parent_domain(context, &domain);
	require(cq.parent_domain);
	end.cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &cq));
	require(end.cq);
	attr = qp_attributes(cq.parent_domain, end.cq, DEPTH);
	attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND;
	end.qp = create_qp(attr);
	run_rounds(size, count, ibv_qp_to_qp_ex(end.qp));
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "classic", classic },
		{ "thread-domain", in_thread_domain },
		{},
	};

	return run_mode(modes, argc, argv);
}
