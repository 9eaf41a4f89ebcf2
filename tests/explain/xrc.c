// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The mistakes that only XRC allows. */
#include <fcntl.h>

#include "provoke.h"

#define OPENING \
	(IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

static void a_request_needs_an_srq_of_the_targets_domain(void **state)
{
	uint32_t stranger = open_end(.type = IBV_QPT_XRC_RECV)->srqn;
	struct work work;

	pair(.type = IBV_QPT_XRC_SEND);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.qp_type.xrc.remote_srqn = 0x999;
	expect_refusal(work, "rem_inv_req_err", "there is no XRC SRQ 0x999");
	reconnect();
	work.wr.qp_type.xrc.remote_srqn = stranger;
	expect_refusal(
		work, "rem_inv_req_err",
		text("SRQ %#x is in another XRC domain than the responder",
		     stranger));
}

static void a_domain_needs_a_file_and_stays_while_in_use(void **state)
{
	struct ibv_xrcd_init_attr domain = { .comp_mask = IBV_XRCD_INIT_ATTR_FD,
					     .fd = 999,
					     .oflags = O_CREAT };

	a = open_end(.type = IBV_QPT_XRC_RECV);
	NOT_MADE(ibv_open_xrcd(a->context, &domain), EINVAL,
		 "ibv_open_xrcd: comp_mask must give both fd and oflags");
	domain.comp_mask |= IBV_XRCD_INIT_ATTR_OFLAGS;
	NOT_MADE(ibv_open_xrcd(a->context, &domain), EBADF,
		 "ibv_open_xrcd: descriptor 999 is not open");
	REFUSED(ibv_close_xrcd(a->xrcd), EBUSY,
		"XRC domain cannot be destroyed: a QP or an SRQ still belongs to it");
}

static void opening_needs_a_target(void **state)
{
	struct ibv_qp_open_attr target = { .comp_mask = OPENING,
					   .qp_num = 0x123,
					   .qp_type = IBV_QPT_RC };

	a = open_end(.type = IBV_QPT_XRC_RECV);
	NOT_MADE(
		ibv_open_qp(a->context, &target), EINVAL,
		"ibv_open_qp: it takes a number, a domain and the type XRC_RECV");
	target.qp_type = IBV_QPT_XRC_RECV;
	NOT_MADE(ibv_open_qp(a->context, &target), EINVAL,
		 "ibv_open_qp: xrcd is not given");
	target.xrcd = a->xrcd;
	NOT_MADE(ibv_open_qp(a->context, &target), EINVAL,
		 "ibv_open_qp: this XRC domain has no receiving QP 0x123");
}

static void queues_need_their_companions(void **state)
{
	struct ibv_srq_init_attr_ex srq = { .attr.max_wr = 1,
					    .comp_mask =
						    IBV_SRQ_INIT_ATTR_TYPE |
						    IBV_SRQ_INIT_ATTR_PD |
						    IBV_SRQ_INIT_ATTR_XRCD,
					    .srq_type = IBV_SRQT_XRC };
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_XRC_RECV };

	a = open_end(.type = IBV_QPT_XRC_RECV);
	srq.pd = a->pd;
	NOT_MADE(ibv_create_srq_ex(a->context, &srq), EINVAL,
		 "ibv_create_srq: xrcd is not given");
	srq.xrcd = a->xrcd;
	NOT_MADE(ibv_create_srq_ex(a->context, &srq), EINVAL,
		 "ibv_create_srq: cq is not given");
	NOT_MADE(ibv_create_qp(a->pd, &qp), EINVAL,
		 "ibv_create_qp: xrcd is not given");
	qp = (struct ibv_qp_init_attr){ .qp_type = IBV_QPT_RC,
					.send_cq = a->send_cq,
					.recv_cq = a->recv_cq,
					.srq = a->srq };
	NOT_MADE(ibv_create_qp(a->pd, &qp), EINVAL,
		 "ibv_create_qp: SRQ %#x is for XRC alone", a->srqn);
}

static void each_side_lacks_a_queue(void **state)
{
	struct ibv_recv_wr *bad, receive = { .wr_id = 5 };

	pair(.type = IBV_QPT_XRC_SEND);
	REFUSED(ibv_post_recv(a->qp, &receive, &bad), EINVAL,
		"QP %#x: receive 0x5 refused: an XRC QP has no receive queue",
		a->qpn);
	REFUSED(try_post(b, work_for(b, IBV_WR_SEND, 6, 0, 8)), EINVAL,
		"QP %#x: send 0x6 refused: XRC_RECV QPs have no SEND", b->qpn);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_request_needs_an_srq_of_the_targets_domain),
		HEARD(a_domain_needs_a_file_and_stays_while_in_use),
		HEARD(opening_needs_a_target),
		HEARD(queues_need_their_companions),
		HEARD(each_side_lacks_a_queue),
	};

	return RUN_HEARD(tests);
}
