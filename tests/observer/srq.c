// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Shared receive queues. */
#include "observer.h"

static struct ibv_srq *try_size(const char *name, uint32_t requests,
				uint32_t sges, uint32_t limit)
{
	struct ibv_srq_init_attr init = { .attr = { requests, sges, limit } };
	struct ibv_srq_attr attr = {};
	struct ibv_srq *srq;

	about("SRQ of %s", name);
	srq = MAKE("create", ibv_create_srq(pd, &init));
	if (!srq)
		return NULL;
	answer("size", "%u of %u", init.attr.max_wr, init.attr.max_sge);
	if (!CALL("query", ibv_query_srq(srq, &attr)))
		answer("queried size", "%u of %u, limit %u", attr.max_wr,
		       attr.max_sge, attr.srq_limit);
	return srq;
}

static int set_limit(struct ibv_srq *srq, uint32_t limit, int mask)
{
	struct ibv_srq_attr attr = { .max_wr = 100, .srq_limit = limit };

	return ibv_modify_srq(srq, &attr, mask);
}

static void fill(struct ibv_srq *srq)
{
	struct ibv_sge sges[2] = {};
	struct ibv_recv_wr *bad, wr = { .sg_list = sges, .num_sge = 2 };
	int posted = 0;

	CALL("post too many SGEs", ibv_post_srq_recv(srq, &wr, &bad));
	wr.num_sge = 0;
	while (!ibv_post_srq_recv(srq, &wr, &bad))
		posted++;
	answer("room", "%d", posted);
	CALL("post when full", ibv_post_srq_recv(srq, &wr, &bad));
}

static void use(struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					 .send_cq = cq,
					 .recv_cq = cq,
					 .srq = srq,
					 .cap = { 1, -1, 1, -1, 0 } };
	struct ibv_qp *qp =
		MAKE("QP with absurd receive sizes", ibv_create_qp(pd, &init));
	struct ibv_recv_wr *bad, wr = {};

	init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	NEED(!qp || !ibv_destroy_qp(qp));
	qp = NEED(ibv_create_qp(pd, &init));
	SHOW(init, cap.max_recv_wr);
	SHOW(init, cap.max_recv_sge);
	NEED(!bring_to(qp, attributes(qp->qp_num), IBV_QPS_INIT));
	CALL("post to its QP", ibv_post_recv(qp, &wr, &bad));
	CALL("destroy with a QP", ibv_destroy_srq(srq));
	NEED(!ibv_destroy_qp(qp));
	init.qp_type = IBV_QPT_UC;
	qp = MAKE("UC QP", ibv_create_qp(pd, &init));
	NEED(!qp || !ibv_destroy_qp(qp));
}

void observe_srqs(void)
{
	struct ibv_srq_attr attr;
	struct ibv_srq *srq;
	uint32_t number;

	try_size("no requests", 0, 1, 0);
	try_size("no SGEs", 7, 0, 0);
	try_size("100 by 3", 100, 3, 0);
	try_size("7 with a limit", 7, 1, 3);
	try_size("too many requests", device.max_srq_wr + 1, 1, 0);
	try_size("too many SGEs", 7, device.max_srq_sge + 1, 0);
	srq = NEED(try_size("15", 15, 1, 0));

	about("SRQ");
	fill(srq);
	CALL("limit 5", set_limit(srq, 5, IBV_SRQ_LIMIT));
	NEED(!ibv_query_srq(srq, &attr));
	SHOW(attr, srq_limit);
	CALL("limit 15", set_limit(srq, 15, IBV_SRQ_LIMIT));
	CALL("limit 16", set_limit(srq, 16, IBV_SRQ_LIMIT));
	CALL("limit 0", set_limit(srq, 0, IBV_SRQ_LIMIT));
	CALL("resize", set_limit(srq, 0, IBV_SRQ_MAX_WR));
	CALL("modify nothing", set_limit(srq, 0, 0));
	CALL("modify with unknown mask", set_limit(srq, 0, 4));
	CALL("number", ibv_get_srq_num(srq, &number));
	use(srq);
	CALL("dealloc its PD", ibv_dealloc_pd(pd));
	CALL_UNKNOWN("query unknown", srq, ibv_query_srq(srq, &attr));
	CALL_UNKNOWN("modify unknown", srq, set_limit(srq, 1, IBV_SRQ_LIMIT));
	CALL_UNKNOWN("destroy unknown", srq, ibv_destroy_srq(srq));
	CALL("destroy", ibv_destroy_srq(srq));
}
