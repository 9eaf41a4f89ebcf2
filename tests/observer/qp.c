// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The creation and the end of queue pairs. */
#include <fcntl.h>

#include "observer.h"

static struct ibv_qp_init_attr_ex usual(enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 8, 8, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
}

struct ibv_qp *create_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex init = usual(type);

	if (type == IBV_QPT_XRC_RECV) {
		init.comp_mask = IBV_QP_INIT_ATTR_XRCD;
		init.xrcd = open_xrcd(-1, O_CREAT);
		if (!init.xrcd)
			return NULL;
	}
	return ibv_create_qp_ex(context, &init);
}

static void try_size(const char *name, struct ibv_qp_cap cap)
{
	for (int type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		struct ibv_qp_init_attr_ex init = usual(type);

		about("QP of type %d with %s", type, name);
		init.cap = cap;
		if (!MAKE("create", ibv_create_qp_ex(context, &init)))
			continue;
		answer("sends", "%u of %u, %u inline", init.cap.max_send_wr,
		       init.cap.max_send_sge, init.cap.max_inline_data);
		answer("receives", "%u of %u", init.cap.max_recv_wr,
		       init.cap.max_recv_sge);
	}
}

static void try_sizes(void)
{
	const uint32_t requests = device.max_qp_wr + 1;
	const uint32_t sges = device.max_sge + 1;

	try_size("1 of 1", (struct ibv_qp_cap){ 1, 1, 1, 1, 0 });
	try_size("100 of 4", (struct ibv_qp_cap){ 100, 100, 4, 4, 0 });
	try_size("200 inline", (struct ibv_qp_cap){ 8, 8, 1, 1, 200 });
	try_size("no sends", (struct ibv_qp_cap){ 0, 8, 0, 1, 0 });
	try_size("no receives", (struct ibv_qp_cap){ 8, 0, 1, 0, 0 });
	try_size("excess sends", (struct ibv_qp_cap){ requests, 1, 1, 1, 0 });
	try_size("excess receives",
		 (struct ibv_qp_cap){ 1, requests, 1, 1, 0 });
	try_size("excess gathers", (struct ibv_qp_cap){ 1, 1, sges, 1, 0 });
	try_size("excess scatters", (struct ibv_qp_cap){ 1, 1, 1, sges, 0 });
	try_size("excess inline", (struct ibv_qp_cap){ 1, 1, 1, 1, 2000 });
}

static void try_options(void)
{
	struct ibv_qp_init_attr_ex init;

	for (int type = 0; type <= IBV_QPT_XRC_RECV + 1; type++) {
		about("QP of type %d", type);
		MAKE("create", create_qp(type));
	}
	for (int bit = 0; bit < 12; bit++) {
		about("create_qp_ex, flag %#x", 1 << bit);
		init = usual(IBV_QPT_UD);
		init.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		init.create_flags = 1 << bit;
		MAKE("UD", ibv_create_qp_ex(context, &init));
	}
	about("create_qp_ex");
	init = usual(IBV_QPT_RC);
	init.comp_mask |= 1 << 20;
	MAKE("unknown comp_mask", ibv_create_qp_ex(context, &init));
}

static void try_unknown_parents(void)
{
	const uint32_t pd_handle = pd->handle, cq_handle = cq->handle;

	pd->handle = NO_HANDLE;
	MAKE("unknown PD", create_qp(IBV_QPT_RC));
	pd->handle = pd_handle;
	cq->handle = NO_HANDLE;
	MAKE("unknown CQ", create_qp(IBV_QPT_RC));
	cq->handle = cq_handle;
}

void observe_qps(void)
{
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct ibv_qp_init_attr init;
	struct ibv_ece ece = {};

	try_sizes();
	try_options();
	try_unknown_parents();

	about("QP");
	SHOW(*qp, state);
	answer("is extended", "%d", !!ibv_qp_to_qp_ex(qp));
	answer("data in order", "%d",
	       ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0));
	CALL("query_ece", ibv_query_ece(qp, &ece));
	CALL("query rate limit",
	     ibv_query_qp(qp, &attr, IBV_QP_RATE_LIMIT, &init));
	CALL("dealloc its PD", ibv_dealloc_pd(pd));
	CALL_UNKNOWN("query unknown", qp,
		     ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	CALL_UNKNOWN("modify unknown", qp,
		     ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	CALL_UNKNOWN("destroy unknown", qp, ibv_destroy_qp(qp));
	CALL("destroy", ibv_destroy_qp(qp));
}
