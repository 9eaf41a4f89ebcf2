// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Makes one of everything on a device, and destroys it. Usage: vm_lifecycle
 * NAME
 *
 * A verb that the firmware fails is reported, and tried once more. The status
 * is 0 if all was made in the end, and DEVICE_FAILED if it could not be.
 */
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE_FAILED 2
#define GROUP_LID     0xc001

static void note_refusal(const char *call, bool again)
{
	if (errno != EIO && errno != ETIMEDOUT)
		err(EXIT_FAILURE, "%s", call);
	warn("refused: %.*s", (int)strcspn(call, "("), call);
	if (again)
		exit(DEVICE_FAILED);
}

/* For the verbs that return an object, and for those that return an errno. */
#define MAKE(call)                                                       \
	({                                                               \
		typeof(call) made;                                       \
		for (bool again = false; !(made = (call)); again = true) \
			note_refusal(#call, again);                      \
		made;                                                    \
	})
#define DO(call)                                                 \
	for (bool again = false; (errno = (call)); again = true) \
	note_refusal(#call, again)
/* These must work whatever the device does. */
#define END(call)             \
	if ((errno = (call))) \
	err(EXIT_FAILURE, "%s", #call)

static char memory[3 * 4096];
static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static void use_datagram_qp(struct ibv_srq *srq)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	static const union ibv_gid group = { .raw = { 0xff, 0x12, 0x40 } };
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_UD,
					 .send_cq = cq,
					 .recv_cq = cq,
					 .srq = srq,
					 .cap = { 1, 0, 1, 0, 0 } };
	struct ibv_ah_attr path = { .dlid = 1, .port_num = 1 };
	struct ibv_qp *qp = MAKE(ibv_create_qp(pd, &init));
	struct ibv_ah *ah = MAKE(ibv_create_ah(pd, &path));
	struct ibv_qp_attr attr = { .port_num = 1 };

	while (attr.qp_state++ < IBV_QPS_RTS)
		DO(ibv_modify_qp(qp, &attr,
				 IBV_QP_STATE | masks[attr.qp_state]));
	DO(ibv_attach_mcast(qp, &group, GROUP_LID));
	END(ibv_detach_mcast(qp, &group, GROUP_LID));
	END(ibv_destroy_ah(ah));
	END(ibv_destroy_qp(qp));
}

static void use_connectx_objects(struct ibv_mr *mr)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_xrcd *xrcd = MAKE(ibv_open_xrcd(context, &domain));
	struct ibv_srq_init_attr_ex shared = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = { .max_wr = 1, .max_sge = 1 },
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.cq = cq,
		.xrcd = xrcd,
	};
	struct ibv_qp_init_attr_ex target = {
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.qp_type = IBV_QPT_XRC_RECV,
		.xrcd = xrcd,
	};
	struct ibv_srq *srq = MAKE(ibv_create_srq_ex(context, &shared));
	struct ibv_qp *qp = MAKE(ibv_create_qp_ex(context, &target));
	struct ibv_mw *mw = MAKE(ibv_alloc_mw(pd, IBV_MW_TYPE_1));

	DO(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, memory, 1,
			0) ?
		   errno :
		   0);
	END(ibv_dealloc_mw(mw));
	END(ibv_destroy_qp(qp));
	END(ibv_destroy_srq(srq));
	END(ibv_close_xrcd(xrcd));
}

int main(int argc, char **argv)
{
	struct ibv_srq_init_attr shared = { .attr = { 1, 1, 0 } };
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_device_attr limits;
	struct ibv_srq *srq;
	struct ibv_mr *mr;

	if (argc != 2 || !device)
		errx(EXIT_FAILURE, "it needs the name of a device");
	while (*device && strcmp(ibv_get_device_name(*device), argv[1]) != 0)
		device++;
	if (!*device)
		errx(EXIT_FAILURE, "there is no %s", argv[1]);
	context = MAKE(ibv_open_device(*device));
	DO(ibv_query_device(context, &limits));
	pd = MAKE(ibv_alloc_pd(context));
	mr = MAKE(ibv_reg_mr(pd, memory, sizeof(memory), 0));
	cq = MAKE(ibv_create_cq(context, 1, NULL, NULL, 0));
	DO(ibv_resize_cq(cq, 1000));
	srq = MAKE(ibv_create_srq(pd, &shared));
	use_datagram_qp(srq);
	if (limits.max_mw)
		use_connectx_objects(mr);
	END(ibv_destroy_srq(srq));
	END(ibv_destroy_cq(cq));
	END(ibv_dereg_mr(mr));
	END(ibv_dealloc_pd(pd));
	END(ibv_close_device(context));
	return EXIT_SUCCESS;
}
