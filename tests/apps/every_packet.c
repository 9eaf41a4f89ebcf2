// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Rank 0 sends rank 1 every kind of request, and draws every kind of answer.
 * test_packets.py knows these numbers, and looks for them in the headers.
 */
#include <endian.h>
#include <fcntl.h>

#include "meeting.h"

#define SHORT	  61
#define LONG	  (3 * 1024 + SHORT)
#define GRH_SIZE  40
#define IMMEDIATE 0x01020304
#define COMPARE	  1000001
#define SWAP	  1000002
#define BAD_KEY	  0x0badbeef

enum flaw {
	SOUND,
	NO_RECEIVE,
	SHORT_RECEIVE,
	BAD_LKEY,
	BAD_RKEY,
	PSN_AHEAD,
	FLAWS
};

static const enum ibv_wc_status statuses[FLAWS] = {
	[NO_RECEIVE] = IBV_WC_RNR_RETRY_EXC_ERR,
	[SHORT_RECEIVE] = IBV_WC_REM_INV_REQ_ERR,
	[BAD_LKEY] = IBV_WC_REM_OP_ERR,
	[BAD_RKEY] = IBV_WC_REM_ACCESS_ERR,
	[PSN_AHEAD] = IBV_WC_RETRY_EXC_ERR,
};

struct trial {
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	uint32_t length;
	enum flaw flaw;
};

static struct ibv_xrcd *xrcd;
static struct ibv_srq *srq;

static void create_srq(void)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = 1, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = xrcd,
		.cq = cq,
	};

	srq = ibv_create_srq_ex(pd->context, &init);
	require(srq && !ibv_get_srq_num(srq, &members[rank].srqn));
}

static struct ibv_qp *create_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 1, 1, 0 },
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp;

	if (rank && type == IBV_QPT_XRC_SEND) {
		create_srq();
		init = (struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_XRC_RECV,
			.comp_mask = IBV_QP_INIT_ATTR_XRCD,
			.xrcd = xrcd,
		};
	}
	qp = ibv_create_qp_ex(pd->context, &init);
	require(qp);
	members[rank].qpns[!rank] = qp->qp_num;
	return qp;
}

static void post_receive(struct ibv_qp *qp, enum flaw flaw)
{
	struct ibv_sge sge = { (uintptr_t)mr->addr,
			       flaw == SHORT_RECEIVE ? 1 : mr->length,
			       flaw == BAD_LKEY ? BAD_KEY : mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	require(qp->qp_type == IBV_QPT_XRC_RECV ?
			!ibv_post_srq_recv(srq, &wr, &bad) :
			!ibv_post_recv(qp, &wr, &bad));
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static void request(struct ibv_qp *qp, struct trial trial,
		    struct ibv_ah_attr *path)
{
	const struct member *peer = &members[1];
	struct ibv_sge sge = { (uintptr_t)mr->addr, trial.length, mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = trial.opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.imm_data = htobe32(IMMEDIATE),
		.wr.rdma = { peer->address,
			     trial.flaw == BAD_RKEY ? BAD_KEY : peer->rkey },
		.qp_type.xrc.remote_srqn = peer->srqn,
	};
	enum ibv_wc_status status;

	if (trial.opcode == IBV_WR_SEND_WITH_INV)
		wr.invalidate_rkey = BAD_KEY;
	if (is_atomic(trial.opcode)) {
		wr.wr.atomic.compare_add = COMPARE;
		wr.wr.atomic.swap = SWAP;
		wr.wr.atomic.rkey = peer->rkey;
	}
	if (trial.type == IBV_QPT_UD) {
		wr.wr.ud.ah = ibv_create_ah(pd, path);
		require(wr.wr.ud.ah);
		wr.wr.ud.remote_qpn = peer->qpns[0];
		wr.wr.ud.remote_qkey = QKEY;
	}
	require(!ibv_post_send(qp, &wr, &bad));
	status = next_completion().status;
	/* It names no window, but its packets are the same as if it did. */
	require(trial.opcode == IBV_WR_SEND_WITH_INV ?
			status != IBV_WC_SUCCESS :
			status == statuses[trial.flaw]);
}

/*
 * Each has QPs of its own, as a NAK leaves them in error. They stay, for the
 * sake of packets that are still on their way.
 */
static void try(struct trial trial)
{
	struct ibv_qp *qp = create_qp(trial.type);
	struct ibv_qp_attr path;

	wait_for_all();
	path = path_to(!rank);
	if (trial.flaw == PSN_AHEAD) {
		path.sq_psn++;
		path.retry_cnt = 0;
		path.timeout = 12;
	}
	bring_up(qp, path);
	if (rank && trial.flaw != NO_RECEIVE)
		post_receive(qp, trial.flaw);
	wait_for_all();
	if (!rank)
		request(qp, trial, &path.ah_attr);
	wait_for_all();
}

static void try_opcodes(enum ibv_qp_type type, enum ibv_wr_opcode first,
			enum ibv_wr_opcode last)
{
	for (enum ibv_wr_opcode opcode = first; opcode <= last; opcode++) {
		const uint32_t length = is_atomic(opcode) ? sizeof(uint64_t) :
							    SHORT;

		try((struct trial){ type, opcode, length, SOUND });
		if (!is_atomic(opcode) && type != IBV_QPT_UD)
			try((struct trial){ type, opcode, LONG, SOUND });
	}
}

static void try_reliable(enum ibv_qp_type type)
{
	try_opcodes(type, IBV_WR_RDMA_WRITE, IBV_WR_ATOMIC_FETCH_AND_ADD);
	try_opcodes(type, IBV_WR_SEND_WITH_INV, IBV_WR_SEND_WITH_INV);
	for (enum flaw flaw = NO_RECEIVE; flaw < FLAWS; flaw++)
		try((struct trial){ type,
				    flaw == BAD_RKEY ? IBV_WR_RDMA_WRITE :
						       IBV_WR_SEND,
				    SHORT, flaw });
}

int main(int argc, char **argv)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	memset(join(argc, argv, GRH_SIZE + LONG), 'x', GRH_SIZE + LONG);
	require(ranks == 2);
	xrcd = ibv_open_xrcd(pd->context, &domain);
	require(xrcd);
	try_opcodes(IBV_QPT_UC, IBV_WR_RDMA_WRITE, IBV_WR_SEND_WITH_IMM);
	try_opcodes(IBV_QPT_UD, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM);
	try_reliable(IBV_QPT_RC);
	try_reliable(IBV_QPT_XRC_SEND);
	/* Its answer comes after all the others. */
	try((struct trial){ IBV_QPT_RC, IBV_WR_SEND, SHORT, SOUND });
	return 0;
}
