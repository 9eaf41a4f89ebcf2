// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "load.h"

static int make_extended(struct end *end, void *unused)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = end->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};

	adopt_qp(end, ibv_create_qp_ex(end->context, &init));
	return 0;
}

struct end *open_loaded(enum load load, bool is_apart)
{
	struct end *end = open_end(.apart = is_apart, .one_cq = true);

	if (load == BATCHES)
		run_on(end, make_extended, NULL, 0);
	if (load == SHORT_SENDS)
		bring_up(end, path_to(end, end), IBV_QPS_RTS);
	else
		connect_ends(end, open_end(.apart = !is_apart));
	return end;
}

static bool complete(struct end *end, int count)
{
	struct ibv_wc wc;

	while (count) {
		const int found = ibv_poll_cq(end->send_cq, 1, &wc);

		if (found < 0 || (found && wc.status))
			return false;
		count -= found;
	}
	return true;
}

static bool write_batch(struct end *end)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	ibv_wr_start(qp);
	for (int i = 0; i < 4; i++) {
		qp->wr_flags = i == 3 ? IBV_SEND_SIGNALED : 0;
		ibv_wr_rdma_write(qp, end->peer->rkey, end->peer->address);
		ibv_wr_set_sge(qp, end->lkey, end->address, 64);
	}
	return !ibv_wr_complete(qp) && complete(end, 1);
}

/* On objects of their own, as an interruption may leave some behind. */
static bool run_slow_verbs(struct end *end)
{
	struct ibv_ah_attr path = { .dlid = end->lid, .port_num = 1 };
	struct ibv_pd *pd = ibv_alloc_pd(end->context);
	struct ibv_cq *cq = ibv_create_cq(end->context, 4, NULL, NULL, 0);
	struct ibv_srq_init_attr shared = { .attr = { 4, 1, 0 } };
	struct ibv_srq *srq = ibv_create_srq(pd, &shared);
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .srq = srq,
					 .cap = { 4, 0, 1, 0, 0 },
					 .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	struct ibv_mr *mr = ibv_reg_mr(pd, end->mr->addr, 64, 0);
	struct ibv_ah *ah = ibv_create_ah(pd, &path);

	return !(ibv_resize_cq(cq, 40) || ibv_destroy_ah(ah) ||
		 ibv_dereg_mr(mr) || ibv_destroy_qp(qp) ||
		 ibv_destroy_srq(srq) || ibv_destroy_cq(cq) ||
		 ibv_dealloc_pd(pd));
}

bool run_round(struct end *end, enum load load)
{
	struct ibv_sge sge = sge_at(end, 64, 64);
	struct ibv_wc wc;

	switch (load) {
	case LONG_WRITES:
		return !try_post(end, work_for(end, IBV_WR_RDMA_WRITE, 1, 0,
					       BUFFER_SIZE)) &&
		       complete(end, 1);
	case SHORT_SENDS:
		return !try_receive(end, 1, &sge, 1) &&
		       !try_post(end, work_for(end, IBV_WR_SEND, 2, 0, 64)) &&
		       complete(end, 2);
	case BATCHES:
		return write_batch(end);
	case EMPTY_POLLS:
		return !ibv_req_notify_cq(end->send_cq, 0) &&
		       !ibv_poll_cq(end->send_cq, 1, &wc);
	default:
		return run_slow_verbs(end);
	}
}

unsigned int random_delay(void)
{
	static unsigned int seed = 1;

	return 1 + rand_r(&seed) % 300;
}
