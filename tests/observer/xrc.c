// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* XRC domains, and what belongs to them. */
#include <fcntl.h>
#include <sys/mman.h>

#include "observer.h"

struct ibv_xrcd *open_xrcd(int fd, int flags)
{
	struct ibv_xrcd_init_attr attr = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags
	};

	return ibv_open_xrcd(context, &attr);
}

static void open_domains(void)
{
	struct ibv_xrcd_init_attr attr = { .fd = -1, .oflags = O_CREAT };
	int file = memfd_create("xrcd", 0);

	MAKE("no file, no O_CREAT", open_xrcd(-1, 0));
	MAKE("closed file", open_xrcd(999, O_CREAT));
	MAKE("new file, no O_CREAT", open_xrcd(file, 0));
	MAKE("new file, O_EXCL", open_xrcd(file, O_CREAT | O_EXCL));
	MAKE("again, O_EXCL", open_xrcd(file, O_CREAT | O_EXCL));
	MAKE("again", open_xrcd(file, 0));
	MAKE("empty comp_mask", ibv_open_xrcd(context, &attr));
	attr.comp_mask = 7;
	MAKE("unknown comp_mask", ibv_open_xrcd(context, &attr));
}

static void share_target(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD,
					    .xrcd = xrcd };
	struct ibv_qp *qp = NEED(ibv_create_qp_ex(context, &init)), *opened;
	const struct ibv_qp_open_attr right = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = qp->qp_num,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	struct ibv_qp_open_attr attr = right;

	about("open_qp");
	opened = NEED(MAKE("target", ibv_open_qp(context, &attr)));
	attr.qp_num++;
	MAKE("unknown number", ibv_open_qp(context, &attr));
	attr = right;
	attr.qp_type = IBV_QPT_RC;
	MAKE("RC", ibv_open_qp(context, &attr));
	attr = right;
	attr.comp_mask &= ~IBV_QP_OPEN_ATTR_NUM;
	MAKE("no number", ibv_open_qp(context, &attr));
	attr.comp_mask = right.comp_mask | 1 << 9;
	MAKE("unknown comp_mask", ibv_open_qp(context, &attr));
	attr = right;
	CALL("close its domain", ibv_close_xrcd(xrcd));
	CALL("destroy the first handle", ibv_destroy_qp(qp));
	CALL("use the second", bring_to(opened, attributes(1), IBV_QPS_RTR));
	CALL("destroy the second", ibv_destroy_qp(opened));
	MAKE("after that", ibv_open_qp(context, &attr));
}

static void make_srq(struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { 7, 1, 0 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = xrcd,
		.cq = cq,
	};
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC,
				       .send_cq = cq,
				       .recv_cq = cq,
				       .cap = { 1, 1, 1, 1, 0 } };
	uint32_t number;

	about("XRC SRQ");
	qp.srq = NEED(MAKE("create", ibv_create_srq_ex(context, &init)));
	CALL("number", ibv_get_srq_num(qp.srq, &number));
	MAKE("RC QP on it", ibv_create_qp(pd, &qp));
	CALL("destroy its CQ", ibv_destroy_cq(cq));
	CALL("close its domain", ibv_close_xrcd(xrcd));
	CALL("destroy", ibv_destroy_srq(qp.srq));
	init.srq_type = IBV_SRQT_TM;
	MAKE("for tag matching", ibv_create_srq_ex(context, &init));
}

void observe_xrc(void)
{
	struct ibv_xrcd *xrcd;

	about("open_xrcd");
	xrcd = MAKE("no file", open_xrcd(-1, O_CREAT));
	if (!xrcd)
		return;
	open_domains();
	share_target(xrcd);
	make_srq(xrcd);
	about("close_xrcd");
	CALL("empty", ibv_close_xrcd(xrcd));
}
