// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The same requests, through ibv_wr_*. */
#include "turns.h"

uint64_t extend(struct end *end)
{
	enum {
		SENDS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
		WRITES = IBV_QP_EX_WITH_RDMA_WRITE |
			 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
		FETCHES = IBV_QP_EX_WITH_RDMA_READ |
			  IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
			  IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
		KEYS = IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV,
	};
	static const uint64_t operations[] = {
		[IBV_QPT_RC] = ~0ULL,
		[IBV_QPT_XRC_SEND] = ~0ULL,
		[IBV_QPT_UC] = SENDS | WRITES | KEYS,
		[IBV_QPT_UD] = SENDS,
	};
	const struct ibv_device_attr_ex device = device_of(end);
	uint64_t offered = SENDS | WRITES | FETCHES;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = end->options.type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = end->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
	};
	struct ibv_qp *qp;

	if (device.orig_attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B)
		offered |= KEYS | IBV_QP_EX_WITH_SEND_WITH_INV;
	if (device.device_cap_flags_ex & CAP_ATOMIC_WRITE)
		offered |= IBV_QP_EX_WITH_ATOMIC_WRITE;
	if (device.device_cap_flags_ex & CAP_FLUSH_GLOBAL)
		offered |= WITH_FLUSH;
	attr.send_ops_flags = offered & operations[end->options.type];
	qp = ibv_create_qp_ex(end->context, &attr);
	/* libibverbs has FLUSH from release 45 on. */
	if (!qp && errno == EOPNOTSUPP) {
		attr.send_ops_flags &= ~WITH_FLUSH;
		qp = ibv_create_qp_ex(end->context, &attr);
	}
	adopt_qp(end, qp);
	end->cap = attr.cap;
	return attr.send_ops_flags;
}

static void add_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch ((int)wr->opcode) {
	case IBV_WR_ATOMIC_WRITE:
		ibv_wr_atomic_write(qp, wr->wr.atomic.rkey,
				    wr->wr.atomic.remote_addr,
				    &wr->wr.atomic.swap);
		break;
	case WR_FLUSH:
		wr_flush(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			 flush_length(wr), flush_types(wr), flush_level(wr));
		break;
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey,
			       &wr->bind_mw.bind_info);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey,
				  wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey,
				      wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey,
				      wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add,
				      wr->wr.atomic.swap);
		break;
	default:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey,
					wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
	}
}

static void add_request(struct ibv_qp_ex *qp, const struct work *work)
{
	const struct ibv_send_wr *wr = &work->wr;
	struct ibv_data_buf pieces[SGES];

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	add_operation(qp, wr);
	if (wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV)
		return;
	if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
	if (is_extension(wr->opcode))
		return;
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
				   wr->wr.ud.remote_qkey);
	for (int i = 0; i < wr->num_sge; i++)
		pieces[i] = (struct ibv_data_buf){
			(void *)(uintptr_t)work->sges[i].addr,
			work->sges[i].length
		};
	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, wr->num_sge, pieces);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, work->sges);
}

static void build(struct ibv_qp_ex *qp, const struct work *works,
		  unsigned int count)
{
	ibv_wr_start(qp);
	while (count--)
		add_request(qp, works++);
}

void post_batch(struct ibv_qp *qp, const struct work *works, unsigned int count,
		bool rehearsal)
{
	struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(qp);

	if (rehearsal) {
		build(extended, works, count);
		ibv_wr_abort(extended);
	}
	build(extended, works, count);
	assert_int_equal(ibv_wr_complete(extended), 0);
}
