// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Work requests on a QP that talks to itself, and their completions. */
#include <time.h>

#include "observer.h"

#define LENGTH	  8
#define RECEIVE	  1
#define SEND	  2
#define IMMEDIATE 0x01020304

static _Alignas(PAGE) char buffer[PAGE];
static struct ibv_mr *mr;
static struct ibv_sge sge;
static struct ibv_ah *ah;

static struct ibv_qp *connected(enum ibv_qp_type type)
{
	struct ibv_qp *qp = NEED(create_qp(type));

	NEED(!bring_to(qp, attributes(qp->qp_num), IBV_QPS_RTS));
	return qp;
}

static int receive(struct ibv_qp *qp, uint32_t length)
{
	struct ibv_sge room = { (uintptr_t)buffer + 256, length, mr->lkey };
	struct ibv_recv_wr *bad, wr = { RECEIVE, NULL, &room, 1 };

	return ibv_post_recv(qp, &wr, &bad);
}

static struct ibv_send_wr request(struct ibv_qp *qp, enum ibv_wr_opcode opcode)
{
	struct ibv_send_wr wr = {
		.wr_id = SEND,
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = IMMEDIATE,
		.wr.rdma = { (uintptr_t)buffer + 128, mr->rkey },
	};

	sge = (struct ibv_sge){ (uintptr_t)buffer, LENGTH, mr->lkey };
	if (opcode >= IBV_WR_ATOMIC_CMP_AND_SWP)
		wr.wr.atomic.rkey = mr->rkey;
	if (qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = ah;
		wr.wr.ud.remote_qpn = qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	}
	return wr;
}

static int post(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(qp, &wr, &bad);
}

/* Only the members that verbs define for such a completion. */
static void show(const struct ibv_qp *qp, const struct ibv_wc *wc)
{
	const char *side = wc->wr_id == SEND ? "send" : "receive";

	if (wc->status)
		answer(side, "%s", ibv_wc_status_str(wc->status));
	else if (wc->opcode == IBV_WC_SEND || wc->opcode == IBV_WC_RDMA_WRITE)
		answer(side, "opcode %d", wc->opcode);
	else
		answer(side, "opcode %d, %u bytes, flags %#x, immediate %#x",
		       wc->opcode, wc->byte_len, wc->wc_flags,
		       wc->wc_flags & IBV_WC_WITH_IMM ? wc->imm_data : 0);
	if (!wc->status && wc->wr_id == RECEIVE && qp->qp_type == IBV_QPT_UD)
		answer("source", "own QP %d, LID %d, SL %d",
		       wc->src_qp == qp->qp_num, wc->slid, wc->sl);
}

static struct ibv_wc next_completion(void)
{
	const time_t deadline = time(NULL) + PATIENCE_MS / 1000;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) < 1)
		NEED(time(NULL) < deadline);
	return wc;
}

/*
 * A responder that refuses a request, and has no receive to blame, raises an
 * event. Linux's mthca warns if the QP is destroyed before that arrives.
 */
static void show_refusal(const struct ibv_qp *qp, enum ibv_wc_status sent,
			 enum ibv_wc_status received)
{
	struct ibv_async_event event;

	if ((sent != IBV_WC_REM_ACCESS_ERR && sent != IBV_WC_REM_INV_REQ_ERR) ||
	    received != IBV_WC_WR_FLUSH_ERR)
		return;
	NEED(await_fd(context->async_fd, PATIENCE_MS));
	NEED(!ibv_get_async_event(context, &event));
	answer("event", "%s, own QP %d", ibv_event_type_str(event.event_type),
	       event.element.qp == qp);
	ibv_ack_async_event(&event);
}

/* A receive that the request does not take is flushed. Destroys the QP. */
static void run(struct ibv_qp *qp, struct ibv_send_wr wr, uint32_t room)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct ibv_wc by_id[SEND + 1] = {};

	NEED(!receive(qp, room));
	if (!CALL("post", post(qp, wr))) {
		while (!by_id[SEND].wr_id || !by_id[RECEIVE].wr_id) {
			struct ibv_wc wc = next_completion();

			by_id[wc.wr_id] = wc;
			if (wc.wr_id == SEND)
				NEED(!ibv_modify_qp(qp, &error, IBV_QP_STATE));
		}
		show(qp, &by_id[SEND]);
		show(qp, &by_id[RECEIVE]);
		show_refusal(qp, by_id[SEND].status, by_id[RECEIVE].status);
	}
	NEED(!ibv_destroy_qp(qp));
}

static void run_operations(enum ibv_qp_type type, enum ibv_wr_opcode first,
			   enum ibv_wr_opcode last)
{
	for (enum ibv_wr_opcode opcode = first; opcode <= last; opcode++) {
		struct ibv_qp *qp = connected(type);
		struct ibv_send_wr wr = request(qp, opcode);

		about("opcode %d on type %d", opcode, type);
		run(qp, wr, 100);
		if (opcode >= IBV_WR_ATOMIC_CMP_AND_SWP)
			continue;
		qp = connected(type);
		wr = request(qp, opcode);
		wr.num_sge = 0;
		about("opcode %d on type %d, empty", opcode, type);
		run(qp, wr, 100);
	}
}

static struct ibv_qp *start_mistake(const char *name, struct ibv_send_wr *wr,
				    enum ibv_wr_opcode opcode)
{
	struct ibv_qp *qp = connected(IBV_QPT_RC);

	about("request with %s", name);
	*wr = request(qp, opcode);
	return qp;
}

#define TRY(opcode, change)                                              \
	do {                                                             \
		struct ibv_send_wr wr;                                   \
		struct ibv_qp *qp = start_mistake(#change, &wr, opcode); \
                                                                         \
		change;                                                  \
		run(qp, wr, 100);                                        \
	} while (0)

static void make_mistakes(void)
{
	TRY(IBV_WR_SEND, sge.lkey ^= 0x55555555);
	TRY(IBV_WR_SEND, sge.addr += PAGE);
	TRY(IBV_WR_SEND, sge.length = 101);
	TRY(IBV_WR_SEND, wr.send_flags |= IBV_SEND_INLINE);
	TRY(IBV_WR_SEND, wr.send_flags |= IBV_SEND_FENCE);
	TRY(IBV_WR_SEND, wr.num_sge = 100);
	TRY(IBV_WR_SEND, wr.opcode = 99);
	TRY(IBV_WR_SEND, (wr.send_flags |= IBV_SEND_INLINE, sge.length = PAGE));
	TRY(IBV_WR_RDMA_WRITE, wr.wr.rdma.rkey ^= 0x55555555);
	TRY(IBV_WR_RDMA_READ, wr.wr.rdma.remote_addr += PAGE);
	TRY(IBV_WR_ATOMIC_FETCH_AND_ADD, wr.wr.atomic.remote_addr++);
}

/* No byte lies inside such a region. */
static void use_empty_region(void)
{
	struct ibv_mr *empty =
		NEED(ibv_reg_mr(pd, buffer + 128, 0, FULL_ACCESS));

	TRY(IBV_WR_RDMA_WRITE, wr.wr.rdma.rkey = empty->rkey);
	TRY(IBV_WR_RDMA_WRITE, (wr.wr.rdma.rkey = empty->rkey, wr.num_sge = 0));
	TRY(IBV_WR_SEND, (sge.addr += 128, sge.lkey = empty->lkey));
}

static void fill_queues(void)
{
	struct ibv_qp *qp = connected(IBV_QPT_RC);
	struct ibv_send_wr wr = request(qp, IBV_WR_RDMA_WRITE);
	struct ibv_recv_wr *bad, wide = { .sg_list = &sge, .num_sge = 100 };

	about("full queues");
	CALL("too many scatters", ibv_post_recv(qp, &wide, &bad));
	while (!receive(qp, LENGTH))
		;
	CALL("receive", receive(qp, LENGTH));
	wr.send_flags = 0;
	while (!post(qp, wr))
		;
	CALL("send", post(qp, wr));
}

void observe_work(void)
{
	struct ibv_ah_attr path = attributes(0).ah_attr;

	mr = NEED(ibv_reg_mr(pd, buffer, PAGE, FULL_ACCESS));
	ah = NEED(ibv_create_ah(pd, &path));
	run_operations(IBV_QPT_RC, 0, IBV_WR_ATOMIC_FETCH_AND_ADD);
	run_operations(IBV_QPT_UC, 0, IBV_WR_SEND_WITH_IMM);
	run_operations(IBV_QPT_UD, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM);
	make_mistakes();
	use_empty_region();
	fill_queues();
}
