// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "endpoint.h"

static uint16_t lid;

struct ibv_pd *open_domain(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;

	require(devices && devices[0]);
	context = ibv_open_device(devices[0]);
	require(context && !ibv_query_port(context, 1, &port));
	ibv_free_device_list(devices);
	lid = port.lid;
	pd = ibv_alloc_pd(context);
	require(pd);
	return pd;
}

struct ibv_qp_init_attr_ex qp_attributes(struct ibv_pd *pd, struct ibv_cq *cq,
					 uint32_t depth)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { depth, depth, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
}

struct ibv_qp *create_qp(struct ibv_qp_init_attr_ex attr)
{
	struct ibv_qp *qp = ibv_create_qp_ex(attr.pd->context, &attr);

	require(qp);
	return qp;
}

struct endpoint open_endpoint(struct ibv_pd *pd, void *buffer, size_t size)
{
	struct endpoint end = {
		.pd = pd,
		.cq = ibv_create_cq(pd->context, 2 * DEPTH, NULL, NULL, 0),
		.mr = ibv_reg_mr(pd, buffer, size, ACCESS),
	};

	require(end.cq && end.mr);
	end.qp = create_qp(qp_attributes(pd, end.cq, DEPTH));
	return end;
}

void connect_qp(struct ibv_qp *qp, uint32_t peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX |
				 IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
				IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.ah_attr = { .dlid = lid, .port_num = 1 },
		.path_mtu = IBV_MTU_2048,
		.dest_qp_num = peer,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 1,
		.rnr_retry = 7,
		.timeout = 18,
		.retry_cnt = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS;
	     attr.qp_state++)
		require(!ibv_modify_qp(qp, &attr,
				       IBV_QP_STATE | masks[attr.qp_state]));
}

void post_receive(const struct endpoint *end, uint32_t size)
{
	struct ibv_sge sge = { (uintptr_t)end->mr->addr, size, end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_srq *srq = end->qp->srq;

	require(!(srq ? ibv_post_srq_recv(srq, &wr, &bad) :
			ibv_post_recv(end->qp, &wr, &bad)));
}

void post_send(const struct endpoint *end, uint32_t size)
{
	struct ibv_sge sge = { (uintptr_t)end->mr->addr, size, end->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	require(!ibv_post_send(end->qp, &wr, &bad));
}

void await_completions(struct ibv_cq *cq, unsigned long count)
{
	while (count) {
		struct ibv_wc wc;
		int found = ibv_poll_cq(cq, 1, &wc);

		require(!found || (found == 1 && wc.status == IBV_WC_SUCCESS));
		count -= found;
	}
}
